"""Models the creation of a pod or claim: defaults, admission plugins, and a second validation."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, clone, dig
from traingen.base.quantity import format_resource
from traingen.kube.core.claim import check_claim_spec
from traingen.kube.core.classes import check_class_references, check_priority, check_runtime_class, find_runtime_class
from traingen.kube.core.container import CONTAINER_INVALID, list_containers
from traingen.kube.core.features import enabled_gates
from traingen.kube.core.limit_range import Limit, apply_defaults, check_claim_bounds, check_pod_bounds, find_limits
from traingen.kube.core.pod import POD_INVALID
from traingen.kube.core.pod_security import check_pod_security
from traingen.kube.core.quota import check_claim_quota, check_pod_quota, find_quotas
from traingen.kube.core.references import check_references
from traingen.kube.core.requests import containers_total, is_pod_level
from traingen.kube.core.resources import can_overcommit, check_pod_resources, check_resources
from traingen.kube.core.scheduling import check_merged_selectors
from traingen.kube.core.shapes import add_refusal, prefix_path, shown
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, is_error, prefix_paths


def admit_pods(pod: Data, namespace: str, model: ClusterModel, at_once: int, *, is_valid: bool) -> list[Finding]:
    """Check the creation of `at_once` pods from the result of `validate_pod`.

    If the pod is not valid, only check that its ServiceAccount and classes exist.
    """
    spec = pod["spec"]
    found = [prefix_path(("spec",), finding) for finding in check_class_references(spec, namespace, model)]
    if not is_valid:
        return found
    refusals = [prefix_path(("spec",), finding) for finding in _check_creation(pod, namespace, model, at_once)]
    if home := model.get("", "Namespace", namespace):
        refusals += check_pod_security(pod, home, model.stack.kubernetes[1])
    found += add_refusal("the pod", refusals)
    return found + [prefix_path(("spec",), finding) for finding in check_references(spec, namespace, model)]


def admit_claim(spec: Data, namespace: str, model: ClusterModel) -> list[Finding]:
    found = list(check_claim_spec(spec))
    if any(map(is_error, found)):
        return found
    found += check_claim_bounds(spec, find_limits(model, namespace))
    found += (finding for quota in find_quotas(model, namespace) for finding in check_claim_quota(spec, quota))
    return add_refusal("the claim", found)


def _check_creation(pod: Data, namespace: str, model: ClusterModel, at_once: int) -> Iterator[Finding]:
    spec = pod["spec"]
    for at, container in list_containers(spec):
        if (image := container["image"]) != image.strip():
            yield Finding(CONTAINER_INVALID, (*at, "image"), f"`image: {shown(image)}` starts or ends with a space")
    if spec.get("nodeName") and spec.get("schedulingGates"):
        yield Finding(POD_INVALID, ("nodeName",), "`nodeName` and `schedulingGates` exclude each other")
    if "affinity" in spec or "topologySpreadConstraints" in spec:
        yield from check_merged_selectors(
            spec, pod["metadata"].get("labels") or {}, enabled_gates(model.stack.kubernetes)
        )
    if "priority" in spec or "preemptionPolicy" in spec:
        yield from check_priority(spec, model)
    if "runtimeClassName" in spec or "overhead" in spec:
        yield from check_runtime_class(spec, model)
    limits, hard_limits = find_limits(model, namespace), find_quotas(model, namespace)
    if limits or hard_limits or spec.get("resources"):
        spec = _with_default_requests(spec)
        spec["overhead"] = dig(find_runtime_class(spec, model), "overhead", "podFixed")
        if found := list(_check_defaulted(spec, limits)) or list(check_pod_bounds(spec, limits)):
            yield from found
        else:
            for quota in hard_limits:
                yield from check_pod_quota(spec, quota, at_once)


def _with_default_requests(given: Data) -> Data:
    """Return a copy in which missing requests default to limits, and every container has both maps."""
    spec: Data = clone(given)
    for _, container in list_containers(spec):
        limits, requests = (dig(container, "resources", side, default={}) for side in ("limits", "requests"))
        container["resources"] = {"limits": limits, "requests": limits | requests}
    limits, requests = (dig(spec, "resources", side, default={}) for side in ("limits", "requests"))
    if limits or requests:
        pages = {key: size for key, size in _sum_pod_level(spec, "limits").items() if not can_overcommit(key)}
        limits = {key: size for key, size in pages.items() if key not in requests} | limits
    if limits:
        shares = {key: size for key, size in _sum_pod_level(spec, "requests").items() if can_overcommit(key)}
        spec["resources"] = {"limits": limits, "requests": limits | shares | requests}
    return spec


def _sum_pod_level(spec: Data, side: str) -> dict[str, str]:
    return {key: format_resource(key, size) for key, size in containers_total(spec, side).items() if is_pod_level(key)}


def _check_defaulted(spec: Data, limits: tuple[Limit, ...]) -> Iterator[Finding]:
    origins = apply_defaults(spec, limits)
    for at, container in list_containers(spec):
        for finding in prefix_paths((*at, "resources"), check_resources(container["resources"])):
            yield _blame_default(finding, origins)
    if spec.get("resources"):
        for finding in check_pod_resources(spec):
            yield finding._replace(message=f"{finding.message}, once the defaults are filled in")


def _blame_default(finding: Finding, origins: dict[FieldPath, str]) -> Finding:
    *container, _, resource = finding.path
    if source := origins.get((*container, "limits", resource)):
        message = f"{finding.message}, which is the default of LimitRange `{source}`"
        return finding._replace(message=message, hint=f"set the container's own limit for `{resource}`")
    if source := origins.get(finding.path):
        return finding._replace(message=f"{finding.message}, and comes from LimitRange `{source}`")
    return finding
