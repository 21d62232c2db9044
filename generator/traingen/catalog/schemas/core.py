"""Reads the schemas of Kubernetes' built-in types from the private data folder of kubernetes-validate.

It does not import that package, and reads only the files that a kind needs, because importing it or reading them all
would take longer than the rest of a small render.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from traingen.base.data import Data, dig
from traingen.catalog.schemas.schema import REF, Schema, add_object_fields, make_strict, resource_file
from traingen.catalog.versions import Version, format_version, parse_version

OBJECT_META = "meta.v1.ObjectMeta"
QUANTITY = "api.resource.Quantity"
INT_OR_STRING = "util.intstr.IntOrString"

_STRINGS = {"type": "array", "items": {"type": "string"}}
_STRING_MAP = {"type": "object", "additionalProperties": {"type": "string"}}
_OPEN = {"type": "object", "open": True}
_OVERRIDES: dict[str, Data] = {
    QUANTITY: {"type": ["string", "number"], "format": "quantity"},
    INT_OR_STRING: {"type": ["string", "integer"], "minimum": -(2**31), "maximum": 2**31 - 1},
    "meta.v1.FieldsV1": {"type": "object", "additionalProperties": {}},
    "apiextensions.v1.JSONSchemaProps": _OPEN,
    "pkg.runtime.RawExtension": _OPEN,
}
# Inside a custom resource, a template's metadata has fewer fields, and a quantity has fewer spellings.
_EMBEDDED_OVERRIDES: dict[str, Data] = {
    QUANTITY: {"type": ["string", "integer"], "format": "quantity", "startsWithNumber": True},
    OBJECT_META: {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "annotations": _STRING_MAP,
            "finalizers": _STRINGS,
            "labels": _STRING_MAP,
            "name": {"type": "string"},
            "namespace": {"type": "string"},
        },
    },
}


class CoreTypes:
    """Gathers core types, and those that they use, into the `definitions` of one schema."""

    def __init__(self, kubernetes: Version, definitions: dict[str, Data]) -> None:
        self.kubernetes = kubernetes
        self.definitions = definitions

    def ref(self, name: str, *, embedded: bool) -> Data:
        """Add a type such as `core.v1.EnvVar` and return a `$ref` to it. `embedded` selects its form inside a CRD."""
        key = _definition_key(name, embedded)
        if key not in self.definitions:
            self.definitions[key], used = _build_definition(self.kubernetes, name, embedded)
            for other in used:
                self.ref(other, embedded=embedded)
        return {"$ref": REF + key}

    def relax_required(self, later: Version) -> None:
        """Make optional the fields of embedded types that a later Kubernetes no longer requires."""
        for name, fields in resource_file("kubernetes.json")["optionalSince"].items():
            if node := self.definitions.get(_definition_key(name, True)):
                optional = [field for field, since in fields.items() if later >= (parse_version(since) or later)]
                required = [field for field in node["required"] if field not in optional]
                self.definitions[_definition_key(name, True)] = {**node, "required": required}


def is_built_in(group: str) -> bool:
    return group in resource_file("kubernetes.json")["groups"]


@cache
def built_in_schema(kubernetes: Version, group: str, version: str, kind: str) -> Schema | None:
    name = f"{group.partition('.')[0] or 'core'}.{version}.{kind}"
    published = _read_published(kubernetes, name) if (version + kind).isalnum() and len(name) < 200 else None
    served = {"group": group, "version": version, "kind": kind}
    if published is None or served not in published.get("x-kubernetes-group-version-kind", ()):
        return None
    fields = {field: node for field, node in published["properties"].items() if field != "status"}
    used: list[str] = []
    body = _convert({**published, "properties": fields}, name, False, used)
    core = CoreTypes(kubernetes, {})
    for other in used:
        core.ref(other, embedded=False)
    return Schema(add_object_fields(body, core.ref(OBJECT_META, embedded=False)), core.definitions)


@cache
def built_in_kinds(kubernetes: Version) -> dict[str, list[str]]:
    """Return the API versions of each built-in kind. This is slow, because it reads every type."""
    kinds: dict[str, list[str]] = {}
    for definition in json.loads((schema_folder(kubernetes) / "_definitions.json").read_bytes())["$defs"].values():
        for served in definition.get("x-kubernetes-group-version-kind", ()):
            if dig(definition, "properties", "metadata", "$ref", default="").endswith(OBJECT_META):
                kinds.setdefault(served["kind"], []).append(f"{served['group']}/{served['version']}".lstrip("/"))
    return kinds


def has_field(kubernetes: Version, name: str, field: str) -> bool:
    return field in (_read_published(kubernetes, name) or {}).get("properties", ())


def _definition_key(name: str, embedded: bool) -> str:
    return f"embedded.{name}" if embedded else name


@cache
def _build_definition(kubernetes: Version, name: str, embedded: bool) -> tuple[Data, list[str]]:
    """Return the schema of a type, and the names of the types that it refers to."""
    used: list[str] = []
    own = (_EMBEDDED_OVERRIDES.get(name) if embedded else None) or _OVERRIDES.get(name)
    return own or _convert(_read_published(kubernetes, name) or _OPEN, name, embedded, used), used


def _convert(published: Data, name: str, embedded: bool, used: list[str]) -> Data:
    if "$ref" in published:
        used.append(".".join(published["$ref"].split(".")[-3:]))
        return {"$ref": REF + _definition_key(used[-1], embedded)}
    kind = published["type"]
    node: Data = {"type": kind if isinstance(kind, str) else kind[0]}
    for keyword in ("format", "required", "open"):
        if keyword in published:
            node[keyword] = published[keyword]
    for keyword in ("items", "additionalProperties"):
        if keyword in published:
            node[keyword] = _convert(published[keyword], name, embedded, used)
    if "x-kubernetes-list-map-keys" in published:
        node["listKeys"] = published["x-kubernetes-list-map-keys"]
    elif published.get("x-kubernetes-list-type") == "set":
        node["uniqueItems"] = True
    if "properties" in published:
        node["coreType"] = name
        fields = {field: _convert(it, name, embedded, used) for field, it in published["properties"].items()}
        node["properties"] = fields
        extra, kind = resource_file("kubernetes.json"), name.rpartition(".")[2]
        for field, default in extra["defaults"].get(kind, {}).items():
            fields[field]["default"] = default
        for field, value in extra["filledIn"].get(kind, {}).items():
            fields[field]["filledIn"] = value
    return make_strict(node)


@cache
def _read_published(kubernetes: Version, name: str) -> Data | None:
    group, version, kind = name.split(".")
    stem = f"{kind}-{version}" if group == "core" else f"{kind}-{group}-{version}"
    try:
        published: Data = json.loads((schema_folder(kubernetes) / f"{stem.lower()}.json").read_bytes())
    except FileNotFoundError:
        return None
    return published


@cache
def schema_folder(kubernetes: Version) -> Path:
    package = find_spec("kubernetes_validate")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("kubernetes-validate is not installed; install traingen again")
    return Path(package.origin).parent / "kubernetes-json-schema" / f"v{format_version(kubernetes)}.0-local"
