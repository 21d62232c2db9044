"""Finds pods and claims that exceed a ResourceQuota even in an empty namespace.

A pod's usage and scopes follow `pkg/quota/v1/evaluator/core/pods.go`.
"""

from collections.abc import Iterator
from fractions import Fraction

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.quantity import amount, format_resource
from traingen.base.words import count
from traingen.kube.core.container import list_containers
from traingen.kube.core.requests import pod_requests, pod_total, read_amounts
from traingen.kube.core.resources import can_overcommit
from traingen.kube.core.scheduling import find_pod_terms
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource

RESOURCE_QUOTA_EXCEEDED = Rule(
    "resource-quota-exceeded",
    ERROR,
    "One pod, claim or JobSet alone exceeds a ResourceQuota",
    "Kubernetes refuses it even in an empty namespace. A Job is still accepted, but never gets a pod. Ask for less, "
    "or raise the quota. A JobSet also needs room for all of its Jobs and for its Service.",
)
RESOURCE_QUOTA_UNSPECIFIED = Rule(
    "resource-quota-unspecified",
    ERROR,
    "A container leaves out an amount that a ResourceQuota counts",
    "Kubernetes refuses the pod. Under a quota on `cpu` or `memory`, set that amount on every container and init "
    "container, or give the namespace a LimitRange with defaults.",
)
RESOURCE_QUOTA_PARTIAL = Rule(
    "resource-quota-partial",
    WARNING,
    "A ResourceQuota has room for only some of a Job's pods at once",
    "The other pods start only when the first have ended. Distributed training waits for all of its pods, so it hangs "
    "and holds its resources. Use fewer or smaller pods, or raise the quota.",
)

_MUST_BE_STATED = {
    f"{prefix}{resource}": (side, resource)
    for prefix, side in (("", "requests"), ("requests.", "requests"), ("limits.", "limits"))
    for resource in ("cpu", "memory")
}


def find_quotas(model: ClusterModel, namespace: str) -> list[Resource]:
    kinds = [("", "ResourceQuota")]
    return model.derived(("quotas", namespace), kinds, lambda model: model.all("", "ResourceQuota", namespace))


def check_pod_quota(pod: Data, quota: Resource, at_once: int) -> Iterator[Finding]:
    """Check that a quota has room for `at_once` pods with this spec, whose defaults are filled in."""
    if not all(_is_in_scope(pod, scope) for scope in _read_scopes(quota)):
        return
    hard, usage = _read_limits(quota), _compute_usage(pod)
    found = [*_check_stated(pod, hard, quota.name), *_check_usage(usage, quota, "one pod")]
    yield from (finding._replace(path=finding.path or ("containers",)) for finding in found)
    room = {key: int(amount(most) / usage[key]) for key, most in hard.items() if usage.get(key)}
    if not found and room and room[key := min(room, key=room.__getitem__)] < at_once:
        message = (
            f"`{key}: {hard[key]}` in ResourceQuota `{quota.name}` leaves room for {count(room[key], 'pod')} "
            f"at a time, and the Job wants {at_once}"
        )
        yield Finding(RESOURCE_QUOTA_PARTIAL, ("containers",), message)


def check_claim_quota(spec: Data, quota: Resource) -> Iterator[Finding]:
    usage = {"persistentvolumeclaims": Fraction(1), "requests.storage": read_amounts(spec, "requests")["storage"]}
    if storage_class := spec.get("storageClassName"):
        usage |= {f"{storage_class}.storageclass.storage.k8s.io/{key}": size for key, size in usage.items()}
    if not _read_scopes(quota):
        for finding in _check_usage(usage | {"count/persistentvolumeclaims": Fraction(1)}, quota, "the claim"):
            yield finding._replace(path=("resources", "requests", "storage"))


def check_counts(counts: dict[str, int], quota: Resource, who: str) -> Iterator[Finding]:
    """Check the numbers of objects that `who` needs at the same time. `counts` uses the quota's keys."""
    if not _read_scopes(quota):
        yield from _check_usage({key: Fraction(number) for key, number in counts.items()}, quota, who)


def _read_limits(quota: Resource) -> Data:
    """Return the quota's limits, except negative ones, which are reported on the quota itself."""
    return {key: most for key, most in dig(quota.data, "spec", "hard", default={}).items() if amount(most) >= 0}


def _check_usage(usage: dict[str, Fraction], quota: Resource, who: str) -> Iterator[Finding]:
    for key, most in _read_limits(quota).items():
        if usage.get(key, 0) > amount(most):
            size = format_resource(key.rpartition(".")[2], usage[key])
            message = f"{who} takes {size} of `{key}`, but ResourceQuota `{quota.name}` allows {most} in total"
            yield Finding(RESOURCE_QUOTA_EXCEEDED, (), message)


def _check_stated(pod: Data, hard: Data, quota: str) -> Iterator[Finding]:
    if read_amounts(pod, "requests") or read_amounts(pod, "limits"):
        return
    needed = sorted({_MUST_BE_STATED[key] for key in hard if key in _MUST_BE_STATED})
    for at, container in list_containers(pod):
        if absent := [f"`{side}.{key}`" for side, key in needed if key not in container["resources"][side]]:
            message = f"container `{container['name']}` must set {' and '.join(absent)} under ResourceQuota `{quota}`"
            yield Finding(RESOURCE_QUOTA_UNSPECIFIED, (*at, "resources"), message)


def _compute_usage(pod: Data) -> dict[str, Fraction]:
    usage = {"pods": Fraction(1), "count/pods": Fraction(1)}
    for resource, size in pod_requests(pod).items():
        usage[f"requests.{resource}"] = size
        if "/" not in resource:
            usage[resource] = size
    for resource, size in pod_total(pod, "limits").items():
        if can_overcommit(resource):
            usage[f"limits.{resource}"] = size + amount(dig(pod, "overhead", resource))
    return usage


def _read_scopes(quota: Resource) -> list[Data]:
    plain = [{"scopeName": name, "operator": "Exists"} for name in dig(quota.data, "spec", "scopes", default=())]
    return [*plain, *dig(quota.data, "spec", "scopeSelector", "matchExpressions", default=())]


def _is_in_scope(pod: Data, scope: Data) -> bool:
    name: str = scope.get("scopeName", "")
    match name:
        case "Terminating" | "NotTerminating":
            return (pod.get("activeDeadlineSeconds") is not None) == (name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            sizes = [pod_total(pod, side).get(key) for side in ("requests", "limits") for key in ("cpu", "memory")]
            return any(sizes) == (name == "NotBestEffort")
        case "PriorityClass":
            priority, operator = pod.get("priorityClassName"), scope.get("operator")
            holds = priority in (scope.get("values") or ()) if operator in ("In", "NotIn") else bool(priority)
            return holds == (operator in ("In", "Exists"))
        case "CrossNamespacePodAffinity":
            return any(
                term.get("namespaces") or term.get("namespaceSelector") is not None for _, term in find_pod_terms(pod)
            )
    return False
