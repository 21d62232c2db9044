"""Applies the defaults and bounds of LimitRanges, as `plugin/pkg/admission/limitranger/admission.go` does."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.quantity import amounts, format_resource
from traingen.kube.core.container import list_containers
from traingen.kube.core.requests import pod_total, read_amounts
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding

OUTSIDE_LIMIT_RANGE = Rule(
    "outside-limit-range",
    ERROR,
    "A pod or claim is outside the bounds of a LimitRange",
    "Kubernetes refuses the pod or claim. A Job is still accepted, but never gets a pod. Keep each container, pod and "
    "claim within the minimum, the maximum and the largest ratio of limit to request that the LimitRange sets.",
)

Amounts = Mapping[str, Fraction]


class Limit(NamedTuple):
    """One entry of a LimitRange, with the API server's defaults filled in."""

    source: str  # the name of the LimitRange
    type: str
    min: Amounts
    max: Amounts
    default: Amounts
    default_request: Amounts
    ratio: Amounts  # `maxLimitRequestRatio`


def read_limit(source: str, entry: Data) -> Limit:
    least, most, default, request, ratio = (
        amounts(entry.get(key)) for key in ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio")
    )
    if entry.get("type") == "Container":
        default = most | default
        request = least | default | request
    return Limit(source, entry.get("type") or "", least, most, default, request, ratio)


def find_limits(model: ClusterModel, namespace: str) -> tuple[Limit, ...]:
    def read(model: ClusterModel) -> tuple[Limit, ...]:
        return tuple(
            read_limit(resource.name, entry)
            for resource in model.all("", "LimitRange", namespace)
            for entry in dig(resource.data, "spec", "limits", default=())
        )

    return model.derived(("limit-ranges", namespace), [("", "LimitRange")], read)


def apply_defaults(pod: Data, limits: tuple[Limit, ...]) -> dict[FieldPath, str]:
    """Fill in missing requests and limits, in place. Return the name of the LimitRange that set each one."""
    origins: dict[FieldPath, str] = {}
    for at, container in list_containers(pod):
        for limit in limits:
            if limit.type == "Container":
                for side, defaults in (("limits", limit.default), ("requests", limit.default_request)):
                    given = container["resources"][side]
                    for resource in [resource for resource in defaults if resource not in given]:
                        given[resource] = format_resource(resource, defaults[resource])
                        origins[(*at, "resources", side, resource)] = limit.source
    return origins


def check_pod_bounds(pod: Data, limits: tuple[Limit, ...]) -> Iterator[Finding]:
    """Check a pod spec, with its defaults filled in, against the bounds for pods and containers."""
    for limit in limits:
        if limit.type == "Pod":
            yield from _check_bounds(limit, "the pod", pod_total(pod, "requests"), pod_total(pod, "limits"), None)
        elif limit.type == "Container":
            for at, container in list_containers(pod):
                requests, caps = read_amounts(container, "requests"), read_amounts(container, "limits")
                yield from _check_bounds(limit, f"container `{container['name']}`", requests, caps, at)


def check_claim_bounds(spec: Data, limits: tuple[Limit, ...]) -> Iterator[Finding]:
    requests = read_amounts(spec, "requests")
    for limit in limits:
        if limit.type == "PersistentVolumeClaim":
            for resource in {**limit.min, **limit.max}:
                size = requests.get(resource)
                if breach := _find_breach(limit._replace(ratio={}), resource, size, size):
                    asked = _format_size(resource, size or Fraction(0))
                    message = f"the claim asks for {asked}, but LimitRange `{limit.source}` {breach[1]}"
                    yield Finding(OUTSIDE_LIMIT_RANGE, ("resources", "requests", resource), message)


def _check_bounds(
    limit: Limit, who: str, requests: Amounts, limits: Amounts, at: FieldPath | None
) -> Iterator[Finding]:
    sides = {"requests": requests, "limits": limits}
    for resource in {**limit.min, **limit.max, **limit.ratio}:
        if breach := _find_breach(limit, resource, requests.get(resource), limits.get(resource)):
            side, bound = breach
            size = sides[side].get(resource)
            has = f"no `{resource}` {side[:-1]}" if size is None else f"a {side[:-1]} of {_format_size(resource, size)}"
            path = ("containers",) if at is None else (*at, "resources", side, resource)
            yield Finding(OUTSIDE_LIMIT_RANGE, path, f"{who} has {has}, but LimitRange `{limit.source}` {bound}")


def _find_breach(limit: Limit, resource: str, request: Fraction | None, cap: Fraction | None) -> tuple[str, str] | None:
    """Return the side (`requests` or `limits`) that is out of bounds and a description of the bound, or None."""
    if (most := limit.max.get(resource)) is not None and (cap is None or max(cap, request or 0) > most):
        side = "limits" if cap is None or cap > most else "requests"
        return side, f"allows at most {format_resource(resource, most)}"
    least = limit.min.get(resource)
    if least is not None and (request is None or min(request, request if cap is None else cap) < least):
        side = "requests" if request is None or request < least else "limits"
        return side, f"requires at least {format_resource(resource, least)}"
    if (ratio := limit.ratio.get(resource)) is not None and (not request or not cap or cap > request * ratio):
        base = f"the request of {format_resource(resource, request)}" if request else "a request above 0"
        return "limits" if request else "requests", f"requires a limit of at most {float(ratio):g} times {base}"
    return None


def _format_size(resource: str, size: Fraction) -> str:
    return f"{format_resource(resource, size)} `{resource}`"
