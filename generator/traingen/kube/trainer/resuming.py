"""Checks what happens when a TrainJob is written back, by a webhook or by Kueue as it starts the job.

Go rewrites some values, which from Trainer 2.2 counts as a change. Trainer then applies the JobSet again.
"""

from collections.abc import Iterator
from typing import Any

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube.management import unmanaged_reason
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource
from traingen.kube.trainer.builder import RUNTIME_NAME, JobSetBuilder
from traingen.kube.trainer.go_types import rewritten
from traingen.kube.trainer.job_rules import BLOCKS
from traingen.kube.trainer.overrides import FIXED_IN_PATCHES, overrides
from traingen.kube.trainer.policies.torch import is_torchtune

RETENTION_UNWRITTEN = Rule(
    "claim-retention-unwritten",
    WARNING,
    "A queued or suspended TrainJob has a runtime whose claims lack a `retentionPolicy`",
    "JobSet fills the field in when the JobSet is created. To resume the job, Trainer applies the JobSet again without "
    "it, and the API server refuses that as a change to `volumeClaimPolicies`. A queued job therefore never starts, "
    "which is an error. Write the field in the runtime.",
)
NEVER_RESUMED = Rule(
    "queued-trainjob-never-starts",
    ERROR,
    "Kueue admits a TrainJob, and then cannot start it",
    "Kueue starts a TrainJob by writing the whole object back. What it writes lacks empty values, such as "
    '`value: ""`, `args: []` and `readOnly: false`, and has another command for Flux and torchtune. From Trainer 2.2 '
    "`trainer`, `initializer` and most of a patch are fixed, so the API server refuses that. In Trainer 2.1 JobSet "
    "refuses torchtune's new command, and a runtime's `args` that an empty list had cleared. The job holds its quota "
    "and stays suspended; Kueue's log or the job's events say why. Leave out empty values, write the whole "
    "`tune run` command, and run Flux jobs outside any queue.",
)

NO_START = "so the queued job is admitted and never starts"
RESPELT = Rule(
    "trainjob-value-respelt",
    WARNING,
    "A TrainJob passes its first apply and fails the second",
    'When a TrainJob is created, Kueue\'s webhook rewrites its quantities, such as `1` to `"1"` and `1024Mi` to '
    "`1Gi`, and gives each `resourceFieldRef` a `divisor`. Trainer's does the same for a job with `runtimePatches`. "
    "From Trainer 2.2 these fields are fixed, and the manifest's spelling counts as a change. Write what is stored.",
)


def check_resuming(builder: JobSetBuilder, spec: Data, *, queued: bool) -> Iterator[Finding]:
    unwritten = any("retentionPolicy" not in policy for policy in builder.spec.get("volumeClaimPolicies", ()))
    if unwritten and (queued or spec.get("suspend")):
        message = "the runtime's `volumeClaimPolicies` have no `retentionPolicy`, so Trainer cannot resume the job"
        hint = "write `retentionPolicy: {whenDeleted: Delete}` in each"
        yield Finding(RETENTION_UNWRITTEN, RUNTIME_NAME, message, hint, severity=ERROR if queued else None)
    if queued:
        yield from _check_rewritten_command(builder)
        if not builder.supports(Feature.IMMUTABLE_TRAINER_BLOCK):
            yield from _check_empty_values(builder)


def _check_empty_values(builder: JobSetBuilder) -> Iterator[Finding]:
    """Find empty values whose loss changes the JobSet. Releases after 2.1 refuse the loss of any empty value."""
    container = builder.trainer_container() or {}
    for field in ("command", "args"):
        if builder.trainer.get(field) == [] and container.get(field):
            message = f"Kueue writes the TrainJob back without this `{field}`, and the runtime's returns, {NO_START}"
            yield Finding(NEVER_RESUMED, ("spec", "trainer", field), message, f"use a runtime without `{field}`")
    lists = [dig(builder.trainer, "resourcesPerNode", field) for field in ("limits", "requests")]
    if container and {} in lists and not any(lists):
        message = f"Kueue writes the TrainJob back without these empty resources, which changes its JobSet, {NO_START}"
        yield Finding(NEVER_RESUMED, ("spec", "trainer", "resourcesPerNode"), message, "leave `resourcesPerNode` out")


def _check_rewritten_command(builder: JobSetBuilder) -> Iterator[Finding]:
    cause = "Kueue writes the TrainJob back with another command, which may not change"
    if is_torchtune(builder):
        hint = "write the whole `tune run` command, with its recipe and `--config`"
        yield Finding(NEVER_RESUMED, ("spec", "trainer", "command"), f"{cause}, {NO_START}", hint)
    elif builder.framework == "flux":
        yield Finding(NEVER_RESUMED, RUNTIME_NAME, f"{cause}, {NO_START}", "run a Flux job outside any queue")


def check_spelling(trainjob: Resource, release: Version, model: ClusterModel, *, queued: bool) -> Iterator[Finding]:
    """Check for values that a webhook rewrites, and for empty values, which Kueue drops when it starts a job."""
    spec = trainjob.data.get("spec") or {}
    if not Feature.IMMUTABLE_TRAINER_BLOCK.is_in(release) or (
        unmanaged_reason(trainjob.namespace, model) and not spec.get("runtimePatches")
    ):
        return
    for path, stored in _rewritten_in_fixed_fields(spec, release):
        field = path[-1]
        if stored is None:
            if queued:
                message = f"Kueue writes the TrainJob back without this `{field}`, which may not change, {NO_START}"
                yield Finding(NEVER_RESUMED, path, message, f"leave `{field}` out, which means the same")
        # A fraction without quotes has a rule of its own.
        elif not isinstance(dig(trainjob.data, *path), float):
            message = f'a webhook stores `{field}` as `"{stored}"`, and a later apply cannot change that back'
            yield Finding(RESPELT, path, message, f'write `{field}: "{stored}"`')


def _rewritten_in_fixed_fields(spec: Data, release: Version) -> Iterator[tuple[FieldPath, Any]]:
    for block in BLOCKS.values():
        # A block's own texts and numbers are pointers in Go, and stay as they are.
        parts = {key: value for key, value in dig(spec, *block, default={}).items() if isinstance(value, dict | list)}
        if parts:
            yield from rewritten(parts, ("spec", *block))
    for override in overrides(spec, release):
        # A field of a patch that vanishes altogether is not compared.
        parts = {key: value for key in FIXED_IN_PATCHES if (value := override.pod.get(key))}
        yield from rewritten(parts, override.pod_path)
