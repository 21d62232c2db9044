"""Makes the PodGroup for the scheduler's coscheduling plugin (Trainer's `plugins/coscheduling/coscheduling.go`)."""

from traingen.base.data import Data, dig
from traingen.kube.trainer.builder import JobSetBuilder
from traingen.kube.trainer.gangs.size import gang_size

GROUP_LABEL = "scheduling.x-k8s.io/pod-group"


def apply(builder: JobSetBuilder, policy: Data) -> None:
    for pod_set in builder.pod_sets:
        pod_set.pod_template["metadata"].setdefault("labels", {})[GROUP_LABEL] = builder.name
    spec = {**gang_size(builder), "scheduleTimeoutSeconds": dig(policy, "scheduleTimeoutSeconds", default=60)}
    metadata = builder.metadata(builder.name)
    builder.others.append(
        {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": metadata, "spec": spec}
    )
