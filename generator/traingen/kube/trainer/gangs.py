"""Makes the PodGroups with which a scheduler starts all pods of a job or none.

It models Trainer's `plugins/coscheduling/coscheduling.go` and `plugins/volcano/volcano.go`.
"""

from collections.abc import Iterator
from fractions import Fraction

from traingen.base.data import Data, dig
from traingen.base.quantity import amount, format_quantity
from traingen.catalog.features import Feature
from traingen.kube.core.requests import pod_requests
from traingen.kube.trainer.builder import JobSetBuilder, ReplicatedJobBuilder
from traingen.kube.trainer.names import NODE, TRAINER

GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
GROUP_ANNOTATION = "scheduling.k8s.io/group-name"
QUEUE_ANNOTATION = "scheduling.volcano.sh/queue-name"


def apply_gangs(builder: JobSetBuilder) -> None:
    for name, apply in (("coscheduling", _apply_coscheduling), ("volcano", _apply_volcano)):
        if (policy := builder.gang_policy.get(name)) is not None:
            apply(builder, policy)


def _apply_coscheduling(builder: JobSetBuilder, policy: Data) -> None:
    for pod_set in builder.pod_sets:
        pod_set.pod_template["metadata"].setdefault("labels", {})[GROUP_LABEL] = builder.name
    spec = {**_gang_size(builder), "scheduleTimeoutSeconds": dig(policy, "scheduleTimeoutSeconds", default=60)}
    _add_pod_group(builder, "scheduling.x-k8s.io/v1alpha1", spec)


def _apply_volcano(builder: JobSetBuilder, policy: Data) -> None:
    spec = {**_gang_size(builder), "queue": builder.annotations.get(QUEUE_ANNOTATION, "default")}
    for pod_set in builder.pod_sets:
        pod_set.pod_template["metadata"].setdefault("annotations", {})[GROUP_ANNOTATION] = builder.name
        if "priorityClassName" in pod_set.pod:
            spec["priorityClassName"] = pod_set.pod["priorityClassName"]
    if (topology := policy.get("networkTopology")) is not None:
        spec["networkTopology"] = {
            "mode": dig(topology, "mode", default="hard"),
            "highestTierAllowed": dig(topology, "highestTierAllowed", default=1),
        }
    _add_pod_group(builder, "scheduling.volcano.sh/v1beta1", spec)


def _add_pod_group(builder: JobSetBuilder, api_version: str, spec: Data) -> None:
    metadata = builder.metadata(builder.name)
    builder.others.append({"apiVersion": api_version, "kind": "PodGroup", "metadata": metadata, "spec": spec})


def _gang_size(builder: JobSetBuilder) -> Data:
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
