"""The nodes of a parsed YAML document. Every node has a source mark, and scalars are still text."""

from typing import TypeAlias

from traingen.base.data import FieldPath
from traingen.base.diagnostics import Mark
from traingen.base.limits import CHARACTERS_PER_VALUE

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class Scalar:
    """A YAML scalar, kept as text.

    `plain` means unquoted: only such a scalar can be a number, a boolean or null. `source` is the text as typed where
    YAML may have joined lines or cut off a comment, and is otherwise empty.
    """

    __slots__ = ("mark", "plain", "source", "text")

    def __init__(self, text: str, plain: bool, mark: Mark) -> None:
        self.source = ""
        self.text = text
        self.plain = plain
        self.mark = mark


class Sequence:
    """A YAML list."""

    __slots__ = ("items", "mark")

    def __init__(self, items: "list[Node]", mark: Mark) -> None:
        self.items = items
        self.mark = mark


class Mapping:
    """A YAML map. `entries` holds the values, and `keys` holds the key nodes, which have their own marks."""

    __slots__ = ("entries", "keys", "mark")

    def __init__(self, entries: "dict[str, Node]", keys: dict[str, Scalar], mark: Mark) -> None:
        self.entries = entries
        self.keys = keys
        self.mark = mark

    def text(self, key: str) -> str | None:
        """Return the text of a scalar entry; None for one that is missing, null or a collection."""
        node = self.entries.get(key)
        return node.text if isinstance(node, Scalar) and not is_null(node) else None

    def mapping(self, key: str) -> "Mapping":
        """Return an entry that is a mapping, or else an empty one."""
        node = self.entries.get(key)
        return node if isinstance(node, Mapping) else Mapping({}, {}, node.mark if node else self.mark)

    def sequence(self, key: str) -> "list[Node]":
        """Return the items of an entry that is a list, or else an empty list."""
        node = self.entries.get(key)
        return node.items if isinstance(node, Sequence) else []

    def without(self, *keys: str) -> "Mapping":
        return Mapping({key: node for key, node in self.entries.items() if key not in keys}, self.keys, self.mark)

    def only(self, *keys: str) -> "Mapping":
        return Mapping({key: node for key, node in self.entries.items() if key in keys}, self.keys, self.mark)


Node: TypeAlias = Scalar | Sequence | Mapping


def mapping_of(entries: dict[str, Node], mark: Mark) -> Mapping:
    """Build a map that is in no file. Each key gets the mark of its value."""
    return Mapping(entries, {key: Scalar(key, True, node.mark) for key, node in entries.items()}, mark)


def is_null(node: Node) -> bool:
    return type(node) is Scalar and node.plain and node.text in _NULLS


def as_text(node: Node) -> object:
    """Return the node as plain data in which every scalar is text."""
    if isinstance(node, Scalar):
        return node.text
    if isinstance(node, Mapping):
        return {key: as_text(value) for key, value in node.entries.items()}
    return [as_text(item) for item in node.items]


def size_of(node: Node) -> int:
    """Count a node's values, as `limits` defines them. What an alias repeats is counted each time."""
    if isinstance(node, Scalar):
        return 1 + len(node.text) // CHARACTERS_PER_VALUE
    children = node.items if isinstance(node, Sequence) else node.entries.values()
    size = 1 if isinstance(node, Sequence) else 1 + len(children) + len("".join(node.entries)) // CHARACTERS_PER_VALUE
    for child in children:  # this runs for every job, and a call for each scalar would double its cost
        size += 1 + len(child.text) // CHARACTERS_PER_VALUE if type(child) is Scalar else size_of(child)
    return size


def mark_at(node: Node, path: FieldPath, *, key: bool = False) -> Mark:
    """Return the mark of `path`, or of its nearest ancestor that is in the document.

    That is a scalar's own mark, or the mark of a collection's key. With `key`, it is the key's mark in both cases.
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
