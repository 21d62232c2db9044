"""Released runs that leave the cluster. A job's own spec may end a run; a shared edit may not."""

import hashlib
import json
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

from traingen.base.diagnostics import ERROR, Diagnostic, Mark, Report, Rule
from traingen.base.nodes import Mapping, Node, Scalar, mark_at
from traingen.base.words import count, listing
from traingen.catalog.versions import format_version
from traingen.language.cluster.model import Cluster, Team
from traingen.language.jobs import Job
from traingen.language.own_inputs import own_inputs
from traingen.language.project import Project
from traingen.language.run_spec import RunSpec
from traingen.language.syntax.values import scalars
from traingen.release.baseline import Baseline
from traingen.release.changes import Change
from traingen.release.claims import without_resizes
from traingen.release.layout import record_path
from traingen.release.orphans import read_archived
from traingen.release.record import RunRecord
from traingen.release.released_runs import ReleasedRuns, load_entries

SHARED_EDIT_DISTURBS_RUNS = Rule(
    "shared-edit-disturbs-runs",
    ERROR,
    "A shared edit would move, drop or restart released runs",
    "Most shared edits simply do not reach a released run. These cannot help it: another namespace, team or cluster, "
    "a queue that comes or goes, and another minor release of Trainer. Each stops the run or starts it again, so it "
    "takes a decision for each job: `traingen archive` the ones that have finished, and `traingen bump` the ones that "
    "are to start again. That may be part of the same change, except where a team changes its namespace.",
)
RUNS_LEFT_BEHIND = Rule(
    "runs-left-behind",
    ERROR,
    "A team, a cluster or a team's namespace goes together with its runs",
    "The Application that syncs the runs, or its right to their namespace, goes in the same change, so nothing is left "
    "to prune them, and they keep their GPUs. Release the end of the runs first and make that change afterwards.",
)

_MOST_NAMED = 100


class Disruption(NamedTuple):
    """A shared edit. `text` is completed by "2 released runs", and `advice` is another way out."""

    mark: Mark
    text: str
    advice: str = ""


def find_disruption(spec: RunSpec, entry: RunRecord) -> Disruption | None:
    """What has changed under a released run that it cannot live through."""
    team, cluster = spec.team, spec.cluster
    if team.namespace != entry.namespace:
        change = f"the namespace of team {team.name} changes from `{entry.namespace}` to `{team.namespace}`"
        advice = "a run in the old namespace must be archived, and that released, before the namespace changes"
        return Disruption(mark_at(team.source, ("namespace",)), f"{change}, which would restart", advice)
    if (team.queue is not None) != entry.queued:
        change = f"team {team.name} {'loses its queue' if entry.queued else 'gets a queue'}"
        mark = mark_at(
            cluster.source, ("teams", team.name, "quota" if "quota" in team.source.entries else "clusterQueue")
        )
        return Disruption(mark, f"{change}, which cannot be done to")
    trainer = format_version(cluster.stack.trainer) if cluster.stack.trainer else "none"
    if entry.trainer and entry.trainer != trainer:
        path = ("versions", "trainer") if "trainer" in cluster.source.mapping("versions").entries else ("profile",)
        return Disruption(mark_at(cluster.source, path), f"Trainer changes from {entry.trainer} to {trainer} under")
    return None


def report_disturbed(cluster: str, disturbed: dict[Disruption, list[RunRecord]], report: Report) -> None:
    for disruption, entries in disturbed.items():
        names = sorted(f"{entry.team}/{entry.id}" for entry in entries)
        text = ", ".join(names[:_MOST_NAMED])
        if len(names) > _MOST_NAMED:
            text += f" and {len(names) - _MOST_NAMED:,} more"
        message = f"{disruption.text} {count(len(entries), 'released run')} on {cluster}"
        hint = "first `traingen archive JOB` those that have finished, and `traingen bump JOB` those to start again"
        hint += disruption.advice and f"; {disruption.advice}"
        details = textwrap.wrap(text, 110, break_on_hyphens=False, break_long_words=False)
        report.add(SHARED_EDIT_DISTURBS_RUNS.at(disruption.mark, message, hint=hint, details=details))


class Endings:
    """Explains the live entries of one cluster that no run of today's continues.

    Use it only when every spec has been read without error: a job that failed to load is not a deleted one.
    """

    def __init__(
        self, project: Project, cluster: str, released_runs: ReleasedRuns, specs_on: Callable[[str], list[RunSpec]]
    ) -> None:
        self._live = released_runs.live
        self.project = project
        self.cluster = cluster
        self._specs_on = specs_on
        self._jobs = {(job.team, job.name): job for job in project.jobs}
        self._here = {(spec.team.name, spec.name): spec for spec in specs_on(cluster)}
        self._archived = cache(partial(read_archived, project.root))
        self._namesakes: dict[str, list[Job]] = {}
        for job in project.jobs:
            self._namesakes.setdefault(job.name, []).append(job)

    def explain(self, entry: RunRecord) -> Change | Disruption | None:
        """How a run ends, or the shared edit that may not end it. None if its spec is missing."""
        spec = self._here.get((entry.team, entry.name))
        if spec:
            if spec.state == "archived":
                return self._stop(entry, "archived")
            reason = "which is suspended" if spec.state == "suspended" else ""
            return Change("replace", self.cluster, entry.team, entry.id, reason, spec.id)
        job = self._jobs.get((entry.team, entry.job))
        if job is None:
            return self._without_job(entry)
        if self.cluster in job.clusters:
            return self._out_of_matrix(entry, job)
        if _names_its_clusters(job) or self._settled(entry, job):
            return self._stop(entry, f"the job no longer runs on {self.cluster}")
        return Disruption(
            self._origin(job, "cluster"),
            f"a shared edit sends jobs to {listing(job.clusters)}, which would stop",
            "to move a job on purpose, write the `cluster` in its own spec",
        )

    def _without_job(self, entry: RunRecord) -> Change | Disruption | None:
        if entry.id in self._archived(record_path(self.cluster, entry.team, entry.job)):
            return self._stop(entry, "archived")
        for job in self._namesakes.get(entry.job, ()):
            # A job's own `team` is an own input, so with the same inputs a shared layer has moved it.
            if any(_same_inputs(spec, entry) for spec in self._specs_of(job)):
                if self._settled(entry, job):
                    return self._stop(entry, f"team {entry.team} no longer has this job")
                change = f"a shared edit moves jobs from team {entry.team} to {job.team}"
                return Disruption(self._origin(job, "team"), f"{change}, which would restart")
        return None

    def _out_of_matrix(self, entry: RunRecord, job: Job) -> Change | Disruption:
        if entry.matrix and entry.matrix == matrix_digest(job) and not self._settled(entry, job):
            change = f"a shared edit (to `vars`, most likely) changes the combinations of `{job.name}`"
            if not any(map(has_expression, (job.document.entries["matrix"], *job.document.sequence("exclude")))):
                change = f"`dataset`, `model` or `coordinator` changes how the run names of `{job.name}` are shortened"
            return Disruption(mark_at(job.document, ("matrix",)), f"{change}, which would stop")
        specs = self._specs_of(job)
        renamed = any(_differ_by_a_key(spec.name, entry.name) for spec in specs)
        if renamed and not self._settled(entry, job) and all((d.team.name, d.id) not in self._live for d in specs):
            change = f"`{job.name}` gains or loses a `matrix` key, which would rename and restart"
            return Disruption(
                mark_at(job.document, ("matrix" if "matrix" in job.document.entries else "name",)), change
            )
        return self._stop(entry, "no longer in the job's matrix")

    def _settled(self, entry: RunRecord, job: Job) -> bool:
        """Whether the job's owner has ended the run too, wherever the job goes now."""
        specs = self._specs_of(job)
        same = [spec for spec in specs if spec.name == entry.name] or specs
        return bool(same) and all(spec.state == "archived" or spec.number > entry.number for spec in same)

    def _specs_of(self, job: Job) -> list[RunSpec]:
        return [spec for cluster in job.clusters for spec in self._specs_on(cluster) if spec.job is job]

    def _origin(self, job: Job, field: str) -> Mark:
        shared = [spec.mark(field) for spec in self._specs_of(job)[:1] if field in spec.fields.entries]
        return shared[0] if shared else mark_at(self.project.clusters[job.clusters[0]].source, ("teams",))

    def _stop(self, entry: RunRecord, reason: str) -> Change:
        return Change("stop", self.cluster, entry.team, entry.id, reason)


def _differ_by_a_key(one: str, other: str) -> bool:
    """Whether one run name is the other with more matrix values in it."""
    shorter, longer = sorted((one.split("-"), other.split("-")), key=len)
    rest = iter(longer)
    return len(shorter) < len(longer) and all(word in rest for word in shorter)


def _names_its_clusters(job: Job) -> bool:
    named = scalars(job.document.entries.get("cluster"))
    return bool(named) and not any("${{" in name.text for name in named)


def find_repeated(spec: RunSpec, clusters: Iterable[str], baseline: Baseline) -> tuple[Disruption, RunRecord] | None:
    """The shared edit that would start a new run although one of these other clusters has had that very run."""
    paths = [record_path(cluster, spec.team.name, spec.job.name) for cluster in clusters]
    for entry in () if _names_its_clusters(spec.job) else load_entries(baseline, paths):
        if entry.name == spec.name and entry.number >= spec.number:
            shared = "cluster" in spec.fields.entries
            mark = spec.mark("cluster") if shared else mark_at(spec.cluster.source, ("teams",))
            advice = "or write the `cluster` of each in its own spec"
            return Disruption(mark, "a shared edit adds a cluster, which would repeat", advice), entry
    return None


def matrix_digest(job: Job) -> str:
    entries = job.document.entries
    if "matrix" not in entries:
        return ""
    return _digest(entries["matrix"], entries.get("exclude"))


@lru_cache(maxsize=16)
def _digest(*nodes: Node | None) -> str:
    return hashlib.sha256(
        json.dumps([node and _as_typed(node) for node in nodes], sort_keys=True).encode()
    ).hexdigest()[:16]


def _as_typed(node: Node) -> object:
    if isinstance(node, Mapping):
        return {key: _as_typed(value) for key, value in node.entries.items()}
    return node.text if isinstance(node, Scalar) else [_as_typed(item) for item in node.items]


def has_expression(node: Node) -> bool:
    return "${{" in json.dumps(_as_typed(node))


def _same_inputs(spec: RunSpec, entry: RunRecord) -> bool:
    forms = (spec, without_resizes(spec)) if spec.name == entry.name else ()
    return any(own_inputs(form).document == entry.inputs for form in forms)


def left_behind(name: str, cluster: Cluster | None, ending: list[RunRecord]) -> Iterator[Diagnostic]:
    """`cluster` is None when it has been removed."""
    teams: dict[str, list[RunRecord]] = {}
    moved: dict[str, list[RunRecord]] = {}
    for entry in ending:
        if cluster is None or entry.team not in cluster.teams:
            teams.setdefault(entry.team, []).append(entry)
        elif entry.namespace != cluster.teams[entry.team].namespace:
            moved.setdefault(entry.team, []).append(entry)
    if cluster:
        yield from (_in_former_namespace(cluster.teams[team], entries) for team, entries in moved.items())
    for team, entries in teams.items():
        gone = f"team {team}" if cluster else f"cluster {name}"
        mark = mark_at(cluster.source, ("teams",)) if cluster else Mark(record_path(name, team, entries[0].job))
        runs = count(len(entries), "run")
        message = f"{gone} is removed with its Application, so Argo CD will not stop {runs} in `{entries[0].namespace}`"
        yield RUNS_LEFT_BEHIND.at(
            mark, message, hint=f"release the end of the runs first, and remove {gone} afterwards"
        )


def _in_former_namespace(team: Team, entries: list[RunRecord]) -> Diagnostic:
    """Argo CD overlooks what lies outside the namespaces that an Application's project allows."""
    runs, former = count(len(entries), "run"), entries[0].namespace
    message = f"team {team.name} leaves the namespace `{former}`, so Argo CD may no longer stop {runs} there"
    hint = "release the end of the runs first, and change the namespace afterwards"
    return RUNS_LEFT_BEHIND.at(mark_at(team.source, ("namespace",)), message, hint=hint)
