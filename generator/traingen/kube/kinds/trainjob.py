"""The adapter for a TrainJob, whose pods are those of the JobSet that Trainer makes from it and its runtime."""

from collections.abc import Iterator

from traingen.base.data import Data
from traingen.catalog.versions import Version
from traingen.kube.kinds.base import JobKind
from traingen.kube.kinds.pod_set import PodSet, read_replicated_jobs
from traingen.kube.model import ClusterModel
from traingen.kube.names import TRAINER_GROUP
from traingen.kube.resource import Finding, Resource


class TrainJobKind(JobKind):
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
