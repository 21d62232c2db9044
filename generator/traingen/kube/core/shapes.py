"""Building blocks for declarative checks: `Value` checks a scalar, `Shape` an object and `list_of` a list."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from traingen.base import names
from traingen.base.data import Data, FieldPath
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.words import did_you_mean, listing
from traingen.kube.resource import Finding, is_error

Check: TypeAlias = Callable[[Any], Iterable[Finding]]

NAME_REPEATED = Rule(
    "entry-repeated",
    ERROR,
    "Two entries of a list have the same name",
    "Kubernetes refuses the object. Rename or remove one of the two containers, volumes, ports, mount paths or other "
    "entries. Init containers and containers share one set of names.",
)

_LONGEST_SHOWN = 80


class Value(NamedTuple):
    """A check of a scalar, or of each scalar in a list."""

    problem: Callable[[Any], str | None]  # returns None, or the end of a sentence such as "must be positive"
    hint: Callable[[Any], str] = lambda _: ""
    strict: bool = False  # also check an empty string, which otherwise counts as unset, as null does

    def findings(self, rule: Rule, key: str, value: Any) -> list[Finding]:
        if type(value) is list:
            return [
                Finding(rule, (key, index), f"`{shown(item)}` in `{key}` {problem}", self.hint(item))
                for index, item in enumerate(value)
                if item is not None and (problem := self.problem(item))
            ]
        if (value != "" or self.strict) and (problem := self.problem(value)):
            return [Finding(rule, (key,), f"`{key}: {shown(value)}` {problem}", self.hint(value))]
        return []


class Shape:
    """A check of one type of object, which messages call `noun`.

    The object must have all fields in `needs` and exactly one of those in `one_of`. `fields` gives the check of each
    field. `also` checks rules across fields, and runs only if nothing else was found.
    """

    __slots__ = ("_also", "_fields", "_needs", "_noun", "_one_of", "_rule")

    def __init__(
        self,
        rule: Rule,
        noun: str,
        /,
        *,
        needs: tuple[str, ...] = (),
        one_of: tuple[str, ...] = (),
        also: Check | None = None,
        **fields: Value | Check,
    ) -> None:
        self._rule, self._noun, self._fields = rule, noun, fields
        self._needs, self._one_of, self._also = needs, one_of, also

    def __call__(self, data: Data) -> list[Finding]:
        found: list[Finding] = []
        fields = self._fields
        for key, value in data.items():
            if key in fields and value is not None:
                check = fields[key]
                if isinstance(check, Value):
                    if type(value) is list or check.problem(value):
                        found += check.findings(self._rule, key, value)
                else:
                    for finding in check(value):
                        found.append(prefix_path((key,), finding))
        for key in self._needs:
            if not data.get(key) and data.get(key) not in (0, {}):
                found.append(Finding(self._rule, (key,), f"{self._noun} needs `{key}`"))
        if self._one_of:
            found += self._check_one_of(data)
        if self._also and not found:
            found += self._also(data)
        return found

    def _check_one_of(self, data: Data) -> Iterator[Finding]:
        given = [key for key in self._one_of if data.get(key) not in (None, "", [])]
        if not given:
            yield Finding(self._rule, (), f"{self._noun} needs one of {quoted(self._one_of, 'or')}")
        elif len(given) > 1:
            yield Finding(self._rule, (given[1],), f"{self._noun} has {quoted(given)}, but may have only one of them")


def each(check: Check, unique: str = "") -> Check:
    """Make a check of a list of objects, in which no two may have the same value in the field `unique`."""

    def check_list(items: list[Data]) -> list[Finding]:
        found = [prefix_path((index,), finding) for index, item in enumerate(items) for finding in check(item)]
        if unique and len(items) > 1 and len({item.get(unique) for item in items}) < len(items):
            found += check_unique(((index, unique), item.get(unique)) for index, item in enumerate(items))
        return found

    return check_list


def list_of(rule: Rule, noun: str, /, *, unique: str = "", **shape: Any) -> Check:
    """Make a check of a list of objects. The arguments are those of `Shape` and `each`."""
    return each(Shape(rule, noun, **shape), unique)


def check_unique(entries: Iterable[tuple[FieldPath, Any]]) -> Iterator[Finding]:
    seen = set()
    for path, value in entries:
        if value and value in seen:
            yield Finding(NAME_REPEATED, path, f"`{path[-1]}: {shown(value)}` is used twice, but must be unique")
        seen.add(value)


def check_count(rule: Rule, owner: Data, key: str, most: int) -> list[Finding]:
    number = len(owner.get(key) or ())
    return (
        [Finding(rule, (key,), f"`{key}` has {number} entries, but may have at most {most}")] if number > most else []
    )


def prefix_path(prefix: FieldPath, finding: Finding) -> Finding:
    return finding._replace(path=prefix + finding.path)


def add_refusal(what: str, findings: Iterable[Finding]) -> list[Finding]:
    """Append "Kubernetes refuses `what`" to the message of each error."""
    return [
        finding._replace(message=f"{finding.message}; Kubernetes refuses {what}") if is_error(finding) else finding
        for finding in findings
    ]


def shown(value: object) -> str:
    """Format a scalar for a message: on one line, shortened, and in quotes if it is empty or padded with spaces."""
    if not isinstance(value, str):
        return str(value).lower()
    text = value if len(value) <= _LONGEST_SHOWN else f"{value[:_LONGEST_SHOWN]}..."
    if not text.isprintable():
        text = text.encode("unicode_escape").decode()
    return text if text and text == text.strip() else f'"{text}"'


def quoted(words: Iterable[str], conjunction: str = "and") -> str:
    return listing((f"`{word}`" for word in words), conjunction)


def choice(*words: str) -> Value:
    problem = f"must be {quoted(words, 'or')}"
    return Value(lambda value: None if value in words else problem, lambda value: did_you_mean(value, words))


def between(low: int, high: int) -> Value:
    return Value(lambda value: None if low <= value <= high else f"must be from {low} to {high}")


def strict(value: Value) -> Value:
    """Make a check apply to an empty string too, for a field that Go holds by pointer."""
    return value._replace(strict=True)


def name_check(problem: Callable[[str], str | None]) -> Value:
    def hint(text: str) -> str:
        return f"write `{names.slug(text)}`" if names.slug(text) and not problem(names.slug(text)) else ""

    return Value(problem, hint)


def path_problem(path: str) -> str | None:
    """Say what is wrong with a path that must stay inside a volume."""
    return "must be a relative path" if path.startswith("/") else backstep_problem(path)


def backstep_problem(path: str) -> str | None:
    return "must not have `..` in it" if ".." in path and ".." in path.split("/") else None


NOT_NEGATIVE = Value(lambda value: "must not be negative" if value < 0 else None)
POSITIVE = Value(lambda value: "must be 1 or more" if value < 1 else None)
DNS_LABEL = name_check(names.dns_label_problem)
DNS_SUBDOMAIN = name_check(names.dns_subdomain_problem)
QUALIFIED_NAME = Value(names.qualified_name_problem)
LABEL_VALUE = Value(names.label_value_problem)
INNER_PATH = Value(path_problem)
