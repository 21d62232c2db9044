"""Source marks, rules, and the diagnostics that rules produce."""

from collections.abc import Iterable, Iterator
from typing import Final, Literal, NamedTuple, TypeAlias

from traingen.base.credentials import mask

Severity: TypeAlias = Literal["error", "warning", "note"]
ERROR: Final = "error"
WARNING: Final = "warning"
NOTE: Final = "note"

#: The folder name in the marks of files that ship with traingen, which a user cannot edit.
BUILT_IN = "(built in)"

_LONGEST_LINE = 800


class Mark(NamedTuple):
    """A position in a file."""

    file: str  # relative to the project's root, with `/`, for a file of the project
    line: int = 1  # counted from 1, as is `column`
    column: int = 1

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def is_built_in(self) -> bool:
        return self.file.startswith(BUILT_IN)


class Diagnostic(NamedTuple):
    """One reported problem: the rule that found it, its position, and what to tell the user."""

    rule: str
    severity: Severity
    file: str
    line: int
    column: int
    path: str
    message: str
    hint: str = ""
    details: tuple[str, ...] = ()

    @property
    def mark(self) -> Mark:
        return Mark(self.file, self.line, self.column)


class Rule:
    """One kind of problem. Its id is permanent: users name it in `ignore`, in `rules` and in their scripts.

    Declare a rule as a module constant beside the code that checks it. `summary` is one line and `explanation` a
    short Markdown paragraph on what goes wrong and what to do; both go into the rule reference.
    """

    __slots__ = ("explanation", "id", "severity", "summary")

    def __init__(self, id: str, severity: Severity, summary: str, explanation: str) -> None:
        if id in _DECLARED:
            raise ValueError(f"the rule id {id} is declared twice")
        self.id = id
        self.severity: Severity = severity
        self.summary = summary
        self.explanation = explanation
        _DECLARED[id] = self

    def __repr__(self) -> str:
        return f"Rule({self.id})"

    def at(
        self, mark: Mark, message: str, *, hint: str = "", path: str = "", details: Iterable[str] = ()
    ) -> Diagnostic:
        return Diagnostic(self.id, self.severity, *mark, path, _clipped(message), _clipped(hint), tuple(details))


def _clipped(text: str) -> str:
    """Mask and shorten a message. It may quote the user's text, which can hold a credential and be of any length."""
    text = mask(text)
    return text if len(text) <= _LONGEST_LINE else f"{text[:120]}…{text[-120:]}"


_DECLARED: dict[str, Rule] = {}


def all_rules() -> dict[str, Rule]:
    """Return every rule by id. This is slow: rules are declared beside their checks, so it imports every module."""
    import importlib
    import pkgutil

    package = importlib.import_module("traingen")
    for module in pkgutil.walk_packages(package.__path__, "traingen."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    return dict(sorted(_DECLARED.items()))


def find_rule(id: str) -> Rule | None:
    return _DECLARED.get(id) or all_rules().get(id)


class Report:
    """The diagnostics of one command. One that is added twice, as for each run of a sweep, is kept once."""

    def __init__(self, diagnostics: Iterable[Diagnostic] = ()) -> None:
        self._items: dict[Diagnostic, None] = {}
        #: How many errors were added, repeats included: compare it before and after a step to see if that failed.
        self.failures = 0
        self.distinct_errors = 0
        #: See `add_unless_released`.
        self.provisional: dict[Diagnostic, None] = {}
        self.extend(diagnostics)

    def add(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity == ERROR:
            self.failures += 1
            self.distinct_errors += diagnostic not in self._items
        self._items[diagnostic] = None

    def add_unless_released(self, error: Diagnostic) -> None:
        """Add an error about a line that an earlier traingen accepted, and that belongs to no single run.

        The caller goes on as that release did. The compiler makes it a warning if the released branch has the line.
        """
        self.provisional[error] = None

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            self.add(diagnostic)

    def __iter__(self) -> Iterator[Diagnostic]:
        """In the order of files and lines."""
        return iter(sorted(self._items, key=lambda d: (d.file, d.line, d.column, d.rule, d.message)))

    def __len__(self) -> int:
        return len(self._items)

    @property
    def has_errors(self) -> bool:
        return self.failures > 0


class InputError(Exception):
    """A step cannot continue with its input. The caller reports the diagnostic and goes on to the next input."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.message)
        self.diagnostic = diagnostic


class UsageError(Exception):
    """An argument is wrong, such as an unknown job, cluster or git ref. Commands exit with 2."""


class NoSimilarNameError(UsageError):
    """An unknown name resembles none of the known ones, so it may be a name of another kind."""
