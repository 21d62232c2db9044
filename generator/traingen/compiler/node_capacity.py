"""Checks that a pool's nodes can hold a run's finished pods, whoever added their containers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from traingen.base.data import FieldPath, format_path
from traingen.base.diagnostics import Diagnostic
from traingen.base.quantity import amount, format_resource
from traingen.base.words import count, listing
from traingen.kube.checker import Verdict
from traingen.kube.facts import Amount
from traingen.kube.kueue.charge import created_requests
from traingen.kube.kueue.nodes import Nodes, NodeShortage, place_pods
from traingen.kube.kueue.quota_usage import QuotaUsage
from traingen.kube.kueue.tree import tree_of
from traingen.kube.kueue.workload import Workload
from traingen.kube.model import ClusterModel
from traingen.language.cluster.model import Cluster, Pool
from traingen.language.placement import POD_TOO_LARGE, POOL_TOO_SMALL
from traingen.language.run import Role, Run

#: What one pod requests, by resource.
_Requests: TypeAlias = Mapping[str, Amount]


def check_node_capacity(run: Run, verdict: Verdict) -> Iterator[Diagnostic]:
    """Check each pod against a node, and then the pods that run at the same time against their pools."""
    if shortages := [role.placement.shortage for role in run.roles if role.placement.shortage]:
        yield from shortages
        return
    sizes = {
        pods.name: created_requests(pods, job.namespace, verdict.model)
        for job, pod_sets in verdict.pod_sets.items()
        for pods in pod_sets
    }
    placed = {role.name: {name: amount(size) for name, size in role.placement.requests.items()} for role in run.roles}
    sizes = placed | sizes  # the model may be unable to expand the job
    if len(sizes) == 1 and sizes == placed:  # nothing was added, so placement has checked all there is
        return
    if too_large := [found for name, requests in sizes.items() if (found := _check_pod(run, name, requests))]:
        yield from too_large
        return
    services = [role for role in run.roles if role.part == "service"]
    steps = [[role] for role in run.roles if role.part in ("step", "initializer")]
    for stage in ([role for role in run.roles if role.trains], *steps):
        if found := _check_stage(run, [*stage, *services], sizes):
            yield found
            return
    for workload in verdict.workloads:
        yield from _check_reservation(run, workload, verdict.model)


def make_nodes(cluster: Cluster) -> Nodes:
    """Return the idle nodes of the pools that Kueue fills node by node, where their number is known."""
    pools = cluster.pools.values()
    return Nodes({pool.flavor: (pool.nodes, pool.capacity) for pool in pools if pool.by_node and pool.nodes})


def _check_reservation(run: Run, workload: Workload, model: ClusterModel) -> Iterator[Diagnostic]:
    """Report a run that Kueue cannot place on idle nodes. It reserves room for all roles at once, even for steps."""
    if len(workload.demands) < 2 or not model.stack.kueue:
        return
    queue, cluster = tree_of(model).queues[workload.cluster_queue], run.spec.cluster
    result = place_pods(workload.demands, queue, QuotaUsage(), make_nodes(cluster), model.stack.kueue)
    if isinstance(result, NodeShortage):
        pool = next(pool for pool in cluster.pools.values() if pool.flavor == result.flavor)
        role = next((role for role in run.roles if role.name == result.pod_set), run.training)
        earlier = [each.name for each in workload.pod_sets if pool.flavor in each.flavors.values()]
        others = listing(f"`{name}`" for name in earlier if name != result.pod_set) or "the run's other pods"
        message = (
            f"Kueue reserves nodes for `{result.pod_set}` together with {others}, and pool {pool.name} then has room "
            f"for {result.room} of its {count(result.asked, 'pod')}"
        )
        path = (*role.path, "nodes")
        hint = "use fewer nodes or smaller pods, move the others to another `pool`, or make a step a job of its own"
        yield POOL_TOO_SMALL.at(run.spec.mark(*path), message, hint=hint, path=format_path(path))


def _check_pod(run: Run, name: str, requests: _Requests) -> Diagnostic | None:
    """Report a pod that is larger than the nodes of every pool that it can use."""
    role, spec = next((role for role in run.roles if role.name == name), None), run.spec
    # A replicated job that a runtime or a patch adds has no role. A queue sends it to one of the team's pools.
    pools = role.placement.pools if role else [spec.cluster.pools[pool] for pool in spec.team.usable_quota]
    excesses = [[each for each, size in requests.items() if size > pool.capacity.get(each, size)] for pool in pools]
    if not pools or not all(excesses):
        return None
    resource, pool = excesses[0][0], pools[0]
    path: FieldPath = ("runtime",)
    if role:
        path = (*role.path, "patch" if role.patch else pool.field_of(resource))
    asked, most = (format_resource(resource, size) for size in (requests[resource], pool.capacity[resource]))
    cause = "its patch" if role and role.patch else "what its pool and runtime add"
    message = f"with {cause}, a pod of `{name}` asks for {asked} of {resource}; a node of pool {pool.name} has {most}"
    hint = "ask for less; all of a pod's containers count"
    return POD_TOO_LARGE.at(spec.mark(*path), message, hint=hint, path=format_path(path))


def _check_stage(run: Run, roles: list[Role], sizes: Mapping[str, _Requests]) -> Diagnostic | None:
    """Report roles that run at the same time and that no packing could fit on their pools' nodes."""
    for role in roles:
        pools = role.placement.pools
        if not pools or any(pool.nodes is None for pool in pools):
            continue
        names = {pool.name for pool in pools}
        together = [each for each in roles if names >= {pool.name for pool in each.placement.pools}]
        for resource in sizes[role.name]:
            if problem := _describe_shortage(role, together, pools, resource, sizes):
                path, hint = (*role.path, "nodes"), f"use fewer nodes, or ask for less {resource} on each"
                return POOL_TOO_SMALL.at(run.spec.mark(*path), problem, hint=hint, path=format_path(path))
    return None


def _describe_shortage(
    role: Role, together: list[Role], pools: Sequence[Pool], resource: str, sizes: Mapping[str, _Requests]
) -> str | None:
    size = sizes[role.name][resource]
    if not size or any(resource not in pool.capacity for pool in pools):
        return None
    names = listing(pool.name for pool in pools)
    asked = sum(each.nodes * sizes[each.name].get(resource, 0) for each in together)
    if asked > (total := sum((pool.nodes or 0) * pool.capacity[resource] for pool in pools)):
        subject = f"{listing(f'`{each.name}`' for each in together)} {'need' if together[1:] else 'needs'}"
        needed, available = format_resource(resource, asked), format_resource(resource, total)
        return f"{subject} {needed} of {resource} at once, and pool {names} has {available}"
    if role.nodes > (most := sum((pool.nodes or 0) * (pool.capacity[resource] // size) for pool in pools)):
        pods = f"{count(role.nodes, 'pod')} with {format_resource(resource, size)} of {resource} each"
        return f"`{role.name}` needs {pods}, and pool {names} can hold {most}"
    return None
