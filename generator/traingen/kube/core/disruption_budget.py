"""Validates PodDisruptionBudgets, as `pkg/apis/policy/validation/validation.go` does."""

import re
from collections.abc import Iterator

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, Rule
from traingen.kube.core.labels import check_selector
from traingen.kube.core.shapes import NOT_NEGATIVE, Shape, Value, choice, strict
from traingen.kube.resource import Finding

BUDGET_INVALID = Rule(
    "disruption-budget-invalid",
    ERROR,
    "A PodDisruptionBudget is malformed",
    "Kubernetes refuses the budget. Set only one of `minAvailable` and `maxUnavailable`, to an unquoted number of "
    "pods or a percentage up to `100%`.",
)


def _share_problem(share: int | str) -> str | None:
    if not isinstance(share, str):
        return NOT_NEGATIVE.problem(share)
    is_percentage = re.fullmatch(r"0*(100|[0-9]{1,2})%", share)
    return None if is_percentage else "must be an unquoted number, or a percentage up to `100%`"


def _check_one_bound(spec: Data) -> Iterator[Finding]:
    if spec.get("minAvailable") is not None and spec.get("maxUnavailable") is not None:
        message = "a budget cannot have both `minAvailable` and `maxUnavailable`"
        yield Finding(BUDGET_INVALID, ("maxUnavailable",), message, "keep one")


_SHARE = strict(Value(_share_problem))

check_budget_spec = Shape(
    BUDGET_INVALID,
    "a budget",
    minAvailable=_SHARE,
    maxUnavailable=_SHARE,
    selector=check_selector,
    unhealthyPodEvictionPolicy=strict(choice("IfHealthyBudget", "AlwaysAllow")),
    also=_check_one_bound,
)
