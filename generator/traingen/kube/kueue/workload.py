"""Defines `Workload`, Kueue's decision on one queued job."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from traingen.base.data import Data
from traingen.base.quantity import counts_bytes, format_quantity
from traingen.kube.facts import Amount
from traingen.kube.kueue.pods import Demand

AdmissionVerdict: TypeAlias = Literal["fits", "borrows", "never", "unknown"]


class PodSetAssignment(NamedTuple):
    """The flavor that a pod set takes each resource from, and what all its pods together are charged."""

    name: str
    count: int  # type: ignore[assignment]
    flavors: Mapping[str, str]
    usage: Mapping[str, Amount]

    def to_json(self) -> Data:
        usage = {name: format_quantity(size, binary=_binary(name, size)) for name, size in sorted(self.usage.items())}
        return {"name": self.name, "count": self.count, "flavors": dict(sorted(self.flavors.items())), "usage": usage}


def _binary(resource: str, size: Amount) -> bool:
    return counts_bytes(resource) and size % 1024 == 0


class Workload(NamedTuple):
    """What happens to a job that has its queue and the cohort to itself."""

    namespace: str
    name: str
    verdict: AdmissionVerdict
    pod_sets: tuple[PodSetAssignment, ...] = ()  # filled wherever the quota suffices, even if the verdict is `unknown`
    local_queue: str = ""
    cluster_queue: str = ""
    reason: str = ""  # why the verdict is `unknown`
    demands: tuple[Demand, ...] = ()  # filled where only quota, or quota and a stopped queue, can keep the job waiting
    held: bool = False  # whether its queue is stopped

    def to_json(self) -> Data:
        pod_sets = [pod_set.to_json() for pod_set in self.pod_sets]
        answer = {"namespace": self.namespace, "name": self.name, "verdict": self.verdict, "podSets": pod_sets}
        return {**answer, "reason": self.reason} if self.reason else answer
