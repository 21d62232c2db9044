"""Defines `PodSet`, through which the pods of every kind of job are read."""

from typing import NamedTuple

from traingen.base.data import Data, FieldPath, dig_list


class PodSet(NamedTuple):
    """The pods that are made from one template: those of a replicated job, or of a plain Job."""

    name: str
    size: int  # how many run at once
    spec_path: FieldPath  # where `spec` is, in the object that holds the template
    spec: Data
    metadata: Data

    @property
    def job_path(self) -> FieldPath:
        """The path of the spec of the pods' Job."""
        return self.spec_path[:-2]

    @property
    def metadata_path(self) -> FieldPath:
        return (*self.spec_path[:-1], "metadata")

    @property
    def annotations(self) -> Data:
        return self.metadata.get("annotations") or {}


def read_job(name: str, job_spec: Data, path: FieldPath, replicas: int = 1) -> PodSet:
    """Read the pods of a Job's spec, which need not have passed its schema."""
    parallelism = _read_count(job_spec, "parallelism", 1)
    size = replicas * min(parallelism, _read_count(job_spec, "completions", parallelism))
    template = _read_map(job_spec, "template")
    return PodSet(name, size, (*path, "template", "spec"), _read_map(template, "spec"), _read_map(template, "metadata"))


def read_replicated_jobs(data: Data, *path: str) -> tuple[PodSet, ...]:
    """Read the pods of the JobSet spec at `path`, which need not have passed its schema."""
    pod_sets = []
    for index, job in enumerate(dig_list(data, *path, "replicatedJobs")):
        job_path: FieldPath = (*path, "replicatedJobs", index, "template", "spec")
        job = job if type(job) is dict else {}
        spec, replicas = _read_map(_read_map(job, "template"), "spec"), _read_count(job, "replicas", 1)
        pod_sets.append(read_job(str(job.get("name")), spec, job_path, replicas))
    return tuple(pod_sets)


def _read_count(owner: Data, field: str, default: int) -> int:
    value = owner.get(field)
    return max(int(value), 0) if type(value) is int or (type(value) is float and value.is_integer()) else default


def _read_map(owner: Data, field: str) -> Data:
    return value if type(value := owner.get(field)) is dict else {}
