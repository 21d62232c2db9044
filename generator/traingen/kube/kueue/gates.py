"""Checks the conditions that must hold before Kueue looks at any quota."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from traingen.base.data import dig
from traingen.base.diagnostics import ERROR, WARNING, Rule, Severity
from traingen.base.words import listing
from traingen.catalog.kueue import kueue_release
from traingen.catalog.versions import Version, format_version
from traingen.kube.core.classes import SYSTEM_PRIORITIES
from traingen.kube.facts import MissingObject
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.kueue.labels import admission_gates
from traingen.kube.kueue.selectors import format_requirement, requirements, satisfies
from traingen.kube.kueue.tree import Queue, admission_checks, tree_of
from traingen.kube.management import read_metadata
from traingen.kube.model import ClusterModel
from traingen.kube.names import GATED_BY, KUEUE, PREFIX, PRIORITY_CLASS, QUEUE_PATH
from traingen.kube.resource import Finding, Resource

QUEUE_STOPPED = Rule(
    "queue-stopped",
    ERROR,
    "A job's queue is on hold",
    "A LocalQueue or ClusterQueue whose `stopPolicy` is `Hold` or `HoldAndDrain` admits nothing, so the job waits. "
    "`HoldAndDrain` also evicts the jobs that are running. Lift the hold, or use another queue.",
)
QUEUE_INACTIVE = Rule(
    "queue-inactive",
    ERROR,
    "A job's queue is broken, and admits nothing",
    "Kueue accepts the job, which then waits until the queue is fixed. Give the LocalQueue a ClusterQueue. Remove any "
    "cycle from that queue's cohorts. Give each of its provisioning and MultiKueue checks a configuration.",
)
NAMESPACE_NOT_SELECTED = Rule(
    "queue-excludes-namespace",
    ERROR,
    "A ClusterQueue does not take jobs from this namespace",
    "The job waits for ever, because its namespace's labels do not match the ClusterQueue's `namespaceSelector`. "
    "Label the namespace, or widen the selector. A queue without a selector matches no namespace, and "
    "`namespaceSelector: {}` matches all.",
)
TOO_MANY_POD_SETS = Rule(
    "too-many-pod-sets",
    ERROR,
    "A queued job has more replicated jobs than Kueue can take",
    "Each replicated job is a pod set of the job's Workload, which holds 8 of them up to Kueue 0.17, 10 in 0.18 and "
    "18 in 0.19. With more, the job stays suspended, and only Kueue's own log says why. Merge some replicated jobs, "
    "or split the job.",
)
JOB_GATED = Rule(
    "job-gated",
    WARNING,
    "A job waits for another controller to let it into its queue",
    "From 0.19 Kueue does not consider a job while its annotation `kueue.x-k8s.io/admission-gated-by` lists a gate. "
    "Remove the annotation unless a controller removes the gate. This is an error with `lint --complete`.",
)

_CHECK_CONFIGS = {
    PREFIX + "provisioning-request": "ProvisioningRequestConfig",
    PREFIX + "multikueue": "MultiKueueConfig",
}
_NAME_LABEL = "kubernetes.io/metadata.name"


class Route(NamedTuple):
    """The ClusterQueue that a LocalQueue leads to, and the faults of both."""

    queue: Queue | None
    findings: Sequence[Finding]
    unknown: str = ""  # what could not be checked


def find_route(namespace: str, name: str, model: ClusterModel) -> Route:
    local = model.get(KUEUE, "LocalQueue", name, namespace)
    if local is None:
        missing = model.missing(KUEUE, "LocalQueue", name, QUEUE_PATH, "the job is never admitted")
        return Route(
            None, [_with_local_hint(missing, namespace, model)], f"LocalQueue `{name}` is not among the manifests"
        )
    findings = list(_check_stopped(local))
    target = dig(local.data, "spec", "clusterQueue", default="")
    queue = tree_of(model).queues.get(target)
    if queue is None:
        if not target:
            findings.append(_inactive(local, "it names no ClusterQueue"))
        elif model.settings.complete:
            # Not `knows_all`: even a project that makes its own queues may send a team to somebody else's.
            findings.append(_report_missing(local, "ClusterQueue", target, model))
        return Route(None, findings, f"ClusterQueue `{target}` is not among the manifests")
    findings += _check_stopped(queue.resource)
    unknowns = []
    for kind, absent in _list_missing(queue, model):
        if model.knows_all(kind):
            findings.append(_report_missing(queue.resource, kind, absent, model))
        else:
            unknowns.append(f"{kind} `{absent}` is not among the manifests")
    for check, kind, config in _own_checks(queue, model):
        if not config:
            findings.append(_inactive(queue.resource, f"the `parameters` of its check `{check}` name no {kind}"))
    if circle := next((node for node in queue.lineage() if node.cyclic), None):
        findings.append(_inactive(queue.resource, f"cohort `{circle.name}` is its own ancestor"))
    selected = _check_namespace(namespace, queue, model)
    unknowns += filter(None, [selected.unknown])
    return Route(queue, [*findings, *selected.findings], unknowns[0] if unknowns else "")


def _with_local_hint(missing: Finding, namespace: str, model: ClusterModel) -> Finding:
    """Hint at the queues of the job's own namespace, or say that the name is that of a ClusterQueue."""
    name = missing.facts_as(MissingObject).name
    if name in tree_of(model).queues:
        return missing._replace(hint=f"`{name}` is a ClusterQueue; the label names a LocalQueue in the job's namespace")
    near = sorted(f"`{each.name}`" for each in model.all(KUEUE, "LocalQueue", namespace))
    if near:
        return missing._replace(hint=f"the job's namespace has {listing(near)}")
    return missing._replace(hint="add the LocalQueue to the job's namespace" if missing.severity == ERROR else "")


def _check_stopped(queue: Resource) -> Iterator[Finding]:
    policy = dig(queue.data, "spec", "stopPolicy", default="None")
    if policy != "None":
        yield Finding(
            QUEUE_STOPPED,
            QUEUE_PATH,
            f"{queue.kind} `{queue.name}` is on hold, so the job waits until the hold is lifted",
            "lift the hold, or use another queue",
            (f"`stopPolicy: {policy}` is set at {queue.locate(('spec', 'stopPolicy')).where}",),
        )


def _inactive(queue: Resource, fault: str) -> Finding:
    message = f"{queue.kind} `{queue.name}` admits no job, because {fault}"
    details = (f"the queue is at {queue.locate(()).where}",)
    return Finding(QUEUE_INACTIVE, QUEUE_PATH, message, "fix the queue, or use another", details)


def _report_missing(queue: Resource, kind: str, name: str, model: ClusterModel) -> Finding:
    """Report an object that the queue lacks. That stops the whole queue, even if this job would not use the object."""
    finding = model.missing(KUEUE, kind, name, QUEUE_PATH, f"{queue.kind} `{queue.name}` admits no job")
    return finding._replace(details=(f"the queue is at {queue.locate(()).where}",))


def _list_missing(queue: Queue, model: ClusterModel) -> Iterator[tuple[str, str]]:
    for flavor in queue.flavors.values():
        if not flavor.known:
            yield "ResourceFlavor", flavor.name
        elif flavor.topology and flavor.levels is None:
            yield "Topology", flavor.topology
    for _, name, _ in admission_checks(queue.spec):
        if not model.get(KUEUE, "AdmissionCheck", name):
            yield "AdmissionCheck", name
    for _, kind, config in _own_checks(queue, model):
        if config and not model.get(KUEUE, kind, config):
            yield kind, config


def _own_checks(queue: Queue, model: ClusterModel) -> Iterator[tuple[str, str, str]]:
    """Yield the checks that Kueue itself runs, each with the kind of configuration it needs and the one it names."""
    for _, name, _ in admission_checks(queue.spec):
        check = model.get(KUEUE, "AdmissionCheck", name)
        if check and (kind := _CHECK_CONFIGS.get(dig(check.data, "spec", "controllerName"))):
            given = dig(check.data, "spec", "parameters", default={})
            yield name, kind, given["name"] if (given.get("apiGroup"), given.get("kind")) == (KUEUE, kind) else ""


def _check_namespace(namespace: str, queue: Queue, model: ClusterModel) -> Route:
    selector = queue.spec.get("namespaceSelector")
    if selector is None:
        problem = "has no `namespaceSelector`, which matches no namespace"
        hint = "give the queue `namespaceSelector: {}` to take jobs from all of them"
    else:
        found = model.get("", "Namespace", namespace)
        labels = {**(read_metadata(found, "labels") if found else {}), _NAME_LABEL: namespace}
        unmet = [each for each in requirements(selector) if not satisfies(labels, each)]
        certain = [
            each for each in unmet if found or model.settings.complete or (namespace and each["key"] == _NAME_LABEL)
        ]
        if not certain:
            return Route(queue, [], "the labels of the job's namespace are not among the manifests" if unmet else "")
        problem = (
            f"takes only namespaces with {listing(map(format_requirement, certain))}, and `{namespace}` is not one"
        )
        hint = "label the namespace, or widen the queue's `namespaceSelector`"
    message = f"ClusterQueue `{queue.name}` {problem}, so the job is never admitted"
    details = (f"the queue is at {queue.resource.locate(('spec', 'namespaceSelector')).where}",)
    return Route(queue, [Finding(NAMESPACE_NOT_SELECTED, QUEUE_PATH, message, hint, details)])


def check_size(pod_sets: Sequence[PodSet], kueue: Version) -> Iterator[Finding]:
    most = kueue_release(kueue).max_pod_sets
    if len(pod_sets) > most:
        message = (
            f"the job has {len(pod_sets)} replicated jobs and Kueue {format_version(kueue)} takes at most {most}, "
            "so it stays suspended for ever"
        )
        yield Finding(TOO_MANY_POD_SETS, pod_sets[most].job_path[:3], message, "merge some, or split the job")


def check_priority(job: Resource, model: ClusterModel) -> Iterator[Finding]:
    name = read_metadata(job, "labels").get(PRIORITY_CLASS)
    if name and not model.get(KUEUE, "WorkloadPriorityClass", name):
        path = ("metadata", "labels", PRIORITY_CLASS)
        yield model.missing(KUEUE, "WorkloadPriorityClass", name, path, "the job stays suspended for ever")


def check_gates(job: Resource, kueue: Version, model: ClusterModel) -> Iterator[Finding]:
    if gates := admission_gates(job, kueue):
        message = f"the job is not admitted until a controller removes {listing(f'`{gate}`' for gate in gates)}"
        hint = "remove the annotation unless that controller is installed"
        severity: Severity | None = ERROR if model.settings.complete else None
        yield Finding(JOB_GATED, ("metadata", "annotations", GATED_BY), message, hint, severity=severity)


def absent_pod_priority(job: Resource, pod_sets: Sequence[PodSet], model: ClusterModel) -> str:
    """Return the missing PriorityClass that Kueue would take the job's priority from. The pod's rules report it."""
    name = next((pods.spec["priorityClassName"] for pods in pod_sets if "priorityClassName" in pods.spec), "")
    if not name or name in SYSTEM_PRIORITIES or read_metadata(job, "labels").get(PRIORITY_CLASS):
        return ""
    return "" if model.get("scheduling.k8s.io", "PriorityClass", name) else name
