"""Checks the resource groups of a ClusterQueue or a Cohort (Kueue's `pkg/webhooks/clusterqueue_webhook.go`)."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import qualified_name_problem
from traingen.base.quantity import amount
from traingen.base.words import listing
from traingen.kube.kueue.tree import cohort_of
from traingen.kube.resource import Finding, Resource, prefix_paths

GROUP_INVALID = Rule(
    "resource-group-invalid",
    ERROR,
    "A queue's resource groups do not line up",
    "Kueue refuses the object. In each flavor, list exactly the group's `coveredResources`, in the same order. Put "
    "each resource and each flavor in only one group. Keep a ClusterQueue within 256 flavors, 256 resources, and 512 "
    "quotas in one group.",
)
QUOTA_INVALID = Rule(
    "quota-invalid",
    ERROR,
    "A quota or one of its limits is not allowed",
    "Kueue refuses the object. Use no negative quota. Set `borrowingLimit` or `lendingLimit`, even to 0, only in a "
    "queue with a cohort or a Cohort with a parent. Let a ClusterQueue lend no more than its `nominalQuota`.",
)

_LIMITS = ("borrowingLimit", "lendingLimit")
_MOST_NAMES = 256
_MOST_QUOTAS = 512


def check_resource_groups(owner: Resource, spec: Data) -> Iterator[Finding]:
    """Check the groups of a queue or a cohort. Paths are relative to `resourceGroups`."""
    groups = spec.get("resourceGroups") or []
    refused = f"so Kueue refuses the {owner.kind}"
    seen: set[tuple[str, str]] = set()
    for g, group in enumerate(groups):
        covered, flavors = group.get("coveredResources") or [], group.get("flavors") or []
        names: list[tuple[FieldPath, str, str]]
        names = [((g, "coveredResources", index), "resource", name) for index, name in enumerate(covered)]
        names += [((g, "flavors", index, "name"), "flavor", flavor.get("name")) for index, flavor in enumerate(flavors)]
        for path, what, name in names:
            if what == "resource" and (problem := qualified_name_problem(name)):
                yield Finding(GROUP_INVALID, path, f"`{name}` is not a resource name, {refused}", f"a name {problem}")
            elif (what, name) in seen:
                hint = f"list each {what} once, in one resource group"
                yield Finding(GROUP_INVALID, path, f"{what} `{name}` is listed twice, {refused}", hint)
            seen.add((what, name))
        for f, flavor in enumerate(flavors):
            yield from prefix_paths((g, "flavors", f, "resources"), _check_flavor(flavor, covered, owner, spec))
    if owner.kind == "ClusterQueue":
        yield from _check_totals(groups, refused)


def _check_flavor(flavor: Data, covered: list[str], owner: Resource, spec: Data) -> Iterator[Finding]:
    quotas = flavor.get("resources") or []
    listed = [quota.get("name") for quota in quotas]
    if listed != covered:
        fault = "in another order than" if sorted(listed) == sorted(covered) else "that differ from"
        message = (
            f"flavor `{flavor.get('name')}` lists resources {fault} its group's `coveredResources`, "
            f"so Kueue refuses the {owner.kind}"
        )
        hint = f"list {listing(f'`{name}`' for name in covered)}, in that order; a quota may be 0"
        yield Finding(GROUP_INVALID, (), message, hint)
    for index, quota in enumerate(quotas):
        for field, problem, hint in _quota_problems(quota, owner, spec):
            message = f"the `{field}` of `{quota.get('name')}` {problem}, so Kueue refuses the {owner.kind}"
            yield Finding(QUOTA_INVALID, (index, field), message, hint)


def _quota_problems(quota: Data, owner: Resource, spec: Data) -> Iterator[tuple[str, str, str]]:
    is_queue = owner.kind == "ClusterQueue"
    for field in ("nominalQuota", *_LIMITS):
        if quota.get(field) is None:
            continue
        if amount(quota[field]) < 0:
            yield field, "is negative", "use 0 or more"
        elif field in _LIMITS and not cohort_of(spec):
            link = "parentName" if not is_queue else "cohort" if owner.version == "v1beta1" else "cohortName"
            yield field, f"is set without a {'cohort' if is_queue else 'parent'}", f"set `{link}`, or remove the limit"
        elif field == "lendingLimit" and is_queue and amount(quota[field]) > amount(quota.get("nominalQuota")) >= 0:
            yield field, "is above its `nominalQuota`", f"lend at most {quota.get('nominalQuota')}"


def _check_totals(groups: list[Data], refused: str) -> Iterator[Finding]:
    for field, what in (("flavors", "flavors"), ("coveredResources", "resources")):
        total = sum(len(group.get(field) or ()) for group in groups)
        if total > _MOST_NAMES:
            yield Finding(GROUP_INVALID, (), f"there are {total} {what}, {refused}", f"use at most {_MOST_NAMES}")
    for index, group in enumerate(groups):
        total = sum(len(flavor.get("resources") or ()) for flavor in group.get("flavors") or ())
        if total > _MOST_QUOTAS:
            yield Finding(
                GROUP_INVALID, (index,), f"the group has {total} quotas, {refused}", f"use at most {_MOST_QUOTAS}"
            )
