"""Checks updates to the parts of a job that Kueue reads, and to Kueue's own objects."""

from collections.abc import Iterable, Iterator

from traingen.base.data import dig
from traingen.base.words import listing
from traingen.catalog.features import Feature
from traingen.kube import names
from traingen.kube.kinds.registry import read_pod_sets
from traingen.kube.kueue.labels import is_elastic
from traingen.kube.kueue.workload import Workload
from traingen.kube.management import queue_name, unmanaged_reason
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource
from traingen.kube.update.compare import FieldChange, change_at
from traingen.kube.update.jobs import LiveJob
from traingen.kube.update.rules import DISRUPTS, NEW_JOB, refuse_change

_WHILE_SUSPENDED = "Kueue lets that change only while the job is suspended"


def check_queued_job_update(
    job: LiveJob, new: Resource, before: ClusterModel, after: ClusterModel
) -> Iterator[Finding]:
    if unmanaged_reason(new.namespace, after):
        return
    refusals = [
        refuse_change(new, change, why, NEW_JOB) for change, why in _find_refused_labels(job, new, before, after)
    ]
    yield from refusals
    if not refusals and _is_left_suspended(job, new, after):
        message = "the waiting job leaves its queue; that is accepted, but Kueue suspended it and nothing resumes it"
        hint = "put it back, or follow with an update that sets `suspend: false`"
        yield Finding(DISRUPTS, ("metadata", "labels"), message, hint)
    if refusals or not job.admitted:
        return
    if job.stays_suspended(new):
        message = "`suspend` deletes the running job's pods, and Kueue then starts it again, since it is still admitted"
        yield Finding(DISRUPTS, ("spec", "suspend"), message, "remove `suspend`; to stop a queued job, delete it")
    elif new.kind == "Job" and (change := change_at(job.resource.data, new.data, "spec", "parallelism", default=1)):
        if dig(job.resource.data, "metadata", "annotations", names.MIN_PARALLELISM):
            yield refuse_change(new, change, "the running Job may have been admitted in part", NEW_JOB)
        elif (
            not is_elastic(new, after.stack.kueue)
            and read_pod_sets(job.resource.data)[0].size != read_pod_sets(new.data)[0].size
        ):
            message = f"{change}; that is accepted, but Kueue stops the running job and queues it again"
            yield Finding(DISRUPTS, change.path, message, NEW_JOB)


def _is_left_suspended(job: LiveJob, new: Resource, after: ClusterModel) -> bool:
    """Return whether a job leaves its queue still suspended. An apply removes `suspend` only if a manifest set it."""
    if job.workload is None or not job.suspended or queue_name(new, after):
        return False
    return dig(job.resource.data, "spec", "suspend") is None and dig(new.data, "spec", "suspend") is None


def _find_refused_labels(
    job: LiveJob, new: Resource, before: ClusterModel, after: ClusterModel
) -> Iterator[tuple[FieldChange, str]]:
    old, kueue, suspended = job.resource, after.stack.kueue, job.stays_suspended(new)
    queue, priority, seconds, prebuilt = (
        change_at(old.data, new.data, "metadata", "labels", key)
        for key in (names.QUEUE_NAME, names.PRIORITY_CLASS, names.MAX_EXEC_TIME, names.PREBUILT_WORKLOAD)
    )
    # Spelling out the default queue changes nothing: Kueue has set that label already.
    if queue and not (queue.old is None and queue.new == queue_name(old, before)):
        if not queue.new and queue_name(new, after):
            yield queue, "Kueue needs it in a namespace with a default queue"
        elif not suspended:
            yield queue, _WHILE_SUSPENDED
    if priority and not priority.new:
        yield priority, "Kueue never lets a job lose its priority class"
    elif priority and not suspended and not (priority.old and Feature.PRIORITY_CHANGES_WHILE_RUNNING.is_in(kueue)):
        yield priority, _WHILE_SUSPENDED
    if seconds and not (suspended and job.suspended):
        yield seconds, _WHILE_SUSPENDED
    if prebuilt and not suspended:
        yield prebuilt, _WHILE_SUSPENDED
    if is_elastic(old, kueue) != is_elastic(new, kueue):
        path = ("metadata", "annotations", names.ELASTIC_JOB)
        yield FieldChange(path, dig(old.data, *path), dig(new.data, *path)), "a job cannot become or stop being elastic"


def check_flavor_update(old: Resource, new: Resource, model: ClusterModel) -> Iterator[Finding]:
    if not dig(old.data, "spec", "topologyName"):
        return
    taints = () if model.stack.supports(Feature.TOPOLOGY_FLAVOR_TAINTS_CHANGE) else ("nodeTaints",)
    for field in ("topologyName", "nodeLabels", "tolerations", *taints):
        if change := change_at(old.data, new.data, "spec", field):
            yield refuse_change(new, change, "that is fixed in a flavor with a topology")


def check_drain(old: Resource, new: Resource, jobs: Iterable[LiveJob]) -> Iterator[Finding]:
    change = change_at(old.data, new.data, "spec", "stopPolicy")
    if change is None or change.new != "HoldAndDrain":
        return
    evicted = [job.resource.name for job in jobs if job.running and job.workload and _uses_queue(job.workload, new)]
    if evicted:
        message = f"`HoldAndDrain` makes Kueue stop what is running in this queue: {listing(f'`{n}`' for n in evicted)}"
        yield Finding(DISRUPTS, change.path, message, "use `Hold` to let running jobs finish")


def _uses_queue(workload: Workload, queue: Resource) -> bool:
    if queue.kind == "ClusterQueue":
        return workload.cluster_queue == queue.name
    return (workload.namespace, workload.local_queue) == (queue.namespace, queue.name)
