"""Checks updates to a JobSet, by a user or by Trainer, after JobSet's `pkg/webhooks/jobset_webhook.go` and its CRD."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.kube.jobset.defaults import with_defaults
from traingen.kube.resource import Finding, Resource, is_dump
from traingen.kube.trainer.go_types import rewritten
from traingen.kube.update.compare import FieldChange, change_at, change_if_both, find_changes
from traingen.kube.update.jobs import LiveJob
from traingen.kube.update.rules import DISRUPTS, IGNORED, NEW_JOB, REFUSED, refuse_change, refuse_immutable

#: JobSet's CRD makes these immutable. A runtime embeds that schema, so they are immutable there too.
POLICIES = ("network", "successPolicy", "failurePolicy", "startupPolicy", "volumeClaimPolicies")
#: What a pod template may change while its job is suspended.
PLACEMENT = (
    ("metadata", "labels"),
    ("metadata", "annotations"),
    ("spec", "nodeSelector"),
    ("spec", "tolerations"),
    ("spec", "schedulingGates"),
)

_JOBS: FieldPath = ("spec", "replicatedJobs")
_DEFAULTED_IN_JOBS: tuple[FieldPath, ...] = (
    ("template", "spec", "completionMode"),
    ("template", "spec", "template", "spec", "restartPolicy"),
)


def check_jobset_update(job: LiveJob, new: Resource) -> Iterator[Finding]:
    old_data, new_data = with_defaults(job.resource.data), with_defaults(new.data)
    for field in ("successPolicy", "startupPolicy", "network"):
        # An omitted field is kept if JobSet filled it in, and removed otherwise. Neither case is refused.
        if dig(new.data, "spec", field) is None:
            new_data["spec"][field] = old_data["spec"][field]
    suspended = job.suspended or job.stays_suspended(new)
    found = list(find_refused_changes(old_data, new_data, suspended=suspended))
    for change in found:
        if _is_placement(change):
            yield refuse_change(new, change, "that can change only while the JobSet is suspended", NEW_JOB)
        else:
            yield refuse_immutable(new, change, change.path[:2], NEW_JOB)
    if found:
        return
    yield from _check_lost_defaults(job.resource.data, new.data)
    if not job.ended:
        yield from _check_network_kept(job.resource.data, new.data)
        yield from _check_ignored(old_data, new_data, job.running)


def find_refused_changes(old: Data, new: Data, *, suspended: bool) -> Iterator[FieldChange]:
    """Yield the first change in each immutable field of two defaulted JobSets. `suspended` is true if either is."""
    policies = (change_if_both(old, new, "spec", field) for field in POLICIES)
    jobs = change_at(old, new, *_JOBS, unless=lambda change: suspended and _is_placement(change))
    return filter(None, (*policies, change_at(old, new, "spec", "managedBy"), jobs))


def find_removed_placement(old: Data, new: Data) -> Iterator[FieldChange]:
    found = find_changes(dig(old, *_JOBS), dig(new, *_JOBS), _JOBS)
    return (change for change in found if change.new is None and _is_placement(change))


def _is_placement(change: FieldChange) -> bool:
    return change.path[3:6] == ("template", "spec", "template") and change.path[6:8] in PLACEMENT


def _check_network_kept(old: Data, new: Data) -> Iterator[Finding]:
    """Report the removal of a `network` block that the old manifest set. The apply removes its defaults too."""
    if dig(old, "spec", "network") and dig(new, "spec", "network") is None and not is_dump(old):
        message = "`network` is removed; that is accepted, but JobSet's controller then keeps failing on this JobSet"
        yield Finding(DISRUPTS, ("spec", "network"), message, NEW_JOB)


def _check_ignored(old: Data, new: Data, running: bool) -> Iterator[Finding]:
    if running and (change := change_at(old, new, "spec", "coordinator")):
        yield Finding(IGNORED, change.path, f"{change}, but the running pods keep the old coordinator", NEW_JOB)
    if change := change_at(old, new, "spec", "volumeClaimPolicies"):
        message = f"{change}, but the JobSet's Jobs exist already and keep their volumes"
        yield Finding(IGNORED, change.path, message, NEW_JOB)
    for change in find_removed_placement(old, new):
        message = f"{change}, but on resuming JobSet only adds to its Jobs, so their pods keep it"
        yield Finding(IGNORED, change.path, message, NEW_JOB)


def _check_lost_defaults(old: Data, new: Data) -> Iterator[Finding]:
    """Report each default that the apply would remove. Both JobSets must have the same replicated jobs.

    A default survives an apply, unless the old manifest set it or it is in a list that is replaced as a whole. An
    object that was read from a cluster does not show which values a manifest set.
    """
    for index in () if is_dump(old) else range(len(dig(new, *_JOBS, default=()))):
        for path in ((*_JOBS, index, *inside) for inside in _DEFAULTED_IN_JOBS):
            if (value := dig(old, *path)) and dig(new, *path) is None:
                yield _report_lost(path, value)
    for field in ("enableDNSHostnames", "publishNotReadyAddresses"):
        path = ("spec", "network", field)
        if dig(old, *path) and dig(new, *path[:2]) is not None and dig(new, *path) is None and not is_dump(old):
            yield _report_lost(path, "true")
    for index, rule in enumerate(dig(new, "spec", "failurePolicy", "rules", default=())):
        if not rule.get("name"):
            yield _report_lost(("spec", "failurePolicy", "rules", index, "name"), f"failurePolicyRule{index}")
    if dig(old, "spec", "volumeClaimPolicies"):
        for index, policy in enumerate(dig(new, "spec", "volumeClaimPolicies", default=())):
            if policy.get("retentionPolicy") is None:
                yield _report_lost(("spec", "volumeClaimPolicies", index, "retentionPolicy"), "{whenDeleted: Delete}")
            for position, template in enumerate(policy.get("templates") or ()):
                yield from _check_claim_template(
                    template, ("spec", "volumeClaimPolicies", index, "templates", position)
                )


def _check_claim_template(template: Data, path: FieldPath) -> Iterator[Finding]:
    if template.get("status") is None:
        yield _report_lost((*path, "status"), "{}")
    for inside, stored in rewritten(template.get("spec") or {}, (*path, "spec")):
        if stored is not None:
            message = (
                f"JobSet has stored `{inside[-1]}` as `{stored}`, and that may not change, so the update is refused"
            )
            yield Finding(REFUSED, inside, message, f'write `"{stored}"`')


def _report_lost(path: FieldPath, value: str) -> Finding:
    message = f"`{path[-1]}` is left out, and JobSet fills it in only on creation, so the update is refused"
    return Finding(REFUSED, path, message, f"write `{path[-1]}: {value}`")
