"""A YAML document as it was typed: every node knows its place, and scalars are still text."""

from typing import TypeAlias

from traingen.base.data import FieldPath
from traingen.base.diagnostics import Mark
from traingen.base.limits import CHARACTERS_PER_VALUE

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class Scalar:
    """`plain` means unquoted: only such a scalar can be a number, a boolean or null.

    `source` is what was typed, where YAML may have joined lines or cut off a comment. Otherwise it is empty.
    """

    __slots__ = ("mark", "plain", "source", "text")

    def __init__(self, text: str, plain: bool, mark: Mark) -> None:
        self.source = ""
        self.text = text
        self.plain = plain
        self.mark = mark


class Sequence:
    __slots__ = ("items", "mark")

    def __init__(self, items: "list[Node]", mark: Mark) -> None:
        self.items = items
        self.mark = mark


class Mapping:
    """`keys` holds each key as it was typed, for its mark."""

    __slots__ = ("entries", "keys", "mark")

    def __init__(self, entries: "dict[str, Node]", keys: dict[str, Scalar], mark: Mark) -> None:
        self.entries = entries
        self.keys = keys
        self.mark = mark

    def text(self, key: str) -> str | None:
        """The text of a scalar entry; None for one that is missing, null or a collection."""
        node = self.entries.get(key)
        return node.text if isinstance(node, Scalar) and not is_null(node) else None

    def mapping(self, key: str) -> "Mapping":
        """An entry that is a mapping, or else an empty one."""
        node = self.entries.get(key)
        return node if isinstance(node, Mapping) else Mapping({}, {}, node.mark if node else self.mark)

    def sequence(self, key: str) -> "list[Node]":
        """The items of an entry that is a list, or else none."""
        node = self.entries.get(key)
        return node.items if isinstance(node, Sequence) else []

    def without(self, *keys: str) -> "Mapping":
        return Mapping({key: node for key, node in self.entries.items() if key not in keys}, self.keys, self.mark)

    def only(self, *keys: str) -> "Mapping":
        return Mapping({key: node for key, node in self.entries.items() if key in keys}, self.keys, self.mark)


Node: TypeAlias = Scalar | Sequence | Mapping


def mapping_of(entries: dict[str, Node], mark: Mark) -> Mapping:
    """A map that no one typed. Each key stands where its value does."""
    return Mapping(entries, {key: Scalar(key, True, node.mark) for key, node in entries.items()}, mark)


def is_null(node: Node) -> bool:
    return type(node) is Scalar and node.plain and node.text in _NULLS


def size_of(node: Node) -> int:
    """In values, as the limits count them. What aliases repeat is counted each time."""
    if isinstance(node, Scalar):
        return 1 + len(node.text) // CHARACTERS_PER_VALUE
    children = node.items if isinstance(node, Sequence) else node.entries.values()
    size = 1 if isinstance(node, Sequence) else 1 + len(children) + len("".join(node.entries)) // CHARACTERS_PER_VALUE
    for child in children:  # this runs for every job, and a call for each scalar would double its cost
        size += 1 + len(child.text) // CHARACTERS_PER_VALUE if type(child) is Scalar else size_of(child)
    return size


def mark_at(node: Node, path: FieldPath, *, key: bool = False) -> Mark:
    """Where `path` was typed, or else the nearest thing above it that was.

    That is a scalar's own place, and the key of a collection; `key` asks for the key in either case.
    """
    mark = node.mark
    for step in path:
        if isinstance(node, Mapping) and isinstance(step, str) and step in node.entries:
            mark = node.keys[step].mark
            node = node.entries[step]
        elif isinstance(node, Sequence) and isinstance(step, int) and step < len(node.items):
            node = node.items[step]
            mark = node.mark
        else:
            return mark
    return node.mark if isinstance(node, Scalar) and node.text and not key else mark
