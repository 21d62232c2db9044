"""A project's schemas: the user's own CRDs, and the language's schemas for editors."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from traingen.base.atomic import write_atomically
from traingen.base.data import Data, clone, dig
from traingen.base.diagnostics import InputError, Report, UsageError
from traingen.base.files import shipped_data
from traingen.base.names import dns_subdomain_problem
from traingen.catalog.schemas.crds import Crd, subschemas
from traingen.kube.manifests import read_paths
from traingen.kube.resource import Resource
from traingen.kube.schema.kinds import find_kind
from traingen.kube.schema.user_crds import FOLDER, UserCrd, compile_crd, make_crd_error, user_crds

EDITOR_FOLDER = ".traingen/schemas"


class AddResult(NamedTuple):
    """`skipped` counts the objects that are not CRDs."""

    added: list[UserCrd]
    skipped: int
    report: Report
    texts: dict[str, str]


def add_schemas(root: Path, paths: Sequence[str | Path], stdin: bytes = b"") -> AddResult:
    """Stores the CRDs among `paths` in the project, each in place of its earlier copy. With any error, stores none."""
    report, texts = Report(), dict[str, str]()
    resources = read_paths(paths, report, stdin, texts)
    definitions = [it for it in resources if it.kind == "CustomResourceDefinition"]
    files: dict[str, tuple[Crd, Data]] = {}
    for resource in definitions:
        try:
            crd = compile_crd(resource.data, resource.locate(()))
            files[_file_for(root, resource, crd, files)] = crd, _essentials(resource)
        except InputError as error:
            report.add(error.diagnostic)
    if report.failures:
        return AddResult([], 0, report, texts)
    if not definitions:
        raise UsageError(
            "there is no CustomResourceDefinition among these files; `kubectl get crd NAME -o yaml` prints one"
        )
    for file, (_, data) in files.items():
        _write(root / file, json.dumps(data, indent=1, sort_keys=True).encode() + b"\n")
    user_crds.cache_clear()
    find_kind.cache_clear()
    added = [UserCrd(crd, file) for file, (crd, _) in files.items()]
    return AddResult(added, len(resources) - len(definitions), report, texts)


def export_schemas(folder: Path) -> list[Path]:
    """Writes the JSON Schemas of the input language, and returns their paths."""
    sources = sorted(shipped_data("schemas/language").glob("*.json"))
    for source in sources:
        _write(folder / source.name, source.read_bytes())
    return [folder / source.name for source in sources]


def _file_for(root: Path, resource: Resource, crd: Crd, taken: dict[str, tuple[Crd, Data]]) -> str:
    mark, stem = resource.locate(()), f"{crd.kind.lower()}.{crd.group}"
    if problem := dns_subdomain_problem(stem):
        raise make_crd_error(mark, f"its kind and group, `{stem}`, {problem}")
    file = f"{FOLDER}/{stem}.json"
    if file in taken:
        raise make_crd_error(mark, f"{crd.kind} is defined twice among these files; give only the cluster's release")
    earlier = user_crds(root / FOLDER).get((crd.group, crd.kind))
    if earlier and earlier.file != file:
        raise make_crd_error(mark, f"{earlier.file} defines {crd.kind} already; remove it first")
    return file


def _essentials(resource: Resource) -> Data:
    """The definition without its prose and its state. As JSON, it then loads in milliseconds on every render."""
    spec = {key: clone(resource.data["spec"][key]) for key in ("group", "names", "versions")}
    spec["scope"] = resource.data["spec"].get("scope", "Namespaced")
    spec["versions"] = [version for version in spec["versions"] if dig(version, "served")]
    for version in spec["versions"]:
        for node in subschemas(version["schema"]["openAPIV3Schema"]):
            node.pop("description", None)
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": resource.kind,
        "metadata": {"name": resource.name},
        "spec": spec,
    }


def _write(path: Path, content: bytes) -> None:
    """Write the file unless it has this content already."""
    try:
        if not path.is_file() or path.read_bytes() != content:
            write_atomically({path: content})
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
