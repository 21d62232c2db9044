"""The adapter for a plain Kubernetes Job."""

from collections.abc import Iterator

from traingen.base.data import Data
from traingen.kube.kinds.base import JobKind
from traingen.kube.kinds.pod_set import PodSet, read_job
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource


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
