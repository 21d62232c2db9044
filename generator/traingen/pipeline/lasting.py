"""What a cluster holds beside its runs: the platform, shared runtimes and kept claims."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from traingen.base.diagnostics import Diagnostic, Report
from traingen.kube.model import admit
from traingen.kube.resource import Resource
from traingen.kube.world import World
from traingen.lower.platform.cluster import check_platform, lower_cluster
from traingen.lower.workload.claims import lower_kept
from traingen.lower.workload.shared_runtime import lower_runtimes
from traingen.pipeline.runs import RunResult
from traingen.release.applications import check_unique
from traingen.release.baseline import Baseline
from traingen.release.claims import as_asked_for, check_returning, claims_in, is_own, shrinks
from traingen.release.layout import CLAIMS, Identity, identity
from traingen.release.ledger import Ledger
from traingen.release.standing import Standing, place_standing
from traingen.release.succession import Candidate
from traingen.release.unmanaged import keep_unmanaged
from traingen.spec.cluster.model import Cluster
from traingen.spec.draft import Draft
from traingen.spec.project import Project


class Lasting(NamedTuple):
    """`world` is what the runs go into. `offered` are new claims that a shared edit gives to released jobs."""

    standing: Standing
    world: World
    offered: set[Identity]


def lower_lasting(
    project: Project,
    cluster: Cluster,
    drafts: Iterable[Draft],
    candidates: list[Candidate],
    ledger: Ledger,
    baseline: Baseline,
    report: Report,
) -> Lasting:
    """Everything but the runs, checked."""
    platform = lower_cluster(project, cluster)
    # A released run keeps the shared runtime that it refers to, whatever the defaults name today.
    referenced = {c.released.shared_runtime for c in candidates if c.released and c.released.shared_runtime}
    runtimes = lower_runtimes(project, cluster, _runtimes_used(candidates), report, referenced)
    claims = _kept(drafts, candidates, report)
    placed = [
        *platform.objects,
        *(("runtimes", runtime) for runtime in runtimes),
        *((f"jobs/{draft.team.name}/{CLAIMS}", claim) for draft, claim in claims),
    ]
    report.extend(_repeated(placed))
    standing = place_standing(cluster.name, placed, platform.files, baseline)
    standing = keep_unmanaged(cluster, standing, report)
    shared = {identity(claim.data): draft for draft, claim in claims if not is_own(claim, draft)}
    smaller = {identity(new.data) for old, new in standing.pairs() if old and new and shrinks(old, new)}
    standing = standing.holding_back(smaller & shared.keys())
    added = {identity(claim.data) for claim in standing.added_claims.values()}
    offered = {key for key, draft in shared.items() if key in added and (draft.team.name, draft.name) in ledger.latest}

    world = check_platform(cluster, list(standing.resources.values()), report)
    if any(candidate.draft.number > 1 and not candidate.released for candidate in candidates):
        report.extend(check_returning(standing.added_claims, baseline))
    # A lasting claim is never pruned, so one that leaves the tree is still on the cluster.
    left = admit(standing.dropped_claims, world)[0]
    return Lasting(standing, world.plus(claim.stored for claim in left), offered)


def with_claims_in_use(standing: Standing, offered: set[Identity], runs: list[RunResult]) -> Standing:
    """A shared edit takes no claim from a released run, and makes none that no run would mount."""
    unreached = {(run.entry.namespace, name) for run in runs for name in run.claims}
    needed = {identity(claim.data) for claim in standing.dropped_claims if (claim.namespace, claim.name) in unreached}
    mounted = {(run.entry.namespace, name) for run in runs for name in claims_in(run.files)} if offered else set()
    return standing.holding_back(needed | {key for key in offered if key[2:] not in mounted})


def _repeated(placed: list[tuple[str, Resource]]) -> Iterator[Diagnostic]:
    """Within one folder, where two objects of one identity would become one file."""
    folders: dict[str, list[Resource]] = {}
    for folder, resource in placed:
        folders.setdefault(folder, []).append(resource)
    for resources in folders.values():
        yield from check_unique((identity(it.data), partial(it.locate, ("metadata", "name"))) for it in resources)


def _runtimes_used(candidates: list[Candidate]) -> list[str]:
    return [c.draft.runtime.name for c in candidates if all(lack.path != "runtime" for lack in c.draft.lacks)]


def _kept(drafts: Iterable[Draft], candidates: list[Candidate], report: Report) -> list[tuple[Draft, Resource]]:
    new = {(c.draft.team.name, c.draft.id) for c in candidates if not c.released}
    return [
        (draft, as_asked_for(claim, draft) if (draft.team.name, draft.id) in new else claim)
        for draft in drafts
        if not draft.broken
        for claim in lower_kept(draft, report)
    ]
