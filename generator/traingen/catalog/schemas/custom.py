"""Builds the schema of a custom resource in `schemas/resources` for one release and API version."""

from typing import NamedTuple

from traingen.base.data import Data
from traingen.catalog.profiles import Stack
from traingen.catalog.schemas.core import OBJECT_META, CoreTypes
from traingen.catalog.schemas.schema import REF, Schema, add_object_fields, make_strict, resource_file
from traingen.catalog.versions import Version, format_version, parse_version


class Release(NamedTuple):
    """The release and API version that a schema is built for."""

    component: str | None  # None, like `number`, if the schema file describes a single release
    number: Version | None
    api_version: str

    def has(self, node: Data) -> bool:
        """Return whether a field, variant or API version exists here, by its `apiVersion`, `since` and `until`."""
        return node.get("apiVersion", self.api_version) == self.api_version and self.spans(node)

    def spans(self, node: Data) -> bool:
        if self.number is None:
            return True
        since, until = parse_version(node.get("since", "")), parse_version(node.get("until", ""))
        return (since or self.number) <= self.number <= (until or self.number)


def custom_kinds() -> dict[str, dict[str, Data]]:
    """Return the entries of `index.json` by group and kind."""
    index: dict[str, dict[str, Data]] = resource_file("index.json")
    return index


def release_of(entry: Data, stack: Stack, api_version: str) -> Release:
    component = resource_file(entry["file"]).get("component")
    return Release(component, getattr(stack, component) if component else None, api_version)


def custom_schema(kubernetes: Version, file: str, definition: str, release: Release) -> Schema:
    # A pod's field must be known both to the CRD, or it is refused, and to the cluster, or it is dropped.
    crd_types = built_with(file, release, "kubernetes") or kubernetes
    core = CoreTypes(min(kubernetes, crd_types), {})
    body = _ReleaseFilter(core, file, release).narrow(resource_file(file)["$defs"][definition])
    core.relax_required(crd_types)
    return Schema(add_object_fields(body, core.ref(OBJECT_META, embedded=False)), core.definitions)


class _ReleaseFilter:
    """Narrows a schema to one release. For messages, it keeps the rest in `elsewhere` (fields) and `variants`."""

    def __init__(self, core: CoreTypes, file: str, release: Release) -> None:
        self.core = core
        self.file = file
        self.release = release

    def narrow(self, written: Data) -> Data:
        node = dict(written)
        for variant in written.get("variants", ()):
            if self.release.has(variant):
                node.update(variant)
        if "$ref" in node:
            node.update(self._ref(node["$ref"]))
        for keyword in ("items", "additionalProperties"):
            if keyword in node:
                node[keyword] = self.narrow(node[keyword])
        if "properties" in node:
            fields = node["properties"]
            node["properties"] = {name: self.narrow(it) for name, it in fields.items() if self.release.has(it)}
            if len(fields) > len(node["properties"]):
                node["elsewhere"] = {name: it for name, it in fields.items() if not self.release.has(it)}
        if "elsewhere" in node or "variants" in node:
            node["source"] = self.file
        return make_strict(node)

    def _ref(self, target: str) -> Data:
        file, _, name = target.partition(REF)
        if file == "kubernetes":
            return self.core.ref(name, embedded=True)
        file = file or self.file
        key = f"{file.removesuffix('.json')}.{name}"
        if key not in self.core.definitions:
            other = _ReleaseFilter(self.core, file, embedded_release(self.file, self.release, file))
            self.core.definitions[key] = other.narrow(resource_file(file)["$defs"][name])
        return {"$ref": REF + key}


def embedded_release(file: str, release: Release, other_file: str) -> Release:
    """Return the release of `other_file` that `file` was built with, such as the JobSet release inside a runtime."""
    component = resource_file(other_file).get("component")
    number = built_with(file, release, component)
    return Release(component, number, release.api_version) if number else release


def built_with(file: str, release: Release, component: str) -> Version | None:
    numbers = resource_file(file).get("embeds", {}).get(component)
    return parse_version(numbers[format_version(release.number)]) if numbers and release.number else None
