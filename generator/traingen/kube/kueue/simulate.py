"""Admits many jobs in turn, to show which start now, which must wait, and how full each quota is."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from traingen.base.data import dig
from traingen.catalog.versions import Version
from traingen.kube.facts import Amount
from traingen.kube.kueue.assignment import Assignment, AssignmentFailure, assign_flavors
from traingen.kube.kueue.quota_usage import OwnQuota, QuotaUsage
from traingen.kube.kueue.tree import Pair, Queue, tree_of
from traingen.kube.kueue.values import amount_of, format_amount
from traingen.kube.kueue.workload import PodSetAssignment, Workload
from traingen.kube.model import ClusterModel

Outcome: TypeAlias = Literal["fits", "borrows", "waits", "never", "unknown"]


class Lack(NamedTuple):
    """The quota that a job waits for."""

    flavor: str
    resource: str
    asked: Amount
    free: Amount


class Placement(NamedTuple):
    """The outcome for one job in a simulation."""

    workload: Workload
    outcome: Outcome
    reason: str = ""  # a clause
    pod_sets: tuple[PodSetAssignment, ...] = ()  # for a job that waits, what it would get on an idle cluster
    lack: Lack | None = None


class Load(NamedTuple):
    """The use of one quota in a simulation."""

    cluster_queue: str
    flavor: str
    resource: str
    nominal: Amount
    ceiling: Amount  # includes borrowing
    demand: Amount  # includes the jobs that wait
    admitted: Amount


class Simulation(NamedTuple):
    placements: list[Placement]
    loads: list[Load]


def simulate(model: ClusterModel, workloads: Iterable[Workload]) -> Simulation:
    """Admit the workloads in the order given, as if none of them finished, and by quota alone.

    The caller sorts them by priority. A queue takes back what it has lent only with `reclaimWithinCohort:
    Any`, and the jobs that lose it are not named.
    """
    queues, kueue = tree_of(model).queues, model.stack.kueue
    cluster = _Simulator()
    placements = []
    for workload in workloads:
        if workload.demands and kueue and workload.cluster_queue in queues:
            placements.append(cluster.place(workload, queues[workload.cluster_queue], kueue))
        else:
            placements.append(
                Placement(workload, "never" if workload.verdict == "never" else "unknown", workload.reason)
            )
    return Simulation(placements, [cluster.load(queue, pair) for queue in queues.values() for pair in queue.quotas])


class _Simulator:
    def __init__(self) -> None:
        self.quota_usage = QuotaUsage()
        self.waiting: dict[tuple[str, Pair], Amount] = {}
        self.blocked_by: dict[str, str] = {}
        # Free quota only shrinks, so once a shape has had to wait, the rest of a sweep need not search again.
        self.full: dict[tuple[str, int], tuple[str, Lack | None]] = {}

    def place(self, workload: Workload, queue: Queue, kueue: Version) -> Placement:
        shape = (queue.name, id(workload.demands))
        if workload.held:
            return self._wait(workload, "its queue is on hold")
        if queue.name in self.blocked_by:
            return self._wait(workload, f"it is behind `{self.blocked_by[queue.name]}` in a strict queue")
        if shape in self.full:
            return self._wait(workload, *self.full[shape])
        result = assign_flavors(workload.demands, queue, self.quota_usage, kueue)
        if isinstance(result, Assignment):
            return self._admit(workload, queue, result, "borrows" if result.borrows else "fits")
        if dig(queue.spec, "preemption", "reclaimWithinCohort") == "Any":
            own = assign_flavors(workload.demands, queue, OwnQuota(self.quota_usage), kueue)
            if isinstance(own, Assignment):
                return self._admit(workload, queue, own, "fits", "it takes back quota from jobs that borrowed it")
        if queue.spec.get("queueingStrategy") == "StrictFIFO":
            self.blocked_by[queue.name] = workload.name
        self.full[shape] = _awaited(result)
        return self._wait(workload, *self.full[shape])

    def load(self, queue: Queue, pair: Pair) -> Load:
        admitted = self.quota_usage.used(queue, pair)
        demand = admitted + self.waiting.get((queue.name, pair), 0)
        return Load(queue.name, *pair, queue.quotas[pair].nominal, QuotaUsage().free(queue, pair), demand, admitted)

    def _admit(
        self, workload: Workload, queue: Queue, found: Assignment, outcome: Outcome, reason: str = ""
    ) -> Placement:
        for pair, size in found.usage.items():
            self.quota_usage.take(queue, pair, size)
        return Placement(workload, outcome, reason, found.pod_sets)

    def _wait(self, workload: Workload, reason: str, lack: Lack | None = None) -> Placement:
        for pod_set in workload.pod_sets:
            for resource, size in pod_set.usage.items():
                key = (workload.cluster_queue, (pod_set.flavors[resource], resource))
                self.waiting[key] = self.waiting.get(key, 0) + size
        return Placement(workload, "waits", reason, workload.pod_sets, lack)


def _awaited(failure: AssignmentFailure) -> tuple[str, Lack | None]:
    refusal = failure.nearest()
    if refusal is None:
        return "no flavor is free for it", None
    resource, asked, _, free = refusal.headline()
    needed, available = amount_of(resource, asked), format_amount(resource, free)
    reason = f"it needs {needed} in flavor `{refusal.flavor}`, which has {available} free"
    return reason, Lack(refusal.flavor, resource, asked, free)
