"""Converts the CustomResourceDefinitions that a user supplies to the same form as the shipped schemas."""

from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.data import Data, dig
from traingen.catalog.schemas.core import INT_OR_STRING, OBJECT_META, QUANTITY, CoreTypes
from traingen.catalog.schemas.schema import Schema, add_object_fields, make_strict
from traingen.catalog.versions import Version

_KEPT = (
    *("type", "format", "enum", "default", "nullable", "required", "pattern", "multipleOf", "minimum", "maximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
    *("allOf", "anyOf", "oneOf", "not"),
)


class Crd(NamedTuple):
    """The parts of a CustomResourceDefinition that validation needs."""

    group: str
    kind: str
    namespaced: bool
    versions: dict[str, Data]  # the OpenAPI schema of each served version

    def schema(self, version: str, kubernetes: Version) -> Schema:
        core = CoreTypes(kubernetes, {})
        body = _convert(self.versions[version], core)
        return Schema(add_object_fields(body, core.ref(OBJECT_META, embedded=False)), core.definitions)

    def cel_rules(self) -> int:
        nodes = (node for schema in self.versions.values() for node in subschemas(schema))
        return sum(len(node.get("x-kubernetes-validations", ())) for node in nodes)


def read_crd(data: Data) -> Crd:
    """Read a CustomResourceDefinition. Raise ValueError with the reason if it cannot be used."""
    spec = dig(data, "spec")
    group, kind, versions = dig(spec, "group"), dig(spec, "names", "kind"), dig(spec, "versions")
    if not (isinstance(group, str) and isinstance(kind, str) and isinstance(versions, list)):
        raise ValueError("it needs `spec.group`, `spec.names.kind` and `spec.versions`")
    served = {str(dig(it, "name")): dig(it, "schema", "openAPIV3Schema") for it in versions if dig(it, "served")}
    if not served:
        raise ValueError("it serves no version")
    for version, schema in served.items():
        if not all(_is_schema(node) for node in subschemas(schema)):
            raise ValueError(f"the `schema.openAPIV3Schema` of {version} is missing or is not a schema")
    return Crd(group, kind, dig(data, "spec", "scope") != "Cluster", served)


def copy_filled_in(shipped: Schema, known: Data, node: Data) -> None:
    """Mark the required fields that a webhook fills in, which no CRD states, by copying from `known` to `node`."""
    if "filledIn" in known:
        node["filledIn"] = known["filledIn"]
    for name, field in node.get("properties", {}).items():
        copy_filled_in(shipped, shipped.child(known, name), field)
    if "items" in node:
        copy_filled_in(shipped, shipped.child(known, 0), node["items"])


def subschemas(node: Data) -> Iterator[Data]:
    yield node
    for child in (*node.get("properties", {}).values(), node.get("items"), node.get("additionalProperties")):
        if child is not None and not isinstance(child, bool):
            yield from subschemas(child)


def _is_schema(node: object) -> bool:
    if not isinstance(node, dict):
        return False
    fields, rules = node.get("properties", {}), node.get("x-kubernetes-validations", [])
    names = [node.get("required", []), node.get("x-kubernetes-list-map-keys", [])]
    return (
        isinstance(fields, dict)
        and isinstance(rules, list)
        and all(isinstance(field, dict) for field in fields.values())
        and all(isinstance(node.get(keyword, ""), str) for keyword in ("type", "format", "pattern"))
        and all(isinstance(it, list) and all(isinstance(name, str) for name in it) for it in names)
    )


def _convert(written: Data, core: CoreTypes) -> Data:
    node = {keyword: written[keyword] for keyword in _KEPT if keyword in written}
    if written.get("x-kubernetes-int-or-string"):
        node.pop("anyOf", None)
        if "KMGTPE" in node.get("pattern", ""):
            del node["pattern"]
            return {**node, **core.ref(QUANTITY, embedded=True)}
        return {**node, **core.ref(INT_OR_STRING, embedded=True)}
    for flag, limit in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if written.get(flag) and limit in node:
            node[flag] = node.pop(limit)
    extra = written.get("additionalProperties")
    if written.get("x-kubernetes-preserve-unknown-fields") or extra is True:
        node["open"] = True
    if isinstance(extra, dict):
        node["additionalProperties"] = _convert(extra, core)
    if isinstance(written.get("items"), dict):
        node["items"] = _convert(written["items"], core)
    if "properties" in written:
        node["properties"] = {name: _convert(field, core) for name, field in written["properties"].items()}
    if "x-kubernetes-list-map-keys" in written:
        node["listKeys"] = written["x-kubernetes-list-map-keys"]
    elif written.get("x-kubernetes-list-type") == "set":
        node["uniqueItems"] = True
    if written.get("x-kubernetes-embedded-resource"):
        return add_object_fields(make_strict(node), core.ref(OBJECT_META, embedded=False))
    return make_strict(node)
