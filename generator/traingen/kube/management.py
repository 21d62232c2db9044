"""Decides whether Kueue manages a job, and in which queue. The checks of both Trainer and Kueue depend on this."""

from traingen.base.data import Data, dig
from traingen.kube import names
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Resource

_UNMANAGED = ("kube-system", "kueue-system")


def read_metadata(job: Resource, field: str) -> Data:
    """Return the object's `labels` or `annotations`."""
    return (job.data.get("metadata") or {}).get(field) or {}


def unmanaged_reason(namespace: str, model: ClusterModel) -> str | None:
    """Return a clause that says why Kueue ignores the jobs of this namespace, or None if it manages them."""
    if model.stack.kueue is None:
        return "the cluster has no Kueue"
    if not model.stack.openshift:
        return f"Kueue leaves namespace `{namespace}` alone" if namespace in _UNMANAGED else None
    found = model.get("", "Namespace", namespace)
    if found and read_metadata(found, "labels").get(names.OPENSHIFT_MANAGED) != "true":
        return f'namespace `{namespace}` lacks the label `{names.OPENSHIFT_MANAGED}: "true"`'
    return None


def queue_name(job: Resource, model: ClusterModel) -> str:
    """Return the LocalQueue that the job waits in, or "" if Kueue does not manage the job."""
    if unmanaged_reason(job.namespace, model):
        return ""
    if name := read_metadata(job, "labels").get(names.QUEUE_NAME):
        return str(name)
    # A default queue that is on hold takes no new jobs: they start at once.
    default = model.get(names.KUEUE, "LocalQueue", names.DEFAULT_QUEUE, job.namespace)
    return names.DEFAULT_QUEUE if default and dig(default.data, "spec", "stopPolicy", default="None") == "None" else ""
