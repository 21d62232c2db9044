"""Reads a manifest field by field and records what was read, so that every unread field can be reported."""

from collections.abc import Iterator
from typing import Any

from traingen.base.data import Data, FieldPath, format_path
from traingen.base.diagnostics import InputError, Mark
from traingen.base.go_yaml import to_data
from traingen.base.nodes import Mapping, Node, Scalar, Sequence, is_null, mark_at
from traingen.base.words import did_you_mean
from traingen.importer.notes import Notes, invalid
from traingen.importer.writer import summary
from traingen.language.syntax.values import kubernetes_data


class FieldReader:
    """A map of a manifest. A field that is null counts as absent; one of the wrong type raises InputError."""

    def __init__(self, node: Mapping, path: FieldPath = (), mark: Mark | None = None) -> None:
        self.node = node
        self.path = path
        self.place = mark or node.mark
        self._asked: set[str] = set()
        self._children: dict[FieldPath, FieldReader] = {}

    def __contains__(self, key: str) -> bool:
        return key in self.node.entries and not is_null(self.node.entries[key])

    def __iter__(self) -> Iterator[str]:
        return (key for key in self.node.entries if key in self)

    def mark(self, *path: str | int) -> Mark:
        return mark_at(self.node, path, key=True) if path and path[0] in self.node.entries else self.place

    def text(self, key: str, default: str = "") -> str:
        node = self._take(key)
        if node is not None and not isinstance(node, Scalar):
            raise self.wrong(key, "a single value")
        return node.text if node else default

    def integer(self, key: str) -> int | None:
        text = self.text(key)
        if text and not (text.isascii() and text.isdigit() and len(text) < 10):
            raise self.wrong(key, "an integer")
        return int(text) if text else None

    def flag(self, key: str) -> bool:
        node = self._take(key)
        value = to_data(node) if node else False
        if not isinstance(value, bool):
            raise self.wrong(key, "`true` or `false`")
        return value

    def texts(self, key: str) -> list[str]:
        items = self._items(key)
        if not all(isinstance(item, Scalar) for item in items):
            raise self.wrong(key, "a list of single values")
        return [item.text for item in items if isinstance(item, Scalar)]

    def text_map(self, key: str) -> dict[str, str]:
        inner = self.child(key)
        return {name: inner.text(name) for name in inner.node.entries}

    def child(self, key: str) -> "FieldReader":
        """Return a nested map, which is empty if the field is absent."""
        node = self._take(key) or Mapping({}, {}, self.place)
        if not isinstance(node, Mapping):
            raise self.wrong(key, "a map")
        return self._children.setdefault((key,), FieldReader(node, (*self.path, key), self.mark(key)))

    def children(self, key: str) -> "list[FieldReader]":
        children = []
        for index, item in enumerate(self._items(key)):
            if not isinstance(item, Mapping):
                raise self.wrong(key, "a list of maps")
            children.append(self._children.setdefault((key, index), FieldReader(item, (*self.path, key, index))))
        return children

    def data(self, key: str) -> Any:
        """Return a whole part of a Kubernetes object. Strings stay as typed, even where they look like numbers."""
        node = self._take(key)
        return None if node is None else _without_nulls(kubernetes_data(node, key))

    def rest(self) -> Data:
        """Return every field that has not been read yet, as data."""
        return {key: self.data(key) for key in self if key not in self._asked}

    def skip(self, *keys: str) -> None:
        """Mark fields as read that say nothing about the job, such as those that the API server adds."""
        self._asked.update(keys)

    def drop(self, key: str, why: str, notes: Notes, hint: str = "") -> None:
        node = self._take(key)
        if node is not None:
            what = f"`{key}: {summary(kubernetes_data(node, key))}`"
            notes.dropped(self.mark(key), what, why, hint, format_path((*self.path, key)))

    def drop_unread(self, notes: Notes) -> None:
        """Report every field, at any depth, that no reader asked for."""
        known = sorted(self._asked)
        for key in self:
            if key not in known:
                parent = f"`{format_path(self.path)}`" if self.path else "a manifest"
                self.drop(key, f"{parent} has no such field", notes, did_you_mean(key, known))
        for child in self._children.values():
            child.drop_unread(notes)

    def wrong(self, key: str, wanted: str) -> InputError:
        path = format_path((*self.path, key))
        node = self.node.entries[key]
        found = f", not `{node.text[:60]}`" if isinstance(node, Scalar) else ""
        return invalid(mark_at(self.node, (key,)), f"`{path}` must be {wanted}{found}", path=path)

    def _take(self, key: str) -> Node | None:
        self._asked.add(key)
        return self.node.entries[key] if key in self else None

    def _items(self, key: str) -> list[Node]:
        node = self._take(key)
        if node is not None and not isinstance(node, Sequence):
            raise self.wrong(key, "a list")
        return node.items if node else []


def _without_nulls(value: Any) -> Any:
    """Remove nulls. The API server treats a null field as absent, but in a `patch` it would delete something."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value
