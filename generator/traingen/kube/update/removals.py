"""Warns of objects that are removed from the manifests while a running job needs them."""

from collections.abc import Iterator

from traingen.base.data import FieldPath, dig
from traingen.catalog.features import Feature
from traingen.kube.core.references import PodReference, find_references
from traingen.kube.facts import MissingObject
from traingen.kube.kinds.registry import JOB_KINDS
from traingen.kube.kueue.tree import tree_of
from traingen.kube.model import ClusterModel
from traingen.kube.names import KUEUE, PRIORITY_CLASS, QUEUE_PATH, TRAINER_GROUP
from traingen.kube.resource import Finding, Resource
from traingen.kube.trainer.builder import RUNTIME_NAME
from traingen.kube.update.jobs import LiveJob, find_counterpart, find_kept_jobs, read_live_job
from traingen.kube.update.rules import STILL_NEEDED

_HELD = "its deletion hangs until the job has ended"
_NO_NEW_PODS = "a pod that is restarted or replaced cannot start"
_NO_READMISSION = "the job is not admitted again after an eviction"
_NO_UPDATES = "the job can no longer be suspended, resumed or admitted"
_CONSEQUENCES = {
    (TRAINER_GROUP, "TrainingRuntime"): _NO_UPDATES,
    (TRAINER_GROUP, "ClusterTrainingRuntime"): _NO_UPDATES,
    (KUEUE, "LocalQueue"): _NO_READMISSION,
    (KUEUE, "WorkloadPriorityClass"): "Kueue cannot make the job's Workload again",
    (KUEUE, "ClusterQueue"): _HELD,
    (KUEUE, "ResourceFlavor"): _HELD,
    (KUEUE, "Topology"): _HELD,
    ("", "PersistentVolumeClaim"): "no new pod can mount it, and its data may go with it when the last pod ends",
    ("", "ConfigMap"): _NO_NEW_PODS,
    ("", "Secret"): _NO_NEW_PODS,
    ("", "ServiceAccount"): _NO_NEW_PODS,
}


def check_removals(before: ClusterModel, after: ClusterModel) -> Iterator[Finding]:
    gone = {
        (each.kind, each.namespace, each.name): each
        for kind in _CONSEQUENCES
        for each in before.all(*kind)
        if not find_counterpart(each, after)
    }
    if not gone:
        return
    for old in find_kept_jobs(before, after):
        job = read_live_job(old, before)
        if not job.running:
            continue
        reported = set()
        for kind, name, path in _find_dependencies(job, before):
            removed = gone.get((kind, old.namespace, name)) or gone.get((kind, "", name))
            if removed and removed not in reported:
                reported.add(removed)
                yield _report_removal(removed, path, find_counterpart(old, after), after)


def _report_removal(removed: Resource, path: FieldPath, job: Resource | None, model: ClusterModel) -> Finding:
    consequence = _CONSEQUENCES[removed.group, removed.kind]
    if removed.group == TRAINER_GROUP and model.stack.trainer and not model.stack.supports(Feature.RUNTIME_SNAPSHOT):
        consequence = "its deletion hangs until the job is deleted"
    message = f"{removed.kind} `{removed.name}` is removed while this job runs, so {consequence}"
    details = (f"it was at {removed.locate(()).where}",)
    facts = MissingObject(kind=removed.kind, name=removed.name, consequence=consequence)
    return Finding(STILL_NEEDED, path, message, "keep it until the job has ended", details, facts, resource=job)


def _find_dependencies(job: LiveJob, model: ClusterModel) -> Iterator[tuple[str, str, FieldPath]]:
    """Yield the kind and name of each object that a job needs, and the nearest place in the job that names it."""
    if job.runtime:
        yield job.runtime.kind, job.runtime.name, RUNTIME_NAME
    if job.workload:
        path = ("metadata", "labels", PRIORITY_CLASS)
        yield "WorkloadPriorityClass", dig(job.resource.data, *path, default=""), path
        yield "LocalQueue", job.workload.local_queue, QUEUE_PATH
        yield "ClusterQueue", job.workload.cluster_queue, QUEUE_PATH
        for name in sorted({name for pod_set in job.workload.pod_sets for name in pod_set.flavors.values()}):
            flavor = tree_of(model).queues[job.workload.cluster_queue].flavors[name]
            yield "ResourceFlavor", name, QUEUE_PATH
            yield "Topology", flavor.topology, QUEUE_PATH
    for pods in JOB_KINDS[job.resource.group, job.resource.kind].pod_sets(job.resource.data, job.jobset):
        account = PodReference("ServiceAccount", pods.spec.get("serviceAccountName"), ("serviceAccountName",))
        for kind, target, inside, *_ in (account, *find_references(pods.spec)):
            if target:
                yield kind, target, ("spec",) if job.jobset else (*pods.spec_path, *inside)
