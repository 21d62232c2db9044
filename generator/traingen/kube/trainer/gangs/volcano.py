"""Makes the PodGroup for the Volcano scheduler (Trainer's `plugins/volcano/volcano.go`)."""

from traingen.base.data import Data, dig
from traingen.kube.trainer.builder import JobSetBuilder
from traingen.kube.trainer.gangs.size import gang_size

GROUP_ANNOTATION = "scheduling.k8s.io/group-name"
QUEUE_ANNOTATION = "scheduling.volcano.sh/queue-name"


def apply(builder: JobSetBuilder, policy: Data) -> None:
    spec = {**gang_size(builder), "queue": builder.annotations.get(QUEUE_ANNOTATION, "default")}
    for pod_set in builder.pod_sets:
        pod_set.pod_template["metadata"].setdefault("annotations", {})[GROUP_ANNOTATION] = builder.name
        if "priorityClassName" in pod_set.pod:
            spec["priorityClassName"] = pod_set.pod["priorityClassName"]
    if (topology := policy.get("networkTopology")) is not None:
        spec["networkTopology"] = {
            "mode": dig(topology, "mode", default="hard"),
            "highestTierAllowed": dig(topology, "highestTierAllowed", default=1),
        }
    metadata = builder.metadata(builder.name)
    builder.others.append(
        {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup", "metadata": metadata, "spec": spec}
    )
