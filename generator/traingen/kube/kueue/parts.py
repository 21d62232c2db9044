"""Finds the JobSet and the Jobs that are made for a job and that carry Kueue's labels or annotations."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.kube.names import PREFIX
from traingen.kube.resource import Resource


def marked_parts(job: Resource, jobset: Resource) -> Iterator[tuple[FieldPath, Resource]]:
    """Yield each with its path in `jobset`, outermost first. Kueue's webhooks treat them as any other job."""
    if jobset is not job and _is_marked(jobset.data):
        yield (), jobset
    for index, replicated in enumerate(dig(jobset.data, "spec", "replicatedJobs", default=())):
        template = replicated.get("template") or {}
        if _is_marked(template):
            metadata = {**template["metadata"], "name": job.name, "namespace": job.namespace}
            data = {**template, "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}
            yield ("spec", "replicatedJobs", index, "template"), Resource(data, jobset.locate)


def _is_marked(data: Data) -> bool:
    metadata = data.get("metadata") or {}
    return any(key.startswith(PREFIX) for field in ("labels", "annotations") for key in metadata.get(field) or ())
