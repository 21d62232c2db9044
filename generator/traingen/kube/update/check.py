"""Finds the checks for each changed object, and runs them."""

from collections.abc import Iterable, Iterator

from traingen.kube.kinds.registry import JOB_KINDS
from traingen.kube.model import ClusterModel
from traingen.kube.names import KUEUE, TRAINER_GROUP
from traingen.kube.resource import Finding, Resource, attach_resource, is_error
from traingen.kube.trainer.lookup import find_runtime
from traingen.kube.update.batch import check_job_update, check_pod_update
from traingen.kube.update.fields import check_fixed_fields
from traingen.kube.update.jobs import find_kept_jobs, read_live_job, strip_kueue_fields
from traingen.kube.update.jobsets import check_jobset_update
from traingen.kube.update.placement import check_additions, find_additions, hide_unapplied_changes
from traingen.kube.update.queueing import check_drain, check_flavor_update, check_queued_job_update
from traingen.kube.update.removals import check_removals
from traingen.kube.update.storage import check_claim_update, check_immutable_update
from traingen.kube.update.trainjobs import check_runtime_update, check_trainjob_update


def check_update(
    before: ClusterModel, after: ClusterModel, pairs: Iterable[tuple[Resource, Resource]]
) -> list[Finding]:
    """Return what goes wrong when `after` is applied to a cluster that runs `before`. `pairs` are (old, new)."""
    findings: list[Finding] = []
    for old, new in pairs:
        if old.data != new.data:
            findings += attach_resource(new, _check_pair(old, new, before, after))
    return [*findings, *check_removals(before, after)]


def _check_pair(old: Resource, new: Resource, before: ClusterModel, after: ClusterModel) -> Iterator[Finding]:
    kind, trainer = (new.group, new.kind), after.stack.trainer
    yield from check_fixed_fields(old, new)
    if kind in JOB_KINDS:
        yield from _check_job(old, new, before, after)
    elif new.group == TRAINER_GROUP and trainer:
        jobs = (
            job for job in find_kept_jobs(before, after) if job.kind == "TrainJob" and find_runtime(job, before) is old
        )
        yield from check_runtime_update(old, new, (read_live_job(job, before) for job in jobs), trainer, after.stack)
    elif kind == (KUEUE, "ResourceFlavor"):
        yield from check_flavor_update(old, new, after)
    elif kind in ((KUEUE, "ClusterQueue"), (KUEUE, "LocalQueue")):
        yield from check_drain(old, new, (read_live_job(job, before) for job in find_kept_jobs(before, after)))
    elif kind == ("", "PersistentVolumeClaim"):
        yield from check_claim_update(old, new, before, after)
    elif kind in (("", "ConfigMap"), ("", "Secret")):
        yield from check_immutable_update(old, new)
    elif kind == ("", "Pod"):
        yield from check_pod_update(old, new)


def _check_job(old: Resource, new: Resource, before: ClusterModel, after: ClusterModel) -> Iterator[Finding]:
    job = read_live_job(old, before)._replace(resource=Resource(strip_kueue_fields(old.data, new.data), old.locate))
    yield from check_queued_job_update(job, new, before, after)
    if new.kind == "TrainJob":
        if after.stack.trainer:
            yield from check_trainjob_update(job, new, after.stack.trainer, after.stack)
        return
    added = [] if job.stays_suspended(new) else list(find_additions(job, before))
    job = job._replace(resource=Resource(hide_unapplied_changes(job.resource.data, new.data, added), old.locate))
    found = list(check_job_update(job, new, after) if new.kind == "Job" else check_jobset_update(job, new))
    yield from found
    if not any(map(is_error, found)):
        yield from check_additions(new.data, added)
