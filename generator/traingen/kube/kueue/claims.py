"""Checks pods that get their devices through resource claims, which Kueue counts only if it is configured to."""

from collections.abc import Iterator, Sequence

from traingen.base.diagnostics import ERROR, WARNING, Rule, Severity
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding

CLAIM_NOT_COUNTED = Rule(
    "quota-claim-not-counted",
    ERROR,
    "Kueue cannot charge a job's resource claims, and does not admit it",
    "From 0.18 Kueue admits no pod that names a ResourceClaim. It takes a ResourceClaimTemplate only if its "
    "configuration maps the device class to a resource, and by default it maps none; that is an error with `lint "
    "--complete`, and otherwise a warning. Earlier releases admit the job and charge nothing for the devices. Map the "
    "device class, or request the devices in `resources.limits`.",
)


def check_claims(pod_sets: Sequence[PodSet], kueue: Version, model: ClusterModel) -> Iterator[Finding]:
    if not Feature.CLAIMS_ARE_CHARGED.is_in(kueue):
        return
    for pods in pod_sets:
        for index, claim in enumerate(pods.spec.get("resourceClaims", ())):
            path = (*pods.spec_path, "resourceClaims", index)
            if name := claim.get("resourceClaimName"):
                message = f"Kueue cannot charge the pods for ResourceClaim `{name}`, so the job is never admitted"
                hint = "use a `resourceClaimTemplateName`, or ask for the devices in `resources.limits`"
                yield Finding(CLAIM_NOT_COUNTED, path, message, hint)
            elif name := claim.get("resourceClaimTemplateName"):
                message = f"the job is never admitted unless Kueue's configuration maps the device classes of `{name}`"
                hint = "list them in its `resources.deviceClassMappings`, or ask for the devices in `resources.limits`"
                severity: Severity | None = None if model.settings.complete else WARNING
                yield Finding(CLAIM_NOT_COUNTED, path, message, hint, severity=severity)
