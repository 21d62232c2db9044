"""Validates a pod or a pod template, as the API server does before admission."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath
from traingen.base.diagnostics import ERROR, Rule
from traingen.catalog.versions import Version
from traingen.kube.core.container import RESOURCE_CLAIM_INVALID, check_container, list_containers
from traingen.kube.core.dns import check_dns, check_host_aliases
from traingen.kube.core.features import drop_gated_fields, enabled_gates
from traingen.kube.core.labels import check_annotations, check_labels
from traingen.kube.core.pod_annotations import check_known_annotations
from traingen.kube.core.ports import check_host_ports
from traingen.kube.core.resources import check_pod_resources, check_resources
from traingen.kube.core.scheduling import check_affinity, check_spread, check_tolerations
from traingen.kube.core.security import check_isolation, check_os, check_pod_context
from traingen.kube.core.shapes import (
    DNS_LABEL,
    DNS_SUBDOMAIN,
    QUALIFIED_NAME,
    Shape,
    between,
    check_unique,
    choice,
    list_of,
    prefix_path,
    strict,
)
from traingen.kube.core.volumes import check_volumes
from traingen.kube.resource import Finding, prefix_paths

POD_INVALID = Rule(
    "pod-invalid",
    ERROR,
    "A pod has no container, or a setting that Kubernetes does not allow",
    "Kubernetes refuses the pod. Correct the field as the message says. The rule covers the pod's policies, deadline "
    "and gates, and the names of its host, node, ServiceAccount and classes.",
)

PREEMPTION_POLICY = strict(choice("PreemptLowerPriority", "Never"))


def check_overhead(overhead: Data) -> list[Finding]:
    return [finding._replace(path=finding.path[1:]) for finding in check_resources({"limits": overhead})]


def _check_ephemeral_containers(containers: list[Data]) -> Iterator[Finding]:
    if containers:
        yield Finding(POD_INVALID, (), "`ephemeralContainers` can only be added to a running pod")


check_template_metadata = Shape(POD_INVALID, "metadata", labels=check_labels, annotations=check_annotations)
_POD = Shape(
    POD_INVALID,
    "a pod",
    needs=("containers",),
    volumes=check_volumes,
    nodeSelector=check_labels,
    affinity=check_affinity,
    tolerations=check_tolerations,
    topologySpreadConstraints=check_spread,
    securityContext=check_pod_context,
    hostAliases=check_host_aliases,
    overhead=check_overhead,
    ephemeralContainers=_check_ephemeral_containers,
    restartPolicy=choice("Always", "OnFailure", "Never"),
    dnsPolicy=choice("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"),
    preemptionPolicy=PREEMPTION_POLICY,
    activeDeadlineSeconds=between(1, 2**31 - 1),
    serviceAccountName=DNS_SUBDOMAIN,
    nodeName=DNS_SUBDOMAIN,
    priorityClassName=DNS_SUBDOMAIN,
    runtimeClassName=strict(DNS_SUBDOMAIN),
    hostname=DNS_LABEL,
    subdomain=DNS_LABEL,
    hostnameOverride=strict(DNS_SUBDOMAIN),
    os=Shape(POD_INVALID, "`os`", needs=("name",), name=choice("linux", "windows")),
    readinessGates=list_of(POD_INVALID, "a gate", needs=("conditionType",), conditionType=QUALIFIED_NAME),
    schedulingGates=list_of(POD_INVALID, "a gate", unique="name", needs=("name",), name=QUALIFIED_NAME),
    resourceClaims=list_of(
        RESOURCE_CLAIM_INVALID,
        "a resource claim",
        unique="name",
        needs=("name",),
        one_of=("resourceClaimName", "resourceClaimTemplateName"),
        name=DNS_LABEL,
        resourceClaimName=strict(DNS_SUBDOMAIN),
        resourceClaimTemplateName=strict(DNS_SUBDOMAIN),
    ),
)


def validate_pod(pod: Data, kubernetes: Version) -> tuple[Data, list[Finding]]:
    """Validate a pod, given as `{metadata?, spec}`. Return it as the API server stores it, and the findings.

    Labels and annotations are checked by `check_template_metadata` for a template, and by `check_metadata` for a Pod.
    """
    spec, found, emptied = drop_gated_fields(pod.get("spec") or {}, kubernetes)
    containers = list_containers(spec)
    faults = _check_spec(spec, containers, enabled_gates(kubernetes))
    found += [fault for fault in faults if not any(fault.path[: len(path)] == path for path in emptied)]
    found = [prefix_path(("spec",), finding) for finding in found]
    metadata = pod.get("metadata") or {}
    if annotations := metadata.get("annotations"):
        faults = list(check_known_annotations(annotations, spec, is_template=pod.get("kind") != "Pod"))
        found += prefix_paths(("metadata", "annotations"), faults)
    return {"metadata": metadata, "spec": spec}, found


def _check_spec(spec: Data, containers: list[tuple[FieldPath, Data]], enabled: frozenset[str]) -> list[Finding]:
    found = _POD(spec)
    volumes = {volume["name"]: volume for volume in spec.get("volumes") or () if volume.get("name")}
    for at, container in containers:
        for finding in check_container(container, spec, volumes, enabled, is_init=at[0] == "initContainers"):
            found.append(prefix_path(at, finding))
    if len(containers) > 1:
        found += check_unique(((*at, "name"), container.get("name")) for at, container in containers)
    found += check_host_ports(containers, bool(spec.get("hostNetwork")))
    found += check_isolation(spec, containers)
    if "dnsPolicy" in spec or "dnsConfig" in spec:
        found += check_dns(spec, enabled)
    if spec.get("resources") is not None:
        found += check_pod_resources(spec)
    if "hostnameOverride" in spec:
        for key in filter(spec.get, ("hostNetwork", "setHostnameAsFQDN")):
            found.append(Finding(POD_INVALID, (key,), f"`{key}` and `hostnameOverride` exclude each other"))
    if spec.get("os"):
        found += check_os(spec, containers)
    if spec.get("serviceAccount") and not spec.get("serviceAccountName"):
        found += DNS_SUBDOMAIN.findings(POD_INVALID, "serviceAccount", spec["serviceAccount"])
    return found
