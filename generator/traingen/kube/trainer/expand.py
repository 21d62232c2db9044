"""Expands a TrainJob and its runtime to the objects that Trainer's controller creates.

It models `pkg/runtime/core/trainingruntime.go` and `pkg/runtime/framework/plugins/jobset/` in kubeflow/trainer.
"""

from collections.abc import Callable
from typing import NamedTuple

from traingen.base.data import Data, dig, present
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube.jobset.defaults import with_defaults
from traingen.kube.resource import Finding
from traingen.kube.trainer.builder import JobSetBuilder, ReplicatedJobBuilder, upsert, variable
from traingen.kube.trainer.expansion_errors import (
    check_injection_targets,
    check_override_targets,
    check_port_collisions,
    note_unmodelled,
)
from traingen.kube.trainer.gangs import apply_gangs
from traingen.kube.trainer.go_types import copy_variable
from traingen.kube.trainer.names import INITIALIZERS, TRAINER
from traingen.kube.trainer.policies import flux, jax, mpi, torch, xgboost
from traingen.kube.trainer.resources import apply_resources, configured_container

_ML_POLICIES: dict[str, Callable[[JobSetBuilder], object]] = {
    "plain": JobSetBuilder.size_trainer,  # without a framework, the pods are not told of their peers
    "torch": torch.apply,
    "mpi": mpi.apply,
    "jax": jax.apply,
    "xgboost": xgboost.apply,
    "flux": flux.apply,
}
_SIZED_BY_TRAINER = frozenset((TRAINER, *INITIALIZERS.values()))


class Expansion(NamedTuple):
    """The objects that Trainer creates for a TrainJob."""

    jobset: Data | None
    others: list[Data]  # MPI's hostfile and the PodGroups
    findings: list[Finding]  # why there is no JobSet, at paths of the TrainJob


def expand(trainjob: Data, runtime: Data, trainer: Version) -> Expansion:
    """Return the objects as they would be read back, without owner references. They share nothing with the inputs.

    `trainer` need not be the release that the inputs were written for: Kueue sizes a job with the release that it
    was built on. Fields that this release does not know have no effect.
    """
    expansion = outline(trainjob, runtime, trainer)
    return Expansion(None, [], expansion.findings) if expansion.findings else expansion


def outline(trainjob: Data, runtime: Data, trainer: Version, builder: JobSetBuilder | None = None) -> Expansion:
    """Expand as `expand` does, but give a Flux or torchtune job an approximate JobSet, to check and not to print.

    A torchtune job gets the JobSet of a plain torch job. The real one has a longer command and two variables fewer.
    """
    spec = trainjob.get("spec") or {}
    builder = builder or JobSetBuilder(trainjob, runtime, trainer)
    if findings := [*check_override_targets(builder, spec), *check_injection_targets(builder)]:
        return Expansion(None, [], findings)

    _ML_POLICIES[builder.framework](builder)
    # The order decides what a PodGroup counts: the TrainJob's resources from 2.3, and before that the runtime's.
    steps = (apply_resources, apply_gangs)
    for step in steps if builder.supports(Feature.GANG_COUNTS_MERGED_RESOURCES) else reversed(steps):
        step(builder)
    if findings := [*builder.findings, *check_port_collisions(builder)]:
        return Expansion(None, [], findings)

    for pod_set in builder.pod_sets:
        pod_set.job["template"]["spec"].update(parallelism=pod_set.count, completions=pod_set.count)
        if pod_set.ancestor in _SIZED_BY_TRAINER:
            pod_set.job["replicas"] = 1
        _apply_trainer(builder, pod_set)
        if spec.get("initializer"):
            _apply_initializer(spec["initializer"], pod_set)
    return Expansion(_jobset(builder, bool(spec.get("suspend"))), builder.others, list(note_unmodelled(builder)))


def _apply_trainer(builder: JobSetBuilder, pod_set: ReplicatedJobBuilder) -> None:
    if not (container := configured_container(builder, pod_set)):
        return
    upsert(container, "env", builder.trainer_variables())
    if pod_set.ancestor != TRAINER:
        return
    if builder.trainer.get("image") is not None:
        container["image"] = builder.trainer["image"]
    for field in ("command", "args"):
        if words := builder.trainer.get(field):
            container[field] = list(words)
        elif words is not None:
            container.pop(field, None)


def _apply_initializer(initializers: Data, pod_set: ReplicatedJobBuilder) -> None:
    for field, name in INITIALIZERS.items():
        given = initializers.get(field)
        if given and pod_set.ancestor == name and (container := pod_set.container(name)):
            if given.get("storageUri") is not None:
                upsert(container, "env", [variable("STORAGE_URI", given["storageUri"])])
            upsert(container, "env", map(copy_variable, given.get("env") or ()))
            if given.get("secretRef") is not None:
                secret = {"name": dig(given, "secretRef", "name", default="")}
                container.setdefault("envFrom", []).append({"secretRef": secret})


def _jobset(builder: JobSetBuilder, suspend: bool) -> Data:
    metadata = {**builder.metadata(builder.name), **present(labels=builder.labels, annotations=builder.annotations)}
    spec = {**builder.spec, "suspend": suspend}
    return with_defaults(
        {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": metadata, "spec": spec}
    )
