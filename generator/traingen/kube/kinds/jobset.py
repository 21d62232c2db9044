"""The adapter for a JobSet."""

from collections.abc import Iterator

from traingen.base.data import Data
from traingen.kube.kinds.base import JobKind
from traingen.kube.kinds.pod_set import PodSet, read_replicated_jobs
from traingen.kube.model import ClusterModel
from traingen.kube.names import JOBSET_GROUP
from traingen.kube.resource import Finding, Resource


class JobSetKind(JobKind):
    group, name = JOBSET_GROUP, "JobSet"

    def pod_sets(self, job: Data, expansion: Data | None = None) -> tuple[PodSet, ...]:
        return read_replicated_jobs(job, "spec")

    def check(self, job: Resource, model: ClusterModel) -> Iterator[Finding]:
        from traingen.kube.jobset.check import check_jobset

        return check_jobset(job, model)
