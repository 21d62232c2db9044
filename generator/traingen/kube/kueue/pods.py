"""A job's pods as Kueue sees them: one pod set for each replicated job."""

from collections.abc import Mapping
from typing import NamedTuple

from traingen.base.data import Data, FieldPath
from traingen.kube.kueue.values import Amount
from traingen.kube.names import POD_SET_PREFIX

_POD_FIELDS = (
    "affinity",
    "nodeSelector",
    "overhead",
    "priorityClassName",
    "resourceClaims",
    "resources",
    "runtimeClassName",
    "tolerations",
)


class Pods(NamedTuple):
    """Pods of one template, cut down to what admission depends on, so that jobs of one shape share an answer.

    `path` leads to the spec of their Job, and `topology` holds their `podset-` annotations.
    """

    name: str
    size: int
    path: FieldPath
    spec: Data
    topology: Mapping[str, str]

    @property
    def spec_path(self) -> FieldPath:
        return (*self.path, "template", "spec")

    @property
    def annotations_path(self) -> FieldPath:
        return (*self.path, "template", "metadata", "annotations")


class Demand(NamedTuple):
    """A pod set, and what each of its pods is charged."""

    pods: Pods
    per_pod: Mapping[str, Amount]


def pods_of(job: Data) -> tuple[Pods, ...]:
    """The pod sets of a JobSet or a Job."""
    spec = job.get("spec") or {}
    if job["kind"] == "Job":
        return (_pods("main", 1, ("spec",), spec),)
    return tuple(
        _pods(
            item["name"],
            _number(item, "replicas", 1),
            ("spec", "replicatedJobs", index, "template", "spec"),
            (item.get("template") or {}).get("spec") or {},
        )
        for index, item in enumerate(spec.get("replicatedJobs") or ())
    )


def _pods(name: str, replicas: int, path: FieldPath, job_spec: Data) -> Pods:
    parallelism = _number(job_spec, "parallelism", 1)
    size = replicas * min(parallelism, _number(job_spec, "completions", parallelism))
    template = job_spec.get("template") or {}
    whole = template.get("spec") or {}
    spec = {field: whole[field] for field in _POD_FIELDS if whole.get(field)}
    for field in ("initContainers", "containers"):
        spec[field] = [
            {"name": each.get("name"), "resources": each.get("resources"), "restartPolicy": each.get("restartPolicy")}
            for each in whole.get(field) or ()
        ]
    annotations = (template.get("metadata") or {}).get("annotations") or {}
    topology = {key: value or "" for key, value in annotations.items() if key.startswith(POD_SET_PREFIX)}
    return Pods(name, size, path, spec, topology)


def _number(fields: Data, name: str, default: int) -> int:
    value = fields.get(name)
    return default if value is None else max(int(value), 0)
