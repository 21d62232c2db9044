"""Which objects Argo CD must never delete: those that hold data, and those that someone else may have installed."""

from traingen.base.data import Data, dig
from traingen.catalog.runtimes import STOCK_RUNTIMES
from traingen.kube.names import KUEUE
from traingen.kube.resource import Resource
from traingen.language.cluster.model import Cluster
from traingen.lower.metadata import COMPARE_OPTIONS, SYNC_OPTIONS

_PERSISTENT_KINDS = frozenset(
    (
        *("Namespace", "Project", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition"),
        *("Secret", "StatefulSet", "StorageClass", "VolumeSnapshot", "VolumeSnapshotContent"),
        *("ResourceFlavor", "Topology", "Cohort", "WorkloadPriorityClass", "PriorityClass", "RuntimeClass"),
    )
)
# Groups in which only the kinds above hold data. A custom resource of any other group may be a database or a bucket.
_KNOWN_GROUPS = frozenset(
    (
        *("", "apps", "autoscaling", "batch", "policy", "admissionregistration.k8s.io", "networking.k8s.io"),
        *("gateway.networking.k8s.io", "rbac.authorization.k8s.io", "resource.k8s.io", "k8s.cni.cncf.io"),
        *(KUEUE, "jobset.x-k8s.io", "trainer.kubeflow.org", "scheduling.x-k8s.io", "scheduling.volcano.sh"),
        *("argoproj.io", "bitnami.com", "cert-manager.io", "external-secrets.io", "kyverno.io"),
        *("route.openshift.io", "security.openshift.io"),
    )
)
_MONITORS = ("PodMonitor", "PrometheusRule", "ServiceMonitor")


def is_persistent(resource: Resource, cluster: Cluster) -> bool:
    """Whether the object stays on the cluster when it leaves git."""
    match resource.kind:
        case "ClusterTrainingRuntime":
            return resource.name in STOCK_RUNTIMES
        case "ConfigMap":  # outside the teams' namespaces, it holds the settings of Argo CD or an operator
            return all(team.namespace != resource.namespace for team in cluster.teams.values())
        case "ServiceAccount":
            return resource.name == "default"
        case "ArgoCD":
            return True
    return resource.kind in _PERSISTENT_KINDS or not (resource.group in _KNOWN_GROUPS or resource.kind in _MONITORS)


def protect(resource: Resource, cluster: Cluster) -> Resource:
    """Add the sync options that the object's kind needs. An option that the object states itself is left as it is."""
    if is_persistent(resource, cluster) and sync_option(resource.data, "Prune") != "true":
        return Resource(with_protection(resource.data), resource.locate)
    # A queue that leaves git is pruned, or its quota would still be lent. To delete its Application keeps it.
    if resource.group == KUEUE:
        return Resource(_with_options(resource.data, SYNC_OPTIONS, "Delete=false"), resource.locate)
    return resource


def with_protection(data: Data) -> Data:
    data = _with_options(data, SYNC_OPTIONS, "Prune=false", "Delete=false")
    return _with_options(data, COMPARE_OPTIONS, "IgnoreExtraneous")


def sync_option(data: Data, name: str) -> str | None:
    """The value of one of the object's sync options, such as `Prune`."""
    options = (option.partition("=") for option in _split(dig(data, "metadata", "annotations", SYNC_OPTIONS)))
    return next((value for key, _, value in options if key == name), None)


def _split(text: object) -> list[str]:
    return [option.strip() for option in text.split(",") if option.strip()] if isinstance(text, str) else []


def _with_options(data: Data, annotation: str, *options: str) -> Data:
    annotations = dig(data, "metadata", "annotations", default={})
    if not isinstance(annotations, dict) or not isinstance(annotations.get(annotation, ""), str):
        return data  # the check reports it
    stated = _split(annotations.get(annotation))
    names = {option.partition("=")[0] for option in stated}
    value = ",".join([*(option for option in options if option.partition("=")[0] not in names), *stated])
    return {**data, "metadata": {**data["metadata"], "annotations": {**annotations, annotation: value}}}
