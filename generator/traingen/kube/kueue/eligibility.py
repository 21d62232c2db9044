"""Decides whether a pod set may use a flavor at all, whatever the quota."""

from collections.abc import Mapping
from itertools import pairwise

from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube.kueue.pods import Demand
from traingen.kube.kueue.selectors import format_requirement, unmet_by_nodes, untolerated
from traingen.kube.kueue.topology import asks_for_topology, slice_levels
from traingen.kube.kueue.tree import Flavor, Queue, ResourceGroup
from traingen.kube.kueue.values import parse_boolean
from traingen.kube.names import PREFERRED, REQUIRED, UNCONSTRAINED


def find_objection(demand: Demand, flavor: Flavor, group: ResourceGroup, queue: Queue, kueue: Version) -> str | None:
    """Return a clause that says why these pods cannot have this flavor, or None if they can."""
    if not flavor.known:
        return None
    pod = demand.pods.spec
    if reason := _topology_objection(demand, flavor, group, queue, kueue):
        return reason
    if taint := untolerated(flavor.taints, [*pod.get("tolerations", ()), *flavor.tolerations]):
        value = f"={taint['value']}" if taint.get("value") else ""
        return f"the pods do not tolerate its taint `{taint['key']}{value}:{taint['effect']}`"
    keys = flavor.labels if Feature.FLAVOR_MATCHED_BY_OWN_LABELS.is_in(kueue) else group.label_keys
    if unmet := unmet_by_nodes(pod, flavor.labels, keys):
        key = unmet["key"]
        found = f"it has `{key}={flavor.labels[key]}`" if key in flavor.labels else "it lacks that label"
        return f"the pods select {format_requirement(unmet)}, and {found}"
    return None


def _topology_objection(
    demand: Demand, flavor: Flavor, group: ResourceGroup, queue: Queue, kueue: Version
) -> str | None:
    annotations = demand.pods.annotations
    if not asks_for_topology(annotations, kueue):
        if flavor.topology and any(other.known and not other.topology for other in queue.flavors.values()):
            return "it has a topology, and the pods have no topology annotation"
        return None
    if not flavor.topology:
        unused = Feature.TOPOLOGY_ONLY_WHERE_REQUESTED.is_in(kueue) and demand.per_pod.keys().isdisjoint(
            group.resources
        )
        return None if unused else "the pods ask for a topology, and it has none"
    return None if flavor.levels is None else _level_objection(annotations, flavor.topology, flavor.levels, kueue)


def _level_objection(annotations: Mapping[str, str], name: str, levels: tuple[str, ...], kueue: Version) -> str | None:
    wanted = [annotations[key] for key in (REQUIRED, PREFERRED) if key in annotations]
    wanted += slice_levels(annotations, kueue)
    if not wanted and not parse_boolean(annotations.get(UNCONSTRAINED, "")):
        return f"the pods set `{UNCONSTRAINED}` to false and name no level of its topology"
    for level in wanted:
        if level not in levels:
            return f"its topology `{name}` has no level `{level}`, only {', '.join(f'`{each}`' for each in levels)}"
    for outer, inner in pairwise(wanted):
        if levels.index(inner) < levels.index(outer):
            return f"in its topology `{name}`, the slice level `{inner}` is wider than `{outer}`"
    return None
