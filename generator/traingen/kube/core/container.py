"""Validates one container of a pod."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.words import suggest
from traingen.kube.core import probes
from traingen.kube.core.env import ENV_INVALID, check_env, check_env_from, check_old_names
from traingen.kube.core.mounts import check_devices, check_mounts, check_volume_use
from traingen.kube.core.ports import check_ports
from traingen.kube.core.resources import check_resources
from traingen.kube.core.security import check_container_context
from traingen.kube.core.shapes import DNS_LABEL, Shape, choice, list_of, shown, strict
from traingen.kube.core.volumes import PULL_POLICY, list_sources
from traingen.kube.resource import Finding, prefix_paths

CONTAINER_INVALID = Rule(
    "container-invalid",
    ERROR,
    "A container has a bad name, or a setting that Kubernetes does not know",
    "Kubernetes refuses the pod. Use a name of up to 63 lower-case letters, digits and `-`, and spell policies "
    "exactly as Kubernetes does. Before Kubernetes 1.35, set a container's `restartPolicy` only on a sidecar.",
)
IMAGE_MISSING = Rule(
    "container-image-missing",
    ERROR,
    "A container has no image",
    "The Job can never be created. JobSets and runtimes are accepted without an image, because another layer may set "
    "it. Set `image` on the container or in one of those layers.",
)
RESOURCE_CLAIM_INVALID = Rule(
    "resource-claim-invalid",
    ERROR,
    "A claim on a dynamically allocated device is malformed",
    "Kubernetes refuses the pod. Make each of its `resourceClaims` name one ResourceClaim or one "
    "ResourceClaimTemplate. In a container, refer to a claim once, by its name in the pod.",
)

_CONTAINER = Shape(
    CONTAINER_INVALID,
    "a container",
    needs=("name",),
    name=DNS_LABEL,
    imagePullPolicy=PULL_POLICY,
    terminationMessagePolicy=choice("File", "FallbackToLogsOnError"),
    env=check_env,
    envFrom=check_env_from,
    ports=check_ports,
    resources=check_resources,
    volumeMounts=check_mounts,
    volumeDevices=check_devices,
    securityContext=check_container_context,
    livenessProbe=probes.check_restarting_probe,
    startupProbe=probes.check_restarting_probe,
    readinessProbe=probes.check_readiness_probe,
    lifecycle=probes.check_lifecycle,
    restartPolicyRules=list_of(
        CONTAINER_INVALID,
        "a restart rule",
        needs=("action", "exitCodes"),
        action=choice("Restart", "RestartAllContainers"),
        exitCodes=Shape(CONTAINER_INVALID, "`exitCodes`", needs=("operator",), operator=choice("In", "NotIn")),
    ),
    resizePolicy=list_of(
        CONTAINER_INVALID,
        "a resize policy",
        unique="resourceName",
        needs=("resourceName", "restartPolicy"),
        resourceName=choice("cpu", "memory"),
        restartPolicy=choice("NotRequired", "RestartContainer"),
    ),
)


def list_containers(pod: Data) -> list[tuple[FieldPath, Data]]:
    """Return the init containers and containers of a pod spec, each with its path."""
    return [
        ((key, index), container)
        for key in ("initContainers", "containers")
        for index, container in enumerate(pod.get(key) or ())
    ]


def check_container(
    container: Data, pod: Data, volumes: dict[str, Data], gates: frozenset[str], *, is_init: bool
) -> list[Finding]:
    found = _CONTAINER(container)
    if not container.get("image"):
        found.append(Finding(IMAGE_MISSING, ("image",), f"container `{container.get('name')}` has no `image`"))
    found += check_volume_use(container, volumes)
    if is_init and container.get("restartPolicy") in (None, "Never", "OnFailure"):
        found += probes.check_no_probes(container)
    elif container.get("lifecycle"):
        found += probes.check_sleeps(container, pod, gates)
    if "restartPolicy" in container or "resizePolicy" in container or "restartPolicyRules" in container:
        found += _check_restarts(container, pod, gates, is_init)
    if claims := (container.get("resources") or {}).get("claims"):
        found += prefix_paths(("resources", "claims"), _check_claim_use(claims, pod))
    if "EnvFiles" in gates:
        found += _check_env_files(container, volumes)
    if "RelaxedEnvironmentVariableValidation" not in gates:
        found += check_old_names(container)
    return found


def _check_restarts(container: Data, pod: Data, gates: frozenset[str], is_init: bool) -> Iterator[Finding]:
    policy, has_rules = container.get("restartPolicy"), "ContainerRestartRules" in gates
    if policy is None:
        if container.get("restartPolicyRules"):
            yield Finding(CONTAINER_INVALID, ("restartPolicyRules",), "`restartPolicyRules` needs `restartPolicy`")
    elif has_rules or is_init:
        policies = choice("Always", "OnFailure", "Never") if has_rules else choice("Always")
        yield from strict(policies).findings(CONTAINER_INVALID, "restartPolicy", policy)
    else:
        message = "only an init container can have a `restartPolicy` of its own"
        yield Finding(CONTAINER_INVALID, ("restartPolicy",), message, "set it on the pod")
    for index, resize in enumerate(container.get("resizePolicy") or ()):
        if resize.get("restartPolicy") == "RestartContainer" and pod.get("restartPolicy") == "Never":
            message = "a resize cannot restart a container in a pod with `restartPolicy: Never`"
            yield Finding(CONTAINER_INVALID, ("resizePolicy", index, "restartPolicy"), message, "write `NotRequired`")


def _check_env_files(container: Data, volumes: dict[str, Data]) -> Iterator[Finding]:
    for index, variable in enumerate(container.get("env") or ()):
        name = dig(variable, "valueFrom", "fileKeyRef", "volumeName")
        if name and (name not in volumes or list_sources(volumes[name]) not in ([], ["emptyDir"])):
            message = f"`fileKeyRef` reads from an `emptyDir` volume, and the pod has none called `{shown(name)}`"
            yield Finding(ENV_INVALID, ("env", index, "valueFrom", "fileKeyRef", "volumeName"), message)


def _check_claim_use(claims: list[Data], pod: Data) -> Iterator[Finding]:
    known = {claim["name"] for claim in pod.get("resourceClaims") or () if claim.get("name")}
    used: list[tuple[str, str]] = []
    for index, claim in enumerate(claims):
        name, request = claim.get("name") or "", claim.get("request") or ""
        if name not in known:
            message = f"the pod has no entry `{shown(name)}` in `resourceClaims`"
            hint = suggest(name, known, "claims") if known else "add one that names a ResourceClaimTemplate"
            yield Finding(RESOURCE_CLAIM_INVALID, (index, "name"), message, hint)
        elif any(name == other and (request == part or not request or not part) for other, part in used):
            yield Finding(RESOURCE_CLAIM_INVALID, (index,), f"the container uses claim `{name}` twice")
        yield from prefix_paths((index,), DNS_LABEL.findings(RESOURCE_CLAIM_INVALID, "request", request))
        used.append((name, request))
