"""Packs pods onto nodes as Kueue does in a flavor with a topology (`pkg/cache/scheduler/tas_flavor_snapshot.go`).

Racks and other levels above the node are not known offline, and are left out.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from traingen.catalog.versions import Version
from traingen.kube.facts import Amount
from traingen.kube.kueue.assignment import Assignment, AssignmentFailure, attempt_assignments
from traingen.kube.kueue.pods import Demand
from traingen.kube.kueue.quota_usage import QuotaUsage
from traingen.kube.kueue.tree import Queue
from traingen.kube.kueue.workload import PodSetAssignment

#: Thousandths of each resource of a flavor's nodes, in the order of their capacity.
_Sizes: TypeAlias = tuple[int, ...]


class NodeShortage(NamedTuple):
    """A pod set for which a flavor's nodes have too little room."""

    flavor: str
    pod_set: str
    asked: int
    room: int  # in pods


class Binding(NamedTuple):
    """What the pods of one pod set take from one node."""

    flavor: str
    node: int
    sizes: _Sizes


class Reservation(NamedTuple):
    """The quota and the nodes that a job is given."""

    assignment: Assignment
    bindings: Sequence[Binding]


class Nodes:
    """The free room on each node. `pools` gives the number of nodes and the capacity of one, by flavor."""

    def __init__(self, pools: Mapping[str, tuple[int, Mapping[str, Amount]]]) -> None:
        self._pools = pools
        self._free: dict[str, dict[int, _Sizes]] = {flavor: {} for flavor in pools}  # of the nodes used so far

    def take(self, bindings: Iterable[Binding], sign: int = 1) -> None:
        for flavor, node, sizes in bindings:
            free = self._free[flavor].get(node) or self._measure(flavor, self._pools[flavor][1])
            self._free[flavor][node] = tuple(left - sign * size for left, size in zip(free, sizes, strict=True))

    def release(self, bindings: Iterable[Binding]) -> None:
        self.take(bindings, -1)

    def find_room(
        self, demands: Sequence[Demand], pod_sets: Iterable[PodSetAssignment]
    ) -> list[Binding] | NodeShortage:
        """Find nodes for all pod sets at once, in their order, and take nothing. Unknown flavors always have room."""
        by_name = {demand.pods.name: demand for demand in demands}
        bindings: list[Binding] = []
        try:
            for pod_set in pod_sets:
                for flavor in self._pools.keys() & pod_set.flavors.values():
                    found = self._pack(flavor, by_name[pod_set.name])
                    if isinstance(found, NodeShortage):
                        return found
                    self.take(found)
                    bindings += found
            return bindings
        finally:
            self.release(bindings)

    def _measure(self, flavor: str, amounts: Mapping[str, Amount]) -> _Sizes:
        return tuple(math.ceil(amounts.get(resource, 0) * 1000) for resource in self._pools[flavor][1])

    def _pack(self, flavor: str, demand: Demand) -> list[Binding] | NodeShortage:
        """Use the fullest node that holds all the pods, or else fill the fullest nodes first."""
        (total, capacity), used = self._pools[flavor], self._free[flavor]
        pod, left = self._measure(flavor, demand.per_pod), demand.pods.size
        idle = self._measure(flavor, capacity)
        fits = {
            free: min((has // size for has, size in zip(free, pod, strict=True) if size), default=left)
            for free in {idle, *used.values()}
        }
        candidates = ((fits[used.get(node, idle)], node) for node in range(min(total, len(used) + left)))
        rooms = sorted(each for each in candidates if each[0] > 0)
        bindings = []
        for room, node in [each for each in rooms if each[0] >= left][:1] or rooms:
            if left and (pods := min(room, left)):
                bindings.append(Binding(flavor, node, tuple(size * pods for size in pod)))
                left -= pods
        return NodeShortage(flavor, demand.pods.name, demand.pods.size, demand.pods.size - left) if left else bindings


def place_pods(
    demands: Sequence[Demand], queue: Queue, quota_usage: QuotaUsage, nodes: Nodes, kueue: Version
) -> Reservation | NodeShortage | AssignmentFailure:
    """Return the first of Kueue's attempts that finds both quota and nodes, or else what it lacks."""
    failures: list[NodeShortage | AssignmentFailure] = []
    for result in attempt_assignments(demands, queue, quota_usage, kueue):
        if isinstance(result, AssignmentFailure):
            failures.append(result)
        elif isinstance(found := nodes.find_room(demands, result.pod_sets), NodeShortage):
            failures.append(found)
        else:
            return Reservation(result, found)
    return next((each for each in failures if isinstance(each, NodeShortage)), failures[0])
