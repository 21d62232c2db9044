"""Raises or lowers the severity of findings about objects that are already on the cluster."""

from collections.abc import Iterable

from traingen.base.data import dig
from traingen.base.diagnostics import ERROR, WARNING
from traingen.kube import checker
from traingen.kube.core.limit_range import OUTSIDE_LIMIT_RANGE
from traingen.kube.core.pod_security import POD_SECURITY
from traingen.kube.core.quota import RESOURCE_QUOTA_EXCEEDED, RESOURCE_QUOTA_UNSPECIFIED
from traingen.kube.jobset.failure_policy import RULE_INVALID
from traingen.kube.jobset.order import COORDINATOR_INVALID, JOB_UNKNOWN
from traingen.kube.kinds.registry import JOB_KINDS
from traingen.kube.kueue import gates, placement, shortage
from traingen.kube.kueue.charge import CHARGE_OUT_OF_RANGE
from traingen.kube.model import REFERENCE_MISSING, ClusterModel
from traingen.kube.names import PRIORITY_CLASS, QUEUE_PATH
from traingen.kube.resource import Finding, Resource, is_error
from traingen.kube.schema.values import QUANTITY_UNQUOTED
from traingen.kube.trainer.names import NAMESPACED_RUNTIME
from traingen.kube.trainer.resuming import RESPELT
from traingen.kube.trainer.runtime_rules import ANCESTOR_JOB_INVALID
from traingen.kube.update.jobs import read_live_job

_AT_ADMISSION = {
    *(CHARGE_OUT_OF_RANGE, gates.NAMESPACE_NOT_SELECTED, gates.QUEUE_INACTIVE, gates.QUEUE_STOPPED),
    *(placement.TWO_TOPOLOGY_FLAVORS, shortage.NEVER_FITS, shortage.NO_FLAVOR, shortage.NOT_COVERED),
}
_READ_AT_ADMISSION = (QUEUE_PATH, ("metadata", "labels", PRIORITY_CLASS))
_OF_NEW_JOBSETS = frozenset((COORDINATOR_INVALID, JOB_UNKNOWN, RULE_INVALID))
_AT_POD_CREATION = frozenset((OUTSIDE_LIMIT_RANGE, POD_SECURITY, RESOURCE_QUOTA_EXCEEDED, RESOURCE_QUOTA_UNSPECIFIED))


def adjust_severities(findings: Iterable[Finding], before: ClusterModel, namespace: str = "default") -> list[Finding]:
    """Adjust the findings about the new objects. `namespace` applies to objects that name none."""
    return [_adjust_severity(finding, before, namespace) for finding in findings]


def _adjust_severity(finding: Finding, before: ClusterModel, namespace: str) -> Finding:
    new = finding.resource and (finding.resource.owner or finding.resource)
    old = new and (
        before.get(new.group, new.kind, new.name, new.namespace or namespace)
        or before.get(new.group, new.kind, new.name)
    )
    if new is None or old is None:
        return finding
    is_job, reason = (old.group, old.kind) in JOB_KINDS, ""
    if not is_error(finding):
        if finding.rule is QUANTITY_UNQUOTED or (finding.rule is RESPELT and _is_not_respelt(finding, old, new)):
            reason = f"this {old.kind} exists already, so the update is refused"
    elif _is_checked_only_at_creation(finding, old):
        reason = f"this {old.kind} exists already, and only a new one is refused for that"
    elif is_job and _is_about_admission(finding) and read_live_job(old, before).admitted:
        reason = "this job was admitted earlier, so that matters only once it is evicted"
    elif is_job and finding.rule in _AT_POD_CREATION and _has_pods(old, before):
        reason = "this job's pods exist already, so that matters only once one is replaced"
    if not reason:
        return finding
    return finding._replace(severity=WARNING if is_error(finding) else ERROR, details=(*finding.details, reason))


def _is_not_respelt(finding: Finding, old: Resource, new: Resource) -> bool:
    """Return whether Trainer's webhook leaves the value as written. It rewrites only if a patch is added or changed."""
    patches = dig(old.data, "spec", "runtimePatches", default=())
    known = [{**patch, "time": None} for patch in patches]
    kept = all({**patch, "time": None} in known for patch in dig(new.data, "spec", "runtimePatches", default=()))
    return kept and dig(old.data, *finding.path[:2]) is not None


def _is_checked_only_at_creation(finding: Finding, old: Resource) -> bool:
    if old.kind == "JobSet":
        return finding.rule in _OF_NEW_JOBSETS and finding.path[1:2] in (("coordinator",), ("failurePolicy",))
    return old.kind == NAMESPACED_RUNTIME and finding.rule is ANCESTOR_JOB_INVALID


def _is_about_admission(finding: Finding) -> bool:
    return finding.rule in _AT_ADMISSION or (finding.rule is REFERENCE_MISSING and finding.path in _READ_AT_ADMISSION)


def _has_pods(job: Resource, model: ClusterModel) -> bool:
    return read_live_job(job, model).running and not any(map(is_error, checker.check([job], model).findings))
