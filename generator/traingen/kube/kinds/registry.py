"""Defines the adapter for each kind of job, and finds the adapter or the pods of any object."""

from collections.abc import Iterator

from traingen.base.data import Data
from traingen.catalog.versions import Version
from traingen.kube.kinds.base import JobKind
from traingen.kube.kinds.pod_set import PodSet, read_job, read_replicated_jobs
from traingen.kube.model import ClusterModel
from traingen.kube.names import JOBSET_GROUP, TRAINER_GROUP
from traingen.kube.resource import Finding, Resource


class TrainJobKind(JobKind):
    """A TrainJob's pods are those of the JobSet that Trainer makes from it and its runtime."""

    group, name = TRAINER_GROUP, "TrainJob"
    expands = True

    def pod_sets(self, job: Data, expansion: Data | None = None) -> tuple[PodSet, ...]:
        return read_replicated_jobs(expansion, "spec") if expansion else ()

    def check(self, job: Resource, model: ClusterModel) -> Iterator[Finding]:
        from traingen.kube.trainer.check import check_trainjob

        return check_trainjob(job, model)

    def expand(self, job: Resource, model: ClusterModel, trainer: Version | None) -> Data | None:
        from traingen.kube.trainer.expand import outline
        from traingen.kube.trainer.lookup import find_runtime

        runtime = find_runtime(job, model)
        return outline(job.data, runtime.data, trainer).jobset if runtime and trainer else None


class JobSetKind(JobKind):
    group, name = JOBSET_GROUP, "JobSet"

    def pod_sets(self, job: Data, expansion: Data | None = None) -> tuple[PodSet, ...]:
        return read_replicated_jobs(job, "spec")

    def check(self, job: Resource, model: ClusterModel) -> Iterator[Finding]:
        from traingen.kube.jobset.check import check_jobset

        return check_jobset(job, model)


class BatchJobKind(JobKind):
    group, name = "batch", "Job"

    def pod_sets(self, job: Data, expansion: Data | None = None) -> tuple[PodSet, ...]:
        # `main` is Kueue's name for a Job's one pod set.
        return (read_job("main", job["spec"] if isinstance(job.get("spec"), dict) else {}, ("spec",)),)

    def check(self, job: Resource, model: ClusterModel) -> Iterator[Finding]:
        from traingen.kube.core.objects import check_object
        from traingen.kube.jobset.controller import check_plain_job_manager

        yield from check_object(job, model)
        yield from check_plain_job_manager(job.data, model)


TRAINJOB, JOBSET, JOB = TrainJobKind(), JobSetKind(), BatchJobKind()
#: The adapters by API group and kind.
JOB_KINDS: dict[tuple[str, str], JobKind] = {(kind.group, kind.name): kind for kind in (TRAINJOB, JOBSET, JOB)}
_BY_NAME = {kind.name: kind for kind in JOB_KINDS.values()}


def find_job_kind(data: Data) -> JobKind | None:
    """Return the adapter for an object by its `kind` alone, or None if it is not a job."""
    return _BY_NAME.get(data["kind"])


def read_pod_sets(data: Data) -> tuple[PodSet, ...]:
    """Return the pod templates that are written in an object: a job, a runtime or a bare Pod."""
    if kind := find_job_kind(data):
        return kind.pod_sets(data)
    if data["kind"] == "Pod":
        return (PodSet("main", 1, ("spec",), data.get("spec") or {}, data.get("metadata") or {}),)
    return read_replicated_jobs(data, "spec", "template", "spec") if data["kind"].endswith("TrainingRuntime") else ()
