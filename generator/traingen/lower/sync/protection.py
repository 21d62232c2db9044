"""Protects from deletion the objects that hold data, and those that someone else may have installed."""

from traingen.base.data import dig
from traingen.catalog.runtimes import STOCK_RUNTIMES
from traingen.kube.names import KUEUE
from traingen.kube.resource import Resource
from traingen.language.cluster.model import Cluster
from traingen.lower.sync.policy import SYNC_OPTIONS, SyncPolicy, add_options, sync_option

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
    """Return whether the object stays on the cluster when it is removed from git."""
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
        return Resource(SyncPolicy(keep=True).apply(resource.data), resource.locate)
    # A queue that leaves git is pruned, or its quota would still be lent. Deleting its Application keeps it.
    if resource.group == KUEUE and isinstance(dig(resource.data, "metadata", "annotations", default={}), dict):
        data = SyncPolicy().apply(resource.data)
        add_options(data["metadata"]["annotations"], SYNC_OPTIONS, "Delete=false")
        return Resource(data, resource.locate)
    return resource
