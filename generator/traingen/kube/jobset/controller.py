"""Checks which controller manages a JobSet, and the Service through which its pods find one another."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.names import is_domain_and_path
from traingen.kube.jobset.view import JobSet
from traingen.kube.model import ClusterModel
from traingen.kube.names import JOBSET_GROUP, JOBSET_NAME, KUEUE, MULTIKUEUE
from traingen.kube.resource import Finding

MANAGER_INVALID = Rule(
    "manager-invalid",
    ERROR,
    "The name of a controller or of a patch's owner is not one that the cluster takes",
    "The cluster refuses the object. Write a JobSet's `managedBy` and the `manager` of a TrainJob's patch as a domain "
    "and a path, such as `example.com/tool`. In a TrainJob's `managedBy`, name either Trainer's own controller or "
    "MultiKueue.",
)
MANAGED_ELSEWHERE = Rule(
    "jobset-managed-elsewhere",
    WARNING,
    "A JobSet or Job is left to a controller that traingen does not know",
    "The controllers of JobSets and of Jobs ignore an object whose `managedBy` names another controller, so nothing "
    "runs unless that one is installed. Remove the field if it is not. In a JobSet this is an error with `lint "
    "--complete`, unless the field names MultiKueue and the manifests hold an AdmissionCheck for it.",
)
SUBDOMAIN_TAKEN = Rule(
    "subdomain-taken",
    WARNING,
    "The Service that gives a JobSet's pods their host names belongs to something else",
    "JobSet makes a headless Service named after the subdomain, by default its own name, unless one of that name "
    "exists. The pods then start, but cannot resolve one another. Rename one of the two.",
)

_JOBSET_CONTROLLER = "jobset.sigs.k8s.io/jobset-controller"
_JOB_CONTROLLER = "kubernetes.io/job-controller"


def has_multikueue_check(model: ClusterModel) -> bool:
    checks = model.all(KUEUE, "AdmissionCheck")
    return any(dig(check.data, "spec", "controllerName") == MULTIKUEUE for check in checks)


def check_managers(jobset: JobSet, model: ClusterModel) -> Iterator[Finding]:
    manager, path = jobset.spec.get("managedBy", _JOBSET_CONTROLLER), ("spec", "managedBy")
    if manager == _JOBSET_CONTROLLER:
        for job in jobset.jobs:
            yield from _check_job_manager(f"the Jobs of `{job.name}`", job.spec, job.path("template", *path), model)
    elif len(manager) > 63 or not is_domain_and_path(manager):
        message = f"`{manager}` is not a domain and a path of at most 63 characters, so the JobSet is refused"
        yield Finding(MANAGER_INVALID, path, message, "remove `managedBy`, or write it as `example.com/controller`")
    else:
        yield from _check_other_manager("JobSet's controller leaves this JobSet", manager, path, model)


def check_plain_job_manager(job: Data, model: ClusterModel) -> Iterator[Finding]:
    """Warn of a Job's `managedBy`. It is never an error: whoever writes the field on a Job has a controller in mind."""
    found = _check_job_manager("this Job", job.get("spec") or {}, ("spec", "managedBy"), model)
    return (finding._replace(severity=None) for finding in found)


def _check_job_manager(subject: str, spec: Data, path: FieldPath, model: ClusterModel) -> Iterator[Finding]:
    """Check a Job's `managedBy`. A malformed name is left to the Job's own validation."""
    if (manager := spec.get("managedBy")) and manager != _JOB_CONTROLLER and is_domain_and_path(manager):
        yield from _check_other_manager(f"Kubernetes leaves {subject}", manager, path, model)


def _check_other_manager(subject: str, manager: str, path: FieldPath, model: ClusterModel) -> Iterator[Finding]:
    complete = model.settings.complete
    if manager == MULTIKUEUE and (not complete or has_multikueue_check(model)):
        return
    message = f"{subject} to `{manager}`, and nothing runs without that"
    hint = "remove `managedBy` unless that controller is installed"
    yield Finding(MANAGED_ELSEWHERE, path, message, hint, severity=ERROR if complete else None)


def check_subdomain(jobset: JobSet, model: ClusterModel) -> Iterator[Finding]:
    network, subdomain = jobset.spec["network"], jobset.subdomain
    if not network["enableDNSHostnames"]:
        return
    conflict = None
    if service := model.get("", "Service", subdomain, jobset.namespace):
        selected = dig(service.data, "spec", "selector", JOBSET_NAME, default=jobset.name)
        if dig(service.data, "spec", "clusterIP") != "None" or selected != jobset.name:
            conflict = f"Service `{subdomain}` exists and is not the headless Service of this JobSet"
    elif network.get("subdomain"):
        users = model.derived("jobset subdomains", [(JOBSET_GROUP, "JobSet")], _subdomain_users)
        if others := [name for name in users.get((jobset.namespace, subdomain), ()) if name != jobset.name]:
            conflict = f"JobSet `{others[0]}` has the subdomain `{subdomain}` too"
    if conflict:
        path = ("spec", "network", "subdomain") if network.get("subdomain") else ("metadata", "name")
        message = f"{conflict}, so the pods may not be able to resolve one another"
        yield Finding(SUBDOMAIN_TAKEN, path, message, "set another `network.subdomain`")


def _subdomain_users(model: ClusterModel) -> dict[tuple[str, str], list[str]]:
    users: dict[tuple[str, str], list[str]] = {}
    for other in model.all(JOBSET_GROUP, "JobSet"):
        if other.name:
            subdomain = dig(other.data, "spec", "network", "subdomain") or other.name
            users.setdefault((other.namespace, subdomain), []).append(other.name)
    return users
