"""Affinity, tolerations and topology spread."""

from collections.abc import Iterator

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
    Value,
    between,
    choice,
    each,
    strict,
)
from traingen.kube.resource import Finding, prefix_paths

AFFINITY_INVALID = Rule(
    "affinity-invalid",
    ERROR,
    "A node or pod affinity is malformed",
    "A preference has a weight from 1 to 100, a required node affinity at least one term, and a term about other "
    "pods a `topologyKey`.",
)
TOLERATION_INVALID = Rule(
    "toleration-invalid",
    ERROR,
    "A toleration is malformed",
    "`operator: Exists` takes no value, and is the only operator for a toleration without a key. `tolerationSeconds` "
    "goes only with `effect: NoExecute`.",
)
SPREAD_INVALID = Rule(
    "topology-spread-invalid",
    ERROR,
    "A topology spread constraint is malformed",
    "A constraint needs a `maxSkew` of 1 or more, a `topologyKey` and `whenUnsatisfiable`, and no two may agree in the "
    "last two. `minDomains` goes only with `DoNotSchedule`.",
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


check_tolerations = each(
    Shape(
        TOLERATION_INVALID,
        "a toleration",
        key=QUALIFIED_NAME,
        operator=choice("Equal", "Exists"),
        value=LABEL_VALUE,
        effect=choice("NoSchedule", "PreferNoSchedule", "NoExecute"),
        also=_check_toleration,
    )
)


def _check_one_node(expression: Data) -> Iterator[Finding]:
    if len(expression["values"]) > 1:
        yield Finding(SELECTOR_INVALID, ("values",), "an expression in `matchFields` takes exactly one value")


def _node_term(**values: Check | Value) -> Shape:
    operator = choice("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    return Shape(
        SELECTOR_INVALID,
        "a term",
        matchExpressions=each(
            Shape(
                SELECTOR_INVALID,
                "an expression",
                needs=("key", "operator"),
                one_of=(),
                also=check_operands,
                key=QUALIFIED_NAME,
                operator=operator,
                **values,
            )
        ),
        matchFields=each(
            Shape(
                SELECTOR_INVALID,
                "an expression",
                needs=("key", "operator", "values"),
                key=choice("metadata.name"),
                operator=choice("In", "NotIn"),
                values=DNS_SUBDOMAIN,
                also=_check_one_node,
            )
        ),
    )


def _rule_of(term: Data) -> Rule:
    """Spread constraints and affinity terms share their checks of label keys."""
    return SPREAD_INVALID if "maxSkew" in term else AFFINITY_INVALID


def _check_label_keys(term: Data) -> Iterator[Finding]:
    """`matchLabelKeys` and `mismatchLabelKeys` add to a selector, by the values of the pod's own labels."""
    rule = _rule_of(term)
    for field in ("matchLabelKeys", "mismatchLabelKeys"):
        if term.get(field) and term.get("labelSelector") is None:
            yield Finding(rule, (field,), f"`{field}` needs a `labelSelector`")
    for index, key in enumerate(term.get("matchLabelKeys") or ()):
        if key in dig(term, "mismatchLabelKeys", default=()):
            yield Finding(rule, ("matchLabelKeys", index), f"`{key}` is in `mismatchLabelKeys` too")
    yield from _check_keys_selected_once(term, {})


def _preferences(key: str, term: Shape) -> Check:
    needs = ("weight", key) if key == "podAffinityTerm" else ("weight",)
    fields: Data = {key: term}
    return each(Shape(AFFINITY_INVALID, "a preference", needs=needs, weight=between(1, 100), **fields))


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
    preferredDuringSchedulingIgnoredDuringExecution=_preferences("podAffinityTerm", _POD_TERM),
)
check_required_nodes = Shape(
    AFFINITY_INVALID,
    "a required node affinity",
    needs=("nodeSelectorTerms",),
    nodeSelectorTerms=each(_node_term(values=LABEL_VALUE)),
)
check_affinity = Shape(
    AFFINITY_INVALID,
    "an affinity",
    nodeAffinity=Shape(
        AFFINITY_INVALID,
        "a node affinity",
        requiredDuringSchedulingIgnoredDuringExecution=check_required_nodes,
        preferredDuringSchedulingIgnoredDuringExecution=_preferences("preference", _node_term()),
    ),
    podAffinity=_POD_AFFINITY,
    podAntiAffinity=_POD_AFFINITY,
)


def _check_constraint(constraint: Data) -> Iterator[Finding]:
    if constraint.get("minDomains") and constraint["whenUnsatisfiable"] != "DoNotSchedule":
        yield Finding(SPREAD_INVALID, ("minDomains",), "`minDomains` needs `whenUnsatisfiable: DoNotSchedule`")
    yield from _check_label_keys(constraint)


_NODE_POLICY = strict(choice("Honor", "Ignore"))
_CONSTRAINTS = each(
    Shape(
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
)


def check_spread(constraints: list[Data]) -> Iterator[Finding]:
    yield from _CONSTRAINTS(constraints)
    pairs = [(constraint.get("topologyKey"), constraint.get("whenUnsatisfiable")) for constraint in constraints]
    for index, (key, action) in enumerate(pairs):
        if key and action and (key, action) in pairs[:index]:
            yield Finding(SPREAD_INVALID, (index,), f"two constraints spread over `{key}` with `{action}`")


def pod_terms(pod: Data) -> Iterator[tuple[FieldPath, Data]]:
    """The terms of a valid pod spec's affinity and anti-affinity to other pods."""
    for kind in ("podAffinity", "podAntiAffinity"):
        for mode, inner in (("required", ()), ("preferred", ("podAffinityTerm",))):
            at = ("affinity", kind, f"{mode}DuringSchedulingIgnoredDuringExecution")
            for index, entry in enumerate(dig(pod, *at, default=())):
                yield (*at, index, *inner), dig(entry, *inner)


def check_merged_selectors(pod: Data, labels: Data, gates: frozenset[str]) -> Iterator[Finding]:
    """In a pod, each of `matchLabelKeys` that is among its labels has become an expression of the selector."""
    for at, term in pod_terms(pod):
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
            yield Finding(_rule_of(term), ("matchLabelKeys", keys.index(key)), message)
