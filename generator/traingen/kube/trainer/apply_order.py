"""Finds TrainJobs that are applied before their runtime."""

from collections.abc import Iterable, Iterator

from traingen.base.data import dig
from traingen.base.diagnostics import WARNING, Rule
from traingen.kube.model import ClusterModel
from traingen.kube.names import TRAINER_GROUP
from traingen.kube.resource import Finding, Resource, is_dump
from traingen.kube.trainer.builder import RUNTIME_NAME
from traingen.kube.trainer.lookup import find_runtime

RUNTIME_COMES_LATER = Rule(
    "runtime-after-trainjob",
    WARNING,
    "A TrainJob stands before its runtime in the same file",
    "`kubectl apply` sends the objects of a file in their order, and Trainer refuses a TrainJob whose runtime does not "
    "exist yet. The first apply therefore fails, and the second passes. Put the runtime first or, for Argo CD, in an "
    "earlier sync wave.",
)

_WAVE = ("metadata", "annotations", "argocd.argoproj.io/sync-wave")


def check_apply_order(resources: Iterable[Resource], before: ClusterModel, after: ClusterModel) -> Iterator[Finding]:
    """Check the order of `resources`, which `after` adds to `before`. Objects from a dump exist already."""
    for job in resources:
        if (job.group, job.kind) != (TRAINER_GROUP, "TrainJob") or find_runtime(job, before):
            continue
        runtime = find_runtime(job, after)
        if not runtime or is_dump(runtime.data) or dig(runtime.data, *_WAVE) != dig(job.data, *_WAVE):
            continue
        here, there = job.locate(()), runtime.locate(())
        if here.file == there.file and here.line < there.line:
            message = (
                f"{runtime.kind} `{runtime.name}` comes later in this file (line {there.line}), so Trainer refuses "
                "the TrainJob on the first apply"
            )
            yield Finding(RUNTIME_COMES_LATER, RUNTIME_NAME, message, "put the runtime first", resource=job)
