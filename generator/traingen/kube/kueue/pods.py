"""Reduces a job's pod sets to what Kueue's admission depends on."""

from collections.abc import Mapping
from typing import NamedTuple

from traingen.kube.facts import Amount
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.names import POD_SET_PREFIX

_POD_FIELDS = (
    *("affinity", "nodeSelector", "overhead", "priorityClassName"),
    *("resourceClaims", "resources", "runtimeClassName", "tolerations"),
)


class Demand(NamedTuple):
    """A pod set, and what each of its pods is charged."""

    pods: PodSet
    per_pod: Mapping[str, Amount]


def trim_pod_set(pods: PodSet) -> PodSet:
    """Drop every field that admission does not read, so that jobs of one shape can share a decision.

    Of the annotations, only those that ask for a topology are kept.
    """
    spec = {field: pods.spec[field] for field in _POD_FIELDS if pods.spec.get(field)}
    for field in ("initContainers", "containers"):
        spec[field] = [
            {"name": each.get("name"), "resources": each.get("resources"), "restartPolicy": each.get("restartPolicy")}
            for each in pods.spec.get(field) or ()
        ]
    topology = {key: value or "" for key, value in pods.annotations.items() if key.startswith(POD_SET_PREFIX)}
    return PodSet(pods.name, pods.size, pods.spec_path, spec, {"annotations": topology})
