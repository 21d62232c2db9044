"""Reads one map of the cluster file. An invalid value is reported and read as absent, so the rest is still checked."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import TypeAlias, TypeVar

from traingen.base.data import Data, FieldPath, format_path
from traingen.base.diagnostics import ERROR, WARNING, Report, Rule
from traingen.base.names import slug
from traingen.base.nodes import Mapping, Node, Scalar, is_null, mark_at
from traingen.base.quantity import amount
from traingen.language.syntax import values
from traingen.language.syntax.documents import reporting
from traingen.language.syntax.values import BAD_VALUE

T = TypeVar("T")
NameCheck: TypeAlias = Callable[[str], str | None]

SETTINGS_CONFLICT = Rule(
    "cluster-settings-conflict",
    ERROR,
    "Two settings of a cluster file contradict each other",
    "One field asks for something that another rules out, such as a quota on a cluster without Kueue. The message "
    "names both; remove one.",
)
SETTING_UNUSED = Rule(
    "cluster-setting-unused",
    WARNING,
    "A setting of a cluster file has no effect",
    "It belongs to something that traingen does not install or render on this cluster, so nothing will apply it. "
    "Remove it, or make the change where that thing is managed.",
)


class Section:
    """One map of the cluster file. `typed` is the map as written, and `node` lacks what its schema refused."""

    __slots__ = ("node", "path", "report", "typed")

    def __init__(self, node: Mapping, typed: Mapping, path: FieldPath, report: Report) -> None:
        self.node = node
        self.typed = typed
        self.path = path
        self.report = report

    @property
    def name(self) -> str:
        """The key of this map in its parent."""
        return str(self.path[-1])

    @property
    def is_valid(self) -> bool:
        """Whether all its fields passed the schema. If not, a field that seems to be missing may be misspelt."""
        return len(self.node.entries) == len(self.typed.entries)

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def __iter__(self) -> Iterator[str]:
        return (key for key in self.node.entries if key in self)

    def get(self, key: str) -> Node | None:
        node = self.node.entries.get(key)
        return None if node is None or is_null(node) else node

    def at(self, key: str) -> "Section":
        return Section(self.node.mapping(key), self.typed.mapping(key), (*self.path, key), self.report)

    def each(self) -> "Iterator[Section]":
        """Yield the maps in this one, even those that the schema refused, since their names are still known."""
        return (self.at(key) for key in self.typed.entries)

    def diagnose(self, rule: Rule, key: str | None, message: str, hint: str = "", *, at_key: bool = False) -> None:
        """Report a diagnostic at a field, or at the map itself if `key` is None."""
        mark = mark_at(self.typed, (key,) if key else (), key=at_key)
        path = format_path((*self.path, key) if key else self.path)
        self.report.add(rule.at(mark, message, hint=hint, path=path))

    def read(self, key: str, reader: Callable[[Node], T]) -> T | None:
        node = self.get(key)
        with reporting(self.report, format_path((*self.path, key))):
            return reader(node) if node else None
        return None

    def text(self, key: str) -> str | None:
        return self.node.text(key)

    def integer(self, key: str) -> int | None:
        return self.read(key, values.read_int)

    def flag(self, key: str, default: bool = False) -> bool:
        node = self.get(key)
        return values.flag(node) if isinstance(node, Scalar) else default

    def quantity(self, key: str, resource: str) -> str | None:
        return self.read(key, lambda node: values.quantity(node, resource))

    def amount(self, key: str) -> Fraction | None:
        """Read the amount of the resource that `key` names."""
        text = self.quantity(key, key)
        return None if text is None else amount(text)

    def data(self, key: str) -> Data:
        return self.read(key, values.kubernetes_data) or {}

    def texts(self) -> dict[str, str]:
        return {key: values.text(node) for key, node in self.node.entries.items()}

    def read_name(self, key: str, what: str, check: NameCheck) -> str | None:
        """Read a field that holds a name. Report it and return None if `check` finds a problem."""
        text = self.text(key)
        if text is not None and (problem := check(text)):
            self.diagnose(BAD_VALUE, key, f"the {what} `{text}` {problem}", name_hint(text, check))
            return None
        return text

    def check_keys(self, what: str, check: NameCheck) -> None:
        for key in self.typed.entries:
            if problem := check(key):
                message = f"the {what} `{key}` {problem}"
                self.diagnose(BAD_VALUE, key, message, name_hint(key, check), at_key=True)


def name_hint(name: str, check: NameCheck) -> str:
    better = slug(name)
    return f"write `{better}`" if better and "/" not in name and not check(better) else "choose another name"
