"""Knows Kubernetes' default feature gates, and drops the pod fields whose gate is off (`pkg/api/pod/util.go`)."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from traingen.base.data import Data, FieldPath, clone, dig
from traingen.base.diagnostics import WARNING, Rule
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version, format_version, load_data, parse_version
from traingen.kube.core.container import list_containers
from traingen.kube.resource import Finding

FIELD_DROPPED = Rule(
    "feature-gate-off",
    WARNING,
    "A pod uses a field that this Kubernetes release drops",
    "The API server silently removes the field, because its feature gate is off by default. traingen checks the pod "
    "without it. Remove the field, or ignore this rule if your cluster turns the gate on.",
)

_CONTAINER_LISTS = ("initContainers", "containers")


@cache
def enabled_gates(kubernetes: Version) -> frozenset[str]:
    """Return the feature gates that are on by default in a release."""
    since = {gate: parse_version(row["since"] or "") for gate, row in load_data("feature_gates").items()}
    return frozenset(gate for gate, version in since.items() if version and version <= kubernetes)


def drop_gated_fields(spec: Data, kubernetes: Version) -> tuple[Data, list[Finding], list[FieldPath]]:
    """Return a pod spec as the API server stores it, the findings, and the paths of the list items that it drops.

    Each such item is left empty, so that the paths of the others stay valid.
    """
    found = _find_gated(spec, _build_gate_tree(kubernetes), ())
    dropped = [(path, gate) for path, gate in found if not _is_kept(spec, path, kubernetes)]
    kept, findings, emptied = clone(spec) if dropped else spec, [], []
    for path, gate in dropped:
        del dig(kept, *path[:-1])[path[-1]]
        what = "an `image` volume and its mounts" if gate == "ImageVolume" else f"`{path[-1]}`"
        message = f"Kubernetes {format_version(kubernetes)} drops {what} unless the feature gate `{gate}` is on"
        findings.append(Finding(FIELD_DROPPED, path, message))
        if path[-1] == "stopSignal" and not dig(kept, *path[:-1]):
            del dig(kept, *path[:-2])["lifecycle"]
        if gate == "ImageVolume":
            emptied += [path[:-1], *_find_mounts(spec, dig(spec, *path[:-1], "name"))]
    for path in emptied:
        dig(kept, *path).clear()
    return kept, findings, emptied


def _is_kept(spec: Data, path: FieldPath, kubernetes: Version) -> bool:
    """Return whether a gated field is stored anyway, as a container's `restartPolicy` can be.

    That field is older than its gate. It marks sidecars, and older releases refuse its other uses.
    """
    if path[-1] != "restartPolicy":
        return False
    return not Feature.GATED_RESTART_POLICY_DROPPED.is_in(kubernetes) or (
        path[0] == "initContainers" and dig(spec, *path) == "Always"
    )


def _find_mounts(spec: Data, volume: str) -> Iterator[FieldPath]:
    for at, container in list_containers(spec):
        for index, mount in enumerate(container.get("volumeMounts") or ()):
            if mount.get("name") == volume:
                yield *at, "volumeMounts", index


@cache
def _build_gate_tree(kubernetes: Version) -> Data:
    """Return the gated fields as a tree of names, with `*` for a list's items and a gate at each leaf."""
    tree: Data = {}
    for gate, row in load_data("feature_gates").items():
        if gate not in enabled_gates(kubernetes):
            in_containers = [f"{key}.*.{field}" for key in _CONTAINER_LISTS for field in row.get("containerFields", ())]
            for field in row.get("fields", []) + in_containers:
                *steps, last = field.split(".")
                branch = tree
                for step in steps:
                    branch = branch.setdefault(step, {})
                branch[last] = gate
    return tree


def _find_gated(value: Any, tree: Data, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if "*" in tree:
        keys = tree["*"].keys()
        for index, item in enumerate(value):
            if not keys.isdisjoint(item):
                yield from _find_gated(item, tree["*"], (*path, index))
        return
    for key, branch in tree.items():
        if value.get(key) is not None:
            if isinstance(branch, str):
                yield (*path, key), branch
            else:
                yield from _find_gated(value[key], branch, (*path, key))
