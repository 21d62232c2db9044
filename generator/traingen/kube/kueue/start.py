"""Finds what goes wrong when Kueue starts a job that it has admitted (Kueue's `pkg/podset/podset.go`)."""

from collections.abc import Iterator, Sequence

from traingen.base.data import dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.words import listing
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube import names
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.kinds.registry import JOB_KINDS
from traingen.kube.kueue.placement import flavors_given
from traingen.kube.kueue.tree import tree_of
from traingen.kube.kueue.workload import Workload
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource, is_dump

CANNOT_START = Rule(
    "kueue-cannot-start-job",
    ERROR,
    "Kueue admits a job and then cannot start it",
    "To start a Job or a JobSet, Kueue writes its own labels and annotations into the pod templates. It gives up if "
    "one is there with another value, as in a manifest that was copied from a cluster. Its update also drops a "
    "`replicas` of 0, which comes back as 1 and is refused as a change. Remove those labels and annotations, and any "
    "replicated job with 0 replicas.",
)
TOLERATIONS_REPLACED = Rule(
    "flavor-replaces-tolerations",
    WARNING,
    "A TrainJob's pods lose their own tolerations to their flavor's",
    "Kueue adds a flavor's tolerations to those of a Job or a JobSet, but in a TrainJob they replace the pod's own. "
    "Jobs that exist by then keep both; those that are made later, after a step or a restart, have only the flavor's. "
    "If the nodes have a taint that only the lost ones cover, their pods stay pending while they hold quota. Give the "
    "flavor all the tolerations that its nodes need, or none.",
)


def check_start(
    job: Resource, pod_sets: Sequence[PodSet], workload: Workload, kueue: Version, model: ClusterModel
) -> Iterator[Finding]:
    """Check that Kueue can update the admitted job. For a TrainJob, paths lead into its JobSet."""
    if JOB_KINDS[job.group, job.kind].expands:
        for pods in pod_sets:
            yield from _lost_tolerations(pods, workload, model)
    elif not is_dump(job.data):
        for pods in pod_sets:
            yield from _taken_keys(job, pods, workload, kueue)
            if job.kind == "JobSet" and not pods.size and dig(job.data, *pods.job_path[:3], "replicas") == 0:
                message = f"Kueue cannot update a JobSet with 0 replicas of `{pods.name}`, so the job never starts"
                yield Finding(CANNOT_START, (*pods.job_path[:3], "replicas"), message, "remove the replicated job")


def _taken_keys(job: Resource, pods: PodSet, workload: Workload, kueue: Version) -> Iterator[Finding]:
    path = pods.metadata_path
    if not (metadata := dig(job.data, *path)):
        return
    labels = {names.POD_SET: pods.name}
    if Feature.QUEUE_LABELS_ON_PODS.is_in(kueue):
        labels[names.LOCAL_QUEUE] = workload.local_queue
        # Kueue leaves out a name that is not a DNS label.
        if 0 < len(workload.cluster_queue) <= 63 and "." not in workload.cluster_queue:
            labels[names.CLUSTER_QUEUE] = workload.cluster_queue
    taken = [("labels", key) for key, value in labels.items() if dig(metadata, "labels", key, default=value) != value]
    if dig(metadata, "annotations", names.WORKLOAD) is not None:
        taken.append(("annotations", names.WORKLOAD))
    for field, key in taken:
        message = f"Kueue sets `{key}` itself and does not overwrite this value, so the job never starts"
        yield Finding(CANNOT_START, (*path, field, key), message, "remove it")


def _lost_tolerations(pods: PodSet, workload: Workload, model: ClusterModel) -> Iterator[Finding]:
    own = pods.spec.get("tolerations")
    if not own or not (givers := [each for each in flavors_given(workload, pods.name, model) if each.tolerations]):
        return
    if any(not each.get("key") for flavor in givers for each in flavor.tolerations):
        return
    # A key that any flavor of the queue tolerates is meant for that flavor's nodes.
    flavors = tree_of(model).queues[workload.cluster_queue].flavors.values()
    known = {names.OPT_IN_TAINT, *(each.get("key") for flavor in flavors for each in flavor.tolerations)}
    if lost := sorted({f"`{each['key']}`" for each in own if each.get("key") and each["key"] not in known}):
        message = (
            f"the tolerations of flavor `{givers[0].name}` replace those of `{pods.name}`, "
            f"so after a step or a restart its pods no longer tolerate {listing(lost)}"
        )
        hint = "if the flavor's nodes have that taint, add the toleration to the flavor"
        yield Finding(TOLERATIONS_REPLACED, (*pods.spec_path, "tolerations"), message, hint)
