"""Checks updates to the `nodeSelector` and `tolerations` that Kueue has extended on an admitted Job or JobSet.

An apply replaces each as a whole. A manifest must repeat what Kueue added, or omit the field, which keeps it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from traingen.base.data import Data, FieldPath, clone, dig
from traingen.kube.kinds.registry import read_pod_sets
from traingen.kube.kueue.placement import flavors_given
from traingen.kube.kueue.tree import Flavor
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding
from traingen.kube.update.jobs import LiveJob
from traingen.kube.update.rules import IGNORED, NEW_JOB, REFUSED

_WORDS = {
    "tolerations": ("tolerations", "end the list with the flavor's tolerations"),
    "nodeSelector": ("node labels", "add the flavor's `nodeLabels` to it"),
}


class FlavorAddition(NamedTuple):
    """A field of a pod set to which Kueue has added the settings of a flavor."""

    path: FieldPath
    pod_set: str
    flavor: str
    written: Any  # the value in the old manifest
    stored: Any  # the value on the cluster


def find_additions(job: LiveJob, before: ClusterModel) -> Iterator[FlavorAddition]:
    if job.workload is None or not job.running:
        return
    for pods in read_pod_sets(job.resource.data):
        flavors = flavors_given(job.workload, pods.name, before)
        for field, add in (("tolerations", _with_tolerations), ("nodeSelector", _with_labels)):
            path = (*pods.spec_path, field)
            written = stored = dig(job.resource.data, *path) or None
            source = ""
            for flavor in flavors:
                if (more := add(stored, flavor) or None) != stored:
                    stored, source = more, flavor.name
            if source:
                yield FlavorAddition(path, pods.name, source, written, stored)


def hide_unapplied_changes(old: Data, new: Data, added: list[FlavorAddition]) -> Data:
    """Return `old` with the new manifest's value in each added-to field that the apply leaves unchanged."""
    adjusted: Data = clone(old) if added else old
    for each in added:
        if (value := dig(new, *each.path)) in (None, each.stored):
            dig(adjusted, *each.path[:-1])[each.path[-1]] = value
    return adjusted


def check_additions(new: Data, added: list[FlavorAddition]) -> Iterator[Finding]:
    for each in added:
        field, value = str(each.path[-1]), dig(new, *each.path)
        if each.written and value is None:
            message = f"`{field}` is removed, but Kueue has taken that field over, so the pods keep it"
            yield Finding(IGNORED, each.path, message, NEW_JOB)
        elif each.written and value == each.written:
            what, hint = _WORDS[field]
            message = (
                f"Kueue has added the {what} of flavor `{each.flavor}` to the running pods of `{each.pod_set}`, "
                f"and this `{field}` would take them away, so the update is refused"
            )
            yield Finding(REFUSED, each.path, message, hint)


def _with_labels(selector: Data | None, flavor: Flavor) -> Data:
    return {**flavor.labels, **(selector or {})}


def _with_tolerations(tolerations: list[Data] | None, flavor: Flavor) -> list[Data]:
    known = [_toleration_key(each) for each in tolerations or ()]
    return [*(tolerations or ()), *(each for each in flavor.tolerations if _toleration_key(each) not in known)]


def _toleration_key(toleration: Data) -> tuple[str, ...]:
    return (toleration.get("operator") or "Equal", *(toleration.get(each) or "" for each in ("key", "value", "effect")))
