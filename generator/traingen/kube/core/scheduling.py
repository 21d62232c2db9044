"""Validates affinity, tolerations and topology spread constraints."""

from collections.abc import Iterator
from typing import Any

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.kube.core.labels import SELECTOR_INVALID, check_operands, check_selector
from traingen.kube.core.shapes import (
    DNS_LABEL,
    DNS_SUBDOMAIN,
    LABEL_VALUE,
    POSITIVE,
    QUALIFIED_NAME,
    Check,
    Shape,
    between,
    choice,
    each,
    list_of,
    strict,
)
from traingen.kube.resource import Finding, prefix_paths

AFFINITY_INVALID = Rule(
    "affinity-invalid",
    ERROR,
    "A node or pod affinity is malformed",
    "Kubernetes refuses the pod. Give each preferred term a `weight` from 1 to 100. Give a required node affinity at "
    "least one term. Give each pod affinity term a `topologyKey`.",
)
TOLERATION_INVALID = Rule(
    "toleration-invalid",
    ERROR,
    "A toleration is malformed",
    "Kubernetes refuses the pod. Use `operator: Exists` if there is no key, and give that operator no value. Set "
    "`tolerationSeconds` only with `effect: NoExecute`.",
)
SPREAD_INVALID = Rule(
    "topology-spread-invalid",
    ERROR,
    "A topology spread constraint is malformed",
    "Kubernetes refuses the pod. Give each constraint a `maxSkew` of 1 or more, and a unique pair of `topologyKey` "
    "and `whenUnsatisfiable`. Set `minDomains` only with `DoNotSchedule`.",
)


def _check_toleration(toleration: Data) -> Iterator[Finding]:
    exists = toleration.get("operator") == "Exists"
    if not exists and not toleration.get("key"):
        message = "a toleration without a `key` needs `operator: Exists`"
        yield Finding(TOLERATION_INVALID, ("operator",), message, "name the taint's key, or tolerate every taint")
    if exists and toleration.get("value"):
        message = "a toleration with `operator: Exists` takes no `value`"
        yield Finding(TOLERATION_INVALID, ("value",), message, "remove the value, or use `operator: Equal`")
    if toleration.get("tolerationSeconds") is not None and toleration.get("effect") != "NoExecute":
        yield Finding(TOLERATION_INVALID, ("tolerationSeconds",), "`tolerationSeconds` needs `effect: NoExecute`")


check_tolerations = list_of(
    TOLERATION_INVALID,
    "a toleration",
    key=QUALIFIED_NAME,
    operator=choice("Equal", "Exists"),
    value=LABEL_VALUE,
    effect=choice("NoSchedule", "PreferNoSchedule", "NoExecute"),
    also=_check_toleration,
)


def _check_one_node(expression: Data) -> Iterator[Finding]:
    if len(expression["values"]) > 1:
        yield Finding(SELECTOR_INVALID, ("values",), "an expression in `matchFields` takes exactly one value")


def _build_node_term(**values: Any) -> Shape:
    return Shape(
        SELECTOR_INVALID,
        "a term",
        matchExpressions=list_of(
            SELECTOR_INVALID,
            "an expression",
            needs=("key", "operator"),
            also=check_operands,
            key=QUALIFIED_NAME,
            operator=choice("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"),
            **values,
        ),
        matchFields=list_of(
            SELECTOR_INVALID,
            "an expression",
            needs=("key", "operator", "values"),
            key=choice("metadata.name"),
            operator=choice("In", "NotIn"),
            values=DNS_SUBDOMAIN,
            also=_check_one_node,
        ),
    )


def _choose_rule(term: Data) -> Rule:
    """Return the rule for a spread constraint or an affinity term, which share their checks of label keys."""
    return SPREAD_INVALID if "maxSkew" in term else AFFINITY_INVALID


def _check_label_keys(term: Data) -> Iterator[Finding]:
    """Check `matchLabelKeys` and `mismatchLabelKeys`, which extend a selector with the pod's own label values."""
    rule = _choose_rule(term)
    for field in ("matchLabelKeys", "mismatchLabelKeys"):
        if term.get(field) and term.get("labelSelector") is None:
            yield Finding(rule, (field,), f"`{field}` needs a `labelSelector`")
    for index, key in enumerate(term.get("matchLabelKeys") or ()):
        if key in dig(term, "mismatchLabelKeys", default=()):
            yield Finding(rule, ("matchLabelKeys", index), f"`{key}` is in `mismatchLabelKeys` too")
    yield from _check_keys_selected_once(term, {})


def _build_preferences(key: str, term: Shape) -> Check:
    needs = ("weight", key) if key == "podAffinityTerm" else ("weight",)
    fields: Data = {key: term}
    return list_of(AFFINITY_INVALID, "a preference", needs=needs, weight=between(1, 100), **fields)


_POD_TERM = Shape(
    AFFINITY_INVALID,
    "a term",
    needs=("topologyKey",),
    topologyKey=QUALIFIED_NAME,
    labelSelector=check_selector,
    namespaceSelector=check_selector,
    namespaces=DNS_LABEL,
    matchLabelKeys=QUALIFIED_NAME,
    mismatchLabelKeys=QUALIFIED_NAME,
    also=_check_label_keys,
)
_POD_AFFINITY = Shape(
    AFFINITY_INVALID,
    "a pod affinity",
    requiredDuringSchedulingIgnoredDuringExecution=each(_POD_TERM),
    preferredDuringSchedulingIgnoredDuringExecution=_build_preferences("podAffinityTerm", _POD_TERM),
)
check_required_nodes = Shape(
    AFFINITY_INVALID,
    "a required node affinity",
    needs=("nodeSelectorTerms",),
    nodeSelectorTerms=each(_build_node_term(values=LABEL_VALUE)),
)
check_affinity = Shape(
    AFFINITY_INVALID,
    "an affinity",
    nodeAffinity=Shape(
        AFFINITY_INVALID,
        "a node affinity",
        requiredDuringSchedulingIgnoredDuringExecution=check_required_nodes,
        preferredDuringSchedulingIgnoredDuringExecution=_build_preferences("preference", _build_node_term()),
    ),
    podAffinity=_POD_AFFINITY,
    podAntiAffinity=_POD_AFFINITY,
)


def _check_constraint(constraint: Data) -> Iterator[Finding]:
    if constraint.get("minDomains") and constraint["whenUnsatisfiable"] != "DoNotSchedule":
        yield Finding(SPREAD_INVALID, ("minDomains",), "`minDomains` needs `whenUnsatisfiable: DoNotSchedule`")
    yield from _check_label_keys(constraint)


_NODE_POLICY = strict(choice("Honor", "Ignore"))
_CONSTRAINTS = list_of(
    SPREAD_INVALID,
    "a spread constraint",
    needs=("maxSkew", "topologyKey", "whenUnsatisfiable"),
    maxSkew=POSITIVE,
    minDomains=POSITIVE,
    whenUnsatisfiable=choice("DoNotSchedule", "ScheduleAnyway"),
    nodeAffinityPolicy=_NODE_POLICY,
    nodeTaintsPolicy=_NODE_POLICY,
    labelSelector=check_selector,
    matchLabelKeys=QUALIFIED_NAME,
    also=_check_constraint,
)


def check_spread(constraints: list[Data]) -> Iterator[Finding]:
    yield from _CONSTRAINTS(constraints)
    pairs = [(constraint.get("topologyKey"), constraint.get("whenUnsatisfiable")) for constraint in constraints]
    for index, (key, action) in enumerate(pairs):
        if key and action and (key, action) in pairs[:index]:
            yield Finding(SPREAD_INVALID, (index,), f"two constraints spread over `{key}` with `{action}`")


def find_pod_terms(pod: Data) -> Iterator[tuple[FieldPath, Data]]:
    """Yield the pod affinity and anti-affinity terms of a valid pod spec, each with its path."""
    for kind in ("podAffinity", "podAntiAffinity"):
        for mode, inner in (("required", ()), ("preferred", ("podAffinityTerm",))):
            at = ("affinity", kind, f"{mode}DuringSchedulingIgnoredDuringExecution")
            for index, entry in enumerate(dig(pod, *at, default=())):
                yield (*at, index, *inner), dig(entry, *inner)


def check_merged_selectors(pod: Data, labels: Data, gates: frozenset[str]) -> Iterator[Finding]:
    """Check the selectors after the API server has added an expression for each pod label in `matchLabelKeys`."""
    for at, term in find_pod_terms(pod):
        yield from prefix_paths(at, _check_keys_selected_once(term, labels))
    for index, constraint in enumerate(pod.get("topologySpreadConstraints") or ()):
        if "MatchLabelKeysInPodTopologySpreadSelectorMerge" in gates:
            found = _check_keys_selected_once(constraint, labels)
        else:  # nothing is merged, and no key may be in the selector
            keys = list(dict.fromkeys(constraint.get("matchLabelKeys") or ()))
            found = _check_keys_selected_once(constraint | {"matchLabelKeys": keys}, dict.fromkeys(keys))
        yield from prefix_paths(("topologySpreadConstraints", index), found)


def _check_keys_selected_once(term: Data, labels: Data) -> Iterator[Finding]:
    keys, selector = term.get("matchLabelKeys") or [], term.get("labelSelector") or {}
    selected = [*(selector.get("matchLabels") or ()), *(it["key"] for it in selector.get("matchExpressions") or ())]
    selected += [key for key in keys if key in labels]
    for key in dict.fromkeys(keys):
        if selected.count(key) > 1:
            message = f"`{key}` is in `matchLabelKeys`, so the selector would have it twice"
            yield Finding(_choose_rule(term), ("matchLabelKeys", keys.index(key)), message)
