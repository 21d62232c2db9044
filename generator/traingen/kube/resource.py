"""Defines the model's input, `Resource`, and its output, `Finding`."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, Mark, Rule, Severity

T = TypeVar("T")


class Resource:
    """One Kubernetes object. `locate` turns a path in it into the input line behind that field.

    `data` has a string `apiVersion` and `kind`; nothing else can be relied on before its schema is checked. The
    model never changes it. An object that a controller would make, such as a TrainJob's JobSet, has an `owner`.
    """

    __slots__ = ("data", "group", "kind", "locate", "name", "namespace", "owner", "version")

    def __init__(self, data: Data, locate: Callable[[FieldPath], Mark], owner: "Resource | None" = None) -> None:
        self.data = data
        self.locate = locate
        self.owner = owner
        self.kind: str = data["kind"]
        group, _, version = data["apiVersion"].rpartition("/")
        self.group: str = group
        self.version: str = version
        metadata = data.get("metadata")
        name, namespace = (metadata.get("name"), metadata.get("namespace")) if type(metadata) is dict else ("", "")
        self.name: str = name if isinstance(name, str) else ""
        self.namespace: str = namespace if isinstance(namespace, str) else ""

    def __repr__(self) -> str:
        return f"{self.kind}/{self.name}"


def is_dump(data: Data) -> bool:
    """Return whether the object was read back from a cluster, and so holds what controllers wrote into it."""
    return bool(dig(data, "metadata", "uid"))


class Finding(NamedTuple):
    """A fault that a rule has found in one field.

    A check yields findings with a `path` relative to the value that it was given. Its caller makes that absolute with
    `prefix_paths`, and the model sets `resource`.
    """

    rule: Rule
    path: FieldPath
    message: str
    hint: str = ""
    details: tuple[str, ...] = ()
    facts: object = None  # one of the records in `kube/facts.py`, for the rules that have one
    severity: Severity | None = None  # set only where it is not the rule's own
    resource: Resource | None = None

    def facts_as(self, kind: type[T]) -> T:
        """Return `facts`, for a rule that is known to give facts of this type."""
        assert isinstance(self.facts, kind), self.rule.id
        return self.facts


def is_error(finding: Finding) -> bool:
    return (finding.severity or finding.rule.severity) == ERROR


def prefix_paths(prefix: FieldPath, findings: Iterable[Finding]) -> Iterator[Finding]:
    for finding in findings:
        yield finding._replace(path=prefix + finding.path)


def attach_resource(resource: Resource, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Set `resource` on the findings that name no object yet."""
    for finding in findings:
        yield finding if finding.resource else finding._replace(resource=resource)
