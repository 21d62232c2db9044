"""Computes what Kueue charges for a pod, which may not be what it requests (Kueue's `pkg/workload/resources.go`)."""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.quantity import amount
from traingen.base.words import listing
from traingen.catalog.features import Feature
from traingen.kube.core.limit_range import find_limits
from traingen.kube.core.requests import pod_requests
from traingen.kube.facts import Amount
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.kueue.pods import Demand, trim_pod_set
from traingen.kube.kueue.values import amount_of, format_amount, round_amount
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, prefix_paths

CHARGE_OUT_OF_RANGE = Rule(
    "quota-charge-out-of-range",
    ERROR,
    "Kueue's own reading of a pod breaks a limit",
    "Before it admits a job, Kueue computes each container's requests and checks them against the container's limits "
    "and the namespace's LimitRanges. It fills in a LimitRange's `defaultRequest` even where a real pod would request "
    "its limit, and counts a RuntimeClass's overhead, so it can refuse pods that Kubernetes would take. Write both "
    "requests and limits in full.",
)
CHARGE_DIFFERS = Rule(
    "quota-charge-differs",
    WARNING,
    "A pod is charged more or less than it requests",
    "Quota then no longer says what the nodes can hold: admitted pods stay pending, or idle nodes go unused. It "
    "happens with a LimitRange and a container that sets only limits, with pod-level limits without requests, and on "
    "Trainer 2.3 with a `resourcesPerNode` that leaves something to the runtime. Write both requests and limits in "
    "full.",
)

_CONTAINERS = ("initContainers", "containers")
_HINT = "write both the requests and the limits in full"


class MergedLimitRanges(NamedTuple):
    """A namespace's LimitRanges of one type, merged into one."""

    default: Data
    default_request: Data
    least: dict[str, Fraction]
    most: dict[str, Fraction]


class Charge(NamedTuple):
    """What one pod set is charged, and what is wrong with that."""

    demand: Demand
    blocked: bool  # without a finding, the pods themselves are invalid, which Kubernetes' rules report
    findings: list[Finding]


def charge_pod_set(seen: PodSet, real: PodSet, namespace: str, model: ClusterModel) -> Charge:
    """Charge a pod set. `seen` is the pod set as Kueue builds it, and `real` as the job's own controller does."""
    container, pod = _ranges(model, namespace, "Container"), _ranges(model, namespace, "Pod")
    charged_spec, real_spec = _as_charged(seen.spec, container, model), _as_created(real.spec, container, model)
    charged = _requests(charged_spec)
    demand = Demand(seen, charged)
    # Only Kueue counts a pod's overhead against a LimitRange.
    if any(_out_of_range({**real_spec, "overhead": {}}, container, pod)):
        return Charge(demand, any(_out_of_range(charged_spec, container, pod)), [])
    findings = [
        Finding(CHARGE_OUT_OF_RANGE, path, f"as Kueue reads it, {problem}, so the job is never admitted", _hint(path))
        for path, problem in _out_of_range(charged_spec, container, pod)
    ]
    blocked = bool(findings)
    if not blocked and charged_spec != real_spec:
        findings += _differences(seen.name, charged, _requests(real_spec))
    return Charge(demand, blocked, list(prefix_paths(seen.spec_path, findings)))


def created_requests(pods: PodSet, namespace: str, model: ClusterModel) -> Mapping[str, Amount]:
    """Return what each pod asks of its node once it is created, with its overhead and the namespace's defaults."""
    kinds = ("", "LimitRange"), ("node.k8s.io", "RuntimeClass")
    known: dict[str, Mapping[str, Amount]] = model.derived(created_requests, kinds, lambda _: {})
    spec = trim_pod_set(pods).spec
    if (key := repr((namespace, spec))) not in known:
        known[key] = _requests(_as_created(spec, _ranges(model, namespace, "Container"), model))
    return known[key]


def _hint(path: FieldPath) -> str:
    return _HINT if path else "change the pod's requests, or widen the LimitRange"


def _ranges(model: ClusterModel, namespace: str, kind: str) -> MergedLimitRanges:
    merged = MergedLimitRanges({}, {}, {}, {})
    for limit in find_limits(model, namespace):
        if limit.type != kind:
            continue
        for defaults, given in ((merged.default, limit.default), (merged.default_request, limit.default_request)):
            for name, size in given.items():
                defaults.setdefault(name, format_amount(name, size))
        for bounds, given, tighter in ((merged.least, limit.min, max), (merged.most, limit.max, min)):
            for name, size in given.items():
                bounds[name] = tighter(size, bounds.get(name, size))
    return merged


def _as_charged(spec: Data, ranges: MergedLimitRanges, model: ClusterModel) -> Data:
    """Fill in requests as Kueue does, which prefers the LimitRange's request to the container's limit."""
    filled = _with_defaults(spec, ranges, model, lambda limits: ranges.default | limits | ranges.default_request)
    if "resources" in spec and model.stack.supports(Feature.POD_LIMITS_IMPLY_REQUESTS):
        requests, limits = _read_resources(spec)
        return _with_resources(filled, limits | requests, limits)
    return filled


def _as_created(spec: Data, ranges: MergedLimitRanges, model: ClusterModel) -> Data:
    """Fill in requests as Kubernetes does: from a container's limit, then the LimitRange, then the pod's limit."""
    filled = _with_defaults(spec, ranges, model, lambda limits: ranges.default_request | limits)
    if "resources" in spec:
        requests, limits = _read_resources(spec)
        named = {
            name for field in _CONTAINERS for each in spec[field] for part in _read_resources(each) for name in part
        }
        return _with_resources(filled, {name: limits[name] for name in limits.keys() - named} | requests, limits)
    return filled


def _with_defaults(spec: Data, ranges: MergedLimitRanges, model: ClusterModel, implied: Callable[[Data], Data]) -> Data:
    """Add overhead and defaults. `implied` gives the requests of a container that sets only these limits."""
    filled = dict(spec)
    for field in _CONTAINERS:
        filled[field] = []
        for container in spec[field]:
            requests, limits = _read_resources(container)
            filled[field].append(_with_resources(container, implied(limits) | requests, ranges.default | limits))
    runtime_class = model.get("node.k8s.io", "RuntimeClass", spec.get("runtimeClassName", ""))
    if runtime_class and "overhead" not in spec:
        filled["overhead"] = dig(runtime_class.data, "overhead", "podFixed", default={})
    return filled


def _read_resources(holder: Data) -> tuple[Data, Data]:
    resources = holder.get("resources") or {}
    return resources.get("requests") or {}, resources.get("limits") or {}


def _with_resources(holder: Data, requests: Data, limits: Data) -> Data:
    return {**holder, "resources": {"requests": requests, "limits": limits}}


def _requests(spec: Data) -> dict[str, Amount]:
    return {name: max(round_amount(name, size), 0) for name, size in pod_requests(spec).items()}


def _out_of_range(spec: Data, container: MergedLimitRanges, pod: MergedLimitRanges) -> Iterator[tuple[FieldPath, str]]:
    for field in _CONTAINERS:
        for index, each in enumerate(spec[field]):
            for problem in _problems(*_read_resources(each), container):
                yield (field, index, "resources"), f"container `{each['name']}` {problem}"
    if "resources" in spec:
        for problem in _problems(*_read_resources(spec), MergedLimitRanges({}, {}, {}, {})):
            yield ("resources",), f"the pod {problem}"
    if pod.least or pod.most:
        for problem in _problems({name: format_amount(name, size) for name, size in _requests(spec).items()}, {}, pod):
            yield (), f"the pod{', with its overhead,' if spec.get('overhead') else ''} {problem}"


def _problems(requests: Data, limits: Data, ranges: MergedLimitRanges) -> Iterator[str]:
    for name, request in requests.items():
        if name == "pods":
            yield "asks for `pods`, which only Kueue itself may count"
            continue
        limit = limits.get(name, request)
        if request != limit and amount(request) > amount(limit):
            yield f"requests {request} of `{name}`, above its limit of {limit}"
        elif name in ranges.most and amount(limit) > ranges.most[name]:
            yield f"takes {limit} of `{name}`, above the LimitRange's `max` of {format_amount(name, ranges.most[name])}"
        elif name in ranges.least and amount(request) < ranges.least[name]:
            minimum = format_amount(name, ranges.least[name])
            yield f"requests {request} of `{name}`, below the LimitRange's `min` of {minimum}"


def _differences(name: str, charged: Mapping[str, Amount], real: Mapping[str, Amount]) -> Iterator[Finding]:
    differing = sorted(each for each in {*charged, *real} if charged.get(each, 0) != real.get(each, 0))
    if differing:
        paid, taken = (
            listing(amount_of(each, side[each]) if side.get(each) else f"no `{each}`" for each in differing)
            for side in (charged, real)
        )
        message = f"Kueue charges each pod of `{name}` {paid}, but the pod requests {taken}"
        yield Finding(CHARGE_DIFFERS, ("containers", 0, "resources"), message, _HINT)
