"""Validates the requests and limits of containers, and those at pod level."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import qualified_name_problem
from traingen.base.quantity import amount, format_resource, parse_quantity
from traingen.base.words import did_you_mean
from traingen.kube.core.requests import containers_total, is_pod_level, read_amounts
from traingen.kube.core.shapes import shown
from traingen.kube.resource import Finding, prefix_paths

RESOURCE_NAME_INVALID = Rule(
    "resource-name-invalid",
    ERROR,
    "A container asks for a resource that Kubernetes does not know",
    "Kubernetes refuses the pod. Use `cpu`, `memory`, `ephemeral-storage` or `hugepages-SIZE`, or a device's name "
    "with its vendor's domain, such as `nvidia.com/gpu`.",
)
RESOURCE_AMOUNT_INVALID = Rule(
    "resource-amount-invalid",
    ERROR,
    "An amount is negative, or a fraction of a device or of a huge page",
    "Kubernetes refuses the pod. Ask for an integer number of GPUs and other devices; to share a GPU, use MIG or time "
    "slicing. Ask for huge pages in multiples of the page size, and together with `cpu` or `memory`.",
)
REQUEST_ABOVE_LIMIT = Rule(
    "request-above-limit",
    ERROR,
    "A request is larger than its limit",
    "Kubernetes refuses the pod. Lower the request or raise the limit, and check the units: `8Gi` is more than `8G`. "
    "The limit may come from another layer, such as a runtime or the default of a LimitRange.",
)
DEVICE_LIMIT = Rule(
    "device-limit-unequal",
    ERROR,
    "A request for GPUs, other devices or huge pages has no equal limit",
    "Kubernetes refuses the pod, because these cannot be overcommitted. Set only the limit, or make both equal.",
)
POD_RESOURCES_INVALID = Rule(
    "pod-resources-invalid",
    ERROR,
    "A pod's own `resources` contradict those of its containers",
    "Kubernetes refuses the pod. At pod level, set only `cpu`, `memory` and huge pages. Request at least the "
    "containers' total, and give no container a higher limit than the pod.",
)

_STANDARD = ("cpu", "memory", "ephemeral-storage")
_Entries: TypeAlias = tuple[tuple[str, Any], ...]


def is_device(resource: str) -> bool:
    """Return whether this is an extended resource, such as one that a device plugin offers."""
    return "/" in resource and "kubernetes.io/" not in resource


def can_overcommit(resource: str) -> bool:
    return not is_device(resource) and not resource.startswith("hugepages-")


def _round_amount(value: object) -> Fraction:
    """Round an amount as the API server stores it in a pod: to thousandths, away from zero."""
    size = amount(value)
    return size if size.denominator == 1 else Fraction(math.ceil(abs(size) * 1000), 1000 if size > 0 else -1000)


def check_resources(resources: Data) -> tuple[Finding, ...]:
    requests, limits = resources.get("requests") or {}, resources.get("limits") or {}
    return _check_entries(tuple(requests.items()), tuple(limits.items()))


@lru_cache(maxsize=1024)
def _check_entries(request_entries: _Entries, limit_entries: _Entries) -> tuple[Finding, ...]:
    """Check one set of requests and limits. The cache helps because fractions are slow and sizes repeat."""
    requests, limits = dict(request_entries), dict(limit_entries)
    found: list[Finding] = []
    for resource in limits | requests:
        faults = [
            finding
            for side, given in (("limits", limits), ("requests", requests))
            if resource in given
            for finding in prefix_paths((side,), _check_amount(resource, given[resource]))
        ]
        found += faults[:1] or _check_pair(resource, requests, limits)
    if not found and not {"cpu", "memory"} & (limits | requests).keys():
        pages = next((resource for resource in limits if resource.startswith("hugepages-")), None)
        if pages:
            message = f"`{pages}` can be asked for only together with `cpu` or `memory`"
            found.append(Finding(RESOURCE_AMOUNT_INVALID, ("limits", pages), message))
    return tuple(found)


def _check_amount(resource: str, value: object) -> Iterator[Finding]:
    if problem := resource_name_problem(resource):
        hint = "did you mean `nvidia.com/gpu`?" if "gpu" in resource.lower() else did_you_mean(resource, _STANDARD)
        yield Finding(RESOURCE_NAME_INVALID, (resource,), f"the resource `{shown(resource)}` {problem}", hint)
    elif problem := _amount_problem(resource, _round_amount(value)):
        yield Finding(RESOURCE_AMOUNT_INVALID, (resource,), f"`{resource}: {value}` {problem}")


def resource_name_problem(resource: str) -> str | None:
    if problem := qualified_name_problem(resource):
        return problem
    if is_device(resource):
        return "must not start with `requests.`" if resource.startswith("requests.") else None
    if "/" in resource or resource in _STANDARD or resource.startswith("hugepages-"):
        return None
    return "must be `cpu`, `memory`, `ephemeral-storage` or `hugepages-SIZE`, or have a domain"


def _amount_problem(resource: str, size: Fraction) -> str | None:
    if size < 0:
        return "must not be negative"
    if is_device(resource) and size.denominator != 1:
        return "must be an integer"
    if resource.startswith("hugepages-"):
        page = parse_quantity(resource.removeprefix("hugepages-"))
        if not page or page < 0 or page.denominator != 1:
            return "must have the size of a page in its name, as in `hugepages-2Mi`"
        return "must be a multiple of the page size" if math.ceil(size) % page else None
    return None


def _check_pair(resource: str, requests: Data, limits: Data) -> Iterator[Finding]:
    if resource not in requests:
        return
    request, limit, path = requests[resource] or 0, limits.get(resource) or 0, ("requests", resource)
    if can_overcommit(resource):
        if resource in limits and _round_amount(request) > _round_amount(limit):
            message = f"the request of {request} `{resource}` is above its limit of {limit}"
            yield Finding(REQUEST_ABOVE_LIMIT, path, message, "lower the request or raise the limit")
    elif resource not in limits:
        message = f"the request of {request} `{resource}` needs an equal limit"
        yield Finding(DEVICE_LIMIT, path, message, f"add `{resource}: {request}` to `limits`")
    elif _round_amount(request) != _round_amount(limit):
        message = f"the request of {request} `{resource}` must equal its limit of {limit}"
        yield Finding(DEVICE_LIMIT, path, message, "set only the limit")


def check_pod_resources(pod: Data) -> Iterator[Finding]:
    resources = pod["resources"]
    found = [
        Finding(POD_RESOURCES_INVALID, (side, resource), f"`{shown(resource)}` can be set only on a container")
        for side in ("requests", "limits")
        for resource in resources.get(side) or ()
        if not is_pod_level(resource)
    ]
    if resources.get("claims") is not None:
        found.append(Finding(POD_RESOURCES_INVALID, ("claims",), "`claims` can be set only on a container"))
    if dig(pod, "os", "name") == "windows":
        found.append(Finding(POD_RESOURCES_INVALID, (), "a Windows pod cannot have `resources` of its own"))
    yield from prefix_paths(("resources",), found or check_resources(resources) or _check_totals(pod))
    limits = read_amounts(pod, "limits")
    for index, container in enumerate(pod.get("containers") or ()):
        for resource, size in read_amounts(container, "limits").items():
            if size > limits.get(resource, size) and can_overcommit(resource):
                asked, allowed = container["resources"]["limits"][resource], resources["limits"][resource]
                message = f"the limit of {asked} `{resource}` is above the whole pod's limit of {allowed}"
                yield Finding(POD_RESOURCES_INVALID, ("containers", index, "resources", "limits", resource), message)


def _check_totals(pod: Data) -> Iterator[Finding]:
    for side in ("requests", "limits"):
        pod_level = read_amounts(pod, side)
        for resource, size in containers_total(pod, side).items():
            if size > pod_level.get(resource, size) and (side == "requests" or not can_overcommit(resource)):
                message = (
                    f"the containers' {side} come to {format_resource(resource, size)} `{resource}`, "
                    f"more than the pod's {format_resource(resource, pod_level[resource])}"
                )
                yield Finding(POD_RESOURCES_INVALID, (side, resource), message)
