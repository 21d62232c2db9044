"""The pods of a workload of any kind, as the advice looks at them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.command_string import without_wrapper
from traingen.base.data import Data, FieldPath, dig
from traingen.base.quantity import amount
from traingen.kube.resource import Resource


class Container(NamedTuple):
    """`variables` has the text of each, or None for one that is filled in later. `command` ends with the args."""

    path: FieldPath
    data: Data
    variables: dict[str, str | None]
    command: list[str]
    gpus: int
    is_init: bool


class Pods(NamedTuple):
    """The pods of one template. `path` leads to their spec, and `size` counts those that run at once."""

    name: str
    path: FieldPath
    metadata: Data
    spec: Data
    size: int
    containers: list[Container]


def pods_of(resource: Resource) -> Iterator[Pods]:
    spec = resource.data.get("spec") or {}
    if resource.kind == "JobSet":
        for index, job in enumerate(spec.get("replicatedJobs") or ()):
            path = ("spec", "replicatedJobs", index, "template", "spec")
            yield _of_job(job["name"], path, dig(job, "template", "spec", default={}), dig(job, "replicas", default=1))
    elif resource.kind == "Job":
        yield _of_job(resource.name, ("spec",), spec, 1)
    elif resource.kind == "Pod":
        yield _of_template(resource.name, (), resource.data, 1)


def _of_job(name: str, path: FieldPath, spec: Data, replicas: int) -> Pods:
    size = replicas * dig(spec, "parallelism", default=1)
    return _of_template(name, (*path, "template"), spec.get("template") or {}, size)


def _of_template(name: str, path: FieldPath, template: Data, size: int) -> Pods:
    spec, path = template.get("spec") or {}, (*path, "spec")
    containers = [
        read_container((*path, field, index), data, data.get("resources"), is_init=field == "initContainers")
        for field in ("containers", "initContainers")
        for index, data in enumerate(spec.get(field) or ())
    ]
    return Pods(name, path, template.get("metadata") or {}, spec, size, containers)


def read_container(path: FieldPath, data: Data, resources: Data | None, *, is_init: bool = False) -> Container:
    variables = {item["name"]: item.get("value") for item in data.get("env") or ()}
    command = without_wrapper([*(data.get("command") or ()), *(data.get("args") or ())])
    return Container(path, data, variables, command, _gpus(resources), is_init)


def _gpus(resources: Data | None) -> int:
    """Devices as a process sees them: whole GPUs, shares and MIG slices."""
    limits = resources and (resources.get("limits") or resources.get("requests"))
    return sum(
        math.ceil(amount(quantity))
        for name, quantity in (limits or {}).items()
        if name.endswith(("/gpu", "/gpu.shared")) or "/mig-" in name
    )
