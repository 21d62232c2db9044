"""Infers the state of each job that is already on the cluster."""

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
    """A job of the earlier manifests. It runs, unless it is suspended, can never be admitted or has ended."""

    resource: Resource
    runtime: Resource | None
    jobset: Data | None  # the JobSet that a TrainJob expands to
    workload: Workload | None  # None if the job is not queued
    suspended: bool
    ended: bool

    @property
    def running(self) -> bool:
        return not self.suspended and not self.ended

    @property
    def admitted(self) -> bool:
        return self.running and self.workload is not None

    def stays_suspended(self, new: Resource) -> bool:
        """Return whether the updated job is suspended. A manifest without `suspend` keeps Kueue's value."""
        return bool(dig(new.data, "spec", "suspend", default=self.suspended and self.workload is not None))


def read_live_job(job: Resource, model: ClusterModel) -> LiveJob:
    known: dict[Resource, LiveJob] = model.derived((LiveJob, model), (), lambda _: {})
    if job not in known:
        known[job] = _infer_state(job, model)
    return known[job]


def _infer_state(job: Resource, model: ClusterModel) -> LiveJob:
    kind = JOB_KINDS[job.group, job.kind]
    runtime = find_runtime(job, model) if kind.expands else None
    jobset = kind.expand(job, model, model.stack.trainer)
    workload, _ = check_queueing(job, Resource(jobset, job.locate, job) if jobset else None, model)
    never_admitted = workload is not None and workload.verdict == "never"
    suspended = dig(job.data, *kind.suspend_path, default=False) or never_admitted
    ended = kind.state(job.data) in ("failed", "complete")
    return LiveJob(job, runtime, jobset, workload, suspended, ended)


def find_counterpart(resource: Resource, model: ClusterModel) -> Resource | None:
    return model.get(resource.group, resource.kind, resource.name, resource.namespace)


def find_kept_jobs(before: ClusterModel, after: ClusterModel) -> Iterator[Resource]:
    """Yield the earlier form of each job that is in both models."""
    return (job for kind in JOB_KINDS for job in before.all(*kind) if find_counterpart(job, after))
