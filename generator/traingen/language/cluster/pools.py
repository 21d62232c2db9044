"""Reads a cluster's pools, and checks that they do not overlap."""

from collections.abc import Mapping as Map
from fractions import Fraction
from itertools import combinations

from traingen.base.data import Data, format_path
from traingen.base.diagnostics import WARNING, Rule
from traingen.base.names import dns_label_problem, dns_subdomain_problem, label_value_problem, qualified_name_problem
from traingen.base.nodes import Mapping
from traingen.language.cluster.gpus import (
    PLUGIN_LABEL,
    device_name_problem,
    gpu_resource,
    gpu_selector,
    gpus_per_node,
    read_gpus,
    sharing_method,
)
from traingen.language.cluster.model import Fabric, Pool, Team
from traingen.language.cluster.section import SETTINGS_CONFLICT, Section
from traingen.language.syntax.schema import FIELD_MISSING
from traingen.language.syntax.values import BAD_VALUE, text, texts

POOLS_OVERLAP = Rule(
    "pools-overlap",
    WARNING,
    "Two pools select the same nodes",
    "Kueue counts each pool's quota separately, so it admits more than the nodes can hold, and the last jobs wait "
    "half started. Tell the pools apart with `nodeLabels`, or taint the nodes of the narrower one.",
)

HOSTNAME = "kubernetes.io/hostname"


def read_pools(cluster: Section) -> dict[str, Pool]:
    section = cluster.at("pools")
    section.check_keys("pool name", lambda name: dns_subdomain_problem(name) or label_value_problem(name))
    pools, valid = {}, []
    for fields in section.each():
        failures = cluster.report.failures
        pool = pools[fields.name] = _read_pool(fields)
        if fields.name in section and fields.is_valid and cluster.report.failures == failures:
            valid.append(pool)
        else:  # its size cannot be trusted, so no quota is compared with it
            pools[fields.name] = pool._replace(nodes=None)
    for first, second in combinations(valid, 2):
        _check_pair(first, second, section)
    return pools


def _read_pool(pool: Section) -> Pool:
    gpus, method = read_gpus(pool), sharing_method(pool)
    capacity = {resource: _size(pool, resource) for resource in ("cpu", "memory")}
    selector, tolerations = {}, []
    if gpus:
        capacity[gpu_resource(gpus)] = Fraction(gpus_per_node(gpus))
        selector = gpu_selector(gpus, method)
        tolerations = [{"key": gpus.card.resource, "operator": "Exists", "effect": "NoSchedule"}]
    capacity |= _other_resources(pool.at("resources"), capacity)
    selector |= _node_labels(pool.at("nodeLabels"))
    for toleration in _tolerations(pool):
        if _for_any_value(toleration) not in tolerations and toleration not in tolerations:
            tolerations.append(toleration)
    topology = _topology(pool, selector)
    if topology and pool.flag("autoscaled"):
        message = "Kueue places a topology on nodes that exist, so it would never make an autoscaler add one"
        pool.diagnose(SETTINGS_CONFLICT, "autoscaled", message, "remove `topology` or `autoscaled`")
    return Pool(
        name=pool.name,
        flavor=pool.read_name("flavor", "flavor name", dns_subdomain_problem) or pool.name,
        nodes=pool.integer("nodes"),
        capacity=capacity,
        gpu_resource=gpu_resource(gpus) if gpus else None,
        product_label=gpus.card.label if gpus else None,
        sharing=method if gpus else None,
        selector=selector,
        tolerations=tuple(tolerations),
        topology=topology,
        fabric=_fabric(pool.at("fabric")) if "fabric" in pool else None,
        opt_in=pool.flag("optIn"),
        source=pool.node,
        gpus=gpus,
        autoscaled=pool.flag("autoscaled"),
        by_node=bool(topology),
    )


def find_pools_placed_by_node(teams: Map[str, Team], pools: Map[str, Pool]) -> set[str]:
    """Name the queued GPU pools with fixed nodes, and the other fixed pools of their queues.

    The latter are included because pods without a topology annotation, as from the Kubeflow SDK, can use a flavor with
    a Topology only if every flavor of their queue has one.
    """
    queues = ([name for name in team.quota if not pools[name].autoscaled] for team in teams.values())
    return {name for names in queues if any(pools[each].gpu_resource for each in names) for name in names}


def _size(pool: Section, resource: str) -> Fraction:
    size = pool.amount(resource)
    if size == 0:
        pool.diagnose(BAD_VALUE, resource, f"a node with no {resource} can run nothing", "give one node's allocatable")
    return size or Fraction(1)


def _resource_name_problem(name: str) -> str | None:
    if name == "ephemeral-storage" or name.startswith("hugepages-"):
        return qualified_name_problem(name)
    if "/" in name:
        return device_name_problem(name)
    return "must be `ephemeral-storage`, `hugepages-<size>`, or a device such as `example.com/nic`"


def _other_resources(resources: Section, known: Map[str, Fraction]) -> dict[str, Fraction]:
    for name in known:
        if name in resources:
            field = name if name in ("cpu", "memory") else "gpus"
            message = f"`{name}` is given by the pool's `{field}`"
            resources.diagnose(SETTINGS_CONFLICT, name, message, "remove it from `resources`", at_key=True)
    resources.check_keys("resource name", lambda name: None if name in known else _resource_name_problem(name))
    return {name: resources.amount(name) or Fraction(0) for name in resources if name not in known}


def _node_labels(labels: Section) -> dict[str, str]:
    labels.check_keys("label key", qualified_name_problem)
    return {key: labels.read_name(key, "label value", label_value_problem) or "" for key in labels}


def _tolerations(pool: Section) -> list[Data]:
    tolerations = []
    for index, taint in enumerate(pool.node.sequence("taints")):
        if isinstance(taint, Mapping):
            key, value, effect = (taint.text(field) or "" for field in ("key", "value", "effect"))
        else:
            label, _, effect = text(taint).partition(":")
            key, _, value = label.partition("=")
        for part, problem in ((key, key and qualified_name_problem(key)), (value, label_value_problem(value))):
            if problem:
                path, hint = format_path((*pool.path, "taints", index)), "copy it from `kubectl describe node`"
                pool.report.add(BAD_VALUE.at(taint.mark, f"`{part}` in a taint {problem}", hint=hint, path=path))
        match = {"operator": "Equal", "value": value} if value else {"operator": "Exists"}
        tolerations.append({"key": key, **match, "effect": effect or "NoSchedule"})
    return tolerations


def _for_any_value(toleration: Data) -> Data:
    return {"key": toleration["key"], "operator": "Exists", "effect": toleration["effect"]}


def _topology(pool: Section, selector: Map[str, str]) -> dict[str, str]:
    topology = pool.at("topology")
    topology.check_keys("level name", dns_label_problem)
    levels: dict[str, str] = {}
    for level in topology:
        label = topology.read_name(level, "label key", qualified_name_problem) or level
        if label in levels.values():
            topology.diagnose(BAD_VALUE, level, f"two levels have the label `{label}`", "keep one of them")
        elif HOSTNAME in levels.values():
            message = f"level `{level}` comes after `{HOSTNAME}`, but nothing is narrower than a node"
            topology.diagnose(BAD_VALUE, level, message, "list the levels widest first", at_key=True)
        levels[level] = label
    if levels and not selector and pool.is_valid and "gpu" not in pool:
        message = f"pool `{pool.name}` has a topology, so Kueue needs a label that selects its nodes"
        pool.diagnose(FIELD_MISSING, "topology", message, "add `nodeLabels`")
    return levels


def _fabric(fabric: Section) -> Fabric:
    if "count" in fabric and "resource" not in fabric and fabric.is_valid:
        fabric.diagnose(FIELD_MISSING, "count", "a fabric with a `count` needs `resource`", "add `resource: rdma/…`")
    env = fabric.at("env")
    env.check_keys("variable name", lambda name: None if name and "=" not in name else "must not be empty or hold `=`")
    return Fabric(
        resource=fabric.read_name("resource", "resource name", device_name_problem),
        count=fabric.integer("count") or 1,
        networks=texts(fabric.get("networks")),
        env=env.texts(),
        patch={key: value for key, value in fabric.data("patch").items() if value},
    )


def _check_pair(first: Pool, second: Pool, section: Section) -> None:
    names = f"pools `{first.name}` and `{second.name}`"
    config = first.selector.get(PLUGIN_LABEL)
    if first.flavor == second.flavor:
        renamed = second if second.flavor != second.name else first
        message = f"{names} would both be the ResourceFlavor `{first.flavor}`"
        section.at(renamed.name).diagnose(SETTINGS_CONFLICT, "flavor", message, "give each its own `flavor`")
    elif config and config == second.selector.get(PLUGIN_LABEL) and _sharing(first) != _sharing(second):
        message = f"{names} share their GPUs in different ways, under the one name `{config}`"
        section.diagnose(SETTINGS_CONFLICT, second.name, message, f"remove `{PLUGIN_LABEL}` from their `nodeLabels`")
    elif first.selector == second.selector and not _have_different_gpus(first, second):
        hint = "give each a label of its own in `nodeLabels`"
        section.diagnose(POOLS_OVERLAP, second.name, f"{names} select the same nodes", hint)
    else:
        for wide, narrow in ((first, second), (second, first)):
            if _covers(wide, narrow):
                message = f"pool `{wide.name}` also selects the nodes of pool `{narrow.name}`"
                hint = f"give `{wide.name}` a label of its own in `nodeLabels`"
                section.diagnose(POOLS_OVERLAP, second.name, message, hint)


def _sharing(pool: Pool) -> tuple[object, ...]:
    return pool.sharing, pool.gpu_resource, pool.gpus and pool.gpus.shares


def _have_different_gpus(first: Pool, second: Pool) -> bool:
    """Return whether the pools have different GPU resources, which keeps their pods apart whatever the labels."""
    return first.gpu_resource != second.gpu_resource


def _covers(wide: Pool, narrow: Pool) -> bool:
    tolerated = all(taint in wide.tolerations or taint["effect"] == "PreferNoSchedule" for taint in narrow.tolerations)
    return wide.selector.items() < narrow.selector.items() and tolerated and not _have_different_gpus(wide, narrow)
