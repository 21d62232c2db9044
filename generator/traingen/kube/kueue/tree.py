"""Builds the tree of cohorts, with the ClusterQueues and their flavors as its leaves."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from traingen.base.data import Data, FieldPath, dig
from traingen.base.quantity import amount
from traingen.kube.facts import Amount
from traingen.kube.kueue.values import round_amount
from traingen.kube.model import ClusterModel
from traingen.kube.names import KUEUE
from traingen.kube.resource import Resource

#: A flavor's name and a resource's.
Pair: TypeAlias = tuple[str, str]

TREE_KINDS = tuple((KUEUE, kind) for kind in ("ClusterQueue", "Cohort", "ResourceFlavor", "Topology"))


class FlavorQuota(NamedTuple):
    nominal: Amount
    borrowing_limit: Amount | None = None
    lending_limit: Amount | None = None
    path: FieldPath = ()


class Flavor(NamedTuple):
    """A ResourceFlavor that a queue lists."""

    name: str
    known: bool  # whether its object is in the model
    labels: Mapping[str, str]
    taints: list[Data]
    tolerations: list[Data]
    topology: str
    levels: tuple[str, ...] | None  # None if its Topology is not in the model


class ResourceGroup(NamedTuple):
    resources: tuple[str, ...]
    flavors: tuple[Flavor, ...]
    label_keys: frozenset[str]


class QuotaNode:
    """A ClusterQueue or a cohort. `total` is its own quota and what its children lend it."""

    __slots__ = ("cyclic", "height", "name", "parent", "quotas", "total")

    def __init__(self, name: str, spec: Data) -> None:
        self.name = name
        self.quotas = dict(_quotas(spec))
        self.total = {pair: quota.nominal for pair, quota in self.quotas.items()}
        self.parent: QuotaNode | None = None
        self.height = 0
        self.cyclic = False

    def kept(self, pair: Pair) -> Amount:
        """Return the part of `total` that is never lent."""
        limit = self.quotas[pair].lending_limit if pair in self.quotas else None
        return 0 if limit is None else max(0, self.total[pair] - limit)

    def lineage(self) -> "Iterator[QuotaNode]":
        node: QuotaNode | None = self
        while node:
            yield node
            node = node.parent


class Queue(QuotaNode):
    __slots__ = ("covered", "flavors", "groups", "resource", "spec")

    def __init__(self, resource: Resource, model: ClusterModel) -> None:
        self.resource = resource
        self.spec: Data = resource.data.get("spec") or {}
        super().__init__(resource.name, self.spec)
        self.groups = tuple(_group(group, model) for group in self.spec.get("resourceGroups") or ())
        self.flavors = {flavor.name: flavor for group in self.groups for flavor in group.flavors}
        self.covered = frozenset(name for group in self.groups for name in group.resources)


class Tree(NamedTuple):
    queues: Mapping[str, Queue]
    cohorts: Mapping[str, QuotaNode]


def tree_of(model: ClusterModel) -> Tree:
    return model.derived(Tree, TREE_KINDS, _build)


def cohort_of(spec: Data) -> str:
    """Return the cohort in a ClusterQueue's spec of either API version, or the parent in a Cohort's."""
    return spec.get("cohortName") or spec.get("cohort") or spec.get("parentName") or ""


def admission_checks(spec: Data) -> Iterator[tuple[FieldPath, str, list[str]]]:
    """Yield each check of a ClusterQueue: its path, its name, and the flavors that it is limited to."""
    for index, name in enumerate(spec.get("admissionChecks") or ()):
        yield ("admissionChecks", index), name, []
    path = ("admissionChecksStrategy", "admissionChecks")
    for index, check in enumerate(dig(spec, *path, default=())):
        yield (*path, index), check.get("name") or "", check.get("onFlavors") or []


def _build(model: ClusterModel) -> Tree:
    specs = {each.name: each.data.get("spec") or {} for each in model.all(KUEUE, "Cohort")}
    cohorts = {name: QuotaNode(name, spec) for name, spec in specs.items()}
    queues = {each.name: Queue(each, model) for each in model.all(KUEUE, "ClusterQueue")}
    links: list[tuple[QuotaNode, Data]] = [(cohorts[name], spec) for name, spec in specs.items()]
    for node, spec in [*links, *((queue, queue.spec) for queue in queues.values())]:
        if name := cohort_of(spec):
            parent = cohorts.setdefault(name, QuotaNode(name, {}))
            # The link that would close a cycle is left out, so that every walk upward ends.
            node.cyclic = node in parent.lineage()
            node.parent = None if node.cyclic else parent
    for node in sorted([*cohorts.values(), *queues.values()], key=lambda node: -sum(1 for _ in node.lineage())):
        if node.parent:
            node.parent.height = max(node.parent.height, node.height + 1)
            for pair, total in node.total.items():
                node.parent.total[pair] = node.parent.total.get(pair, 0) + total - node.kept(pair)
    return Tree(queues, cohorts)


def _quotas(spec: Data) -> Iterator[tuple[Pair, FlavorQuota]]:
    for g, group in enumerate(spec.get("resourceGroups") or ()):
        for f, flavor in enumerate(group.get("flavors") or ()):
            for r, quota in enumerate(flavor.get("resources") or ()):
                name = quota.get("name")
                borrowing, lending = (
                    None if quota.get(field) is None else round_amount(name, amount(quota[field]))
                    for field in ("borrowingLimit", "lendingLimit")
                )
                path = ("spec", "resourceGroups", g, "flavors", f, "resources", r, "nominalQuota")
                nominal = round_amount(name, amount(quota.get("nominalQuota")))
                yield (flavor.get("name"), name), FlavorQuota(nominal, borrowing, lending, path)


def _group(group: Data, model: ClusterModel) -> ResourceGroup:
    flavors = tuple(_flavor(flavor.get("name"), model) for flavor in group.get("flavors") or ())
    keys = frozenset(key for flavor in flavors for key in flavor.labels)
    return ResourceGroup(tuple(group.get("coveredResources") or ()), flavors, keys)


def _flavor(name: str, model: ClusterModel) -> Flavor:
    resource = model.get(KUEUE, "ResourceFlavor", name)
    spec = (resource.data.get("spec") if resource else None) or {}
    topology_name = spec.get("topologyName") or ""
    topology = model.get(KUEUE, "Topology", topology_name)
    levels = tuple(each["nodeLabel"] for each in dig(topology.data, "spec", "levels", default=())) if topology else None
    taints, tolerations = spec.get("nodeTaints") or [], spec.get("tolerations") or []
    return Flavor(name, resource is not None, spec.get("nodeLabels") or {}, taints, tolerations, topology_name, levels)
