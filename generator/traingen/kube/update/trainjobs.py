"""Checks updates to a TrainJob, and to a runtime that TrainJobs refer to."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from traingen.base.data import Data, FieldPath, clone, dig
from traingen.base.diagnostics import Rule
from traingen.base.words import listing
from traingen.catalog.features import Feature
from traingen.catalog.pairings import built_in_trainer, override_field, pairing_problem
from traingen.catalog.profiles import Stack
from traingen.catalog.versions import Version
from traingen.kube.facts import Subjects
from traingen.kube.kinds.registry import read_pod_sets
from traingen.kube.names import TRAINER_GROUP
from traingen.kube.resource import Finding, Resource
from traingen.kube.trainer.expand import outline
from traingen.kube.trainer.names import CLUSTER_RUNTIME, CONTROLLER, HOSTFILE_VOLUME, RENDEZVOUS_PORT, SSH_VOLUME
from traingen.kube.trainer.overrides import FIXED_IN_PATCHES, PATCHED_JOBS
from traingen.kube.trainer.policies import jax, mpi, torch, xgboost
from traingen.kube.update.compare import FieldChange, change_at, change_if_both, find_changes
from traingen.kube.update.jobs import LiveJob
from traingen.kube.update.jobsets import POLICIES, find_refused_changes, find_removed_placement
from traingen.kube.update.rules import DISRUPTS, IGNORED, NEW_JOB, REFUSED, refuse_change, refuse_immutable

_DEFAULT_RUNTIME = {"apiGroup": TRAINER_GROUP, "kind": CLUSTER_RUNTIME}
_POLICY_VARIABLES = {*jax.VARIABLES, *mpi.VARIABLES, *torch.VARIABLES, *xgboost.VARIABLES}
_POLICY_VOLUMES = (HOSTFILE_VOLUME, SSH_VOLUME)
_OVERRIDES = ("spec", "podTemplateOverrides")
_POD = ("template", "spec", "template", "spec")
_TEMPLATE = ("spec", "template", "spec")


class _Effect(NamedTuple):
    """What an accepted change does to a job."""

    rule: Rule
    text: str  # the end of a sentence whose subject is the job


_UNCHANGED = _Effect(IGNORED, "runs on without the change")
_UNCHANGED_LATER = _Effect(IGNORED, "will resume without the change")
_KEPT = _Effect(IGNORED, "will resume with what was removed, since JobSet only adds to its Jobs")
_UNSTOPPABLE = _Effect(IGNORED, "runs on without the change, and can no longer be suspended")
_NOT_STOPPED = _Effect(DISRUPTS, "is reported as suspended while its pods run on, since JobSet refuses the change")
_NOT_RESUMABLE = _Effect(DISRUPTS, "can never be resumed, since JobSet refuses the change")
_REQUEUED = _Effect(DISRUPTS, "is stopped by Kueue and queued again, and its new pods still lack the change")
_OUTSIDE_QUOTA = _Effect(DISRUPTS, "loses its quota and is stuck, with its old pods running outside the queue")


def check_trainjob_update(job: LiveJob, new: Resource, trainer: Version, stack: Stack) -> Iterator[Finding]:
    old = job.resource.data
    refusals = list(_check_fixed_fields(old, new, trainer))
    if job.admitted and (kept := dig(old, *_OVERRIDES)) and dig(new.data, *_OVERRIDES) is None:
        message = f"`{_OVERRIDES[1]}` is removed, but Kueue has taken that list over, so the job keeps it"
        yield Finding(IGNORED, _OVERRIDES, message, NEW_JOB)
        new = Resource({**new.data, "spec": {**dig(new.data, "spec", default={}), _OVERRIDES[1]: kept}}, new.locate)
    else:
        refusals += _check_overrides(job, new, trainer)
    yield from refusals
    free = ("suspend", "activeDeadlineSeconds", "managedBy", "runtimeRef")
    change = change_at(
        job.resource.data, new.data, "spec", unless=lambda it: it.path[1] in free or it.path[-1] == "time"
    )
    if refusals or job.ended or change is None:
        return
    if job.runtime and job.jobset:
        effect = _predict_effect(job, new.data, job.runtime.data, trainer, stack, stopping=job.stays_suspended(new))
    elif change.path[1] not in ("trainer", "initializer"):
        effect = _UNCHANGED if job.running else None
    else:
        effect = _NOT_RESUMABLE if job.suspended else _OUTSIDE_QUOTA if job.admitted else _UNSTOPPABLE
    if effect:
        yield Finding(effect.rule, change.path, f"{change}; that is accepted, but the job {effect.text}", NEW_JOB)


def _check_fixed_fields(old: Data, new: Resource, trainer: Version) -> Iterator[Finding]:
    path = ("spec", "runtimeRef")
    before, after = (_DEFAULT_RUNTIME | dig(each, *path, default={}) for each in (old, new.data))
    found = [next(find_changes(before, after, path), None)]
    found.append(change_at(old, new.data, "spec", "managedBy", default=CONTROLLER))
    if Feature.IMMUTABLE_TRAINER_BLOCK.is_in(trainer):
        fields = ("trainer", "initializer", "activeDeadlineSeconds")
        found += (change_if_both(old, new.data, "spec", field) for field in fields)
    for change in filter(None, found):
        yield refuse_immutable(new, change, change.path[:2], NEW_JOB)


def _check_overrides(job: LiveJob, new: Resource, trainer: Version) -> Iterator[Finding]:
    path = ("spec", override_field(trainer))
    old_items, new_items = (_without_times(dig(each.data, *path, default=())) for each in (job.resource, new))
    change = next(find_changes(old_items, new_items, path), None)
    keyed = Feature.RUNTIME_PATCHES.is_in(trainer)
    if change is None:
        if new_items and job.admitted and not keyed:
            message = (
                f"Kueue has added its own entries to the running job's `{path[1]}`, and applying this manifest would "
                "take them away, so the update is refused"
            )
            hint = "leave the job as it is; in new jobs, put these settings in the runtime"
            yield Finding(REFUSED, path, message, hint)
    elif keyed and (frozen := list(_find_fixed_in_patches(old_items, new_items, path))):
        yield from (refuse_immutable(new, each, field, NEW_JOB) for each, field in frozen)
    elif job.running or not (job.stays_suspended(new) or (keyed and job.suspended)):
        what = "that" if change.path == path else f"`{path[1]}`"
        hint = "suspend the job, change this in a second update, and resume it in a third"
        why = f"{what} can change only while the job is suspended"
        yield refuse_change(new, change, why, NEW_JOB if job.workload else hint)


def _without_times(items: Iterable[Data]) -> list[Data]:
    return [{key: value for key, value in item.items() if key != "time"} for item in items]


def _find_fixed_in_patches(
    old: list[Data], new: list[Data], path: FieldPath
) -> Iterator[tuple[FieldChange, FieldPath]]:
    for index, old_patch, new_patch in _pair_items(old, new, "manager"):
        old_jobs, new_jobs = (dig(each, *PATCHED_JOBS, default=[]) for each in (old_patch, new_patch))
        for position, old_job, new_job in _pair_items(old_jobs, new_jobs, "name"):
            for field in FIXED_IN_PATCHES:
                if change := change_if_both(old_job, new_job, *_POD, field):
                    yield change._replace(path=(*path, index, *PATCHED_JOBS, position, *change.path)), (field,)


def _pair_items(old: list[Data], new: list[Data], key: str) -> Iterator[tuple[int, Data, Data]]:
    """Yield the items that two keyed lists share, with their index in the new list."""
    by_key = {item.get(key): item for item in old}
    return ((index, by_key[item.get(key)], item) for index, item in enumerate(new) if item.get(key) in by_key)


def check_runtime_update(
    old: Resource, new: Resource, jobs: Iterable[LiveJob], trainer: Version, stack: Stack
) -> Iterator[Finding]:
    """Check an update to a runtime, and its effect on the TrainJobs in `jobs`, which refer to it."""
    hint = "put it back, and give new jobs a runtime with a new name"
    refusals = [
        refuse_immutable(new, change, field, hint) for change, field in _find_fixed_in_runtime(old.data, new.data)
    ]
    yield from refusals
    change = change_at(old.data, new.data, "spec")
    if refusals or change is None:
        return
    affected: dict[_Effect, list[str]] = {}
    for job in jobs:
        if not job.ended and (effect := _predict_runtime_effect(job, new.data, trainer, stack)):
            affected.setdefault(effect, []).append("/".join(filter(None, (job.resource.namespace, job.resource.name))))
    for effect, names in affected.items():
        subject = ("each of the TrainJobs " if len(names) > 1 else "TrainJob ") + listing(f"`{name}`" for name in names)
        message = f"{change}; that is accepted, but {subject} {effect.text}"
        yield Finding(effect.rule, change.path, message, hint, facts=Subjects(names=tuple(names)))


def _find_fixed_in_runtime(old: Data, new: Data) -> Iterator[tuple[FieldChange, FieldPath]]:
    old_spec, new_spec = _with_crd_defaults(old), _with_crd_defaults(new)
    for field in POLICIES:
        if change := change_if_both(old_spec, new_spec, field):
            yield change._replace(path=(*_TEMPLATE, *change.path)), (field,)
    old_jobs, new_jobs = (each.get("replicatedJobs") or [] for each in (old_spec, new_spec))
    for index, old_job, new_job in _pair_items(old_jobs, new_jobs, "name"):
        if change := change_if_both(old_job, new_job, "dependsOn"):
            yield change._replace(path=(*_TEMPLATE, "replicatedJobs", index, *change.path)), ("dependsOn",)


def _with_crd_defaults(runtime: Data) -> Data:
    spec: Data = clone(dig(runtime, *_TEMPLATE, default={}))
    if spec.get("failurePolicy") is not None:
        spec["failurePolicy"].setdefault("restartStrategy", "Recreate")
    for policy in spec.get("volumeClaimPolicies") or ():
        if policy.get("retentionPolicy") is not None:
            policy["retentionPolicy"].setdefault("whenDeleted", "Delete")
    return spec


def _predict_runtime_effect(job: LiveJob, runtime: Data, trainer: Version, stack: Stack) -> _Effect | None:
    unchanged = _UNCHANGED if job.running else _UNCHANGED_LATER
    if Feature.RUNTIME_SNAPSHOT.is_in(trainer):
        return _REQUEUED if _kueue_sees_other_pods(job, job.resource.data, runtime, stack) else unchanged
    jobset = outline(job.resource.data, runtime, trainer).jobset
    if jobset is None or jobset == job.jobset:
        return unchanged
    return _predict_effect(job, job.resource.data, runtime, trainer, stack, stopping=False)


def _predict_effect(
    job: LiveJob, trainjob: Data, runtime: Data, trainer: Version, stack: Stack, *, stopping: bool
) -> _Effect | None:
    """Return what happens when Trainer starts to build the job's JobSet from `trainjob` and `runtime`."""
    jobset = outline(trainjob, runtime, trainer).jobset
    is_refused = bool(job.jobset and jobset and any(find_refused_changes(job.jobset, jobset, suspended=True)))
    if not job.running:
        kept = job.jobset and jobset and any(find_removed_placement(job.jobset, jobset))
        return _NOT_RESUMABLE if is_refused else _KEPT if kept else None
    if _kueue_sees_other_pods(job, trainjob, runtime, stack):
        return _OUTSIDE_QUOTA if is_refused else _REQUEUED
    if stopping:
        return _NOT_STOPPED if is_refused else None
    return _UNSTOPPABLE if is_refused else _UNCHANGED


def _kueue_sees_other_pods(job: LiveJob, trainjob: Data, runtime: Data, stack: Stack) -> bool:
    """Return whether Kueue now builds other pod counts or containers for the job than it admitted."""
    if not job.admitted or job.runtime is None or stack.kueue is None or pairing_problem(stack.trainer, stack.kueue):
        return False
    trainer = built_in_trainer(stack.kueue)
    old, new = outline(job.resource.data, job.runtime.data, trainer).jobset, outline(trainjob, runtime, trainer).jobset
    return bool(old and new and any(find_changes(_summarize_pods(old), _summarize_pods(new), ("podSets",))))


def _summarize_pods(jobset: Data) -> list[Data]:
    return [
        {"count": pods.size}
        | {
            field: list(map(_without_policy, dig(jobset, *pods.spec_path, field, default=())))
            for field in ("initContainers", "containers")
        }
        for pods in read_pod_sets(jobset)
    ]


def _without_policy(container: Data) -> Data:
    """Remove the variables, port and mounts of an ML policy from a container. Kueue does not add them."""
    return container | {
        "env": [it for it in container.get("env", ()) if it["name"] not in _POLICY_VARIABLES],
        "ports": [it for it in container.get("ports", ()) if it.get("containerPort") != RENDEZVOUS_PORT],
        "volumeMounts": [it for it in container.get("volumeMounts", ()) if it["name"] not in _POLICY_VOLUMES],
    }
