"""Compares two values as the API server does, ignoring differences that are only in spelling."""

from collections.abc import Callable, Iterator
from itertools import filterfalse
from typing import Any, NamedTuple

from traingen.base.data import Data, FieldPath, dig, format_path
from traingen.base.quantity import parse_quantity

_QUANTITY_MAPS = frozenset(("limits", "requests", "overhead", "capacity"))
_QUANTITIES = frozenset(("sizeLimit", "divisor"))
# Fields whose presence has a meaning even when they are empty.
_MARKERS = {"affinity", "emptyDir", "labelSelector", "lifecycle", "namespaceSelector", "nodeAffinity", "selector"}
_TRAINER_MARKERS = {"coscheduling", "flux", "jax", "mlPolicy", "mpi", "torch", "trainer", "volcano", "xgboost"}
_LABEL_MAPS = {"annotations", "labels", "matchLabels", "nodeLabels", "nodeSelector"}
_MAPS = _QUANTITY_MAPS | _LABEL_MAPS | {"binaryData", "data", "parameters", "stringData"}
_VAGUE = frozenset(("key", "kind", "name", "operator", "value"))
# The value of a pod's field when it is left out, in any kind that embeds a pod.
_IMPLIED: dict[str | int, Any] = {
    **dict.fromkeys(("hostIPC", "hostNetwork", "hostPID", "readOnly", "stdin", "stdinOnce", "tty"), False),
    "divisor": "0",
    "initialDelaySeconds": 0,
    "protocol": "TCP",
}
_LONGEST_VALUE = 60


class FieldChange(NamedTuple):
    """One difference between an old and a new object. `old` or `new` is None where the field is absent."""

    path: FieldPath
    old: Any
    new: Any

    def __str__(self) -> str:
        """Describe the change. Only the end of the path is named, because the diagnostic points at the line."""
        *outer, last = (index for index, step in enumerate(self.path) if isinstance(step, str))
        vague = outer and (self.path[last] in _VAGUE or self.path[outer[-1]] in _MAPS)
        field = f"`{format_path(self.path[outer[-1] if vague else last :])}`"
        if self.old is None or self.new is None:
            return f"{field} is {'added' if self.old is None else 'removed'}"
        old, new = _quote(self.old), _quote(self.new)
        return f"{field} changes from {old} to {new}" if old and new else f"{field} changes"


def _quote(value: Any) -> str:
    if isinstance(value, dict | list):
        return ""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return "" if len(text) > _LONGEST_VALUE or not text.isprintable() else f"`{text}`"


def find_changes(old: Any, new: Any, path: FieldPath) -> Iterator[FieldChange]:
    """Yield the differences between two values at `path`. Empty equals absent, and quantities compare by amount."""
    if old == new:
        return
    if (old, new) in ((None, {}), ({}, None)) and _is_marker(path):
        yield FieldChange(path, old, new)
    elif isinstance(old, dict | None) and isinstance(new, dict | None):
        old, new = old or {}, new or {}
        for key in {**new, **old}:
            yield from find_changes(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list | None) and isinstance(new, list | None):
        old, new = old or [], new or []
        if len(old) == len(new):
            for index, (before, after) in enumerate(zip(old, new, strict=True)):
                yield from find_changes(before, after, (*path, index))
        else:
            yield FieldChange(path, old or None, new or None)
    elif not _is_same_scalar(old, new, path):
        yield FieldChange(path, old, new)


def _is_marker(path: FieldPath) -> bool:
    if path[-1] == "securityContext":
        return isinstance(path[-2], int)
    return path[-1] in _MARKERS or path[-1] in _TRAINER_MARKERS


def _is_same_scalar(old: Any, new: Any, path: FieldPath) -> bool:
    parent = path[-2] if len(path) > 1 else ""
    if (parent in _QUANTITY_MAPS or path[-1] in _QUANTITIES) and (size := parse_quantity(old)) is not None:
        return size == parse_quantity(new)
    implied = _IMPLIED.get(path[-1], "")
    return parent not in _MAPS and (old, new) in ((None, implied), (implied, None))


def change_at(
    old: Data, new: Data, *path: str | int, default: Any = None, unless: Callable[[FieldChange], bool] = lambda _: False
) -> FieldChange | None:
    """Return the first change at or below `path`, passing over those that `unless` accepts."""
    found = find_changes(dig(old, *path, default=default), dig(new, *path, default=default), path)
    return next(filterfalse(unless, found), None)


def change_if_both(old: Data, new: Data, *path: str | int) -> FieldChange | None:
    """Return the first change at `path` if both objects have the field. Only then does a CRD's rule on it run."""
    before, after = dig(old, *path), dig(new, *path)
    if before is None or after is None:
        return None
    return change_at(old, new, *path) or next(_find_empty_or_absent(before, after, path), None)


def _find_empty_or_absent(old: Any, new: Any, path: FieldPath) -> Iterator[FieldChange]:
    """Yield the places where one value is empty and the other absent, which a CRD's rule tells apart."""
    if (old is None) != (new is None):
        yield FieldChange(path, old, new)
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in {**new, **old}:
            if key != "metadata":  # empty metadata that a webhook wrote survives an apply
                yield from _find_empty_or_absent(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _find_empty_or_absent(before, after, (*path, index))
