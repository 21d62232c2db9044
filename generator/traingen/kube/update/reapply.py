"""Finds the defaults that a JobSet loses when it is applied again, because JobSet writes them only on creation."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.kube.resource import Finding, is_dump
from traingen.kube.trainer.go_types import rewritten
from traingen.kube.update.rules import REFUSED

_JOBS: FieldPath = ("spec", "replicatedJobs")
_DEFAULTED_IN_JOBS: tuple[FieldPath, ...] = (
    ("template", "spec", "completionMode"),
    ("template", "spec", "template", "spec", "restartPolicy"),
)


def check_lost_defaults(old: Data, new: Data) -> Iterator[Finding]:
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
