"""Computes how many pods, and how much of each resource, a PodGroup waits for."""

from collections.abc import Iterator
from fractions import Fraction

from traingen.base.data import Data, dig
from traingen.base.quantity import amount, format_quantity
from traingen.catalog.features import Feature
from traingen.kube.core.requests import pod_requests
from traingen.kube.trainer.builder import JobSetBuilder, ReplicatedJobBuilder
from traingen.kube.trainer.names import NODE, TRAINER


def gang_size(builder: JobSetBuilder) -> Data:
    """Return `minMember` and `minResources`. Trainer counts only requests, and one Job of each replicated job."""
    totals: dict[str, Fraction] = {}
    binary: dict[str, bool] = {}
    for pod_set in builder.pod_sets:
        pod = _counted_pod(builder, pod_set)
        for name, size in pod_requests(pod).items():
            if not totals.get(name):
                binary[name] = _is_binary(pod, name, size)
            totals[name] = totals.get(name, 0) + size * pod_set.count
    return {
        "minMember": sum(pod_set.count for pod_set in builder.pod_sets),
        "minResources": {name: format_quantity(size, binary=binary[name]) for name, size in totals.items()},
    }


def _counted_pod(builder: JobSetBuilder, pod_set: ReplicatedJobBuilder) -> Data:
    """Return the pod that is counted. Trainer 2.2 uses the TrainJob's resources for the trainer, not for workers."""
    given = builder.trainer.get("resourcesPerNode")
    if (
        not builder.supports(Feature.GANG_COUNTS_ONLY_TRAINER_RESOURCES)
        or given is None
        or pod_set.ancestor != TRAINER
        or builder.ml_policy is None
    ):
        return pod_set.pod
    containers = pod_set.pod.get("containers", ())
    return {**pod_set.pod, "containers": [{**c, "resources": given} if c["name"] == NODE else c for c in containers]}


def _is_binary(pod: Data, name: str, total: Fraction) -> bool:
    """Return whether a total has binary units. A sum follows its first term, and a maximum its largest."""
    terms = [term for term in _terms(pod, name) if amount(term)]
    deciding = next((term for term in terms if amount(term) == total), terms[0] if terms else "")
    return str(deciding).endswith("i")


def _terms(pod: Data, name: str) -> Iterator[object]:
    for owner in (pod, *pod.get("containers", ()), *pod.get("initContainers", ())):
        yield dig(owner, "resources", "requests", name)
    yield dig(pod, "overhead", name)
