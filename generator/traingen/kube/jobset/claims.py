"""Checks volume claim policies, which make one claim per template (JobSet's `volume_claim_policy.go`)."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.names import dns_label_problem
from traingen.kube.core.admission import admit_claim
from traingen.kube.jobset.metadata import check_embedded_metadata
from traingen.kube.jobset.view import JobSet
from traingen.kube.model import ClusterModel
from traingen.kube.names import JOBSET_NAME
from traingen.kube.resource import Finding, prefix_paths

TEMPLATE_INVALID = Rule(
    "claim-template-invalid",
    ERROR,
    "A volume claim template does not fit its JobSet",
    "JobSet adds a volume with the template's name to the pods that mount it, and refuses a template for which it "
    "cannot. Give the template a valid volume name that no other template or volume has. Mount it in at least one "
    "container, and give it no namespace.",
)
CLAIM_EXISTS = Rule(
    "claim-template-exists",
    ERROR,
    "The claim that a JobSet would create exists already",
    "JobSet refuses the job unless the policy is `Retain` and the template repeats the claim's spec exactly, "
    "including what the cluster filled in. Mount the existing claim as an ordinary volume instead.",
)
CLAIM_NOT_SHARED = Rule(
    "claim-template-not-shared",
    WARNING,
    "Several pods mount a claim that only one node or pod can use",
    "Unlike a StatefulSet, a JobSet makes one claim per template, not one per pod. Pods on other nodes cannot start. "
    "Use the access mode `ReadWriteMany` or, for a disk per pod, an `ephemeral` volume.",
)


def claim_templates(spec: Data) -> Iterator[tuple[FieldPath, str, Data]]:
    """Yield each template's path within the JobSet's spec, its name and its content."""
    for index, policy in enumerate(spec.get("volumeClaimPolicies") or ()):
        for position, template in enumerate(policy.get("templates") or ()):
            name = dig(template, "metadata", "name", default="")
            yield ("volumeClaimPolicies", index, "templates", position), name, template


def check_claim_policies(spec: Data) -> Iterator[Finding]:
    """Check the schema's rules, which hold for a runtime too. Paths are relative to the JobSet's spec."""
    for index, policy in enumerate(spec.get("volumeClaimPolicies") or ()):
        if "templates" not in policy:
            message = "a volume claim policy needs `templates`, or the API server refuses it"
            yield Finding(TEMPLATE_INVALID, ("volumeClaimPolicies", index), message, "add one, or remove the policy")
    for path, name, template in claim_templates(spec):
        if dig(template, "metadata", "namespace"):
            message = f"claim template `{name}` must not have a namespace, or the API server refuses it"
            yield Finding(TEMPLATE_INVALID, (*path, "metadata", "namespace"), message, "remove it")


def check_claims(jobset: JobSet, model: ClusterModel) -> Iterator[Finding]:
    seen: set[str] = set()
    for within, name, template in claim_templates(jobset.spec):
        path = ("spec", *within)
        if name in seen:
            message = f"two claim templates are called `{name}`, so the JobSet is refused"
            yield Finding(TEMPLATE_INVALID, (*path, "metadata", "name"), message, "rename one")
        else:
            yield from _check_use(jobset, name, path, template)
        seen.add(name)
        yield from check_embedded_metadata("claim", path, template, (JOBSET_NAME,))
        yield from prefix_paths((*path, "spec"), admit_claim(template.get("spec") or {}, jobset.namespace, model))
        yield from _check_existing(jobset, name, path, template, model)


def _check_use(jobset: JobSet, name: str, path: FieldPath, template: Data) -> Iterator[Finding]:
    name_path = (*path, "metadata", "name")
    users = [job for job in jobset.jobs if job.mounts(name)]
    if problem := dns_label_problem(name):
        message = f"claim template `{name}` {problem}: it names a volume, so no pod is ever created"
        yield Finding(TEMPLATE_INVALID, name_path, message if name else "a claim template needs a name")
    elif not users:
        message = f"no container mounts claim template `{name}`, so the JobSet is refused"
        yield Finding(
            TEMPLATE_INVALID, name_path, message, f"add a volume mount named `{name}`, or remove the template"
        )
    for job in jobset.jobs:
        for index, volume in enumerate(job.pod.get("volumes", ())):
            if volume["name"] == name:
                message = f"volume `{name}` has the name of a claim template, so the JobSet is refused"
                hint = "remove the volume: JobSet adds it to the pods that mount the claim"
                yield Finding(TEMPLATE_INVALID, (*job.pod_path, "volumes", index, "name"), message, hint)
    pods = max((job.replicas * job.pods_per_job for job in users), default=0)
    modes = dig(template, "spec", "accessModes")
    if pods > 1 and modes in (["ReadWriteOnce"], ["ReadWriteOncePod"]):
        blocked = "those on other nodes" if modes == ["ReadWriteOnce"] else "all but the first"
        message = f"{pods} pods share the one claim `{name}`, which is `{modes[0]}`, so {blocked} cannot start"
        yield Finding(CLAIM_NOT_SHARED, (*path, "spec", "accessModes"), message, "use `ReadWriteMany`")


def _check_existing(
    jobset: JobSet, name: str, path: FieldPath, template: Data, model: ClusterModel
) -> Iterator[Finding]:
    claim = model.get("", "PersistentVolumeClaim", f"{name}-{jobset.name}", jobset.namespace)
    # In a dump of a cluster, the existing claim is the one that this JobSet made.
    if claim is None or jobset.metadata.get("uid"):
        return
    policy = dig(jobset.spec, *path[1:3])
    if policy["retentionPolicy"]["whenDeleted"] != "Retain":
        reason = "this policy is not `Retain`"
    elif {"volumeMode": "Filesystem", **dig(claim.data, "spec", default={})} != template.get("spec"):
        reason = "the template does not repeat its whole spec, `volumeMode` included"
    else:
        return
    message = f"claim `{claim.name}` exists and {reason}, so the JobSet is refused"
    yield Finding(CLAIM_EXISTS, path, message, "mount the claim as an ordinary volume, or rename the template")
