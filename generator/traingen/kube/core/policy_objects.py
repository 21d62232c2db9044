"""Validates the objects that govern pods: Namespaces, LimitRanges, ResourceQuotas and priority and runtime classes."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.names import qualified_name_problem
from traingen.base.quantity import amount, format_resource
from traingen.base.words import did_you_mean
from traingen.kube.core.classes import SYSTEM_PRIORITIES
from traingen.kube.core.labels import check_labels, check_operands
from traingen.kube.core.limit_range import read_limit
from traingen.kube.core.pod import PREEMPTION_POLICY, check_overhead
from traingen.kube.core.pod_security import LABEL_PREFIX, LEVELS, VERSION
from traingen.kube.core.resources import RESOURCE_NAME_INVALID, can_overcommit, is_device, resource_name_problem
from traingen.kube.core.scheduling import check_tolerations
from traingen.kube.core.shapes import DNS_LABEL, Shape, Value, choice, list_of, shown, strict
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource, prefix_paths

POD_SECURITY_LABEL_INVALID = Rule(
    "pod-security-label-invalid",
    ERROR,
    "A Namespace has a Pod Security label with a value that Kubernetes does not know",
    "Kubernetes refuses the Namespace. Set `enforce`, `audit` and `warn` to `privileged`, `baseline` or `restricted`, "
    "and their `-version` labels to `latest` or a release such as `v1.34`. Any other label with this prefix has no "
    "effect, and gets a warning.",
)
LIMIT_RANGE_INVALID = Rule(
    "limit-range-invalid",
    ERROR,
    "A LimitRange contradicts itself",
    "Kubernetes refuses the LimitRange. For each resource, keep `min`, `defaultRequest`, `default` and `max` in "
    "ascending order. Set defaults only for containers, and make the two defaults of a device equal.",
)
RESOURCE_QUOTA_INVALID = Rule(
    "resource-quota-invalid",
    ERROR,
    "A ResourceQuota counts something unknown, or a bad amount",
    "Kubernetes refuses the quota. Count built-in resources, such as `requests.cpu` and `pods`, or names with a "
    "domain, such as `requests.nvidia.com/gpu`. Use amounts of 0 or more, and integers for objects and devices.",
)
CLASS_INVALID = Rule(
    "pod-class-invalid",
    ERROR,
    "A PriorityClass or RuntimeClass is malformed",
    "Kubernetes refuses the class. Give a PriorityClass a value of at most 1000000000 and a name that does not start "
    "with `system-`, and make only one the global default. Give a RuntimeClass a `handler`.",
)

_MODES = ("enforce", "audit", "warn")
_SECURITY_LABELS = dict.fromkeys(_MODES, strict(choice(*LEVELS))) | dict.fromkeys(
    (f"{mode}-version" for mode in _MODES),
    Value(lambda text: None if VERSION.fullmatch(text) else "must be `latest` or like `v1.34`", strict=True),
)
_COUNTED = (
    *("pods", "services", "services.nodeports", "services.loadbalancers", "secrets", "configmaps"),
    *("persistentvolumeclaims", "replicationcontrollers", "resourcequotas"),
)
_MEASURED = (
    *(side + key for side in ("", "requests.", "limits.") for key in ("cpu", "memory", "ephemeral-storage")),
    "requests.storage",
)
_OF_PODS = ("pods", *(key for key in _MEASURED if key.endswith(("cpu", "memory"))))
_SCOPES = {
    **dict.fromkeys(("Terminating", "NotTerminating", "NotBestEffort"), _OF_PODS),
    **dict.fromkeys(("PriorityClass", "CrossNamespacePodAffinity"), _OF_PODS),
    "BestEffort": ("pods",),
    "VolumeAttributesClass": ("persistentvolumeclaims", "requests.storage"),
}
_HIGHEST_PRIORITY = 1_000_000_000


def check_namespace(data: Data) -> Iterator[Finding]:
    for key, value in dig(data, "metadata", "labels", default={}).items():
        if not key.startswith(LABEL_PREFIX):
            continue
        if check := _SECURITY_LABELS.get(setting := key.removeprefix(LABEL_PREFIX)):
            yield from prefix_paths(
                ("metadata", "labels"), check.findings(POD_SECURITY_LABEL_INVALID, key, value or "")
            )
        else:
            message = f"Pod Security has no setting `{shown(setting)}`, so the label does nothing"
            hint = did_you_mean(setting, _SECURITY_LABELS)
            yield Finding(POD_SECURITY_LABEL_INVALID, ("metadata", "labels", key), message, hint, severity=WARNING)


def _check_limit(entry: Data) -> Iterator[Finding]:
    limit = read_limit("", entry)
    if limit.type == "Pod" and (key := next((key for key in ("default", "defaultRequest") if entry.get(key)), None)):
        yield Finding(LIMIT_RANGE_INVALID, (key,), f"`type: Pod` takes no `{key}`")
    elif limit.type == "PersistentVolumeClaim" and "storage" not in {*limit.min, *limit.max}:
        yield Finding(LIMIT_RANGE_INVALID, (), "`type: PersistentVolumeClaim` needs a `min` or `max` of `storage`")
    ascending = {"min": limit.min, "defaultRequest": limit.default_request, "default": limit.default, "max": limit.max}
    for resource in {**limit.min, **limit.max, **limit.default, **limit.default_request, **limit.ratio}:
        where = next(key for key in (*ascending, "maxLimitRequestRatio") if resource in (entry.get(key) or ()))
        sizes = {key: side[resource] for key, side in ascending.items() if resource in side}
        if limit.type in ("Pod", "Container") and (problem := resource_name_problem(resource)):
            yield Finding(RESOURCE_NAME_INVALID, (where, resource), f"the resource `{shown(resource)}` {problem}")
        elif problem := _order_problem(resource, sizes) or _ratio_problem(sizes, limit.ratio.get(resource)):
            yield Finding(LIMIT_RANGE_INVALID, (where, resource), f"for `{resource}`, {problem}")


def _order_problem(resource: str, sizes: Data) -> str | None:
    if pairs := [(low, high) for low, high in combinations(sizes, 2) if sizes[low] > sizes[high]]:
        low, high = ("min", "max") if ("min", "max") in pairs else pairs[0]
        low_size, high_size = (format_resource(resource, sizes[key]) for key in (low, high))
        return f"`{low}` is {low_size}, which is above the `{high}` of {high_size}"
    if not can_overcommit(resource) and "default" in sizes and sizes.get("defaultRequest") != sizes["default"]:
        return "`defaultRequest` must equal `default`"
    return None


def _ratio_problem(sizes: Data, ratio: Fraction | None) -> str | None:
    if ratio is not None and (ratio < 1 or ("max" in sizes and ratio * sizes.get("min", 0) > sizes["max"])):
        return "`maxLimitRequestRatio` must be from 1 to the ratio of `max` to `min`"
    return None


_LIMIT_TYPE = choice("Container", "Pod", "PersistentVolumeClaim")
check_limit_range_spec = Shape(
    LIMIT_RANGE_INVALID,
    "a LimitRange",
    limits=list_of(
        LIMIT_RANGE_INVALID,
        "a limit",
        unique="type",
        needs=("type",),
        type=_LIMIT_TYPE._replace(
            problem=lambda it: qualified_name_problem(it) if "/" in it else _LIMIT_TYPE.problem(it)
        ),
        also=_check_limit,
    ),
)


def _check_hard(hard: Data) -> Iterator[Finding]:
    known = _COUNTED + _MEASURED
    for key, value in hard.items():
        is_known = "/" in key or key in (*known, "storage") or "hugepages-" in key
        needs_integer = key in _COUNTED or (is_device(key) and not key.startswith("requests."))
        if qualified_name_problem(key) or not is_known:
            hint = "did you mean `requests.nvidia.com/gpu`?" if "gpu" in key else did_you_mean(key, known)
            yield Finding(RESOURCE_QUOTA_INVALID, (key,), f"a quota cannot count `{shown(key)}`", hint)
        elif amount(value) < 0 or (needs_integer and amount(value).denominator != 1):
            message = f"`{key}: {value}` must be {'an integer of ' * needs_integer}0 or more"
            yield Finding(RESOURCE_QUOTA_INVALID, (key,), message)


def _check_scopes(spec: Data) -> Iterator[Finding]:
    expressions = dig(spec, "scopeSelector", "matchExpressions", default=())
    yield from prefix_paths(("scopes",), _check_scope_names(spec.get("scopes") or [], spec))
    selected = _check_scope_names([expression["scopeName"] for expression in expressions], spec)
    yield from prefix_paths(("scopeSelector", "matchExpressions"), selected)


def _check_scope_names(scopes: list[str], spec: Data) -> Iterator[Finding]:
    standard = [key for key in spec.get("hard") or () if "/" not in key]
    for index, scope in enumerate(scopes):
        if outside := [key for key in standard if key not in _SCOPES[scope]]:
            yield Finding(RESOURCE_QUOTA_INVALID, (index,), f"the scope `{scope}` cannot count `{outside[0]}`")
        elif f"Not{scope}" in scopes:
            yield Finding(RESOURCE_QUOTA_INVALID, (index,), f"`{scope}` and `Not{scope}` exclude each other")


def _check_scope_operator(expression: Data) -> Iterator[Finding]:
    if expression["operator"] != "Exists" and not expression["scopeName"].endswith("Class"):
        message = f"the scope `{expression['scopeName']}` takes only `operator: Exists`"
        yield Finding(RESOURCE_QUOTA_INVALID, ("operator",), message)
    else:
        yield from check_operands(expression)


check_quota_spec = Shape(
    RESOURCE_QUOTA_INVALID,
    "a ResourceQuota",
    hard=_check_hard,
    scopes=choice(*_SCOPES),
    scopeSelector=Shape(
        RESOURCE_QUOTA_INVALID,
        "`scopeSelector`",
        matchExpressions=list_of(
            RESOURCE_QUOTA_INVALID,
            "an expression",
            needs=("scopeName", "operator"),
            scopeName=choice(*_SCOPES),
            operator=choice("In", "NotIn", "Exists", "DoesNotExist"),
            also=_check_scope_operator,
        ),
    ),
    also=_check_scopes,
)


def check_priority_class(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    data, name = resource.data, resource.name
    if name.startswith("system-"):
        if SYSTEM_PRIORITIES.get(name) != dig(data, "value", default=0) or data.get("globalDefault"):
            yield Finding(CLASS_INVALID, ("metadata", "name"), "names that start with `system-` are reserved")
    elif dig(data, "value", default=0) > _HIGHEST_PRIORITY:
        yield Finding(CLASS_INVALID, ("value",), f"`value: {data['value']}` may be at most {_HIGHEST_PRIORITY}")
    if data.get("preemptionPolicy") is not None:
        yield from PREEMPTION_POLICY.findings(CLASS_INVALID, "preemptionPolicy", data["preemptionPolicy"])
    if data.get("globalDefault"):
        defaults = [it.name for it in model.all(resource.group, resource.kind) if it.data.get("globalDefault")]
        if defaults and defaults[0] != name:
            yield Finding(CLASS_INVALID, ("globalDefault",), f"`{defaults[0]}` is the global default already")


check_runtime_class_object = Shape(
    CLASS_INVALID,
    "a RuntimeClass",
    needs=("handler",),
    handler=DNS_LABEL,
    overhead=Shape(CLASS_INVALID, "`overhead`", podFixed=check_overhead),
    scheduling=Shape(CLASS_INVALID, "`scheduling`", nodeSelector=check_labels, tolerations=check_tolerations),
)
