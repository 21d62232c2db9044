"""Decides what Kueue does with a TrainJob, a JobSet or a Job."""

from collections.abc import Iterable, Iterator, Sequence

from traingen.base.data import Data, FieldPath, dig
from traingen.catalog.features import Feature
from traingen.catalog.pairings import built_in_trainer, pairing_problem
from traingen.catalog.versions import Version
from traingen.kube import names
from traingen.kube.facts import QuotaShortage
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.kinds.registry import JOB, JOB_KINDS
from traingen.kube.kueue.admission import AdmissionRequest, decide_admission
from traingen.kube.kueue.gates import absent_pod_priority, check_gates, check_priority
from traingen.kube.kueue.job_warnings import RELEASES_MISMATCH, check_escape, check_steps, check_suspend
from traingen.kube.kueue.labels import check_labels, prebuilt_workload
from traingen.kube.kueue.parts import marked_parts
from traingen.kube.kueue.patches import check_patches
from traingen.kube.kueue.placement import check_runtime_classes
from traingen.kube.kueue.pods import trim_pod_set
from traingen.kube.kueue.shortage import NEEDS_UNSEEN_LENDER, NEVER_FITS
from traingen.kube.kueue.start import check_start
from traingen.kube.kueue.topology import check_annotations
from traingen.kube.kueue.values import parse_integer
from traingen.kube.kueue.workload import Workload
from traingen.kube.management import queue_name, read_metadata, unmanaged_reason
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource, attach_resource, is_error, prefix_paths


def check_queueing(
    resource: Resource, jobset: Resource | None, model: ClusterModel
) -> tuple[Workload | None, list[Finding]]:
    """Return the job's Workload, or None if it is not queued, and the findings. `jobset` is its expansion, if known."""
    if _is_part_of_a_job(resource):
        return None, []
    kueue = model.stack.kueue
    if kueue is None or unmanaged_reason(resource.namespace, model):
        return None, list(check_escape(resource, jobset, model))
    holder = jobset if JOB_KINDS[resource.group, resource.kind].expands else resource
    pods = _read_trimmed(resource, jobset.data if jobset else None)
    parts = list(marked_parts(resource, holder)) if holder else []
    name = queue_name(resource, model)
    refusals = [*check_labels(resource, pods, name, kueue), *check_patches(resource, kueue)]
    refusals += attach_resource(holder or resource, check_annotations(pods, resource.kind, kueue))
    for path, part in parts:
        # Up to Kueue 0.16 a TrainJob's queue replaces the one that is written for its JobSet.
        queue = name if not path and not Feature.JOBSET_KEEPS_QUEUE_LABEL.is_in(kueue) else ""
        refusals += attach_resource(
            holder or resource, prefix_paths(path, check_labels(part, _read_trimmed(part), queue, kueue))
        )
    if refusals:
        return Workload(resource.namespace, resource.name, "never", local_queue=name) if name else None, refusals
    if name:
        return _check_queued(resource, holder, name, pods, kueue, model)
    stopped = attach_resource(holder or resource, _check_queued_parts(parts, kueue, model))
    return None, [*check_escape(resource, jobset, model), *stopped]


def _read_trimmed(job: Resource, expansion: Data | None = None) -> tuple[PodSet, ...]:
    return tuple(map(trim_pod_set, JOB_KINDS[job.group, job.kind].pod_sets(job.data, expansion)))


def _check_queued(
    job: Resource, holder: Resource | None, name: str, pods: Sequence[PodSet], kueue: Version, model: ClusterModel
) -> tuple[Workload, list[Finding]]:
    request, findings = _build_request(job, name, pods, kueue, model)
    decision = decide_admission(request, kueue, model)
    findings += decision.of_job
    findings += check_suspend(job)
    if holder:
        findings += _attach_findings(decision.of_pods, job, holder)
        findings += attach_resource(holder, check_runtime_classes(pods, decision.workload, model))
        findings += attach_resource(holder, check_start(job, pods, decision.workload, kueue, model))
        findings += attach_resource(holder, check_steps(holder, kueue, model))
    return decision.workload._replace(name=job.name), findings


def _check_queued_parts(
    parts: Iterable[tuple[FieldPath, Resource]], kueue: Version, model: ClusterModel
) -> Iterator[Finding]:
    """Check the outermost parts of an unqueued job that name a queue. They wait there as jobs of their own."""
    for path, part in parts:
        if name := read_metadata(part, "labels").get(names.QUEUE_NAME):
            # Trainer's rules report a JobSet's missing queue.
            if path or model.get(names.KUEUE, "LocalQueue", name, part.namespace):
                _, findings = _check_queued(part, part, name, _read_trimmed(part), kueue, model)
                yield from prefix_paths(path, (each._replace(resource=None) for each in findings if is_error(each)))
            if not path:
                return


def _is_part_of_a_job(resource: Resource) -> bool:
    """Return whether this is a TrainJob's JobSet or a JobSet's Job in a dump. Those are queued through their owner."""
    owners = dig(resource.data, "metadata", "ownerReferences")
    return bool(owners) and any(owner.get("kind") in ("TrainJob", "JobSet") for owner in owners)


def _build_request(
    job: Resource, name: str, pods: Sequence[PodSet], kueue: Version, model: ClusterModel
) -> tuple[AdmissionRequest, list[Finding]]:
    request = AdmissionRequest(job.namespace, name, tuple(pods), unknown="" if pods else "the job's pods are not known")
    if prebuilt := prebuilt_workload(job, kueue):
        return _prebuilt(request, *prebuilt, model)
    if findings := list(check_gates(job, kueue, model)):
        request = request._replace(unknown="another controller holds the job back")
    if lacking := list(check_priority(job, model)):
        findings += lacking
        request = request._replace(unknown="its priority class is not among the manifests")
    if any(map(is_error, findings)):
        request = request._replace(blocked=True)
    elif absent := absent_pod_priority(job, pods, model):
        blocked = model.knows_all("PriorityClass")
        request = request._replace(blocked=blocked, unknown=f"PriorityClass `{absent}` is not among the manifests")
    kind = JOB_KINDS[job.group, job.kind]
    if kind is JOB:
        least = parse_integer(read_metadata(job, "annotations").get(names.MIN_PARALLELISM) or "")
        return request._replace(least=least or 0), findings
    if kind.expands:
        if problem := pairing_problem(model.stack.trainer, kueue):
            findings.append(Finding(RELEASES_MISMATCH, names.QUEUE_PATH, problem, "upgrade the older of the two"))
            return request._replace(unknown="the releases of Trainer and Kueue do not fit"), findings
        if pods and dig(job.data, "spec", "trainer", "resourcesPerNode"):
            return request._replace(seen=_as_kueue_builds(job, len(pods), kueue, model)), findings
    return request, findings


def _prebuilt(
    request: AdmissionRequest, path: FieldPath, name: str, model: ClusterModel
) -> tuple[AdmissionRequest, list[Finding]]:
    request = request._replace(pods=(), unknown="the job is charged through a prebuilt Workload")
    if model.get(names.KUEUE, "Workload", name, request.namespace):
        return request, []
    missing = model.missing(names.KUEUE, "Workload", name, path, "the job stays suspended for ever")
    return request._replace(blocked=is_error(missing)), [missing]


def _as_kueue_builds(trainjob: Resource, size: int, kueue: Version, model: ClusterModel) -> tuple[PodSet, ...]:
    """Expand a TrainJob with Kueue's own copy of Trainer, which may treat `resourcesPerNode` differently."""
    trainer = built_in_trainer(kueue)
    if trainer == model.stack.trainer:
        return ()
    pods = _read_trimmed(trainjob, JOB_KINDS[trainjob.group, trainjob.kind].expand(trainjob, model, trainer))
    return pods if len(pods) == size else ()


def _attach_findings(findings: Iterable[Finding], job: Resource, holder: Resource) -> Iterator[Finding]:
    """Attach findings to the pods' object, except that a TrainJob that is too large is itself at fault."""
    for finding in findings:
        if job is holder or finding.rule not in (NEVER_FITS, NEEDS_UNSEEN_LENDER):
            yield finding._replace(resource=holder)
        else:
            fields = (
                ("numNodes", "resourcesPerNode") if finding.facts_as(QuotaShortage).most_pods else ("resourcesPerNode",)
            )
            paths = (("spec", "trainer", field) for field in fields if dig(job.data, "spec", "trainer", field))
            yield finding._replace(path=next(paths, names.QUEUE_PATH), resource=job)
