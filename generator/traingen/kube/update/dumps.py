"""Removes what Kueue wrote from a job that was read from a cluster. An apply that omits those parts keeps them."""

from traingen.base.data import Data, clone, dig
from traingen.kube.kinds.registry import read_pod_sets
from traingen.kube.kueue.patches import MANAGER
from traingen.kube.names import POD_SET, PREFIX, QUEUE_NAME
from traingen.kube.resource import is_dump


def strip_kueue_fields(old: Data, new: Data) -> Data:
    """Return `old` as its author wrote it, as far as the new manifest shows that."""
    if not is_dump(old) or is_dump(new):
        return old
    written: Data = clone(old)
    if written["kind"] == "TrainJob":
        _strip_trainjob(written.get("spec") or {}, new)
    elif dig(old, "metadata", "labels", QUEUE_NAME):
        for pods in read_pod_sets(written):
            path = (*pods.job_path, "template")
            _strip_pod(dig(written, *path, default={}), dig(new, *path, default={}))
    return written


def _strip_trainjob(spec: Data, new: Data) -> None:
    if not dig(new, "spec", "labels", QUEUE_NAME):
        spec.get("labels", {}).pop(QUEUE_NAME, None)
    if patches := spec.get("runtimePatches"):
        patches[:] = [patch for patch in patches if patch.get("manager") != MANAGER]
    if overrides := spec.get("podTemplateOverrides"):
        overrides[:] = [each for each in overrides if not dig(each, "metadata", "labels", POD_SET)]


def _strip_pod(template: Data, new: Data) -> None:
    for field in ("labels", "annotations"):
        entries, kept = (dig(each, "metadata", field, default={}) for each in (template, new))
        for key in [key for key in entries if key.startswith(PREFIX) and key not in kept]:
            del entries[key]
    for field in ("nodeSelector", "tolerations", "schedulingGates"):
        if not dig(new, "spec", field):
            template.get("spec", {}).pop(field, None)
