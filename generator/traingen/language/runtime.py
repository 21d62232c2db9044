"""Reads the built-in runtimes and the project's own, and applies a cluster's overlays to them."""

import posixpath
from functools import cache
from pathlib import Path
from typing import NamedTuple

from traingen.base import limits
from traingen.base.diagnostics import BUILT_IN, ERROR, InputError, Report, Rule
from traingen.base.files import read_text, shipped_data
from traingen.base.names import dns_subdomain_problem
from traingen.base.nodes import Mapping, Scalar
from traingen.kube.model import Settings
from traingen.language.layers import FIELD_CONFLICT, check_layer, check_one_of, merge
from traingen.language.native import NATIVE_KINDS, Native, describe_native, read_native
from traingen.language.syntax.documents import has_kind, parse_documents, read_documents, yaml_files
from traingen.language.syntax.schema import FIELD_MISSING, check_document
from traingen.language.syntax.values import BAD_VALUE, read_int, scalars, texts, unknown_name

DUPLICATE_NAME = Rule(
    "duplicate-name",
    ERROR,
    "Two jobs, runs, runtimes, steps or volumes have the same name",
    "They would be rendered as the same objects, and one would overwrite the other. Rename one.",
)
EXTENDS_CYCLE = Rule(
    "extends-cycle",
    ERROR,
    "A job or a runtime extends itself",
    "Following `extends` leads back to where it began, or goes on for too long. Remove one link.",
)

DEFAULT_RUNTIME = "torch-distributed"


class MpiSettings(NamedTuple):
    ssh_home: str
    port: int
    sshd: tuple[str, ...]


class Runtime(NamedTuple):
    """A runtime on one cluster, with its `extends` and overlays merged."""

    name: str
    framework: str
    description: str
    launcher: tuple[str, ...]
    defaults: Mapping  # includes the runtime's `env` and `roles`
    gang: str | None
    teams: tuple[Scalar, ...] | None
    mpi: MpiSettings
    native: Native | None  # the manifest that it was made from, if any
    source: Mapping
    documents: tuple[Mapping, ...]  # as typed: its ancestors, itself and their overlays

    @property
    def kind(self) -> str:
        """The Kubernetes kind of its shared form."""
        if self.native and self.native.name == self.name:
            return self.native.kind
        return "ClusterTrainingRuntime" if self.teams is None else "TrainingRuntime"


class Definition(NamedTuple):
    document: Mapping
    native: Mapping | None = None


def is_bare_python(launcher: tuple[str, ...]) -> bool:
    """Return whether a launcher only runs its Python program, in one process."""
    return posixpath.basename(launcher[0]).startswith("python") and "-m" not in launcher


@cache
def built_in_runtimes() -> dict[str, Definition]:
    documents = [
        document
        for path in sorted(shipped_data("runtimes").glob("*.yaml"))
        for document in parse_documents(read_text(path, path.name), f"{BUILT_IN}/{path.name}", Report())
    ]
    return {document.text("name") or "": Definition(document) for document in documents}


def read_runtimes(root: Path, report: Report) -> tuple[dict[str, Definition], bool]:
    """Read the project's runtimes. Also return whether they are complete, since a name may be unreadable."""
    defined: dict[str, Definition] = {}
    complete = True
    for file in yaml_files(root, "runtimes", report, recursive=True):
        failures, names = report.failures, []
        for document in read_documents(root, file, report):
            definition = _read_definition(document, report)
            name = definition.document.text("name") if definition else None
            names.append(name)
            if definition is None or name is None:
                continue
            mark = definition.document.entries["name"].mark
            if name in defined:
                message = f"the runtime `{name}` is already defined at {defined[name].document.mark.where}"
                report.add(DUPLICATE_NAME.at(mark, message, hint="rename one of them", path="name"))
            elif problem := dns_subdomain_problem(name):
                report.add(BAD_VALUE.at(mark, f"the name `{name}` {problem}", path="name"))
            defined.setdefault(name, definition)
        if report.failures > failures and (not names or None in names):
            complete = False
    return defined, complete


def _read_definition(document: Mapping, report: Report) -> Definition | None:
    if document.text("kind") in NATIVE_KINDS:
        described = describe_native(document, report)
        return Definition(described, document) if described else None
    if not has_kind(document, ("Runtime",), report):
        return None
    failures = report.failures
    document = check_runtime_fields(check_document(document, "runtime", report), report)
    if not check_one_of(document, ("extends", "framework"), report) and report.failures == failures:
        hint = "add `extends: torch-distributed`, or `framework: plain`"
        report.add(FIELD_MISSING.at(document.mark, "a Runtime needs `extends` or `framework`", hint=hint))
    return Definition(document)


def check_runtime_fields(document: Mapping, report: Report) -> Mapping:
    check_layer(document, report)
    defaults = check_layer(document.mapping("defaults"), report, may_place=False)
    for field in ("runtime", "sharedRuntime"):
        if field in defaults.entries:
            report.add(FIELD_CONFLICT.at(defaults.keys[field].mark, f"a runtime's `defaults` cannot set `{field}`"))
    for field in ("extends", "framework", "launcher", "gang", "mpi"):
        node = document.entries.get(field)
        for value in scalars(node) + [v for v in document.mapping(field).entries.values() if isinstance(v, Scalar)]:
            if "${{" in value.text:
                hint = "expressions work in `defaults`, `env` and `roles`; `launcherArgs` there takes them"
                report.add(BAD_VALUE.at(value.mark, f"`{field}` cannot hold an expression", hint=hint, path=field))
    return _with_defaults(document, defaults) if defaults.keys else document


def _with_defaults(document: Mapping, defaults: Mapping) -> Mapping:
    return Mapping({**document.entries, "defaults": defaults}, document.keys, document.mark)


class Runtimes:
    """Looks up the runtimes of one cluster."""

    def __init__(
        self, defined: dict[str, Definition], overlays: list[Mapping], settings: Settings, complete: bool = True
    ) -> None:
        self._settings = settings
        self.defined = defined
        self.complete = complete
        self._overlays = overlays
        self._resolved: dict[str, Runtime] = {}

    @property
    def names(self) -> list[str]:
        return sorted(self.defined.keys() | built_in_runtimes().keys())

    def __contains__(self, name: str) -> bool:
        return name in self.defined or name in built_in_runtimes()

    def get(self, name: str) -> Runtime:
        """Return a runtime by name. Raise InputError if its `extends` cannot be followed."""
        if name not in self._resolved:
            self._resolved[name] = _build(name, self._chain(name), self._settings)
        return self._resolved[name]

    def _chain(self, name: str) -> list[Definition]:
        """List the definitions from the furthest ancestor to the runtime itself, each followed by its overlays."""
        built_in = built_in_runtimes()
        chain: list[Definition] = []
        definition = self.defined.get(name) or built_in[name]
        while True:
            changes = [Definition(overlay.mapping(name)) for overlay in self._overlays if name in overlay.entries]
            chain[:0] = [definition, *changes]
            parent = definition.document.text("extends")
            if parent is None:
                return [_framework_basics(definition.document.text("framework") or "plain"), *chain]
            node = definition.document.entries["extends"]
            if parent not in self:
                raise InputError(unknown_name(node, "runtime", self.names, path="extends"))
            # A runtime that extends its own name changes the built-in one.
            takes_its_place = parent == name and parent in built_in
            definition = built_in[parent] if takes_its_place else self.defined.get(parent) or built_in[parent]
            if definition in chain:
                raise InputError(EXTENDS_CYCLE.at(node.mark, f"the runtime `{name}` extends itself", path="extends"))
            if sum("name" in each.document.entries for each in chain) > limits.EXTENDS_DEPTH:
                message = f"the runtime `{name}` is in a chain of more than {limits.EXTENDS_DEPTH} `extends`"
                raise InputError(EXTENDS_CYCLE.at(node.mark, message, path="extends"))
            name = parent


def _framework_basics(framework: str) -> Definition:
    """Return a framework's launcher and roles. They are those of its built-in runtime, without the image."""
    documents = [definition.document for definition in built_in_runtimes().values()]
    document = next((each for each in documents if each.text("framework") == framework), documents[-1])
    return Definition(_with_defaults(document, document.mapping("defaults").without("image")))


def _build(name: str, chain: list[Definition], settings: Settings) -> Runtime:
    documents = [definition.document for definition in chain]
    merged = merge([document.without("defaults", "env", "roles") for document in documents], "data")
    own = next(document for document in reversed(documents) if "name" in document.entries)
    scope, mpi = merged.entries.get("scope"), merged.mapping("mpi")
    return Runtime(
        name=name,
        framework=merged.text("framework") or "plain",
        description=own.text("description") or "",
        launcher=texts(merged.entries.get("launcher")) or ("python",),
        defaults=merge(layer for each in documents for layer in (each.only("env", "roles"), each.mapping("defaults"))),
        gang=merged.text("gang"),
        teams=None if scope is None or isinstance(scope, Scalar) else tuple(scalars(scope)),
        mpi=MpiSettings(
            mpi.text("sshHome") or "/root/.ssh",
            read_int(mpi.entries["port"]) if "port" in mpi.entries else 2222,
            texts(mpi.entries.get("sshd")) or ("/usr/sbin/sshd",),
        ),
        native=next((read_native(each.native, settings) for each in chain if each.native), None),
        source=Mapping(merged.entries, merged.keys, own.mark),
        documents=tuple(documents),
    )
