"""Checks a pod against its ServiceAccount, PriorityClass and RuntimeClass, which must exist when it is created."""

from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import dns_subdomain_problem
from traingen.base.quantity import amounts
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding

CLASS_CONFLICT = Rule(
    "pod-class-conflict",
    ERROR,
    "A pod sets a field differently from its PriorityClass or RuntimeClass",
    "Kubernetes refuses a pod whose `priority`, `preemptionPolicy`, `overhead` or node selector contradicts its "
    "classes. It fills in those fields from the classes, so remove the field and name a suitable class.",
)

SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_OPENSHIFT_PRIORITIES = {"openshift-user-critical": 1_000_000_000}
_OPENSHIFT_ACCOUNTS = ("builder", "deployer")
_GPU_OPERATOR_RUNTIMES = ("nvidia", "nvidia-cdi", "nvidia-legacy")
_PRIORITY_CLASS = ("scheduling.k8s.io", "PriorityClass")
_RUNTIME_CLASS = ("node.k8s.io", "RuntimeClass")
_NO_PODS = "no pod can be created"


def check_class_references(pod: Data, namespace: str, model: ClusterModel) -> Iterator[Finding]:
    """Report a missing ServiceAccount or class. Skip malformed names, which validation reports."""
    key = "serviceAccountName" if pod.get("serviceAccountName") else "serviceAccount"
    if (name := pod.get(key)) and not dns_subdomain_problem(name) and not _has_account(name, namespace, model):
        yield model.missing("", "ServiceAccount", name, (key,), _NO_PODS)
    if (name := pod.get("priorityClassName")) and not dns_subdomain_problem(name) and not priority_class(name, model):
        finding = model.missing(*_PRIORITY_CLASS, name, ("priorityClassName",), _NO_PODS)
        if model.get("kueue.x-k8s.io", "WorkloadPriorityClass", name):
            finding = finding._replace(hint="name a WorkloadPriorityClass in the label `kueue.x-k8s.io/priority-class`")
        yield finding
    if (name := pod.get("runtimeClassName")) and not dns_subdomain_problem(name) and not _has_runtime(name, model):
        yield model.missing(*_RUNTIME_CLASS, name, ("runtimeClassName",), _NO_PODS)


def _has_account(name: str, namespace: str, model: ClusterModel) -> bool:
    is_built_in = name == "default" or (model.stack.openshift and name in _OPENSHIFT_ACCOUNTS)
    return is_built_in or model.get("", "ServiceAccount", name, namespace) is not None


def _has_runtime(name: str, model: ClusterModel) -> bool:
    made_by_operator = name in _GPU_OPERATOR_RUNTIMES and model.all("nvidia.com", "ClusterPolicy")
    return bool(made_by_operator or model.get(*_RUNTIME_CLASS, name))


def priority_class(name: str | None, model: ClusterModel) -> Data | None:
    """Return the named PriorityClass, or the default one if there is no name. Return None if it is not known."""
    if not name:
        if defaults := model.derived("default priority", [_PRIORITY_CLASS], _find_default_priorities):
            return defaults[0]
        return {"value": 0} if model.knows_all("PriorityClass") else None
    if found := model.get(*_PRIORITY_CLASS, name):
        return found.data
    value = SYSTEM_PRIORITIES.get(name) or (model.stack.openshift and _OPENSHIFT_PRIORITIES.get(name))
    return {"value": value} if value else None


def _find_default_priorities(model: ClusterModel) -> list[Data]:
    return [it.data for it in model.all(*_PRIORITY_CLASS) if it.data.get("globalDefault")]


def check_priority(pod: Data, model: ClusterModel) -> Iterator[Finding]:
    name = pod.get("priorityClassName")
    if (known := priority_class(name, model)) is None:
        return
    source = f"PriorityClass `{name}` gives" if name else "a pod without `priorityClassName` gets"
    computed = {
        "priority": known.get("value") or 0,
        "preemptionPolicy": known.get("preemptionPolicy") or "PreemptLowerPriority",
    }
    for key, value in computed.items():
        if pod.get(key) not in (None, value):
            message = f"`{key}: {pod[key]}` is not the `{value}` that {source}"
            yield Finding(CLASS_CONFLICT, (key,), message, f"remove `{key}`, and choose a PriorityClass that has it")


def find_runtime_class(pod: Data, model: ClusterModel) -> Data | None:
    found = model.get(*_RUNTIME_CLASS, pod.get("runtimeClassName") or "")
    return found.data if found else None


def check_runtime_class(pod: Data, model: ClusterModel) -> Iterator[Finding]:
    name, known = pod.get("runtimeClassName"), find_runtime_class(pod, model)
    if name and known is None:
        return
    if pod.get("overhead") and amounts(pod["overhead"]) != amounts(dig(known, "overhead", "podFixed")):
        message = "`overhead` is not that of the pod's RuntimeClass"
        yield Finding(CLASS_CONFLICT, ("overhead",), message, "remove `overhead`")
    for key, value in dig(known, "scheduling", "nodeSelector", default={}).items():
        if (own := dig(pod, "nodeSelector", key, default=value)) != value:
            message = f"the pod selects `{key}: {own}`, but RuntimeClass `{name}` selects `{value}`"
            yield Finding(CLASS_CONFLICT, ("nodeSelector", key), message)
