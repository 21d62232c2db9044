"""Infers the state of each job that is already on the cluster, and which parts of it Kueue wrote."""

from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.data import Data, clone, dig
from traingen.kube.kinds.registry import JOB_KINDS, read_pod_sets
from traingen.kube.kueue.patches import MANAGER
from traingen.kube.kueue.queue import check_queueing
from traingen.kube.kueue.workload import Workload
from traingen.kube.model import ClusterModel
from traingen.kube.names import POD_SET, PREFIX, QUEUE_NAME
from traingen.kube.resource import Resource, is_dump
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


def strip_kueue_fields(old: Data, new: Data) -> Data:
    """Return `old` as its author wrote it, as far as `new` shows that. An apply that omits Kueue's parts keeps them."""
    if not is_dump(old) or is_dump(new):
        return old
    written: Data = clone(old)
    if written["kind"] == "TrainJob":
        _strip_trainjob(written.get("spec") or {}, new)
    elif dig(old, "metadata", "labels", QUEUE_NAME):
        for pods in read_pod_sets(written):
            path = (*pods.job_path, "template")
            _strip_pod(dig(written, *path, default={}), dig(new, *path, default={}))
    return written


def _strip_trainjob(spec: Data, new: Data) -> None:
    if not dig(new, "spec", "labels", QUEUE_NAME):
        spec.get("labels", {}).pop(QUEUE_NAME, None)
    if patches := spec.get("runtimePatches"):
        patches[:] = [patch for patch in patches if patch.get("manager") != MANAGER]
    if overrides := spec.get("podTemplateOverrides"):
        overrides[:] = [each for each in overrides if not dig(each, "metadata", "labels", POD_SET)]


def _strip_pod(template: Data, new: Data) -> None:
    for field in ("labels", "annotations"):
        entries, kept = (dig(each, "metadata", field, default={}) for each in (template, new))
        for key in [key for key in entries if key.startswith(PREFIX) and key not in kept]:
            del entries[key]
    for field in ("nodeSelector", "tolerations", "schedulingGates"):
        if not dig(new, "spec", field):
            template.get("spec", {}).pop(field, None)
