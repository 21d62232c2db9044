"""Applies `resourcesPerNode`, and counts the GPUs and CPUs from which Trainer derives a node's processes."""

import math

from traingen.base.data import Data, dig
from traingen.base.quantity import amount
from traingen.catalog.features import Feature
from traingen.kube.trainer.builder import JobSetBuilder, ReplicatedJobBuilder
from traingen.kube.trainer.go_types import quantities
from traingen.kube.trainer.names import NODE, TRAINER

_LISTS = ("limits", "requests")


def apply_resources(builder: JobSetBuilder) -> None:
    """Apply the TrainJob's resources. From 2.3 they merge, only under an `mlPolicy`; before that they replace."""
    given = builder.trainer.get("resourcesPerNode")
    if given is None or (builder.supports(Feature.RESOURCES_ARE_MERGED) and builder.ml_policy is None):
        return
    for pod_set in builder.pod_sets:
        if not (container := configured_container(builder, pod_set)):
            continue
        if builder.supports(Feature.RESOURCES_ARE_MERGED):
            base = container["resources"]
            merged = {field: {**base.get(field, {}), **quantities(given.get(field) or {})} for field in _LISTS}
            container["resources"] = {field: entries for field, entries in merged.items() if entries}
        elif lists := {field: quantities(given[field]) for field in _LISTS if given.get(field) is not None}:
            container["resources"] = lists


def configured_container(builder: JobSetBuilder, pod_set: ReplicatedJobBuilder) -> Data | None:
    """Return the container of these pods that the TrainJob's resources and environment reach, if there is one."""
    if pod_set.ancestor == TRAINER or (
        pod_set.name == NODE and builder.launcher_is_node and builder.supports(Feature.MPI_WORKERS_GET_TRAINER_BLOCK)
    ):
        return pod_set.container(NODE)
    return None


def counted_resources(builder: JobSetBuilder) -> Data:
    """Return the resources that processes are counted from: only `resourcesPerNode` where that is set."""
    given: Data | None = builder.trainer.get("resourcesPerNode")
    if given is not None:
        return given
    for pod_set in builder.pod_sets:
        if (pod_set.name == NODE or pod_set.ancestor == TRAINER) and (container := pod_set.container(NODE)):
            resources: Data = container["resources"]
            return resources
    return {}


def counted_gpus(resources: Data) -> int:
    """Count GPUs as Trainer does: any resource with `gpu` in its name counts, and a MIG slice does not."""
    for field in ("requests", "limits"):
        entries = resources.get(field) or {}
        if names := [name for name in entries if "gpu" in name.lower()]:
            # Among several, Trainer picks at random. The shortest is the device itself: `gpu` beside `gpumem`.
            gpus = math.ceil(amount(entries[min(names, key=len)]))
            if gpus:
                return gpus
    return 0


def counted_cpus(resources: Data) -> int:
    return math.ceil(amount(dig(resources, "requests", "cpu")) or amount(dig(resources, "limits", "cpu")))
