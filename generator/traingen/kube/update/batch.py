"""Checks updates to a plain Job or Pod. For a Job it follows Kubernetes' `pkg/apis/batch/validation/validation.go`."""

from collections.abc import Iterator
from typing import Any

from traingen.base.data import Data, dig
from traingen.catalog.features import Feature
from traingen.kube.core.job import read_completions
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource
from traingen.kube.update.compare import FieldChange, change_at
from traingen.kube.update.jobs import LiveJob
from traingen.kube.update.jobsets import PLACEMENT
from traingen.kube.update.rules import NEW_JOB, refuse_change, refuse_immutable

_TEMPLATE = ("spec", "template")
_FIXED = ("selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy")
# What the API server fills in, by the name of the field.
_DEFAULTS: dict[str | int, Any] = {
    "apiVersion": "v1",
    "completionMode": "NonIndexed",
    "defaultMode": 0o644,
    "dnsPolicy": "ClusterFirst",
    "failureThreshold": 3,
    "periodSeconds": 10,
    "schedulerName": "default-scheduler",
    "scheme": "HTTP",
    "status": "True",
    "successThreshold": 1,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "timeoutSeconds": 1,
}
# A Job that was read from a cluster has these labels, and the API server restores them.
_GENERATED = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
# A Pod that was read from a cluster has these fields, and keeps them when a manifest leaves them out.
_ADDED_ON_ADMISSION = {
    *("enableServiceLinks", "nodeName", "preemptionPolicy", "priority", "resources", "restartPolicy"),
    *("serviceAccount", "serviceAccountName", "tolerations", "volumeMounts", "volumes"),
}


def check_job_update(job: LiveJob, new: Resource, model: ClusterModel) -> Iterator[Finding]:
    old = job.resource.data
    for field in _FIXED if dig(new.data, "spec", "selector") else _FIXED[1:]:
        if change := change_at(old, new.data, "spec", field, unless=_is_default):
            yield refuse_immutable(new, change, ("spec", field), NEW_JOB)
    yield from _check_completions(old, new)

    def is_allowed(change: FieldChange) -> bool:
        if job.suspended and _may_change_while_suspended(change, model):
            return True
        return _is_default(change) or _is_default_pull_policy(change, new.data) or change.path[-1] in _GENERATED

    if change := change_at(old, new.data, *_TEMPLATE, unless=is_allowed):
        if _may_change_while_suspended(change, model):
            yield refuse_change(new, change, "that can change only in a suspended Job that has not started", NEW_JOB)
        else:
            yield refuse_immutable(new, change, _TEMPLATE, NEW_JOB)


def _check_completions(old: Data, new: Resource) -> Iterator[Finding]:
    before, after = (read_completions(each.get("spec") or {}) for each in (old, new.data))
    in_step = dig(new.data, "spec", "parallelism", default=1) == after
    if before != after and not (dig(new.data, "spec", "completionMode") == "Indexed" and in_step):
        why = "it can change only in an `Indexed` Job, and together with `parallelism`"
        yield refuse_change(new, FieldChange(("spec", "completions"), before, after), why, NEW_JOB)


def _may_change_while_suspended(change: FieldChange, model: ClusterModel) -> bool:
    path = change.path[2:]
    resized = path[1:2] in (("containers",), ("initContainers",)) and path[3:4] == ("resources",)
    if resized and model.stack.supports(Feature.SUSPENDED_JOBS_RESIZABLE):
        return True
    return path[:2] in PLACEMENT or path[:3] == ("spec", "affinity", "nodeAffinity")


def _is_default(change: FieldChange) -> bool:
    field = change.path[-1]
    return field in _DEFAULTS and (change.old, change.new) in ((None, _DEFAULTS[field]), (_DEFAULTS[field], None))


def _is_default_pull_policy(change: FieldChange, owner: Data) -> bool:
    if change.path[-1] != "imagePullPolicy" or (change.old and change.new):
        return False
    name, _, digest = dig(owner, *change.path[:-1], "image", default="").rpartition("/")[2].partition("@")
    floating = name.endswith(":latest") or (":" not in name and not digest)
    return ("Always" if floating else "IfNotPresent") in (change.old, change.new)


def check_pod_update(old: Resource, new: Resource) -> Iterator[Finding]:
    gated = bool(dig(old.data, "spec", "schedulingGates"))

    def is_allowed(change: FieldChange) -> bool:
        if _may_change_in_pod(change) or (gated and change.path[1] in ("nodeSelector", "affinity")):
            return True
        if change.new is None and not _ADDED_ON_ADMISSION.isdisjoint(change.path):
            return True
        return _is_default(change) or _is_default_pull_policy(change, new.data)

    if change := change_at(old.data, new.data, "spec", unless=is_allowed):
        yield refuse_change(new, change, "only the images and a few other fields of a Pod can change")


def _may_change_in_pod(change: FieldChange) -> bool:
    path = change.path[1:]
    if path == ("tolerations",):
        return len(change.new or ()) > len(change.old or ())
    return path[0] in ("activeDeadlineSeconds", "schedulingGates") or path[2:] in (("image",), ("tolerationSeconds",))
