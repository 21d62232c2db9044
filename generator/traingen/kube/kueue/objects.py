"""Checks Kueue's own objects, in either API version (Kueue's `pkg/webhooks/clusterqueue_webhook.go` and others)."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.names import label_value_problem
from traingen.base.quantity import amount
from traingen.base.words import suggest
from traingen.catalog.features import Feature
from traingen.kube.core.labels import check_selector
from traingen.kube.kueue.flavors import check_flavor, check_topology
from traingen.kube.kueue.quotas import check_resource_groups
from traingen.kube.kueue.tree import admission_checks, tree_of
from traingen.kube.model import ClusterModel
from traingen.kube.names import KUEUE
from traingen.kube.resource import Finding, Resource, prefix_paths

POLICY_INVALID = Rule(
    "queue-policy-invalid",
    ERROR,
    "A queue's policies are out of range or contradict one another",
    "Kueue refuses the object. To preempt while borrowing, set `reclaimWithinCohort`. With a flavor `preference`, set "
    "both fungibility fields to `TryNextFlavor`. Use a fair sharing weight of 0 or above one billionth. Limit an "
    "admission check only to the queue's own flavors. For MultiKueue, list each cluster once, and give one way to "
    "reach it.",
)
UNUSABLE = Rule(
    "queue-unusable",
    WARNING,
    "A queue or cohort is accepted, but no job can pass through it",
    "Kueue accepts the object, and jobs that are sent there wait for ever. Give a LocalQueue a ClusterQueue, and a "
    "name that is short enough for a label. Remove any cycle from the cohorts: a ClusterQueue that is created in one "
    "can also crash Kueue when any namespace is next updated.",
)

_SMALLEST_WEIGHT = Fraction(1, 10**9)
_Problem = tuple[FieldPath, str, str]
_Problems = Iterator[_Problem]


def check_object(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    check = _CHECKS.get(resource.kind)
    if check and resource.group == KUEUE:
        yield from prefix_paths(("spec",), check(resource, resource.data.get("spec") or {}, model))


def _check_cluster_queue(queue: Resource, spec: Data, model: ClusterModel) -> Iterator[Finding]:
    yield from prefix_paths(("resourceGroups",), check_resource_groups(queue, spec))
    yield from prefix_paths(("namespaceSelector",), check_selector(spec.get("namespaceSelector") or {}))
    flavors = {
        flavor.get("name"): ("resourceGroups", g, "flavors", f, "name")
        for g, group in enumerate(spec.get("resourceGroups") or ())
        for f, flavor in enumerate(group.get("flavors") or ())
    }
    for problems in (
        _weight_problems(spec),
        _policy_problems(spec),
        _admission_check_problems(spec, list(flavors), model),
    ):
        yield from _refusals(queue, problems)
    references: list[tuple[str, str, FieldPath]] = [("ResourceFlavor", name, path) for name, path in flavors.items()]
    references += [("AdmissionCheck", name, path) for path, name, _ in admission_checks(spec)]
    for kind, name, path in references:
        if not model.get(KUEUE, kind, name):
            yield model.missing(KUEUE, kind, name, path, "the queue admits no job", blocks=False)


def _check_cohort(cohort: Resource, spec: Data, model: ClusterModel) -> Iterator[Finding]:
    yield from prefix_paths(("resourceGroups",), check_resource_groups(cohort, spec))
    yield from _refusals(cohort, _weight_problems(spec))
    node = tree_of(model).cohorts.get(cohort.name)
    if node and node.cyclic:
        message = f"cohort `{cohort.name}` is its own ancestor, so no queue below it admits a job"
        yield Finding(UNUSABLE, ("parentName",), message, "remove one `parentName` from the cycle")


def _check_local_queue(queue: Resource, spec: Data, model: ClusterModel) -> Iterator[Finding]:
    target = spec.get("clusterQueue")
    if not target:
        yield Finding(UNUSABLE, (), "the LocalQueue names no ClusterQueue, so it admits no job", "set `clusterQueue`")
    elif not model.get(KUEUE, "ClusterQueue", target):
        yield model.missing(KUEUE, "ClusterQueue", target, ("clusterQueue",), "the queue admits no job", blocks=False)
    if len(queue.name) > 63:
        message = f"no job can name this LocalQueue in a label: its name {label_value_problem(queue.name)}"
        yield Finding(UNUSABLE, (), message, "shorten the name")


def _check_worker_cluster(cluster: Resource, spec: Data, model: ClusterModel) -> Iterator[Finding]:
    if "clusterSource" in spec and len(spec["clusterSource"]) != 1:
        problem = "`clusterSource` does not say in exactly one way how to reach the cluster"
        yield from _refusals(cluster, [(("clusterSource",), problem, "set `kubeConfig` or `clusterProfileRef`")])


def _check_worker_list(config: Resource, spec: Data, model: ClusterModel) -> Iterator[Finding]:
    clusters = spec.get("clusters") or []
    repeats = ((index, name) for index, name in enumerate(clusters) if name in clusters[:index])
    yield from _refusals(config, [(("clusters", at), f"`{name}` is listed twice", "keep one") for at, name in repeats])


def _refusals(resource: Resource, problems: Iterable[_Problem]) -> Iterator[Finding]:
    for path, problem, hint in problems:
        yield Finding(POLICY_INVALID, path, f"{problem}, so Kueue refuses the {resource.kind}", hint)


def _weight_problems(spec: Data) -> _Problems:
    path = ("fairSharing", "weight")
    weight = dig(spec, *path)
    if amount(weight) and amount(weight) <= _SMALLEST_WEIGHT:
        yield path, f"the fair sharing weight is {weight}", "use 0, or a number above `1n`"


def _policy_problems(spec: Data) -> _Problems:
    path = ("preemption", "borrowWithinCohort", "policy")
    reclaim = dig(spec, "preemption", "reclaimWithinCohort", default="Never")
    if dig(spec, *path, default="Never") != "Never" and reclaim == "Never":
        hint = "set `reclaimWithinCohort` to `LowerPriority` or `Any`"
        yield path, "the queue preempts in order to borrow, but never to take back its own quota", hint
    fungibility = spec.get("flavorFungibility") or {}
    searches = (fungibility.get("whenCanBorrow"), fungibility.get("whenCanPreempt") or "TryNextFlavor")
    if fungibility.get("preference") and searches != ("TryNextFlavor", "TryNextFlavor"):
        hint = "set `whenCanBorrow` and `whenCanPreempt` to `TryNextFlavor`, or remove `preference`"
        yield (
            ("flavorFungibility", "preference"),
            "`preference` is set, but the search for a flavor may stop early",
            hint,
        )


def _admission_check_problems(spec: Data, flavors: list[str], model: ClusterModel) -> _Problems:
    both = spec.get("admissionChecks") and spec.get("admissionChecksStrategy") is not None
    if both and not model.stack.supports(Feature.BOTH_CHECK_FIELDS_ALLOWED):
        yield ("admissionChecks",), "`admissionChecks` is set beside `admissionChecksStrategy`", "keep one of them"
    if model.stack.supports(Feature.CHECK_FLAVORS_VALIDATED):
        for path, name, only in admission_checks(spec):
            for index, flavor in enumerate(only):
                if flavor not in flavors:
                    problem = f"check `{name}` is limited to `{flavor}`, which is not a flavor of this queue"
                    yield (*path, "onFlavors", index), problem, suggest(flavor, flavors, "flavors")


_CHECKS: dict[str, Callable[[Resource, Data, ClusterModel], Iterator[Finding]]] = {
    "ClusterQueue": _check_cluster_queue,
    "Cohort": _check_cohort,
    "LocalQueue": _check_local_queue,
    "MultiKueueCluster": _check_worker_cluster,
    "MultiKueueConfig": _check_worker_list,
    "ResourceFlavor": check_flavor,
    "Topology": check_topology,
}
