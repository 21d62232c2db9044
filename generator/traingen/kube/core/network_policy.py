"""Validates NetworkPolicies, as `pkg/apis/networking/validation/validation.go` does."""

import ipaddress
from collections.abc import Iterator
from typing import Any

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, Rule
from traingen.kube.core.labels import check_selector
from traingen.kube.core.ports import PORT_INVALID, PORT_NUMBER, PORT_NUMBER_OR_NAME, PROTOCOL
from traingen.kube.core.shapes import Shape, Value, check_count, choice, list_of, shown, strict
from traingen.kube.resource import Finding

NETWORK_POLICY_INVALID = Rule(
    "network-policy-invalid",
    ERROR,
    "A NetworkPolicy's peers or directions are malformed",
    "Kubernetes refuses the policy. Give each peer either an `ipBlock` or selectors. Write a `cidr` with a prefix "
    "length, even for one address (`10.0.0.1/32`), and make each range in `except` a smaller part of it.",
)


def _parse_network(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    address, _, length = text.partition("/")
    if not length.isdecimal() or "%" in address:
        return None
    # Kubernetes still accepts leading zeros here, and bits beyond the prefix.
    address = ".".join(part.lstrip("0") or "0" if part.isdecimal() else part for part in address.split("."))
    try:
        return ipaddress.ip_network(f"{address}/{length}", strict=False)
    except ValueError:
        return None


def _check_exceptions(block: Data) -> Iterator[Finding]:
    whole = _parse_network(block["cidr"])
    for index, text in enumerate(block.get("except") or ()):
        part = _parse_network(text or "")
        if whole and part and (part.network_address not in whole or part.prefixlen <= whole.prefixlen):
            message = f"`{shown(text)}` in `except` must be a smaller part of `{block['cidr']}`"
            yield Finding(NETWORK_POLICY_INVALID, ("except", index), message)


def _check_peer(peer: Data) -> Iterator[Finding]:
    has_selector = any(peer.get(key) is not None for key in ("podSelector", "namespaceSelector"))
    if peer.get("ipBlock") is None and not has_selector:
        yield Finding(NETWORK_POLICY_INVALID, (), "a peer needs `podSelector`, `namespaceSelector` or `ipBlock`")
    elif peer.get("ipBlock") is not None and has_selector:
        hint = "make it an entry of its own"
        yield Finding(NETWORK_POLICY_INVALID, ("ipBlock",), "a peer with a selector takes no `ipBlock`", hint)


def _check_port_range(entry: Data) -> Iterator[Finding]:
    first, last = entry.get("port"), entry.get("endPort")
    if last is not None and (first is None or isinstance(first, str) or first > last):
        yield Finding(PORT_INVALID, ("endPort",), f"`endPort: {last}` needs a number in `port` that is not above it")


_CIDR = Value(
    lambda text: None if _parse_network(text) else "must be an address with a prefix length, such as `10.0.0.0/8`"
)
_EXCEPT: dict[str, Any] = {"except": _CIDR}
_BLOCK = Shape(NETWORK_POLICY_INVALID, "an `ipBlock`", needs=("cidr",), cidr=_CIDR, also=_check_exceptions, **_EXCEPT)
_PEERS = list_of(
    NETWORK_POLICY_INVALID,
    "a peer",
    podSelector=check_selector,
    namespaceSelector=check_selector,
    ipBlock=_BLOCK,
    also=_check_peer,
)
_FROM: dict[str, Any] = {"from": _PEERS}
_PORTS = list_of(
    PORT_INVALID,
    "a port",
    port=strict(PORT_NUMBER_OR_NAME),
    endPort=PORT_NUMBER,
    protocol=strict(PROTOCOL),
    also=_check_port_range,
)

check_network_policy_spec = Shape(
    NETWORK_POLICY_INVALID,
    "a NetworkPolicy",
    podSelector=check_selector,
    policyTypes=choice("Ingress", "Egress"),
    ingress=list_of(NETWORK_POLICY_INVALID, "a rule", ports=_PORTS, **_FROM),
    egress=list_of(NETWORK_POLICY_INVALID, "a rule", ports=_PORTS, to=_PEERS),
    also=lambda spec: check_count(NETWORK_POLICY_INVALID, spec, "policyTypes", 2),
)
