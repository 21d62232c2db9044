"""Defines `Schema`, the one form that built-in types, shipped custom resources and users' CRDs are converted to."""

import json
from functools import cache
from typing import Any, NamedTuple

from traingen.base.data import Data, FieldPath
from traingen.base.files import shipped_data

REF = "#/$defs/"
_INTEGER_BITS = {"int32": 32, "int64": 64}
_CHECKED_FORMATS = ("date-time", "byte", "quantity")


class Schema(NamedTuple):
    """A JSON Schema whose every `$ref` names one of `definitions`."""

    root: Data
    definitions: dict[str, Data]

    def follow(self, node: Data) -> Data:
        """Resolve a `$ref`. The keywords beside the reference override those of the definition."""
        return {**self.definitions[node["$ref"][len(REF) :]], **node} if "$ref" in node else node

    def child(self, node: Data, step: str | int) -> Data:
        """Return the schema of a field or list item, or an empty one if it is unknown."""
        if isinstance(step, int):
            return self.follow(node.get("items", {}))
        return self.follow(node.get("properties", {}).get(step) or node.get("additionalProperties") or {})

    def at(self, path: FieldPath) -> Data:
        node = self.root
        for step in path:
            node = self.child(node, step)
        return node


@cache
def resource_file(name: str) -> Any:
    """Load a file of `schemas/resources`. Callers share the result, so they must not change it."""
    return json.loads((shipped_data("schemas/resources") / name).read_bytes())


def make_strict(node: Data) -> Data:
    """Add what Kubernetes implies to a schema, in place: closed objects, and the range of integers."""
    if node.get("type") == "object" and not node.get("open"):
        node.setdefault("additionalProperties", False)
    if "required" in node:
        fields = node.get("properties", {})
        node["required"] = [name for name in node["required"] if "default" not in fields.get(name, ())]
    if node.get("type") == "integer":
        limit = 2 ** (_INTEGER_BITS.get(node.get("format", ""), 64) - 1)
        node.setdefault("minimum", -limit)
        node.setdefault("maximum", limit - 1)
    if "format" in node and node["format"] not in _CHECKED_FORMATS:
        del node["format"]
    return node


def add_object_fields(body: Data, metadata: Data) -> Data:
    """Add the fields that every object has to `body`. The API server ignores the `status` of a manifest."""
    fields = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": metadata}
    fields["status"] = {"type": "object", "additionalProperties": {}, "nullable": True}
    required = [name for name in body.get("required", ()) if name not in fields]
    return {**body, "required": required, "properties": {**body.get("properties", {}), **fields}}
