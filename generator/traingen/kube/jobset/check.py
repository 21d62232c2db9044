"""Checks a JobSet against its schema's rules and its webhook, and checks the Jobs that it would create.

It models `pkg/webhooks/jobset_webhook.go` in kubernetes-sigs/jobset.
"""

from collections.abc import Container, Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.kube.core.job import check_job
from traingen.kube.facts import MissingObject
from traingen.kube.jobset.claims import check_claim_policies, check_claims, claim_templates
from traingen.kube.jobset.controller import check_managers, check_subdomain
from traingen.kube.jobset.failure_policy import check_failure_policy
from traingen.kube.jobset.metadata import check_embedded_metadata, own_labels
from traingen.kube.jobset.names import check_name_length, check_name_parts, check_own_name, job_name
from traingen.kube.jobset.order import check_coordinator, check_dependencies, check_startup_order, check_success_policy
from traingen.kube.jobset.placement import check_placement
from traingen.kube.jobset.sizes import check_object_quotas, check_sizes
from traingen.kube.jobset.view import JobSet, ReplicatedJob
from traingen.kube.model import REFERENCE_MISSING, ClusterModel
from traingen.kube.resource import Finding, Resource, prefix_paths
from traingen.kube.schema.values import FIELD_MISSING

_CHECKS = (
    check_name_parts,
    check_name_length,
    check_sizes,
    check_dependencies,
    check_success_policy,
    check_failure_policy,
    check_coordinator,
)
_CHECKS_WITH_MODEL = (check_managers, check_placement, check_subdomain, check_claims, check_object_quotas)


def check_jobset(resource: Resource, model: ClusterModel, provided: Container[str] = ()) -> Iterator[Finding]:
    """Check a JobSet. `provided` names the objects that its owner creates, which are therefore not missing."""
    jobset = JobSet(resource)
    if resource.owner:
        # Its name and the schema's rules were checked on the TrainJob and the runtime, but this metadata was not.
        yield from check_embedded_metadata("JobSet", (), resource.data)
    else:
        yield from check_own_name(jobset)
        yield from prefix_paths(("spec",), check_template(jobset.spec))
    for check in (*_CHECKS, _check_written_as_null):
        yield from check(jobset)
    for check_with_model in _CHECKS_WITH_MODEL:
        yield from check_with_model(jobset, model)
    for job in jobset.jobs:
        # JobSet's webhook does not look into a Job template; its controller tries to create the Job for ever.
        labels = own_labels(jobset, job)
        yield from check_embedded_metadata("Job", job.path("template"), job.data["template"], labels)
        name = job_name(jobset.name, job)
        for finding in check_job(_created_job(jobset, job), name, jobset.namespace, model, labels):
            is_provided = finding.rule is REFERENCE_MISSING and finding.facts_as(MissingObject).name in provided
            if not is_provided and not _is_already_checked(finding, job, labels):
                yield finding._replace(path=job.path("template", *finding.path))


def check_template(spec: Data) -> Iterator[Finding]:
    """Check the rules in JobSet's schema, which a runtime inherits. Paths are relative to the JobSet's spec."""
    yield from check_startup_order(spec)
    yield from check_claim_policies(spec)


def _created_job(jobset: JobSet, job: ReplicatedJob) -> Data:
    pod = dict(job.pod)
    if jobset.spec["network"]["enableDNSHostnames"]:
        # The controller overwrites it with a name that has been checked.
        pod.pop("subdomain", None)
    if claims := {name for _, name, _ in claim_templates(jobset.spec) if job.mounts(name)}:
        volumes = pod["volumes"] = list(pod.get("volumes", ()))
        for name in sorted(claims - {volume["name"] for volume in volumes}):
            volumes.append({"name": name, "persistentVolumeClaim": {"claimName": f"{name}-{jobset.name}"}})
    return {"spec": {**job.spec, "template": {**job.spec["template"], "spec": pod}}}


def _is_already_checked(finding: Finding, job: ReplicatedJob, labels: Data) -> bool:
    """Return whether a finding is about what JobSet adds to a Job: its name, labels or claim volumes."""
    match finding.path:
        case ("spec", "template", "spec", "volumes", int(index), *_):
            return index >= len(job.pod.get("volumes", ()))
        case ("spec", "template", "metadata", "labels", key):
            return key in labels
    return finding.path == ("metadata", "name")


def _check_written_as_null(jobset: JobSet) -> Iterator[Finding]:
    """Find absent optional fields that JobSet's webhook writes as null, which the schema then refuses."""
    for job in jobset.jobs:
        for index, volume in enumerate(job.pod.get("volumes", ())):
            if "projected" in volume and "sources" not in volume["projected"]:
                yield _missing((*job.pod_path, "volumes", index, "projected"), "sources", "add one")
            elif "ephemeral" in volume:
                within = ("ephemeral", "volumeClaimTemplate")
                yield from _check_claim(dig(volume, *within), (*job.pod_path, "volumes", index, *within))
    for path, _, template in claim_templates(jobset.spec):
        yield from _check_claim(template, ("spec", *path))


def _check_claim(template: Data | None, path: FieldPath) -> Iterator[Finding]:
    for key in ("dataSource", "dataSourceRef"):
        if (source := dig(template, "spec", key)) and "apiGroup" not in source:
            yield _missing((*path, "spec", key), "apiGroup", 'to copy a claim, write `apiGroup: ""`')


def _missing(path: FieldPath, field: str, hint: str) -> Finding:
    return Finding(FIELD_MISSING, path, f"in a JobSet, `{path[-1]}` needs `{field}`, or the JobSet is refused", hint)
