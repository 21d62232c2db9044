"""Finds other objects whose presence or absence keeps a TrainJob from starting."""

from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.catalog.features import Feature
from traingen.kube.jobset.controller import has_multikueue_check
from traingen.kube.management import unmanaged_reason
from traingen.kube.model import ClusterModel
from traingen.kube.names import KUEUE, MULTIKUEUE, QUEUE_NAME
from traingen.kube.resource import Finding, is_dump
from traingen.kube.trainer.builder import RUNTIME_NAME, JobSetBuilder
from traingen.kube.trainer.names import HOSTFILE_VOLUME

NAME_TAKEN = Rule(
    "trainjob-config-map-taken",
    ERROR,
    "A ConfigMap has a name that Trainer needs for a TrainJob",
    "From 2.3 Trainer keeps a copy of the runtime in `<job>-runtime-snapshot`, and stops if that belongs to something "
    "else. It overwrites an MPI job's `<job>-mpi-hostfile`, and stops if that is immutable. Rename the ConfigMap.",
)
LEFT_TO_MULTIKUEUE = Rule(
    "trainjob-left-to-multikueue",
    ERROR,
    "A TrainJob is left to MultiKueue, which does not take it",
    "From 2.3 Trainer ignores a TrainJob whose `managedBy` names MultiKueue. MultiKueue sends only queued jobs to "
    "another cluster, and only through an AdmissionCheck of its own. Remove `managedBy`, or set up both. This is a "
    "warning where the check may exist outside the manifests.",
)


def check_config_maps(builder: JobSetBuilder, model: ClusterModel) -> Iterator[Finding]:
    for suffix, needed in (
        ("runtime-snapshot", builder.supports(Feature.RUNTIME_SNAPSHOT)),
        (HOSTFILE_VOLUME, builder.framework == "mpi"),
    ):
        found = needed and model.get("", "ConfigMap", f"{builder.name}-{suffix}", builder.namespace)
        if not found or dig(found.data, "metadata", "ownerReferences"):
            continue
        if suffix != HOSTFILE_VOLUME or found.data.get("immutable"):
            message = f"Trainer needs the name of ConfigMap `{found.name}` for this job, so the job never starts"
            yield Finding(NAME_TAKEN, ("metadata", "name"), message, "rename the ConfigMap")


def check_multikueue(builder: JobSetBuilder, trainjob: Data, model: ClusterModel, *, queued: bool) -> Iterator[Finding]:
    if (
        dig(trainjob, "spec", "managedBy") != MULTIKUEUE
        or not builder.supports(Feature.MULTIKUEUE_DELEGATION)
        or is_dump(trainjob)
    ):
        return
    if queued and has_multikueue_check(model):
        return
    lack = "no AdmissionCheck is MultiKueue's" if queued else "the job is not queued"
    message = f"Trainer leaves this job to MultiKueue, but {lack}, so it never starts"
    sure = not queued or model.knows_all("AdmissionCheck")
    yield Finding(
        LEFT_TO_MULTIKUEUE, ("spec", "managedBy"), message, "remove `managedBy`", severity=None if sure else WARNING
    )


def check_queue_of_jobset(builder: JobSetBuilder, model: ClusterModel) -> Iterator[Finding]:
    """Check the queue label of an unqueued TrainJob's JobSet, which Kueue treats as a job of its own."""
    queue = builder.labels.get(QUEUE_NAME)
    if (
        queue
        and not unmanaged_reason(builder.namespace, model)
        and not model.get(KUEUE, "LocalQueue", queue, builder.namespace)
    ):
        yield model.missing(KUEUE, "LocalQueue", queue, RUNTIME_NAME, "the JobSet, which names it, is never admitted")
