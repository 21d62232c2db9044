"""Finds the runtime that a TrainJob refers to, and reports one that is missing or is applied too late."""

from collections.abc import Iterable, Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.words import suggest
from traingen.catalog.runtimes import platform_images
from traingen.kube.model import ClusterModel
from traingen.kube.names import ANCESTOR, TRAINER_GROUP
from traingen.kube.resource import Finding, Resource, is_dump
from traingen.kube.trainer.builder import RUNTIME_NAME
from traingen.kube.trainer.names import CLUSTER_RUNTIME, NAMESPACED_RUNTIME, NODE, TRAINER

REFERENCE_INVALID = Rule(
    "runtime-ref-invalid",
    ERROR,
    "A TrainJob's `runtimeRef` is not to one of Trainer's two kinds of runtime",
    "Trainer refuses the TrainJob. Use the group `trainer.kubeflow.org`. Use the kind `ClusterTrainingRuntime`, which "
    "is the default, or `TrainingRuntime` for one in the job's namespace. Trainer does not fall back from one kind to "
    "the other.",
)

_KINDS = (CLUSTER_RUNTIME, NAMESPACED_RUNTIME)
RUNTIME_COMES_LATER = Rule(
    "runtime-after-trainjob",
    WARNING,
    "A TrainJob stands before its runtime in the same file",
    "`kubectl apply` sends the objects of a file in their order, and Trainer refuses a TrainJob whose runtime does not "
    "exist yet. The first apply therefore fails, and the second passes. Put the runtime first or, for Argo CD, in an "
    "earlier sync wave.",
)

_WAVE = ("metadata", "annotations", "argocd.argoproj.io/sync-wave")


def find_runtime(trainjob: Resource, model: ClusterModel) -> Resource | None:
    """Return the runtime among the known objects, or else the one that the platform installs under that name."""
    group, kind, name = _reference(trainjob)
    if group != TRAINER_GROUP or kind not in _KINDS:
        return None
    found = model.get(TRAINER_GROUP, kind, name, trainjob.namespace if kind == NAMESPACED_RUNTIME else "")
    if found is None and kind == CLUSTER_RUNTIME and (image := platform_images(model.stack).get(name)):
        return Resource(_platform_runtime(name, image), lambda _: trainjob.locate(RUNTIME_NAME))
    return found


def missing_runtime(trainjob: Resource, model: ClusterModel) -> Finding:
    """Report why `find_runtime` found no runtime."""
    group, kind, name = _reference(trainjob)
    if group != TRAINER_GROUP:
        message = f"Trainer has no runtimes in the group `{group}`, so it refuses the TrainJob"
        return Finding(REFERENCE_INVALID, ("spec", "runtimeRef", "apiGroup"), message, f"use `{TRAINER_GROUP}`")
    if kind not in _KINDS:
        message = f"`{kind}` is not a kind of runtime, so Trainer refuses the TrainJob"
        return Finding(REFERENCE_INVALID, ("spec", "runtimeRef", "kind"), message, suggest(kind, _KINDS, "kinds"))
    finding = model.missing(TRAINER_GROUP, kind, name, RUNTIME_NAME, "Trainer refuses the TrainJob")
    other_kind, namespace = (
        (NAMESPACED_RUNTIME, trainjob.namespace) if kind == CLUSTER_RUNTIME else (CLUSTER_RUNTIME, "")
    )
    if model.get(TRAINER_GROUP, other_kind, name, namespace):
        return finding._replace(hint=f"there is a {other_kind} of that name: set `kind: {other_kind}` in `runtimeRef`")
    if elsewhere := next((runtime for runtime in model.all(TRAINER_GROUP, kind) if runtime.name == name), None):
        place = f"is in namespace `{elsewhere.namespace}`" if elsewhere.namespace else "has no namespace"
        return finding._replace(hint=f"the one of that name {place}; it must be in the TrainJob's")
    return finding


def _reference(trainjob: Resource) -> tuple[str, str, str]:
    reference = dig(trainjob.data, "spec", "runtimeRef", default={})
    return (
        dig(reference, "apiGroup", default=TRAINER_GROUP),
        dig(reference, "kind", default=CLUSTER_RUNTIME),
        dig(reference, "name", default=""),
    )


def _platform_runtime(name: str, image: str) -> Data:
    """Build a platform's runtime. Each is one replicated job under the torch policy, and only the image differs."""
    pod = {"spec": {"containers": [{"name": NODE, "image": image}]}}
    job = {"name": NODE, "template": {"metadata": {"labels": {ANCESTOR: TRAINER}}, "spec": {"template": pod}}}
    return {
        "apiVersion": f"{TRAINER_GROUP}/v1alpha1",
        "kind": CLUSTER_RUNTIME,
        "metadata": {"name": name},
        "spec": {"mlPolicy": {"numNodes": 1, "torch": {}}, "template": {"spec": {"replicatedJobs": [job]}}},
    }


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
