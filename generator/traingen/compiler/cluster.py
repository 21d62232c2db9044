"""One cluster's part of the tree."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from traingen.base.diagnostics import Mark, Report
from traingen.compiler.batch import compile_runs, once_per_sweep
from traingen.compiler.cache import RunCache
from traingen.compiler.platform import compile_platform, with_claims_in_use
from traingen.compiler.run import RunResult
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Resource
from traingen.language.cluster.model import Cluster
from traingen.language.project import Project
from traingen.language.resolve import resolve_run
from traingen.language.run_spec import RunSpec
from traingen.release.applications import check_sizes, check_unique
from traingen.release.baseline import Baseline
from traingen.release.changes import Change
from traingen.release.endings import Disruption, Endings, find_disruption, find_repeated, left_behind, report_disturbed
from traingen.release.layout import Identity, Tree, identity
from traingen.release.match import RunMatch, check_history, match_runs
from traingen.release.neighbours import check_neighbours
from traingen.release.orphans import report_missing
from traingen.release.platform_diff import PlatformDiff, diff_platform, is_synced
from traingen.release.record import RunRecord
from traingen.release.released_runs import ReleasedRuns, read_released_runs

Progress = Callable[[list[RunMatch], str], Iterable[RunMatch]]


class Context(NamedTuple):
    """What every cluster is compiled with. `doubts` takes the findings on released runs.

    `specs` is by cluster. `whole` says that every spec was read without error, so a job that is absent is deleted.
    """

    project: Project
    baseline: Baseline
    specs: Callable[[str], list[RunSpec]]
    whole: bool
    report: Report
    doubts: Report
    progress: Progress
    demands: bool
    #: The released clusters that `--cluster` leaves out.
    skipped: set[str]


class ClusterResult(NamedTuple):
    """`cluster` and `model` are None for one that was removed. `pairs` are the lasting objects that change."""

    name: str
    cluster: Cluster | None
    model: ClusterModel | None
    tree: Tree
    runs: list[RunResult]
    changes: list[Change]
    pairs: list[tuple[Resource | None, Resource | None]]
    by_hand: Sequence[str] = ()


def compile_cluster(cluster: Cluster, context: Context) -> ClusterResult:
    baseline, report = context.baseline, context.report
    released_runs = read_released_runs(baseline, cluster.name, context.specs(cluster.name), report)
    matches = match_runs(context.specs(cluster.name), released_runs, report)
    if report.failures:
        _check_the_rest(cluster, matches, released_runs, context)
    if cluster.broken:
        return ClusterResult(cluster.name, cluster, None, {}, [], [], [])
    matches, endings = _settle(cluster.name, matches, released_runs, context)
    if not report.failures:
        report.extend(check_history([c.spec for c in matches if not c.released], baseline))
        if matches and baseline.git and baseline.base and cluster.name not in baseline.clusters():
            new = [match.spec for match in matches]
            report.extend(check_neighbours(baseline.git, baseline.base.commit, baseline.released_folder, new))

    specs = context.specs(cluster.name)
    platform_diff, model, offered = compile_platform(
        context.project, cluster, specs, matches, released_runs, baseline, report
    )
    compiled = _compile_runs(cluster, matches, platform_diff, model, context)
    runs = [run for _, run in compiled]
    if any(old for old, _ in platform_diff.pairs()) or any(run.previous for run in runs):
        from traingen.compiler.platform_updates import check_updates

        platform_diff = check_updates(cluster, platform_diff, compiled, model, report)
    report.extend(check_unique(_origins(platform_diff, compiled)))

    platform_diff = with_claims_in_use(platform_diff, offered, runs)
    tree = dict(platform_diff.files)
    for run in runs:
        tree |= run.files
    tree |= released_runs.records(cluster.name, (run.entry for run in runs))
    report.extend(check_sizes(cluster, tree))
    successors = {(ending.team, ending.successor) for ending in endings}
    changes = [change for run in runs for change in run.changes if (change.team, change.id) not in successors]
    return ClusterResult(
        cluster.name, cluster, model, tree, runs, endings + changes, platform_diff.pairs(), platform_diff.by_hand
    )


def retire_cluster(name: str, context: Context) -> ClusterResult:
    """Of a removed cluster only the records stay, so that its runs do not start again if it comes back."""
    released_runs = read_released_runs(context.baseline, name, (), context.report)
    _, endings = _settle(name, [], released_runs, context)
    pairs = diff_platform(name, (), {}, context.baseline).pairs()
    return ClusterResult(name, None, None, released_runs.records(name, ()), [], endings, pairs)


def _compile_runs(
    cluster: Cluster, matches: list[RunMatch], platform_diff: PlatformDiff, model: ClusterModel, context: Context
) -> list[tuple[RunSpec, RunResult]]:
    use_cache = not context.demands and not context.report.failures
    cache = RunCache.open(context.project, cluster, platform_diff, len(matches)) if use_cache else None
    outcomes = compile_runs(
        matches, model, context.baseline, cache, lambda share: context.progress(share, cluster.name), context.demands
    )
    specs = [match.spec for match in matches]
    context.report.extend(once_per_sweep(zip(specs, (outcome.found for outcome in outcomes), strict=True)))
    context.doubts.extend(once_per_sweep(zip(specs, (outcome.doubts for outcome in outcomes), strict=True)))
    return [(c.spec, outcome.result) for c, outcome in zip(matches, outcomes, strict=True) if outcome.result]


def _check_the_rest(cluster: Cluster, matches: list[RunMatch], released_runs: ReleasedRuns, context: Context) -> None:
    """Runs of which nothing can be made, after an error elsewhere, still have their own faults reported."""
    compiled = {(c.spec.team.name, c.spec.id) for c in matches if not cluster.broken}
    for spec in context.specs(cluster.name):
        key = spec.team.name, spec.id
        if key not in compiled and spec.state != "archived":
            resolve_run(spec, context.doubts if key in released_runs.live and not spec.job.broken else context.report)


def _settle(
    name: str, matches: list[RunMatch], released_runs: ReleasedRuns, context: Context
) -> tuple[list[RunMatch], list[Change]]:
    """Accounts for every live run of the baseline. Returns the candidates that can go on, and the runs that end."""
    disturbed: dict[Disruption, list[RunRecord]] = {}
    steady = []
    for match in matches:
        spec, _, released = match
        others = sorted({*spec.job.clusters, *context.skipped} - {name})
        if released and (disruption := find_disruption(spec, released)):
            disturbed.setdefault(disruption, []).append(released)
        elif not released and others and (repeated := find_repeated(spec, others, context.baseline)):
            disturbed.setdefault(repeated[0], []).append(repeated[1])
        else:
            steady.append(match)
    wanted = {(d.team.name, d.id) for d in context.specs(name) if d.state != "archived"}
    leaving = [entry for key, entry in released_runs.live.items() if key not in wanted] if context.whole else []
    endings: list[tuple[RunRecord, Change]] = []
    if leaving:
        explainer = Endings(context.project, name, released_runs, context.specs)
        orphans = []
        for entry in leaving:
            outcome = explainer.explain(entry)
            if outcome is None:
                orphans.append(entry)
            elif isinstance(outcome, Disruption):
                disturbed.setdefault(outcome, []).append(entry)
            else:
                endings.append((entry, outcome))
        context.report.extend(report_missing(name, orphans))
    report_disturbed(name, disturbed, context.report)
    context.report.extend(left_behind(name, context.project.clusters.get(name), [entry for entry, _ in endings]))
    return steady, [change for _, change in endings]


def _origins(
    platform_diff: PlatformDiff, compiled: list[tuple[RunSpec, RunResult]]
) -> Iterator[tuple[Identity, Callable[[], Mark]]]:
    for path, resource in platform_diff.resources.items():
        if is_synced(path):
            yield identity(resource.data), partial(resource.locate, ("metadata", "name"))
    for spec, run in compiled:
        origin = partial(spec.mark, "name")
        for key in run.identities:
            yield key, origin
