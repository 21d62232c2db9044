"""`status`: compares the runs that a project states with what a cluster holds."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from traingen.base.credentials import mask
from traingen.base.diagnostics import Report, UsageError
from traingen.base.words import listing
from traingen.compiler.select import select_runs
from traingen.compiler.workspace import Workspace
from traingen.language.run_spec import RunSpec
from traingen.monitor.failure import read_last_lines
from traingen.monitor.kubectl import Kubectl
from traingen.monitor.queueing import Flavor, Queue
from traingen.monitor.snapshot import Snapshot, State, created, read_namespace
from traingen.monitor.state import FINISHED, find_state

# Each one takes a request, so the output is read only for this many failed runs.
_MOST_OUTPUTS = 8


class RunStatus(NamedTuple):
    """One row of `status`. `created` is empty for a run that the cluster does not have."""

    team: str
    job: str
    run: str
    namespace: str
    state: str
    detail: str
    created: str
    output: tuple[str, ...] = ()  # a failed program's last lines


class Status(NamedTuple):
    """`archivable` names, as `team/name`, the jobs whose runs have all finished. `blind` is what could not be read."""

    runs: list[RunStatus]
    archivable: list[str]
    blind: list[str]


class Selection(NamedTuple):
    """The runs that a JOB argument names, and all the runs that they were chosen from."""

    chosen: list[RunSpec]
    every: list[RunSpec]


def find_runs(root: Path, pattern: str | None, cluster: str | None, report: Report) -> Selection | None:
    """Find the runs to show, or return None if errors hide the job. Other errors do not matter here."""
    workspace = Workspace.open(root, report, cluster=cluster)
    if workspace is None:
        return None
    project = workspace.project
    has_jobs = any(cluster in (None, *job.clusters) for job in project.jobs)
    if pattern is None and not has_jobs and cluster in (None, *project.clusters):
        return None if report.failures else Selection([], [])
    chosen = select_runs(workspace, pattern or "*")
    return Selection(chosen, workspace.all_specs()) if chosen else None


def on_one_cluster(specs: list[RunSpec], context: str) -> list[RunSpec]:
    """Keep the runs of the cluster that the kubectl context leads to. Among several, only its name can tell."""
    clusters = sorted({spec.cluster.name for spec in specs})
    if len(clusters) < 2:
        return specs
    if context not in clusters:
        raise UsageError(f"say which cluster the context `{context}` leads to: `--cluster` {listing(clusters, 'or')}")
    return [spec for spec in specs if spec.cluster.name == context]


def read_status(selection: Selection, kubectl: Kubectl, *, with_archived: bool) -> Status:
    specs = selection.chosen
    ids: dict[str, set[str]] = {}
    for spec in specs:
        ids.setdefault(spec.team.namespace, set()).add(spec.id)
    snapshots = {namespace: read_namespace(kubectl, namespace, wanted) for namespace, wanted in ids.items()}
    runs = [run_status(spec, snapshots[spec.team.namespace]) for spec in specs]
    failed = sorted((run for run in runs if run.state == "failed"), key=lambda run: run.created)[-_MOST_OUTPUTS:]

    def read_output(run: RunStatus) -> tuple[str, ...]:
        return tuple(read_last_lines(kubectl, run.namespace, snapshots[run.namespace].runs[run.run]))

    with ThreadPoolExecutor(_MOST_OUTPUTS) as pool:
        outputs = dict(zip(failed, pool.map(read_output, failed), strict=True))
    runs = [run._replace(output=outputs.get(run, ())) for run in runs]
    finished = {
        (run.team, run.run)
        for run, spec in zip(runs, specs, strict=True)
        if run.state in FINISHED and spec.state != "archived"
    }
    blind = [message for each in snapshots.values() if not each.runs_denied for message in each.denied.values()]
    return Status(
        [run for run in runs if with_archived or run.state != "archived"], _whole_jobs(selection, finished), blind
    )


def run_status(spec: RunSpec, snapshot: Snapshot) -> RunStatus:
    seen = snapshot.runs.get(spec.id)
    state = find_state(seen, _queue_of(spec)) if seen else _absent(spec, snapshot)
    ahead = spec.state == "archived" or (spec.state == "suspended" and state.word not in ("suspended", *FINISHED))
    if seen and ahead:
        state = State(state.word, "; ".join(filter(None, (state.detail, f"`state: {spec.state}` is not synced yet"))))
    since = created(seen.owner) if seen else ""
    return RunStatus(spec.team.name, spec.job.name, spec.id, spec.team.namespace, state.word, mask(state.detail), since)


def _queue_of(spec: RunSpec) -> Queue:
    flavors = {
        pool.flavor: Flavor(
            pool.name, pool.selector, pool.gpu_resource, pool.by_node, pool.name in spec.team.usable_quota
        )
        for pool in spec.cluster.pools.values()
    }
    return Queue(flavors, spec.team.hold)


def _absent(spec: RunSpec, snapshot: Snapshot) -> State:
    if snapshot.runs_denied:
        return State("unknown", snapshot.runs_denied)
    if spec.state == "archived":
        return State("archived")
    if spec.state == "suspended" and spec.team.queue is not None:
        return State("suspended", "held back from the queue")
    others = [id for id in snapshot.runs if re.fullmatch(rf"{re.escape(spec.name)}(-r[0-9]+)?", id)]
    return State("not synced", f"the cluster still has {others[0]}" if others else "")


def _whole_jobs(selection: Selection, finished: set[tuple[str, str]]) -> list[str]:
    """List the jobs that can be archived: every run of their matrix has finished, on their only cluster."""
    specs, every = selection
    unfinished = {
        (spec.team.name, spec.job.name)
        for spec in every
        if spec.state != "archived" and (spec.team.name, spec.id) not in finished
    }
    matches = {
        (spec.team.name, spec.job.name)
        for spec in specs
        if (spec.team.name, spec.id) in finished and len(spec.job.clusters) == 1
    }
    return [f"{team}/{job}" for team, job in sorted(matches - unfinished)]
