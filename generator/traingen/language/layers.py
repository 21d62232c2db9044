"""Merges the layers of a job: maps merge, lists replace, `null` removes, and every value keeps its mark."""

from collections.abc import Iterable

from traingen.base.diagnostics import ERROR, Mark, Report, Rule
from traingen.base.nodes import Mapping, Node, is_null
from traingen.base.words import listing
from traingen.language.fields import ENTRY_FIELDS

FIELD_CONFLICT = Rule(
    "field-conflict",
    ERROR,
    "Two fields cannot be used together, or a field cannot be used here",
    "A job has one entry field (`script`, `function`, `program` or `command`), a mount has one source, and so on. "
    "The message names the fields; remove one, or set an inherited one to `null`.",
)

MOUNT_SOURCES = ("volume", "keep", "job", "scratch", "local", "claim", "secret", "configMap")
EMPTY = Mapping({}, {}, Mark(""))

# A map's shape decides how it merges. It follows from the parent's shape and the key, or from the parent's shape alone.
_SHAPES = {
    ("fields", "services"): "parts",
    ("fields", "roles"): "roles",
    ("fields", "mounts"): "mounts",
    ("fields", "env"): "env",
    ("fields", "topology"): "topology",
    ("fields", "patch"): "patch",
}
_MEMBER_SHAPES = {"parts": "fields", "roles": "fields", "mounts": "mount", "env": "variable", "patch": "patch"}
# Fields of which a map holds only one, so that a later layer's replaces an earlier layer's.
_ALTERNATIVES = {
    "fields": frozenset(ENTRY_FIELDS),
    "mount": frozenset(MOUNT_SOURCES),
    "topology": frozenset(("require", "prefer")),
    "variable": frozenset(("field", "configMap")),
}


def merge(layers: Iterable[Mapping], shape: str = "fields", *, base: Mapping = EMPTY) -> Mapping:
    """Merge layers onto `base`, so that later ones win. `shape` is `fields` for job fields, and otherwise `data`."""
    merged = base
    for layer in layers:
        if layer.entries:
            merged = _merge(merged, layer, shape)
    return merged


def _merge(base: Mapping, over: Mapping, shape: str, in_role: bool = False) -> Mapping:
    """Merge one layer. A role's `null` is kept, because it must later remove what the role inherits from the job."""
    entries = dict(base.entries)
    if entries and shape in _ALTERNATIVES:
        chosen = {key for key in _ALTERNATIVES[shape].intersection(over.entries) if not is_null(over.entries[key])}
        replaced = _ALTERNATIVES[shape].intersection(entries) - chosen if chosen else ()
        # Another source is another mount: the old one's options do not carry over.
        entries = {} if replaced and shape == "mount" else {k: v for k, v in entries.items() if k not in replaced}
    for key, value in over.entries.items():
        if type(value) is Mapping:
            old = entries.get(key)
            inner = _SHAPES.get((shape, key)) or _MEMBER_SHAPES.get(shape, "data")
            entries[key] = _merge(old if type(old) is Mapping else EMPTY, value, inner, in_role or shape == "roles")
        elif is_null(value) and not in_role and not _keeps_null(shape, key):
            entries.pop(key, None)
        else:
            entries[key] = value
    return Mapping(entries, {**base.keys, **{key: over.keys[key] for key in over.entries}}, over.mark)


def _keeps_null(shape: str, key: str) -> bool:
    """Return whether a `null` is inside a patch, where it must later delete something from the pod."""
    return shape == "patch" and key not in ("container", "pod", "job", "jobSet")


def check_layer(layer: Mapping, report: Report, *, may_place: bool = True) -> Mapping:
    """Check the rules for one layer that its schema cannot express. `may_place` allows `team` and `cluster`."""
    parts: list[Node] = [layer, *layer.sequence("before"), *layer.sequence("overrides")]
    for field in ("services", "roles"):
        if field in layer.entries:
            parts += layer.mapping(field).entries.values()
    for part in parts:
        if isinstance(part, Mapping):
            check_one_of(part, ENTRY_FIELDS, report)
    misplaced = [] if may_place else [field for field in ("team", "cluster") if field in layer.entries]
    for field in misplaced:
        hint = "only the job, the job that it extends and the project's `defaults` may set it"
        report.add(FIELD_CONFLICT.at(layer.keys[field].mark, f"`{field}` cannot be set here", hint=hint, path=field))
    return layer.without(*misplaced) if misplaced else layer


def check_one_of(node: Mapping, fields: tuple[str, ...], report: Report) -> list[str]:
    """Return those of `fields` that are set, and report an error if there is more than one."""
    given = [key for key, value in node.entries.items() if key in fields and not is_null(value)]
    if len(given) > 1:
        message = f"{listing(f'`{field}`' for field in given)} cannot be used together"
        report.add(FIELD_CONFLICT.at(node.keys[given[1]].mark, message, hint="keep one of them", path=given[1]))
    return given
