"""Finds the schema of a kind, or explains why the cluster does not accept that kind."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, Mark, Rule
from traingen.base.words import listing
from traingen.catalog.profiles import Stack
from traingen.catalog.schemas.core import built_in_schema, is_built_in
from traingen.catalog.schemas.custom import Release, custom_kinds, custom_schema, release_of
from traingen.catalog.schemas.schema import resource_file
from traingen.catalog.versions import Version, format_version, parse_version
from traingen.kube.resource import Finding
from traingen.kube.schema.unknown_kinds import KIND_NOT_SERVED, explain_unknown_kind
from traingen.kube.schema.validator import Validator

COMPONENT_ABSENT = Rule(
    "component-absent",
    ERROR,
    "An object is of a kind whose controller the cluster does not have",
    "The API server does not know the kind, because the cluster's `versions` say `none` for Trainer, JobSet or Kueue. "
    "Remove the object, or install the component and name its release.",
)

COMPONENTS = {"trainer": "Trainer", "jobset": "JobSet", "kueue": "Kueue"}


class Kind(NamedTuple):
    """A kind that the cluster serves, with the validator of its schema."""

    validator: Validator
    namespaced: bool
    custom: bool
    stack: Stack
    entry: Data  # a custom kind's row in `schemas/resources/index.json`; empty for other kinds
    release: Release | None = None  # the release that a shipped custom schema describes
    rewritten: bool = False  # whether a webhook serializes each new object again before the API server validates it
    crd: str = ""  # the user's file that the schema came from, if any


@cache
def find_kind(group: str, version: str, kind: str, stack: Stack, crds: Path | None) -> Kind | Finding:
    """Return the kind, or a finding that says why it has no schema. Raise InputError if `crds` cannot be read."""
    entry = custom_kinds().get(group, {}).get(kind, {})
    release = release_of(entry, stack, version) if entry else None
    if release and release.component and release.number is None:
        message = (
            f"this cluster has no {COMPONENTS[release.component]}, so the API server does not know the kind {kind}"
        )
        return Finding(COMPONENT_ABSENT, ("kind",), message, f"remove the {kind}, or correct the cluster's `versions`")
    if crds and (found := _find_user_kind(group, version, kind, stack, crds, entry)):
        return found
    if release:
        if version not in entry["versions"] or not release.spans(entry["versions"][version]):
            return _explain_other_version(group, kind, entry, release)
        validator = _custom_validator(stack.kubernetes, entry["file"], entry.get("definition", kind), release)
        return Kind(validator, entry["namespaced"], True, stack, entry, release, _is_rewritten(entry, stack))
    if is_built_in(group) and (schema := built_in_schema(stack.kubernetes, group, version, kind)):
        return Kind(Validator(schema), kind not in resource_file("kubernetes.json")["clusterScoped"], False, stack, {})
    return explain_unknown_kind(group, version, kind, stack)


def name_release(release: Release) -> str:
    """Name a release for a message, as in "Kueue 0.16"."""
    if release.component and release.number:
        return f"{COMPONENTS[release.component]} {format_version(release.number)}"
    return "the cluster"


@cache
def _custom_validator(kubernetes: Version, file: str, definition: str, release: Release) -> Validator:
    return Validator(custom_schema(kubernetes, file, definition, release))


def _is_rewritten(entry: Data, stack: Stack) -> bool:
    releases = ((getattr(stack, part), parse_version(since)) for part, since in entry.get("rewrittenBy", {}).items())
    return any(number and number >= since for number, since in releases)


def _find_user_kind(
    group: str, version: str, kind: str, stack: Stack, crds: Path, entry: Data
) -> Kind | Finding | None:
    if not crds.is_dir():
        return None
    from traingen.catalog.schemas.crds import copy_filled_in
    from traingen.kube.schema.user_crds import make_crd_error, user_crds

    if (group, kind) not in user_crds(crds):
        return None
    crd, file = user_crds(crds)[group, kind]
    if version not in crd.versions:
        hint = f"use {listing((f'`{group}/{it}`' for it in crd.versions), 'or')}"
        return Finding(KIND_NOT_SERVED, ("apiVersion",), f"{file} does not serve {kind} as `{group}/{version}`", hint)
    schema = crd.schema(version, stack.kubernetes)
    if _is_rewritten(entry, stack):
        shipped = custom_schema(stack.kubernetes, entry["file"], kind, release_of(entry, stack, version))
        copy_filled_in(shipped, shipped.root, schema.root)
    try:
        validator = Validator(schema)
    except ValueError as error:
        raise make_crd_error(Mark(file), str(error).partition("\n")[0]) from None
    return Kind(validator, crd.namespaced, True, stack, entry, None, _is_rewritten(entry, stack), file)


def _explain_other_version(group: str, kind: str, entry: Data, release: Release) -> Finding:
    served = [version for version, span in entry["versions"].items() if release.spans(span)]
    message = f"{name_release(release)} does not serve {kind} as `{group}/{release.api_version}`"
    if since := entry["versions"].get(release.api_version, {}).get("since"):
        message += f", which came with {since}"
    return Finding(KIND_NOT_SERVED, ("apiVersion",), message, f"use `{group}/{served[-1]}`")
