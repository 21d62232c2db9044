"""The jobs of a world, and the state that each is taken to be in."""

from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.data import Data, dig
from traingen.kube.kinds.registry import JOB_KINDS
from traingen.kube.kueue.queue import check_queueing
from traingen.kube.kueue.workload import Workload
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Resource
from traingen.kube.trainer.lookup import find_runtime


class LiveJob(NamedTuple):
    """A job of the earlier manifests. It runs, unless it is suspended, can never be admitted or is known to have ended.

    `jobset` is a TrainJob's expansion, and `workload` is None if the job is not queued.
    """

    resource: Resource
    runtime: Resource | None
    jobset: Data | None
    workload: Workload | None
    suspended: bool
    ended: bool

    @property
    def running(self) -> bool:
        return not self.suspended and not self.ended

    @property
    def admitted(self) -> bool:
        return self.running and self.workload is not None

    def stays_suspended(self, new: Resource) -> bool:
        """Whether the updated object is suspended. A manifest without `suspend` leaves Kueue's value in place."""
        return bool(dig(new.data, "spec", "suspend", default=self.suspended and self.workload is not None))


def live(job: Resource, model: ClusterModel) -> LiveJob:
    known: dict[Resource, LiveJob] = model.derived((LiveJob, model), (), lambda _: {})
    if job not in known:
        known[job] = _live(job, model)
    return known[job]


def _live(job: Resource, model: ClusterModel) -> LiveJob:
    kind = JOB_KINDS[job.group, job.kind]
    runtime = find_runtime(job, model) if kind.expands else None
    jobset = kind.expand(job, model, model.stack.trainer)
    workload, _ = check_queueing(job, Resource(jobset, job.locate, job) if jobset else None, model)
    never_admitted = workload is not None and workload.verdict == "never"
    suspended = dig(job.data, *kind.suspend_path, default=False) or never_admitted
    ended = kind.state(job.data) in ("failed", "complete")
    return LiveJob(job, runtime, jobset, workload, suspended, ended)


def counterpart(resource: Resource, model: ClusterModel) -> Resource | None:
    return model.get(resource.group, resource.kind, resource.name, resource.namespace)


def surviving(before: ClusterModel, after: ClusterModel) -> Iterator[Resource]:
    """The earlier form of each job that is in both worlds."""
    return (job for kind in JOB_KINDS for job in before.all(*kind) if counterpart(job, after))
