"""What a cluster holds beside its runs: the platform, shared runtimes and kept claims."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from traingen.base.diagnostics import Diagnostic, Report
from traingen.compiler.run import RunResult
from traingen.kube.checker import admit
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Resource
from traingen.language.cluster.model import Cluster
from traingen.language.project import Project
from traingen.language.run_spec import RunSpec
from traingen.lower.outputs.claims import lower_kept
from traingen.lower.outputs.shared_runtime import lower_runtimes
from traingen.lower.platform.cluster import check_platform, lower_cluster
from traingen.release.applications import check_unique
from traingen.release.baseline import Baseline
from traingen.release.claims import as_asked_for, check_returning, claims_in, is_own, shrinks
from traingen.release.layout import CLAIMS, Identity, identity
from traingen.release.match import RunMatch
from traingen.release.platform_diff import PlatformDiff, diff_platform
from traingen.release.released_runs import ReleasedRuns
from traingen.release.unmanaged import keep_unmanaged


class Platform(NamedTuple):
    """`model` is what the runs go into. `offered` are new claims that a shared edit gives to released jobs."""

    platform_diff: PlatformDiff
    model: ClusterModel
    offered: set[Identity]


def compile_platform(
    project: Project,
    cluster: Cluster,
    specs: Iterable[RunSpec],
    matches: list[RunMatch],
    released_runs: ReleasedRuns,
    baseline: Baseline,
    report: Report,
) -> Platform:
    """Everything but the runs, checked."""
    platform = lower_cluster(project, cluster)
    # A released run keeps the shared runtime that it refers to, whatever the defaults name today.
    referenced = {c.released.shared_runtime for c in matches if c.released and c.released.shared_runtime}
    runtimes = lower_runtimes(project, cluster, _runtimes_used(matches), report, referenced)
    claims = _kept(specs, matches, report)
    placed = [
        *platform.objects,
        *(("runtimes", runtime) for runtime in runtimes),
        *((f"jobs/{spec.team.name}/{CLAIMS}", claim) for spec, claim in claims),
    ]
    report.extend(_repeated(placed))
    platform_diff = diff_platform(cluster.name, placed, platform.files, baseline)
    platform_diff = keep_unmanaged(cluster, platform_diff, report)
    shared = {identity(claim.data): spec for spec, claim in claims if not is_own(claim, spec)}
    smaller = {identity(new.data) for old, new in platform_diff.pairs() if old and new and shrinks(old, new)}
    platform_diff = platform_diff.holding_back(smaller & shared.keys())
    added = {identity(claim.data) for claim in platform_diff.added_claims.values()}
    offered = {
        key for key, spec in shared.items() if key in added and (spec.team.name, spec.name) in released_runs.latest
    }

    model = check_platform(cluster, list(platform_diff.resources.values()), report)
    if any(match.spec.number > 1 and not match.released for match in matches):
        report.extend(check_returning(platform_diff.added_claims, baseline))
    # A lasting claim is never pruned, so one that leaves the tree is still on the cluster.
    left = admit(platform_diff.dropped_claims, model)[0]
    return Platform(platform_diff, model.plus(claim.stored for claim in left), offered)


def with_claims_in_use(platform_diff: PlatformDiff, offered: set[Identity], runs: list[RunResult]) -> PlatformDiff:
    """A shared edit takes no claim from a released run, and makes none that no run would mount."""
    unreached = {(run.entry.namespace, name) for run in runs for name in run.claims}
    needed = {
        identity(claim.data) for claim in platform_diff.dropped_claims if (claim.namespace, claim.name) in unreached
    }
    mounted = {(run.entry.namespace, name) for run in runs for name in claims_in(run.files)} if offered else set()
    return platform_diff.holding_back(needed | {key for key in offered if key[2:] not in mounted})


def _repeated(placed: list[tuple[str, Resource]]) -> Iterator[Diagnostic]:
    """Within one folder, where two objects of one identity would become one file."""
    folders: dict[str, list[Resource]] = {}
    for folder, resource in placed:
        folders.setdefault(folder, []).append(resource)
    for resources in folders.values():
        yield from check_unique((identity(it.data), partial(it.locate, ("metadata", "name"))) for it in resources)


def _runtimes_used(matches: list[RunMatch]) -> list[str]:
    return [c.spec.runtime.name for c in matches if all(lack.path != "runtime" for lack in c.spec.deferred_errors)]


def _kept(specs: Iterable[RunSpec], matches: list[RunMatch], report: Report) -> list[tuple[RunSpec, Resource]]:
    new = {(c.spec.team.name, c.spec.id) for c in matches if not c.released}
    return [
        (spec, as_asked_for(claim, spec) if (spec.team.name, spec.id) in new else claim)
        for spec in specs
        if not spec.broken
        for claim in lower_kept(spec, report)
    ]
