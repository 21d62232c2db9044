"""Explains fields that a schema does not have: misspelt ones, misplaced ones, and those of another release."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, format_path
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.words import closest, listing, suggest
from traingen.catalog.profiles import supported
from traingen.catalog.schemas.core import has_field
from traingen.catalog.schemas.custom import Release, built_with, embedded_release
from traingen.catalog.schemas.schema import Schema
from traingen.catalog.versions import format_version
from traingen.kube.resource import Finding
from traingen.kube.schema.kinds import COMPONENTS, Kind, name_release
from traingen.kube.schema.validator import Violation

FIELD_UNKNOWN = Rule(
    "manifest-unknown-field",
    ERROR,
    "A manifest has a field that its kind does not have",
    "With strict field validation the API server refuses the object. Without it the field is dropped, and the job "
    "runs without the setting. Check the field's spelling and indentation.",
)
FIELD_OF_OTHER_RELEASE = Rule(
    "field-of-other-release",
    ERROR,
    "A field or value belongs to another release or API version than the cluster's",
    "The API server refuses the object, because Trainer, JobSet and Kueue rename and remove fields between releases. "
    "Use the replacement that the hint names. If the cluster does run the other release, choose its profile or set "
    "`versions`. A pod field that only the cluster's Kubernetes lacks is dropped, and gets a warning.",
)

_DEEPEST_MOVE = 3


def explain_unknown_fields(violation: Violation, kind: Kind) -> Iterator[Finding]:
    node = violation.node
    for field in violation.value:
        if field not in node.get("properties", ()):
            path = (*violation.path, field)
            yield _explain_other_release(path, field, node, kind) or _explain_unknown(path, field, node, kind)


def describe_absence(subject: str, span: Data, node: Data, kind: Kind) -> str:
    """Say that `subject` exists in the `span` of releases, but not in the release that `node` describes."""
    outer, release = _find_releases(node, kind)
    if release.spans(span):
        return f"{subject} belongs to {span['apiVersion']}, and this object is {release.api_version}"
    here = (
        name_release(release)
        if release == outer
        else f"the runtimes of {name_release(outer)}, which hold {name_release(release)}"
    )
    name = COMPONENTS[release.component or ""]
    if not release.spans({"since": span.get("since", "")}):
        return f"{subject} came with {name} {span['since']}, and is not in {here}"
    return f"{subject} was dropped after {name} {span['until']}, and is not in {here}"


def _find_releases(node: Data, kind: Kind) -> tuple[Release, Release]:
    assert kind.release, "only the schemas that ship with traingen know of other releases"
    return kind.release, embedded_release(kind.entry["file"], kind.release, node["source"])


def _explain_other_release(path: FieldPath, field: str, node: Data, kind: Kind) -> Finding | None:
    if span := node.get("elsewhere", {}).get(field):
        replacement = next((name for name in span.get("replacedBy", ()) if name in node["properties"]), None)
        hint = f"use `{replacement}`" if replacement else span.get("hint", "remove it")
        return Finding(FIELD_OF_OTHER_RELEASE, path, describe_absence(f"`{field}`", span, node, kind), hint)
    return _explain_other_kubernetes(path, field, node["coreType"], kind) if "coreType" in node else None


def _explain_other_kubernetes(path: FieldPath, field: str, core_type: str, kind: Kind) -> Finding | None:
    here = kind.stack.kubernetes
    having = [version for version in supported("kubernetes") if has_field(version, core_type, field)]
    if not having:
        return None
    if here in having and kind.release:
        message = f"`{field}` is not in the Kubernetes types that {name_release(kind.release)} was built with"
        return Finding(FIELD_OF_OTHER_RELEASE, path, message, "remove it")
    verb, version = ("came with", having[0]) if having[0] > here else ("was dropped after", having[-1])
    message = f"`{field}` {verb} Kubernetes {format_version(version)}"
    if kind.release and built_with(kind.entry["file"], kind.release, "kubernetes") in having:
        message += f"; {name_release(kind.release)} accepts it, and {format_version(here)} makes the pods without it"
        return Finding(FIELD_OF_OTHER_RELEASE, path, message, "remove it", severity=WARNING)
    return Finding(FIELD_OF_OTHER_RELEASE, path, f"{message}, and is not in {format_version(here)}", "remove it")


def _explain_unknown(path: FieldPath, field: str, node: Data, kind: Kind) -> Finding:
    fields = node.get("properties", {})
    place = f"`{short_path(path[:-1])}`" if path[1:] else "this kind"
    message = f"{place} has no field `{field}`"
    places = _find_places(kind.validator.schema, path, field)
    likely = closest(field, fields)
    if places and not (likely and likely.lower().rstrip("s") == field.lower().rstrip("s")):
        hint = f"it belongs {listing(places, 'or')}"
    else:
        hint = suggest(field, fields, "fields") if fields else "it takes no fields: write `{}`"
    return Finding(FIELD_UNKNOWN, path, message, hint, (f"by the CRD in {kind.crd}",) if kind.crd else ())


def short_path(path: FieldPath) -> str:
    """Format the last two fields of a path. The diagnostic's line tells the reader the rest."""
    names = [index for index, step in enumerate(path) if isinstance(step, str)]
    return format_path(path[names[-2] :] if len(names) > 2 else path)


def _find_places(schema: Schema, path: FieldPath, field: str) -> list[str]:
    """Describe the nearest places above or below `path` that do have this field."""
    above = [path[:end] for end in range(len(path) - 2, -1, -1) if "properties" in schema.at(path[:end])]
    level: list[tuple[str, Data]] = [("", schema.at(path[:-1]))]
    for distance in range(_DEEPEST_MOVE):
        level = [child for name, node in level for child in _list_child_objects(schema, name, node)]
        places = [f"further in, under `{name}`" for name, node in level if field in node["properties"]]
        if places and len(places) <= 3 and (distance < 2 or field not in ("name", "type", "value", "key")):
            return places
        if distance < min(len(above), 2) and field in schema.at(above[distance])["properties"]:
            return [f"further out, in `{short_path(above[distance])}`" if above[distance] else "at the top level"]
    return []


def _list_child_objects(schema: Schema, prefix: str, node: Data) -> Iterator[tuple[str, Data]]:
    for field in node.get("properties", ()):
        name, child = f"{prefix}.{field}".lstrip("."), schema.child(node, field)
        if "items" in child:
            name, child = f"{name}[]", schema.child(child, 0)
        if "properties" in child and field != "ephemeralContainers":
            yield name, child
