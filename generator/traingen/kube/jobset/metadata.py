"""Checks the labels and annotations of templates, which Kubernetes sees only when a controller uses them."""

from collections.abc import Container, Iterator

from traingen.base.data import Data, FieldPath
from traingen.kube.core.labels import check_annotations, check_labels
from traingen.kube.core.shapes import add_refusal
from traingen.kube.jobset.view import JobSet, ReplicatedJob
from traingen.kube.names import JOBSET_NAME, JOBSET_PREFIX
from traingen.kube.resource import Finding, prefix_paths

_COMPUTED = (
    *("jobset-uid", "job-key", "restart-attempt", "job-index", "job-global-index", "job-group-index"),
    *("replicatedjob-replicas", "global-replicas", "group-replicas"),
)
_COMPUTED_LABELS = {JOBSET_PREFIX + key: "0" for key in _COMPUTED}


def own_labels(jobset: JobSet, job: ReplicatedJob) -> dict[str, str]:
    """Return the labels that JobSet sets on a Job and on its pods. `0` stands for a value that it computes."""
    labels = {
        **_COMPUTED_LABELS,
        JOBSET_NAME: jobset.name,
        f"{JOBSET_PREFIX}replicatedjob-name": job.name,
        f"{JOBSET_PREFIX}group-name": job.data["groupName"],
    }
    if "coordinator" in jobset.spec:
        labels[f"{JOBSET_PREFIX}coordinator"] = "0"
    return labels


def check_embedded_metadata(
    kind: str, path: FieldPath, template: Data, overwritten: Container[str] = ()
) -> Iterator[Finding]:
    """Check a template's metadata, except the labels in `overwritten`, whose values are never used."""
    metadata = template.get("metadata") or {}
    for field, check in (("labels", check_labels), ("annotations", check_annotations)):
        if metadata.get(field) and (found := list(check(metadata[field]))):
            found = [finding for finding in found if not (finding.path and finding.path[0] in overwritten)]
            yield from prefix_paths((*path, "metadata", field), add_refusal(f"the {kind}", found))
