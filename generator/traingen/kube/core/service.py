"""Validates Services. Whether an address or node port is free and in the cluster's range cannot be checked offline."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import dns_subdomain_problem
from traingen.kube.core.dns import IP_ADDRESS, ip_problem
from traingen.kube.core.labels import check_labels
from traingen.kube.core.ports import OPTIONAL_PORT_NUMBER, PORT_INVALID, PORT_NUMBER, PORT_NUMBER_OR_NAME, PROTOCOL
from traingen.kube.core.shapes import DNS_LABEL, Shape, Value, choice, list_of, strict
from traingen.kube.resource import Finding

SERVICE_INVALID = Rule(
    "service-invalid",
    ERROR,
    "A Service's ports or addresses do not fit its type",
    "Kubernetes refuses the Service. Give it ports, unless it is headless (`clusterIP: None`) or an `ExternalName`, "
    "and name them if there are several. Use node ports only with `NodePort` or `LoadBalancer`, which cannot be "
    "headless.",
)


def _fault(path: FieldPath, message: str) -> Finding:
    return Finding(SERVICE_INVALID, path, message)


def _check_type(spec: Data) -> Iterator[Finding]:
    kind, is_headless = spec.get("type") or "ClusterIP", spec.get("clusterIP") == "None"
    if kind == "ExternalName":
        if dns_subdomain_problem((spec.get("externalName") or "").removesuffix(".")):
            yield _fault(("externalName",), "`type: ExternalName` needs a lower-case host name in `externalName`")
        if spec.get("clusterIP"):
            yield _fault(("clusterIP",), "`type: ExternalName` takes no `clusterIP`")
    elif is_headless and kind != "ClusterIP":
        yield _fault(("clusterIP",), f"a Service of `type: {kind}` cannot be headless")
    elif not is_headless and not spec.get("ports"):
        yield _fault(("ports",), "a Service that is not headless needs `ports`")
    if spec.get("externalTrafficPolicy") and kind not in ("NodePort", "LoadBalancer") and not spec.get("externalIPs"):
        yield _fault(("externalTrafficPolicy",), f"`type: {kind}` takes no `externalTrafficPolicy`")
    for key in ("loadBalancerClass", "loadBalancerSourceRanges"):
        if spec.get(key) and kind != "LoadBalancer":
            yield _fault((key,), f"`{key}` needs `type: LoadBalancer`")
    yield from _check_ports(spec.get("ports") or [], kind)


def _check_ports(ports: list[Data], kind: str) -> Iterator[Finding]:
    seen = set()
    for index, port in enumerate(ports):
        if len(ports) > 1 and not port.get("name"):
            yield _fault(("ports", index), "each of a Service's several ports needs a `name`")
        if port.get("nodePort") and kind == "ClusterIP":
            yield _fault(("ports", index, "nodePort"), "`nodePort` needs `type: NodePort` or `LoadBalancer`")
        for key in filter(port.get, ("port", "nodePort")):
            if (entry := (key, port[key], port.get("protocol") or "TCP")) in seen:
                yield _fault(("ports", index, key), f"`{key}: {port[key]}` is used twice with the same protocol")
            seen.add(entry)


check_service_spec = Shape(
    SERVICE_INVALID,
    "a Service",
    type=choice("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),
    selector=check_labels,
    clusterIP=Value(lambda text: None if text == "None" or not ip_problem(text) else "must be `None` or an IP address"),
    externalIPs=IP_ADDRESS,
    sessionAffinity=choice("None", "ClientIP"),
    externalTrafficPolicy=choice("Cluster", "Local"),
    internalTrafficPolicy=strict(choice("Cluster", "Local")),
    ipFamilies=choice("IPv4", "IPv6"),
    ipFamilyPolicy=strict(choice("SingleStack", "PreferDualStack", "RequireDualStack")),
    ports=list_of(
        PORT_INVALID,
        "a port",
        unique="name",
        needs=("port",),
        name=DNS_LABEL,
        port=PORT_NUMBER,
        nodePort=OPTIONAL_PORT_NUMBER,
        targetPort=PORT_NUMBER_OR_NAME._replace(problem=lambda port: port and PORT_NUMBER_OR_NAME.problem(port)),
        protocol=PROTOCOL,
    ),
    also=_check_type,
)
