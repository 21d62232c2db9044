"""Reads a project's own CRDs, which take precedence over the schemas that ship with traingen."""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, InputError, Mark, Rule
from traingen.base.files import read_text
from traingen.base.go_yaml import to_data
from traingen.base.yaml_in import parse
from traingen.catalog.profiles import default_profile
from traingen.catalog.schemas.crds import Crd, read_crd
from traingen.kube.schema.validator import Validator

CRD_UNUSABLE = Rule(
    "crd-unusable",
    ERROR,
    "A CustomResourceDefinition cannot be used as a schema",
    "traingen cannot check objects against it. In `schemas/crds/`, keep one `apiextensions.k8s.io/v1` definition for "
    "each kind, with a schema for each served version. To add one, run `kubectl get crd NAME -o yaml | traingen "
    "schemas add -`.",
)

FOLDER = "schemas/crds"
SUFFIXES = (".json", ".yaml", ".yml")


class UserCrd(NamedTuple):
    crd: Crd
    file: str


def make_crd_error(mark: Mark, reason: object) -> InputError:
    return InputError(CRD_UNUSABLE.at(mark, f"this CustomResourceDefinition cannot be used: {reason}"))


def compile_crd(data: Data, mark: Mark) -> Crd:
    """Read a CRD and compile the schema of each version. Raise InputError if that fails."""
    try:
        crd = read_crd(data)
        for version in crd.versions:
            Validator(crd.schema(version, default_profile().kubernetes))
    except ValueError as error:
        raise make_crd_error(mark, str(error).partition("\n")[0]) from None
    return crd


@cache
def user_crds(folder: Path) -> dict[tuple[str, str], UserCrd]:
    """Return the CRDs in a folder by group and kind. Raise InputError if one cannot be used."""
    found: dict[tuple[str, str], UserCrd] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        file = f"{FOLDER}/{path.name}"
        for data in _read_documents(path, file) if path.suffix in SUFFIXES else ():
            if dig(data, "kind") != "CustomResourceDefinition":
                continue
            try:
                crd = read_crd(data)
            except ValueError as error:
                raise make_crd_error(Mark(file), error) from None
            if other := found.get((crd.group, crd.kind)):
                raise make_crd_error(Mark(file), f"{other.file} defines {crd.kind} too")
            found[crd.group, crd.kind] = UserCrd(crd, file)
    return found


def _read_documents(path: Path, file: str) -> list[Any]:
    text = read_text(path, file)
    try:
        values = [json.loads(text)]  # what `schemas add` writes, and many times faster to read
    except (ValueError, RecursionError):
        documents = parse(text, file)
        if problems := [problem for document in documents for problem in document.problems]:
            raise InputError(problems[0]) from None
        values = [to_data(document.root) for document in documents if document.root]
    return [item for value in values for item in (value["items"] if type(dig(value, "items")) is list else [value])]
