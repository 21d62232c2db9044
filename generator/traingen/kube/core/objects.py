"""Runs the checks of each built-in kind that go beyond its schema and its metadata."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from traingen.kube.core import policy_objects, rbac
from traingen.kube.core.admission import admit_claim, admit_pods
from traingen.kube.core.config import check_config_map, check_secret
from traingen.kube.core.controllers import check_controller, check_cron_job
from traingen.kube.core.disruption_budget import check_budget_spec
from traingen.kube.core.job import check_job
from traingen.kube.core.limit_range import find_limits
from traingen.kube.core.network_policy import check_network_policy_spec
from traingen.kube.core.pod import validate_pod
from traingen.kube.core.resources import DEVICE_LIMIT, RESOURCE_AMOUNT_INVALID
from traingen.kube.core.service import check_service_spec
from traingen.kube.core.shapes import Check, add_refusal
from traingen.kube.core.volumes import check_persistent_volume_spec, check_storage_class
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource, is_error, prefix_paths

_ObjectCheck: TypeAlias = Callable[[Resource, ClusterModel], Iterable[Finding]]


def check_object(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    """Run the checks of the object's kind. Yield nothing for a kind that has none."""
    if check := _CHECKS.get((resource.group, resource.kind)):
        yield from check(resource, model)


def has_rules(resource: Resource) -> bool:
    """Return whether a built-in kind is checked beyond its schema. A ServiceAccount has nothing more to check."""
    return (resource.group, resource.kind) in _CHECKS or resource.kind == "ServiceAccount"


def _check_job(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    return check_job(resource.data, resource.name, resource.namespace, model)


def _check_pod(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    pod, found = validate_pod(resource.data, model.stack.kubernetes)
    gets_defaults = find_limits(model, resource.namespace) or pod["spec"].get("resources")
    if gets_defaults and all(map(_may_be_fixed_by_defaults, filter(is_error, found))):
        found = [finding for finding in found if not is_error(finding)]
    yield from add_refusal("the pod", found)
    yield from admit_pods(pod, resource.namespace, model, 1, is_valid=not any(map(is_error, found)))


def _may_be_fixed_by_defaults(finding: Finding) -> bool:
    """Return whether admission checks this error again. A bare pod is validated only after its amounts get defaults."""
    return finding.rule in (DEVICE_LIMIT, RESOURCE_AMOUNT_INVALID) and "resources" in finding.path[:4]


def _check_claim(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    return prefix_paths(("spec",), admit_claim(resource.data.get("spec") or {}, resource.namespace, model))


def _check_priority_class(resource: Resource, model: ClusterModel) -> list[Finding]:
    return add_refusal("the PriorityClass", policy_objects.check_priority_class(resource, model))


def _on_object(check: Check) -> _ObjectCheck:
    return lambda resource, _: add_refusal(f"the {resource.kind}", check(resource.data))


def _on_spec(check: Check) -> _ObjectCheck:
    return _on_object(lambda data: prefix_paths(("spec",), check(data.get("spec") or {})))


_CHECKS: dict[tuple[str, str], _ObjectCheck] = {
    ("batch", "Job"): _check_job,
    ("batch", "CronJob"): check_cron_job,
    **{("apps", kind): check_controller for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")},
    ("", "Pod"): _check_pod,
    ("", "PersistentVolumeClaim"): _check_claim,
    ("", "PersistentVolume"): _on_spec(check_persistent_volume_spec),
    ("storage.k8s.io", "StorageClass"): _on_object(check_storage_class),
    ("", "ConfigMap"): _on_object(check_config_map),
    ("", "Secret"): _on_object(check_secret),
    ("", "Service"): _on_spec(check_service_spec),
    ("networking.k8s.io", "NetworkPolicy"): _on_spec(check_network_policy_spec),
    ("policy", "PodDisruptionBudget"): _on_spec(check_budget_spec),
    ("", "Namespace"): _on_object(policy_objects.check_namespace),
    ("", "LimitRange"): _on_spec(policy_objects.check_limit_range_spec),
    ("", "ResourceQuota"): _on_spec(policy_objects.check_quota_spec),
    ("scheduling.k8s.io", "PriorityClass"): _check_priority_class,
    ("node.k8s.io", "RuntimeClass"): _on_object(policy_objects.check_runtime_class_object),
    (rbac.GROUP, "Role"): _on_object(rbac.check_role),
    (rbac.GROUP, "ClusterRole"): _on_object(rbac.check_cluster_role),
    (rbac.GROUP, "RoleBinding"): _on_object(rbac.check_role_binding),
    (rbac.GROUP, "ClusterRoleBinding"): _on_object(rbac.check_cluster_role_binding),
}
