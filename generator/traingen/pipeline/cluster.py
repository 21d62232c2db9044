"""One cluster's part of the tree."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from traingen.base.diagnostics import Mark, Report
from traingen.kube.resource import Resource
from traingen.kube.world import World
from traingen.pipeline.batch import compile_runs, once_per_sweep
from traingen.pipeline.lasting import lower_lasting, with_claims_in_use
from traingen.pipeline.memo import Memo
from traingen.pipeline.runs import RunResult
from traingen.release.applications import check_sizes, check_unique
from traingen.release.baseline import Baseline
from traingen.release.changes import Change
from traingen.release.departures import Cause, Departures, find_repeated, left_behind, report_disturbed, upheaval
from traingen.release.layout import Identity, Tree, identity
from traingen.release.ledger import Ledger, read_ledger
from traingen.release.neighbours import check_neighbours
from traingen.release.orphans import report_missing
from traingen.release.record import Entry
from traingen.release.standing import Standing, is_synced, place_standing
from traingen.release.succession import Candidate, check_history, find_candidates
from traingen.spec.cluster.model import Cluster
from traingen.spec.draft import Draft
from traingen.spec.project import Project
from traingen.spec.resolve import resolve_run

Progress = Callable[[list[Candidate], str], Iterable[Candidate]]


class Context(NamedTuple):
    """What every cluster is compiled with. `doubts` takes the findings on released runs.

    `drafts` is by cluster. `whole` says that every spec was read without error, so a job that is absent is deleted.
    """

    project: Project
    baseline: Baseline
    drafts: Callable[[str], list[Draft]]
    whole: bool
    report: Report
    doubts: Report
    progress: Progress
    demands: bool
    #: The released clusters that `--cluster` leaves out.
    skipped: set[str]


class ClusterResult(NamedTuple):
    """`cluster` and `world` are None for one that was removed. `pairs` are the lasting objects that change."""

    name: str
    cluster: Cluster | None
    world: World | None
    tree: Tree
    runs: list[RunResult]
    changes: list[Change]
    pairs: list[tuple[Resource | None, Resource | None]]
    by_hand: Sequence[str] = ()


def compile_cluster(cluster: Cluster, context: Context) -> ClusterResult:
    baseline, report = context.baseline, context.report
    ledger = read_ledger(baseline, cluster.name, context.drafts(cluster.name), report)
    candidates = find_candidates(context.drafts(cluster.name), ledger, report)
    if report.failures:
        _check_the_rest(cluster, candidates, ledger, context)
    if cluster.broken:
        return ClusterResult(cluster.name, cluster, None, {}, [], [], [])
    candidates, endings = _settle(cluster.name, candidates, ledger, context)
    if not report.failures:
        report.extend(check_history([c.draft for c in candidates if not c.released], baseline))
        if candidates and baseline.git and baseline.base and cluster.name not in baseline.clusters():
            new = [candidate.draft for candidate in candidates]
            report.extend(check_neighbours(baseline.git, baseline.base.commit, baseline.released_folder, new))

    drafts = context.drafts(cluster.name)
    standing, world, offered = lower_lasting(context.project, cluster, drafts, candidates, ledger, baseline, report)
    compiled = _compile_runs(cluster, candidates, standing, world, context)
    runs = [run for _, run in compiled]
    if any(old for old, _ in standing.pairs()) or any(run.previous for run in runs):
        from traingen.pipeline.updates import check_updates

        standing = check_updates(cluster, standing, compiled, world, report)
    report.extend(check_unique(_origins(standing, compiled)))

    standing = with_claims_in_use(standing, offered, runs)
    tree = dict(standing.files)
    for run in runs:
        tree |= run.files
    tree |= ledger.records(cluster.name, (run.entry for run in runs))
    report.extend(check_sizes(cluster, tree))
    successors = {(ending.team, ending.successor) for ending in endings}
    changes = [change for run in runs for change in run.changes if (change.team, change.id) not in successors]
    return ClusterResult(
        cluster.name, cluster, world, tree, runs, endings + changes, standing.pairs(), standing.by_hand
    )


def retire_cluster(name: str, context: Context) -> ClusterResult:
    """Of a removed cluster only the records stay, so that its runs do not start again if it comes back."""
    ledger = read_ledger(context.baseline, name, (), context.report)
    _, endings = _settle(name, [], ledger, context)
    pairs = place_standing(name, (), {}, context.baseline).pairs()
    return ClusterResult(name, None, None, ledger.records(name, ()), [], endings, pairs)


def _compile_runs(
    cluster: Cluster, candidates: list[Candidate], standing: Standing, world: World, context: Context
) -> list[tuple[Draft, RunResult]]:
    sound = not context.demands and not context.report.failures
    memo = Memo.open(context.project, cluster, standing, len(candidates)) if sound else None
    outcomes = compile_runs(
        candidates, world, context.baseline, memo, lambda share: context.progress(share, cluster.name), context.demands
    )
    drafts = [candidate.draft for candidate in candidates]
    context.report.extend(once_per_sweep(zip(drafts, (outcome.found for outcome in outcomes), strict=True)))
    context.doubts.extend(once_per_sweep(zip(drafts, (outcome.doubts for outcome in outcomes), strict=True)))
    return [(c.draft, outcome.result) for c, outcome in zip(candidates, outcomes, strict=True) if outcome.result]


def _check_the_rest(cluster: Cluster, candidates: list[Candidate], ledger: Ledger, context: Context) -> None:
    """Runs of which nothing can be made, after an error elsewhere, still have their own faults reported."""
    compiled = {(c.draft.team.name, c.draft.id) for c in candidates if not cluster.broken}
    for draft in context.drafts(cluster.name):
        key = draft.team.name, draft.id
        if key not in compiled and draft.state != "archived":
            resolve_run(draft, context.doubts if key in ledger.live and not draft.job.broken else context.report)


def _settle(
    name: str, candidates: list[Candidate], ledger: Ledger, context: Context
) -> tuple[list[Candidate], list[Change]]:
    """Accounts for every live run of the baseline. Returns the candidates that can go on, and the runs that end."""
    disturbed: dict[Cause, list[Entry]] = {}
    steady = []
    for candidate in candidates:
        draft, _, released = candidate
        others = sorted({*draft.job.clusters, *context.skipped} - {name})
        if released and (cause := upheaval(draft, released)):
            disturbed.setdefault(cause, []).append(released)
        elif not released and others and (repeated := find_repeated(draft, others, context.baseline)):
            disturbed.setdefault(repeated[0], []).append(repeated[1])
        else:
            steady.append(candidate)
    wanted = {(d.team.name, d.id) for d in context.drafts(name) if d.state != "archived"}
    leaving = [entry for key, entry in ledger.live.items() if key not in wanted] if context.whole else []
    endings: list[tuple[Entry, Change]] = []
    if leaving:
        departures = Departures(context.project, name, ledger, context.drafts)
        orphans = []
        for entry in leaving:
            outcome = departures.explain(entry)
            if outcome is None:
                orphans.append(entry)
            elif isinstance(outcome, Cause):
                disturbed.setdefault(outcome, []).append(entry)
            else:
                endings.append((entry, outcome))
        context.report.extend(report_missing(name, orphans))
    report_disturbed(name, disturbed, context.report)
    context.report.extend(left_behind(name, context.project.clusters.get(name), [entry for entry, _ in endings]))
    return steady, [change for _, change in endings]


def _origins(
    standing: Standing, compiled: list[tuple[Draft, RunResult]]
) -> Iterator[tuple[Identity, Callable[[], Mark]]]:
    for path, resource in standing.resources.items():
        if is_synced(path):
            yield identity(resource.data), partial(resource.locate, ("metadata", "name"))
    for draft, run in compiled:
        origin = partial(draft.mark, "name")
        for key in run.identities:
            yield key, origin
