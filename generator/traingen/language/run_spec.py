"""The cheap first stage of a run: its identity, and its job's layers merged with the expressions worked out."""

from collections.abc import Iterable, Iterator
from collections.abc import Mapping as Map
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from traingen.base import limits
from traingen.base.data import FieldPath
from traingen.base.diagnostics import ERROR, Diagnostic, InputError, Mark, Report
from traingen.base.files import LIMIT_EXCEEDED, has_too_many_errors
from traingen.base.nodes import Mapping, Node, Scalar, Sequence, is_null, mark_at
from traingen.base.words import suggest
from traingen.base.yaml_in import parse
from traingen.base.yaml_out import dump
from traingen.language.budget import Budget, parts_of
from traingen.language.cluster.model import Cluster, Team
from traingen.language.fields import JOB_FIELDS, PER_ROLE_FIELDS, fields_with
from traingen.language.jobs import Job
from traingen.language.layers import merge
from traingen.language.matrix import MATCHES_NOTHING, Combination, combinations
from traingen.language.matrix_use import MatrixUse
from traingen.language.project import Project, check_adjustable
from traingen.language.runtime import DEFAULT_RUNTIME, DUPLICATE_NAME, Runtime
from traingen.language.syntax.schema import check_document, was_refused
from traingen.language.syntax.values import read_int, scalars, unknown_name
from traingen.language.templates import Scope, verbatim
from traingen.language.unread_documents import check_unread
from traingen.language.yaml_mistakes import find_mistakes, find_runtime_mistakes

_ALWAYS_NEEDED = fields_with(always_evaluated=True)
_SWEEP_FIELDS = fields_with(sweep=True)
# The longest name that leaves room in pod names for `-r99`, the longest role and a three-digit index.
_NAME_LIMIT = 40


class RunKey(NamedTuple):
    """Identifies one run in a project."""

    cluster: str
    team: str
    id: str


class RunSpec(NamedTuple):
    """`name` is the job's with its matrix values. `siblings` holds the cluster's drafts by team and name.

    `names_unknown` says that the job's `vars`, matrix or runtime could not be read, so the names in them are not known.
    `deferred_errors` holds the mistakes in its layers, and the errors that come of removing a runtime, a priority or a
    variable.
    They are reported when the run is resolved: they matter little to a released run, and not to an archived one.
    """

    project: Project
    cluster: Cluster
    job: Job
    team: Team
    name: str
    number: int
    id: str
    combination: dict[str, Node]
    overrides: tuple[Mapping, ...]
    runtime: Runtime
    fields: Mapping
    scope: Scope
    siblings: "Map[tuple[str, str], RunSpec]"
    broken: bool
    names_unknown: bool = False
    deferred_errors: tuple[Diagnostic, ...] = ()

    @property
    def key(self) -> RunKey:
        return RunKey(self.cluster.name, self.team.name, self.id)

    @property
    def state(self) -> str:
        return self.fields.text("state") or "active"

    @property
    def priority(self) -> str | None:
        return self.fields.text("priority")

    @property
    def ignore(self) -> list[Scalar]:
        return scalars(self.fields.entries.get("ignore"))

    def mark(self, *path: str | int) -> Mark:
        """Where a field was set; the job's name if it was not, or if only a built-in runtime did."""
        return self.mark_in(self.fields, path)

    def mark_in(self, fields: Mapping, path: FieldPath) -> Mark:
        mark = mark_at(fields, path) if path and path[0] in fields.entries else None
        if mark is None or mark.is_built_in:
            own = fields is self.fields or fields.mark.is_built_in
            return mark_at(self.job.document, ("name",)) if own else fields.mark
        return mark

    def with_fields(self, **fields: Any) -> "RunSpec":
        """The same run with plain values laid over it. Raises InputError."""
        layer = parse(dump(fields), "(command line)")[0].root
        assert isinstance(layer, Mapping)
        report = Report()
        combination = Combination(self.name, self.combination, self.overrides)
        spec = _Expander(self.project, self.cluster, report).spec(self.job, combination, layer)
        fields_ = check_document(spec.fields, "job", report)
        for diagnostic in report:
            if diagnostic.severity == ERROR:
                raise InputError(diagnostic)
        return spec._replace(fields=fields_, siblings=self.siblings)


def expand_jobs(project: Project, cluster: Cluster, report: Report) -> list[RunSpec]:
    """One for each combination of each job on the cluster, archived ones too."""
    expander = _Expander(project, cluster, report)
    jobs = [job for job in project.jobs if cluster.name in job.clusters]
    budget = Budget(cluster.name, project.shipped_files)
    try:
        sweeps = []
        for job in jobs:
            failures = report.failures
            found = expander.combinations(job)
            budget.add_runs(job, len(found))
            sweeps.append((job._replace(broken=True) if report.failures > failures else job, found))
        for job, found in sweeps:
            if has_too_many_errors(report, job.document.mark.file):
                return []
            expander.add_runs(job, found, budget)
    except InputError as error:
        report.add(error.diagnostic)
        return []
    if not report.failures:
        expander.report_idle_overlays(jobs)
    return list(expander.specs.values())


class _Expander:
    def __init__(self, project: Project, cluster: Cluster, report: Report) -> None:
        self.project = project
        self.cluster = cluster
        self.report = report
        self.layers = project.layers[cluster.name]
        self.specs: dict[tuple[str, str], RunSpec] = {}
        self._places: dict[tuple[str, str], RunSpec] = {}
        self._bases: dict[tuple[str, str], Mapping] = {}
        self._known_mistakes: dict[Mapping, tuple[Diagnostic, ...]] = {}
        self._matched: set[Scalar] = set()

    def combinations(self, job: Job) -> list[Combination]:
        matrix: Node = job.document.mapping("matrix")
        limit = _NAME_LIMIT
        if job.is_field_invalid("matrix"):
            return [Combination(job.name, {}, ())]
        if "matrix" in job.document.entries:
            fields = merge((*self.layers.defaults, self.layers.team_defaults[job.team], *job.inherited, job.document))
            scope, found = Scope({"vars": fields.mapping("vars"), "cluster": {"name": self.cluster.name}}), Report()
            matrix = scope.expand(matrix, found)
            if found:
                self.report.extend(() if job.is_field_invalid("vars") else found)
                return []
            limit = min(row.name_limit or limit for field, row in JOB_FIELDS.items() if field in fields.entries)
        assert isinstance(matrix, Mapping)
        return combinations(job.name, job.document, matrix, limit, self.report)

    def add_runs(self, job: Job, combinations: list[Combination], budget: Budget) -> None:
        """Raises InputError when the budget is spent."""
        sweep = MatrixUse(job.document) if combinations and combinations[0].values and not job.broken else None
        for combination in combinations:
            try:
                spec = self.spec(job, combination, sweep=sweep)
            except InputError as error:
                self.report.add(error.diagnostic)
                if error.diagnostic.rule == LIMIT_EXCEEDED.id:
                    return
                continue
            budget.add_fields(job, spec.fields, ships=spec.state != "archived")
            namespace = spec.team.namespace
            if (first := self._places.setdefault((namespace, spec.name), spec)) is spec:
                self.specs[job.team, spec.name] = spec
            else:
                message = f"namespace {namespace} already has a run `{spec.name}`, from {first.mark().where}"
                self.report.add(DUPLICATE_NAME.at(spec.mark(), message, hint="rename one of the jobs", path="name"))
        for name, unused in sweep.find_errors() if sweep else ():
            if (found := self.specs.get((job.team, name))) and found.job is job:
                self.specs[job.team, name] = found._replace(deferred_errors=(*found.deferred_errors, unused))

    def spec(self, job: Job, combination: Combination, *extra: Mapping, sweep: MatrixUse | None = None) -> RunSpec:
        """Raises InputError when the runtime is at fault, or the run has too many parts."""
        failures, name = self.report.failures, combination.name
        own = job.document.without(*_SWEEP_FIELDS)
        overlays = self._overlays(job, name)
        upper = [*job.inherited, own, *combination.overrides, *overlays, *extra]
        lower = (*self.layers.defaults, self.layers.team_defaults[job.team])
        deferred_errors = Report()
        known = self._runtime([*lower, *upper], combination, deferred_errors)
        runtime = known or self.layers.runtimes.get(DEFAULT_RUNTIME)
        names_unknown = not known or any(map(job.is_field_invalid, ("vars", "matrix", "runtime", "extends")))
        names_unknown = names_unknown or (self.project.broken and was_refused(self.project.source, "vars"))
        if (runtime.name, job.team) not in self._bases:
            self._bases[runtime.name, job.team] = merge((runtime.defaults, *lower))
        merged = merge(upper, base=self._bases[runtime.name, job.team])
        if len(parts := parts_of(merged)) > limits.PARTS_PER_RUN:
            message = f"{job.name} has more than the {limits.PARTS_PER_RUN} steps, services and roles allowed"
            raise InputError(LIMIT_EXCEEDED.at(parts[limits.PARTS_PER_RUN].mark, message, hint="join some steps"))

        number = read_int(merged.entries["run"]) if "run" in merged.entries else 1
        id = name if number == 1 else f"{name}-r{number}"
        facts = {"name": job.name, "team": job.team, "run": number, "id": id}
        scope = run_scope(merged, facts, self.cluster, combination.values)
        fields = expand_fields(
            merged, scope, *((Report(), Report()) if names_unknown else (self.report, deferred_errors))
        )
        if fields is not merged:
            fields = check_document(fields, "job", self.report)
        self._check_names(fields, deferred_errors)
        deferred_errors.extend(self._find_mistakes(runtime, (*lower, *job.inherited, job.document, *overlays)))
        deferred_errors.extend(check_unread(self.project.unread, self.cluster.name, job, name, runtime))
        if sweep and not names_unknown:
            sweep.add(combination, overlays, merged)
        broken = self.report.failures > failures or job.broken or self.project.broken
        team = self.cluster.teams[job.team]
        return RunSpec(
            self.project, self.cluster, job, team, name, number, id, combination.values, combination.overrides,
            runtime, fields, scope, self.specs, broken, names_unknown, tuple(deferred_errors),
        )  # fmt: skip

    def _find_mistakes(self, runtime: Runtime, layers: Iterable[Mapping]) -> Iterator[Diagnostic]:
        for documents, find in ((runtime.documents, find_runtime_mistakes), (layers, find_mistakes)):
            for document in documents:
                if document not in self._known_mistakes:
                    self._known_mistakes[document] = tuple(find(document))
                yield from self._known_mistakes[document]

    def _check_names(self, fields: Mapping, deferred_errors: Report) -> None:
        for rule_id in scalars(fields.entries.get("ignore")):
            check_adjustable(rule_id, "ignore", self.report)
        priority, priorities = fields.text("priority"), self.cluster.priorities
        if priority and priority not in priorities and not self.cluster.broken:
            node, place = fields.entries["priority"], f"on {self.cluster.name}"
            deferred_errors.add(unknown_name(node, "priority", priorities, place=place, path="priority"))

    def _overlays(self, job: Job, name: str) -> list[Mapping]:
        applying = []
        for glob, fields in self.layers.overlays:
            if fnmatchcase(f"{job.team}/{job.name}", glob.text) or fnmatchcase(f"{job.team}/{name}", glob.text):
                self._matched.add(glob)
                applying.append(fields)
        return applying

    def _runtime(self, layers: list[Mapping], combination: Combination, deferred_errors: Report) -> Runtime | None:
        """None for an unknown name. That is no error of its own while some runtime's file cannot be read."""
        chosen = next((layer for layer in reversed(layers) if "runtime" in layer.entries), None)
        node = next(iter(scalars(chosen.entries["runtime"])), None) if chosen else None
        if node is None:
            return self.layers.runtimes.get(DEFAULT_RUNTIME)
        if "${{" in node.text:
            names = {"vars": merge(layers).mapping("vars"), "cluster": {"name": self.cluster.name}}
            node = Scope({**names, "matrix": combination.values}).scalar(node)
        if node.text not in self.layers.runtimes:
            if self.layers.runtimes.complete:
                deferred_errors.add(unknown_name(node, "runtime", self.layers.runtimes.names, path="runtime"))
            return None
        return self.layers.runtimes.get(node.text)

    def report_idle_overlays(self, jobs: Iterable[Job]) -> None:
        for glob, _ in self.layers.overlays:
            if glob not in self._matched:
                message = f"`{glob.text}` matches no job on {self.cluster.name}"
                hint = suggest(glob.text, (f"{job.team}/{job.name}" for job in jobs), "jobs")
                idle = MATCHES_NOTHING.at(glob.mark, message, hint=hint, path="jobs")
                if _may_match_later(glob.text):
                    self.report.add(idle)
                else:
                    self.report.add_unless_released(idle._replace(severity=ERROR))


def _may_match_later(glob: str) -> bool:
    """Whether a glob is a pattern for jobs to come, and not a misspelt name or one without its team."""
    return any(char in glob for char in "*?[") and ("/" in glob or glob[0] in "*?[")


def run_scope(fields: Mapping, facts: Map[str, object], cluster: Cluster, matrix: dict[str, Node]) -> Scope:
    matrix = {key: verbatim(value) for key, value in matrix.items()}
    job = {**facts, "nodes": fields.entries.get("nodes", 1), "gpus": fields.entries.get("gpus", 0)}
    return Scope({"vars": fields.mapping("vars"), "matrix": matrix, "job": job, "cluster": {"name": cluster.name}})


def expand_fields(fields: Mapping, scope: Scope, report: Report, deferred_errors: Report) -> Mapping:
    """Works out the expressions of a job, step, service or role, but for those that differ by role.

    A failure goes to `report` if the field is always needed, and otherwise to `deferred_errors`.
    """
    changed: dict[str, Node] = {}
    for field, node in fields.entries.items():
        if (type(node) is Scalar and "${{" not in node.text) or field in PER_ROLE_FIELDS or field == "vars":
            continue
        new: Node
        if field == "before" and isinstance(node, Sequence):
            steps: list[Node] = [
                expand_fields(s, scope, report, deferred_errors) for s in node.items if isinstance(s, Mapping)
            ]
            new = Sequence(steps, node.mark)
        elif field in ("services", "roles") and isinstance(node, Mapping):
            parts: dict[str, Node] = {
                name: expand_fields(node.mapping(name), scope, report, deferred_errors) for name in node.entries
            }
            new = Mapping(parts, node.keys, node.mark)
        else:
            new = scope.expand(node, report if field in _ALWAYS_NEEDED else deferred_errors)
        if new is not node:
            changed[field] = new
    if not changed:
        return fields
    entries = {**fields.entries, **changed}
    failed = [field for field, node in changed.items() if is_null(node)]
    return Mapping(entries, fields.keys, fields.mark).without(*failed)
