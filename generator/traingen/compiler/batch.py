"""All of a cluster's runs: recalled where that is safe, and otherwise compiled on every core."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from traingen.base import limits
from traingen.base.diagnostics import Diagnostic, InputError, Report
from traingen.base.files import LIMIT_EXCEEDED
from traingen.base.words import listing
from traingen.compiler.cache import RunCache
from traingen.compiler.run import RunResult, compile_run, recall_run, remember_run
from traingen.compiler.workers import map_over_cores
from traingen.kube.model import ClusterModel
from traingen.language.run_spec import RunSpec
from traingen.release.baseline import Baseline
from traingen.release.match import RunMatch


class Outcome(NamedTuple):
    """`doubts` are the findings on a released run."""

    result: RunResult | None
    found: list[Diagnostic]
    doubts: list[Diagnostic]


def compile_runs(
    matches: list[RunMatch],
    model: ClusterModel,
    baseline: Baseline,
    cache: RunCache | None,
    progress: Callable[[list[RunMatch]], Iterable[RunMatch]],
    demands: bool,
) -> list[Outcome]:
    """One for each candidate. `demands` refer to the queues' objects, so results with them stay in this process.

    Raises InputError when the runs are too large together.
    """
    made = 0

    def work(match: RunMatch) -> Outcome:
        nonlocal made
        found, doubts = Report(), Report()
        result = compile_run(match, model, baseline, found, doubts)
        made += _size(result)
        _check_size(made, matches)
        return Outcome(result if demands or not result else result._replace(demands=[]), list(found), list(doubts))

    if demands:
        return [work(match) for match in progress(matches)]
    keys = [cache.key(match) for match in matches] if cache else []
    outcomes: dict[int, Outcome] = {}
    for index, key in enumerate(keys):
        if cache and (kept := cache.get(key)) and (result := recall_run(matches[index], kept, baseline)):
            outcomes[index] = Outcome(result, [], [])
    rest = [index for index in range(len(matches)) if index not in outcomes]
    baseline.close_reader()
    outcomes |= zip(rest, map_over_cores(work, [matches[index] for index in rest], progress), strict=True)
    _check_size(sum(_size(outcome.result) for outcome in outcomes.values()), matches)  # a process saw only a part
    if cache:
        for index, (result, found, doubts) in outcomes.items():
            if result and not found and not doubts and (kept := remember_run(result)):
                cache.keep(keys[index], kept)
        cache.save()
    return [outcomes[index] for index in range(len(matches))]


def _size(result: RunResult | None) -> int:
    return sum(map(len, result.files.values())) if result else 0


def _check_size(size: int, matches: list[RunMatch]) -> None:
    if size > limits.RENDERED_BYTES_PER_CLUSTER:
        cluster, most = matches[0].spec.cluster, limits.RENDERED_BYTES_PER_CLUSTER >> 20
        message = f"the runs of cluster {cluster.name} add up to more than the {most} MiB allowed"
        hint = "archive finished runs, and keep long text out of sweeps"
        raise InputError(LIMIT_EXCEEDED.at(cluster.source.mark, message, hint=hint))


def once_per_sweep(findings: Iterable[tuple[RunSpec, list[Diagnostic]]]) -> Iterator[Diagnostic]:
    """What several runs of one job get at one line, differing only in the run's name, is said once."""
    groups: dict[object, list[tuple[RunSpec, Diagnostic]]] = {}
    for spec, diagnostics in findings:
        for diagnostic in diagnostics:
            anonymous = diagnostic._replace(message=diagnostic.message.replace(spec.id, "").replace(spec.name, ""))
            groups.setdefault((spec.team.name, spec.job.name, anonymous), []).append((spec, diagnostic))
    for (_, first), *others in groups.values():
        named = [spec.id for spec, other in others if other != first]
        yield first._replace(details=(*first.details, f"the same holds for {listing(named)}")) if named else first
