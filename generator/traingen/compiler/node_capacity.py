"""Whether the nodes have room for a run's pods as they are rendered: with their patches, and all at once."""

from collections.abc import Iterator
from fractions import Fraction

from traingen.base.data import Data, dig, format_path
from traingen.base.diagnostics import Diagnostic
from traingen.base.quantity import amount, format_resource
from traingen.base.words import listing
from traingen.kube.core.requests import pod_requests, pod_total
from traingen.language.placement import POD_TOO_LARGE, POOL_TOO_SMALL
from traingen.language.run import Role, Run

Sizes = dict[str, dict[str, Fraction]]


def check_room(run: Run, objects: list[Data]) -> Iterator[Diagnostic]:
    """For objects that have passed their schemas."""
    shortages = [role.placement.shortage for role in run.roles if role.placement.shortage]
    if shortages or (len(run.roles) == 1 and not run.training.patch):
        yield from shortages
        return
    sizes = {role.name: _requests(role, objects) for role in run.roles}
    too_large = [found for role in run.roles if role.patch and (found := _too_large(run, role, sizes[role.name]))]
    yield from too_large
    if not too_large:
        services = [role for role in run.roles if role.part == "service"]
        stages = [[role] for role in run.roles if role.part in ("step", "initializer")]
        for stage in ([role for role in run.roles if role.trains], *stages):
            if found := _crowded(run, [*stage, *services], sizes):
                yield found
                break


def _requests(role: Role, objects: list[Data]) -> dict[str, Fraction]:
    for item in objects if role.patch else ():
        spec = dig(item, "spec", "template", "spec") if item["kind"] == "TrainingRuntime" else item.get("spec")
        for job in dig(spec, "replicatedJobs", default=()):
            if job["name"] == role.name:
                pod = dig(job, "template", "spec", "template", "spec", default={})
                return pod_total(pod, "limits") | pod_requests(pod)
    return {name: amount(size) for name, size in role.placement.requests.items()}


def _too_large(run: Run, role: Role, requests: dict[str, Fraction]) -> Diagnostic | None:
    pools = role.placement.pools
    excesses = [[name for name, size in requests.items() if size > pool.capacity.get(name, size)] for pool in pools]
    if not pools or not all(excesses):
        return None
    name, pool, path = excesses[0][0], pools[0], (*role.path, "patch")
    asked, most = (format_resource(name, size) for size in (requests[name], pool.capacity[name]))
    message = (
        f"with its patch, a pod of `{role.name}` asks for {asked} of {name}; a node of pool {pool.name} has {most}"
    )
    hint = "ask for less; all of a pod's containers count"
    return POD_TOO_LARGE.at(run.spec.mark(*path), message, hint=hint, path=format_path(path))


def _crowded(run: Run, roles: list[Role], sizes: Sizes) -> Diagnostic | None:
    """Only what no packing could fit: more in total than the pools have."""
    for role in roles:
        pools = {pool.name: pool for pool in role.placement.pools}
        if not pools or any(pool.nodes is None for pool in pools.values()):
            continue
        together = [each for each in roles if pools.keys() >= {pool.name for pool in each.placement.pools}]
        for name in sizes[role.name]:
            asked = sum(each.nodes * sizes[each.name].get(name, Fraction()) for each in together)
            room = sum((pool.nodes or 0) * pool.capacity.get(name, asked) for pool in pools.values())
            if asked > room:
                message = (
                    f"{listing(f'`{each.name}`' for each in together)} {'need' if together[1:] else 'needs'} "
                    f"{format_resource(name, asked)} of {name} at once, "
                    f"and pool {listing(pools)} has {format_resource(name, room)}"
                )
                path, hint = (*role.path, "nodes"), f"use fewer nodes, or ask for less {name} on each"
                return POOL_TOO_SMALL.at(run.spec.mark(*path), message, hint=hint, path=format_path(path))
    return None
