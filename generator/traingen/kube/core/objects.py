"""The check of each of Kubernetes' own kinds, beyond its schema and its metadata."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from traingen.kube.core import rbac
from traingen.kube.core.admission import admit_claim, admit_pods
from traingen.kube.core.config import check_config_map, check_secret
from traingen.kube.core.controllers import check_controller, check_cron_job
from traingen.kube.core.disruption_budget import check_budget_spec
from traingen.kube.core.job import check_job
from traingen.kube.core.limit_range import limit_ranges
from traingen.kube.core.network_policy import check_network_policy_spec
from traingen.kube.core.pod import validate_pod
from traingen.kube.core.policy_objects import (
    check_limit_range_spec,
    check_namespace,
    check_priority_class,
    check_quota_spec,
    check_runtime_class_object,
)
from traingen.kube.core.resources import DEVICE_LIMIT, RESOURCE_AMOUNT_INVALID
from traingen.kube.core.service import check_service_spec
from traingen.kube.core.shapes import Check, refusing
from traingen.kube.core.volumes import check_persistent_volume_spec, check_storage_class
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource, is_error, prefix_paths

_ObjectCheck: TypeAlias = Callable[[Resource, ClusterModel], Iterable[Finding]]


def check_object(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    """Yields nothing for a kind that has no rules here."""
    if check := _CHECKS.get((resource.group, resource.kind)):
        yield from check(resource, model)


def has_rules(resource: Resource) -> bool:
    """Whether more is checked of a built-in kind than its schema. A ServiceAccount has nothing more to check."""
    return (resource.group, resource.kind) in _CHECKS or resource.kind == "ServiceAccount"


def _check_job(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    return check_job(resource.data, resource.name, resource.namespace, model)


def _check_pod(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    pod, found = validate_pod(resource.data, model.stack.kubernetes)
    gets_defaults = limit_ranges(model, resource.namespace) or pod["spec"].get("resources")
    if gets_defaults and all(map(_defaults_may_mend, filter(is_error, found))):
        found = [finding for finding in found if not is_error(finding)]
    yield from refusing("the pod", found)
    yield from admit_pods(pod, resource.namespace, model, 1, is_valid=not any(map(is_error, found)))


def _defaults_may_mend(finding: Finding) -> bool:
    """A bare pod is validated only after its amounts have their defaults, and admission checks them then."""
    return finding.rule in (DEVICE_LIMIT, RESOURCE_AMOUNT_INVALID) and "resources" in finding.path[:4]


def _check_claim(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    return prefix_paths(("spec",), admit_claim(resource.data.get("spec") or {}, resource.namespace, model))


def _whole(check: Check) -> _ObjectCheck:
    return lambda resource, _: refusing(f"the {resource.kind}", check(resource.data))


def _spec(check: Check) -> _ObjectCheck:
    return _whole(lambda data: prefix_paths(("spec",), check(data.get("spec") or {})))


_CHECKS: dict[tuple[str, str], _ObjectCheck] = {
    ("batch", "Job"): _check_job,
    ("batch", "CronJob"): check_cron_job,
    **{("apps", kind): check_controller for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")},
    ("", "Pod"): _check_pod,
    ("", "PersistentVolumeClaim"): _check_claim,
    ("", "PersistentVolume"): _spec(check_persistent_volume_spec),
    ("storage.k8s.io", "StorageClass"): _whole(check_storage_class),
    ("", "ConfigMap"): _whole(check_config_map),
    ("", "Secret"): _whole(check_secret),
    ("", "Service"): _spec(check_service_spec),
    ("networking.k8s.io", "NetworkPolicy"): _spec(check_network_policy_spec),
    ("policy", "PodDisruptionBudget"): _spec(check_budget_spec),
    ("", "Namespace"): _whole(check_namespace),
    ("", "LimitRange"): _spec(check_limit_range_spec),
    ("", "ResourceQuota"): _spec(check_quota_spec),
    ("scheduling.k8s.io", "PriorityClass"): lambda *it: refusing("the PriorityClass", check_priority_class(*it)),
    ("node.k8s.io", "RuntimeClass"): _whole(check_runtime_class_object),
    (rbac.GROUP, "Role"): _whole(rbac.check_role),
    (rbac.GROUP, "ClusterRole"): _whole(rbac.check_cluster_role),
    (rbac.GROUP, "RoleBinding"): _whole(rbac.check_role_binding),
    (rbac.GROUP, "ClusterRoleBinding"): _whole(rbac.check_cluster_role_binding),
}
