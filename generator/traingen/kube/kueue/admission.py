"""From a job's pods to the verdict on them. Jobs of one shape in one queue are judged once."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from traingen.catalog.versions import Version
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.kueue.assignment import Assignment, Failure, assign, units
from traingen.kube.kueue.charge import charge
from traingen.kube.kueue.claims import check_claims
from traingen.kube.kueue.gates import QUEUE_STOPPED, Route, check_size, route
from traingen.kube.kueue.placement import check_placement
from traingen.kube.kueue.pods import Demand
from traingen.kube.kueue.quota_usage import QuotaUsage, RichCohort
from traingen.kube.kueue.shortage import explain, needs_unseen_lender, uncovered
from traingen.kube.kueue.tree import TREE_KINDS, Queue, admission_checks
from traingen.kube.kueue.workload import AdmissionVerdict, Workload
from traingen.kube.model import ClusterModel
from traingen.kube.names import KUEUE
from traingen.kube.resource import Finding, is_error

_KINDS = (
    *TREE_KINDS,
    (KUEUE, "LocalQueue"),
    (KUEUE, "AdmissionCheck"),
    (KUEUE, "MultiKueueConfig"),
    (KUEUE, "ProvisioningRequestConfig"),
    ("", "Namespace"),
    ("", "LimitRange"),
    ("node.k8s.io", "RuntimeClass"),
)
_CLAIMS_DOUBT = "what the pods' resource claims are charged depends on Kueue's configuration"


class Request(NamedTuple):
    """All that the verdict depends on, but for the cluster.

    `seen` is the pods as Kueue builds them, where that differs from `pods`. `least` is the fewest pods that a Job will
    start with, or 0. `doubt` says why the verdict is open at best, and `blocked` that something else rules the job out.
    """

    namespace: str
    local_queue: str
    pods: tuple[PodSet, ...]
    seen: tuple[PodSet, ...] = ()
    least: int = 0
    doubt: str = ""
    blocked: bool = False


class Decision(NamedTuple):
    """The Workload has no name yet. `of_job` has paths into the job's metadata, and `of_pods` into its JobSet."""

    workload: Workload
    of_job: Sequence[Finding]
    of_pods: Sequence[Finding]


class _Fit(NamedTuple):
    demands: Sequence[Demand]
    assignment: Assignment | None
    findings: Sequence[Finding]
    doubt: str = ""


def decide(request: Request, kueue: Version, model: ClusterModel) -> Decision:
    decisions: dict[str, Decision] = model.derived(Decision, _KINDS, lambda _: {})
    key = repr(request)
    if key not in decisions:
        decisions[key] = _decide(request, kueue, model)
    return decisions[key]


def _decide(request: Request, kueue: Version, model: ClusterModel) -> Decision:
    namespace, name = request.namespace, request.local_queue
    way = model.derived((Route, namespace, name), _KINDS, lambda model: route(namespace, name, model))
    pairs = zip(request.seen or request.pods, request.pods, strict=True)
    charges = [charge(seen, real, namespace, model) for seen, real in pairs]
    fit = _Fit([each.demand for each in charges], None, [])
    if way.queue and charges:
        fit = _fit(fit.demands, request.least, way.queue, kueue, model)
    claims = list(check_claims(request.pods, kueue, model))
    of_pods = [*check_size(request.pods, kueue), *(found for each in charges for found in each.findings)]
    of_pods += (*claims, *fit.findings)

    errors = {each.rule for each in (*way.findings, *of_pods) if is_error(each)}
    blocked = request.blocked or any(each.blocked for each in charges) or bool(errors - {QUEUE_STOPPED})
    doubt = request.doubt or way.doubt or (_CLAIMS_DOUBT if claims else fit.doubt)
    verdict: AdmissionVerdict = "borrows" if fit.assignment and fit.assignment.borrows else "fits"
    if blocked or errors:
        verdict, doubt = "never", ""
    elif doubt or not fit.assignment:
        verdict = "unknown"
    workload = Workload(namespace, "", verdict, (), name, way.queue.name if way.queue else "", doubt)
    if fit.assignment and not blocked:
        workload = workload._replace(pod_sets=fit.assignment.pod_sets, demands=tuple(fit.demands), held=bool(errors))
    return Decision(workload, way.findings, of_pods)


def _fit(demands: Sequence[Demand], least: int, queue: Queue, kueue: Version, model: ClusterModel) -> _Fit:
    if findings := list(uncovered(demands, queue, kueue)):
        return _Fit(demands, None, findings)
    if least:
        demands = [_largest_part(demands[0], least, queue, kueue)]
    result = assign(demands, queue, QuotaUsage(), kueue)
    if isinstance(result, Assignment):
        findings = list(check_placement(demands, result, queue, kueue))
        return _Fit(demands, result, findings, _beyond_quota(result, queue))
    if queue.parent is None or model.knows_all("ClusterQueue"):
        return _Fit(demands, None, [explain(result, queue)])
    if certain := _fails_in_any_cohort(demands, queue, kueue):
        return _Fit(demands, None, [explain(certain, queue)])
    return _Fit(demands, None, [needs_unseen_lender(result, queue)], "the cohort's other queues are not at hand")


def _largest_part(demand: Demand, least: int, queue: Queue, kueue: Version) -> Demand:
    """A Job that may start in part is shrunk until it fits, or to its minimum."""

    def resized(size: int) -> Demand:
        return demand._replace(pods=demand.pods._replace(size=size))

    def too_big(size: int) -> bool:
        return isinstance(assign([resized(size)], queue, QuotaUsage(), kueue), Failure)

    return resized(least + bisect_left(range(least + 1, demand.pods.size + 1), True, key=too_big))


def _fails_in_any_cohort(demands: Sequence[Demand], queue: Queue, kueue: Version) -> Failure | None:
    """More quota can lead the greedy search astray, so pod sets are judged together only where it has no choice."""
    no_choice = all(len(group.flavors) == 1 for group in queue.groups)
    results = (assign(part, queue, RichCohort(), kueue) for part in ([demands] if no_choice else units(demands)))
    return next((result for result in results if isinstance(result, Failure)), None)


def _beyond_quota(assignment: Assignment, queue: Queue) -> str:
    """What else has a say in the admission, and cannot be known offline."""
    flavors = {flavor for flavor, _ in assignment.usage}
    for _, name, only in admission_checks(queue.spec):
        if not only or not flavors.isdisjoint(only):
            return f"the quota is there, but admission check `{name}` has the last word"
    if any(queue.flavors[name].topology for name in flavors):
        return "the quota is there, but placement in the topology depends on the real nodes"
    return ""
