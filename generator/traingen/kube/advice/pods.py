"""The pods of a workload of any kind, as the advice looks at them."""

import math
from typing import NamedTuple

from traingen.base.command_string import without_wrapper
from traingen.base.data import Data, FieldPath
from traingen.base.quantity import amount
from traingen.kube.kinds.pod_set import PodSet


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


def read_pods(pod_set: PodSet) -> Pods:
    """Parse the containers of a pod set."""
    spec, path = pod_set.spec, pod_set.spec_path
    containers = [
        read_container((*path, field, index), data, data.get("resources"), is_init=field == "initContainers")
        for field in ("containers", "initContainers")
        for index, data in enumerate(spec.get(field) or ())
    ]
    return Pods(pod_set.name, path, pod_set.metadata, spec, pod_set.size, containers)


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
