"""Validates labels, annotations and label selectors, and matches selectors against labels."""

import re
from collections.abc import Iterator, Mapping

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import label_value_problem, qualified_name_problem
from traingen.kube.core.shapes import LABEL_VALUE, QUALIFIED_NAME, Shape, choice, list_of, shown
from traingen.kube.resource import Finding

LABEL_INVALID = Rule(
    "label-invalid",
    ERROR,
    "A label's key or value is not allowed",
    "Kubernetes refuses the object. In labels and node selectors, use values of at most 63 letters, digits, `-`, `_` "
    "and `.` that start and end with a letter or digit. Write keys the same way, after an optional `domain/`. Put "
    "free text in an annotation.",
)
ANNOTATION_INVALID = Rule(
    "annotation-invalid",
    ERROR,
    "An annotation's key is not allowed, or Kubernetes cannot read its value",
    "Kubernetes refuses the object. Write the key like a label key. The value is free text, except in the few "
    "annotations that Kubernetes itself reads.",
)
ANNOTATIONS_TOO_LARGE = Rule(
    "annotations-too-large",
    ERROR,
    "An object's annotations hold more than 256 KiB",
    "Kubernetes refuses the object. All keys and values count together, so move large text to a ConfigMap or a volume.",
)
SELECTOR_INVALID = Rule(
    "selector-invalid",
    ERROR,
    "A label or node selector is malformed",
    "Kubernetes refuses the object. Give `In` and `NotIn` some values, `Exists` and `DoesNotExist` none, and `Gt` and "
    "`Lt` (for nodes only) exactly one. Write keys and values as in labels.",
)

_ANNOTATION_BYTES = 256 * 1024


def check_labels(labels: Mapping[str, str | None]) -> Iterator[Finding]:
    for key, value in labels.items():
        if problem := qualified_name_problem(key):
            yield Finding(LABEL_INVALID, (key,), f"the label key `{shown(key)}` {problem}")
        if value and (problem := label_value_problem(value)):
            message = f"the value `{shown(value)}` of label `{shown(key)}` {problem}"
            yield Finding(LABEL_INVALID, (key,), message, _suggest_value(value))


def _suggest_value(value: str) -> str:
    near = re.sub(r"[^A-Za-z0-9_.]+", "-", value).strip("-_.")
    return f"`{near}` would be allowed" if near and not label_value_problem(near) else ""


def check_annotations(annotations: Mapping[str, str | None]) -> Iterator[Finding]:
    size = 0
    for key, value in annotations.items():
        if problem := qualified_name_problem(key.lower()):
            yield Finding(ANNOTATION_INVALID, (key,), f"the annotation key `{shown(key)}` {problem}")
        size += len(key) + byte_length(value or "")
    if size > _ANNOTATION_BYTES:
        message = f"the annotations hold {size:,} bytes, and at most {_ANNOTATION_BYTES:,} are allowed"
        yield Finding(ANNOTATIONS_TOO_LARGE, (), message, "keep large text in a ConfigMap")


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def check_operands(expression: Data) -> Iterator[Finding]:
    operator, values = expression["operator"], expression.get("values") or ()
    if operator in ("In", "NotIn") and not values:
        yield Finding(SELECTOR_INVALID, ("values",), f"`operator: {operator}` needs `values`")
    elif operator in ("Exists", "DoesNotExist") and values:
        yield Finding(SELECTOR_INVALID, ("values",), f"`operator: {operator}` takes no `values`")
    elif operator in ("Gt", "Lt") and len(values) != 1:
        yield Finding(SELECTOR_INVALID, ("values",), f"`operator: {operator}` takes exactly one value")


check_selector = Shape(
    SELECTOR_INVALID,
    "a selector",
    matchLabels=check_labels,
    matchExpressions=list_of(
        SELECTOR_INVALID,
        "an expression",
        needs=("key", "operator"),
        key=QUALIFIED_NAME,
        operator=choice("In", "NotIn", "Exists", "DoesNotExist"),
        values=LABEL_VALUE,
        also=check_operands,
    ),
)


def matches_labels(selector: Data, labels: Mapping[str, str | None]) -> bool:
    """Return whether a valid selector matches the labels. An empty selector matches everything."""
    for key, value in (selector.get("matchLabels") or {}).items():
        if key not in labels or (labels[key] or "") != (value or ""):
            return False
    for expression in selector.get("matchExpressions") or ():
        key, operator = expression["key"], expression["operator"]
        by_key_alone = operator in ("Exists", "DoesNotExist")
        holds = key in labels and (by_key_alone or (labels[key] or "") in expression["values"])
        if holds != (operator in ("In", "Exists")):
            return False
    return True
