"""Lists the kinds of job, and finds the adapter or the pods of any object."""

from traingen.base.data import Data
from traingen.kube.kinds.base import JobKind
from traingen.kube.kinds.job import BatchJobKind
from traingen.kube.kinds.jobset import JobSetKind
from traingen.kube.kinds.pod_set import PodSet, read_replicated_jobs
from traingen.kube.kinds.trainjob import TrainJobKind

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
