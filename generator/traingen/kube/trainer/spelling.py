"""Finds values in a TrainJob's immutable fields that Go rewrites. From Trainer 2.2 that counts as a change."""

from collections.abc import Iterator
from typing import Any

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import WARNING, Rule
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube.management import unmanaged_reason
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource
from traingen.kube.trainer.go_types import rewritten
from traingen.kube.trainer.job_rules import BLOCKS
from traingen.kube.trainer.overrides import FIXED_IN_PATCHES, overrides
from traingen.kube.trainer.resuming import NEVER_RESUMED, NO_START

RESPELT = Rule(
    "trainjob-value-respelt",
    WARNING,
    "A TrainJob passes its first apply and fails the second",
    'When a TrainJob is created, Kueue\'s webhook rewrites its quantities, such as `1` to `"1"` and `1024Mi` to '
    "`1Gi`, and gives each `resourceFieldRef` a `divisor`. Trainer's does the same for a job with `runtimePatches`. "
    "From Trainer 2.2 these fields are fixed, and the manifest's spelling counts as a change. Write what is stored.",
)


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
