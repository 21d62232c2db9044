"""Defines `JobKind`, the interface that each kind of job implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal, TypeAlias

from traingen.base.data import Data, dig
from traingen.catalog.versions import Version
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource

JobState: TypeAlias = Literal["failed", "complete", "suspended", "active"]


class JobKind(ABC):
    """Reads and checks the objects of one kind of job.

    An adapter imports its checks when they are first used, because some commands only read jobs.
    """

    group: str
    name: str
    suspend_path: tuple[str, ...] = ("spec", "suspend")
    #: Whether the job's pod templates are in a JobSet that a controller makes for it, and not in the job itself.
    expands = False

    @abstractmethod
    def pod_sets(self, job: Data, expansion: Data | None = None) -> tuple[PodSet, ...]:
        """Return the job's pods. A kind that `expands` has none unless its expansion is given."""

    @abstractmethod
    def check(self, job: Resource, model: ClusterModel) -> Iterator[Finding]:
        """Find what the API server, the job's webhook and its controller refuse. Queueing is checked separately."""

    def expand(self, job: Resource, model: ClusterModel, trainer: Version | None) -> Data | None:
        """Return the JobSet that this release of Trainer makes for the job, if it makes one."""
        return None

    def state(self, job: Data) -> JobState:
        """Return the job's state, as far as its own spec and status show it."""
        conditions = dig(job, "status", "conditions", default=())
        reached = {each.get("type") for each in conditions if each.get("status") == "True"}
        reached.add(dig(job, "status", "terminalState"))
        if "Failed" in reached:
            return "failed"
        if reached & {"Complete", "Completed"}:
            return "complete"
        return "suspended" if dig(job, *self.suspend_path) or "Suspended" in reached else "active"
