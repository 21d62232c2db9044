"""Checks the flavors that a job has been assigned."""

from collections.abc import Iterator, Sequence

from traingen.base.data import dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.words import listing
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube.core.classes import CLASS_CONFLICT
from traingen.kube.core.scheduling import check_tolerations
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.kueue.assignment import Assignment, group_pod_sets
from traingen.kube.kueue.pods import Demand
from traingen.kube.kueue.selectors import format_requirement, unmet_by_nodes
from traingen.kube.kueue.shortage import NO_FLAVOR
from traingen.kube.kueue.topology import asks_for_topology
from traingen.kube.kueue.tree import Flavor, Queue, tree_of
from traingen.kube.kueue.workload import Workload
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding

LACKS_SELECTED_LABEL = Rule(
    "flavor-lacks-selected-label",
    WARNING,
    "A job gets a flavor other than the one that its node selector means",
    "From Kueue 0.17 a flavor is compared only on the label keys that it has itself, so one without the selected key "
    "matches. The pods then select both its labels and their own, and stay pending while they hold quota unless some "
    "node has them all. Give every flavor of the group the same label keys.",
)
LABELS_CONFLICT = Rule(
    "flavor-labels-conflict",
    WARNING,
    "A pod gets two flavors that name different nodes",
    "Kueue picks a flavor for each resource group without comparing them. If they give one label two values, the pods "
    "get either, and may be sent to nodes that lack what they asked for. Put resources that live on the same nodes in "
    "one resource group.",
)
TWO_TOPOLOGY_FLAVORS = Rule(
    "topology-flavors-conflict",
    ERROR,
    "A pod would get two flavors that each have a topology",
    "Kueue places a pod set through one topology flavor only. From 0.17 it never admits one that draws such a flavor "
    "from each of two resource groups; earlier releases admit it without regard to the topology, which is a warning. "
    "Put all resources of those nodes in one resource group.",
)

_ONE_GROUP = "cover the resources of one kind of node in one resource group"


def check_placement(
    demands: Sequence[Demand], assignment: Assignment, queue: Queue, kueue: Version
) -> Iterator[Finding]:
    chosen = {pod_set.name: pod_set.flavors.values() for pod_set in assignment.pod_sets}
    for unit in group_pod_sets(demands):
        shared = Feature.GROUP_SHARES_TOPOLOGY_FLAVOR.is_in(kueue) and any(chosen[pods.name] for pods, _ in unit)
        for pods, per_pod in unit:
            flavors = [each for each in queue.flavors.values() if each.known and each.name in chosen[pods.name]]
            yield from _check_selected_labels(pods, flavors, queue)
            yield from _check_flavor_tolerations(pods, flavors)
            if len(flavors) > 1:
                yield from _check_conflicts(pods, flavors, kueue)
            if not (per_pod or chosen[pods.name] or shared):
                yield from _check_without_flavor(pods, queue, kueue)


def flavors_given(workload: Workload, pod_set: str, model: ClusterModel) -> list[Flavor]:
    """Return a pod set's flavors. It is found by name, because a topology group changes the Workload's order."""
    names = {name for each in workload.pod_sets if each.name == pod_set for name in each.flavors.values()}
    return [tree_of(model).queues[workload.cluster_queue].flavors[name] for name in sorted(names)]


def check_runtime_classes(pod_sets: Sequence[PodSet], workload: Workload, model: ClusterModel) -> Iterator[Finding]:
    """Find RuntimeClasses that select other nodes than the flavor. Kueue admits such a job, and it gets no pods."""
    for pods in pod_sets:
        name = pods.spec.get("runtimeClassName")
        if not (found := name and model.get("node.k8s.io", "RuntimeClass", name)):
            continue
        for flavor in flavors_given(workload, pods.name, model):
            for key, value in dig(found.data, "scheduling", "nodeSelector", default={}).items():
                if flavor.labels.get(key, value) != value and key not in pods.spec.get("nodeSelector", ()):
                    message = (
                        f"RuntimeClass `{name}` selects `{key}={value}` and flavor `{flavor.name}` "
                        f"`{key}={flavor.labels[key]}`, so the job holds quota and Kubernetes refuses its pods"
                    )
                    hint = f"add `{key}: {value}` to the pod's `nodeSelector`, so that Kueue passes this flavor over"
                    yield Finding(CLASS_CONFLICT, (*pods.spec_path, "runtimeClassName"), message, hint)


def _check_selected_labels(pods: PodSet, flavors: Sequence[Flavor], queue: Queue) -> Iterator[Finding]:
    labels = {key: value for flavor in flavors for key, value in flavor.labels.items()}
    for group in queue.groups:
        flavor = next((each for each in flavors if each in group.flavors), None)
        if flavor and (unmet := unmet_by_nodes(pods.spec, labels | dict(flavor.labels), group.label_keys)):
            message = (
                f"the pods of `{pods.name}` select {format_requirement(unmet)}, but Kueue gives them flavor "
                f"`{flavor.name}`, which lacks that label; they stay pending unless one of its nodes has it"
            )
            hint = f"give `{flavor.name}` a value for `{unmet['key']}`, or list it after the flavor that is meant"
            field = "nodeSelector" if unmet["key"] in pods.spec.get("nodeSelector", ()) else "affinity"
            yield Finding(LACKS_SELECTED_LABEL, (*pods.spec_path, field), message, hint)


def _check_flavor_tolerations(pods: PodSet, flavors: Sequence[Flavor]) -> Iterator[Finding]:
    """Check a flavor's tolerations as Kubernetes does once they are a pod's, which is stricter than Kueue."""
    for flavor in flavors:
        for finding in check_tolerations(flavor.tolerations):
            message = (
                f"Kubernetes refuses the tolerations that flavor `{flavor.name}` gives the pods of `{pods.name}`, "
                f"so the job holds quota and never starts: {finding.message}"
            )
            yield finding._replace(path=pods.spec_path, message=message)


def _check_without_flavor(pods: PodSet, queue: Queue, kueue: Version) -> Iterator[Finding]:
    """Check pods that request nothing. They get no flavor, and so no topology to be placed in."""
    if not pods.size or not Feature.TOPOLOGY_FLAVOR_NEEDED.is_in(kueue):
        return
    hint = "request `cpu`, or another resource that the queue covers"
    if asks_for_topology(pods.annotations, kueue):
        reason = "they ask for a topology"
    elif not queue.flavors:
        reason, hint = f"ClusterQueue `{queue.name}` has no resource group", "give the queue a resource group"
    elif all(flavor.topology for flavor in queue.flavors.values()):
        reason = f"every flavor of ClusterQueue `{queue.name}` has a topology"
    else:
        return
    message = f"the pods of `{pods.name}` request nothing and get no flavor, but {reason}, so the job is never admitted"
    yield Finding(NO_FLAVOR, pods.spec_path, message, hint)


def _check_conflicts(pods: PodSet, flavors: Sequence[Flavor], kueue: Version) -> Iterator[Finding]:
    with_topology = [f"`{flavor.name}`" for flavor in flavors if flavor.topology]
    if len(with_topology) > 1:
        refused = Feature.TOPOLOGY_FLAVOR_NEEDED.is_in(kueue)
        message = (
            f"the pods of `{pods.name}` would get the flavors {listing(with_topology)}, and only one may have a "
            f"topology, so {'the job is never admitted' if refused else 'Kueue places them in neither'}"
        )
        yield Finding(TWO_TOPOLOGY_FLAVORS, pods.spec_path, message, _ONE_GROUP, severity=None if refused else WARNING)
        return
    setters: dict[str, Flavor] = {}
    for flavor in flavors:
        for key, value in flavor.labels.items():
            first = setters.setdefault(key, flavor)
            if first.labels[key] != value:
                message = (
                    f"the pods of `{pods.name}` get the flavors `{first.name}` and `{flavor.name}`, which set `{key}` "
                    f"to `{first.labels[key]}` and `{value}`; they may be sent to either"
                )
                yield Finding(LABELS_CONFLICT, pods.spec_path, message, _ONE_GROUP)
