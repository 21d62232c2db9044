"""Explains why a queue can never hold a job: which resource is short, how much is asked, and how much there is."""

from collections.abc import Iterator, Sequence

from traingen.base.diagnostics import ERROR, NOTE, Rule
from traingen.base.words import count, listing
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube.facts import Amount, QuotaShortage, UncoveredResource
from traingen.kube.kueue.assignment import AssignmentFailure, Refusal, Shortage, group_pod_sets, usage_of
from traingen.kube.kueue.pods import Demand
from traingen.kube.kueue.tree import FlavorQuota, Queue
from traingen.kube.kueue.values import amount_of, format_amount
from traingen.kube.resource import Finding

NEVER_FITS = Rule(
    "quota-never-fits",
    ERROR,
    "A job asks for more than its queue can ever give",
    "Kueue accepts the job and keeps it waiting for ever, even on an idle cluster. It reserves all pods of a job at "
    "once, steps and initializers included, and all pods of one replicated job take a single flavor. The most that a "
    "queue can give is its own quota and what its cohort lends, within the borrowing and lending limits. Ask for less, "
    "or raise the quota.",
)
NEEDS_UNSEEN_LENDER = Rule(
    "quota-needs-unseen-lender",
    NOTE,
    "A job fits only if a queue that is not among the manifests lends it quota",
    "The given queues cannot hold the job, but its cohort may have other members. Lint them together with the job. "
    "If there are none, `--complete` turns this note into `quota-never-fits`.",
)
NOT_COVERED = Rule(
    "quota-resource-not-covered",
    ERROR,
    "A job asks for a resource that its queue has no quota for",
    "Kueue never admits a job that requests a resource outside its ClusterQueue's `coveredResources`, however small "
    "the amount: `ephemeral-storage` and RDMA devices are the usual ones. Before Kueue 0.16 even a request of 0 "
    "counts, and later it still does in a replicated job that asks for nothing else and is not the last. Cover the "
    "resource; a `nominalQuota` of 0 is enough to borrow it. This rule assumes that Kueue's configuration excludes and "
    "transforms no resources.",
)
NO_FLAVOR = Rule(
    "no-flavor-matches",
    ERROR,
    "No flavor of the queue accepts a job's pods",
    "The job waits for ever. Kueue skips a flavor if the pods do not tolerate its `nodeTaints`, select other node "
    "labels than its own, or do not agree with it on topology. Pods that request nothing get no flavor, which from "
    "Kueue 0.17 blocks the job if they are to be placed in a topology. Change the pods to suit a flavor, or use "
    "another queue.",
)


def check_coverage(demands: Sequence[Demand], queue: Queue, kueue: Version) -> Iterator[Finding]:
    for name in sorted({name for demand in demands for name in demand.per_pod} - queue.covered - {"pods"}):
        asked = sum(demand.per_pod.get(name, 0) * demand.pods.size for demand in demands)
        blocking = (
            demands if asked or not Feature.ZERO_REQUESTS_NEED_NO_QUOTA.is_in(kueue) else _dead_ends(demands, queue)
        )
        pods = next((demand.pods for demand in blocking if name in demand.per_pod), None)
        if pods is None:
            continue
        covered = sorted(queue.covered)
        where = queue.resource.locate(("spec", "resourceGroups")).where
        yield Finding(
            NOT_COVERED,
            pods.spec_path,
            f"the job asks for {amount_of(name, asked)}, which ClusterQueue `{queue.name}` does not cover, "
            "so it is never admitted",
            f"add `{name}` to the queue's `coveredResources` with a quota, or drop the request",
            (f"covered: {listing(f'`{each}`' for each in covered) or 'nothing'} ({where})",),
            UncoveredResource(resource=name, pod_set=pods.name),
        )


def _dead_ends(demands: Sequence[Demand], queue: Queue) -> list[Demand]:
    """Return the pod sets at which Kueue's search stops early: they name resources, get no flavor, and are not last."""
    earlier = (demand for unit in group_pod_sets(demands)[:-1] for demand in unit)
    return [demand for demand in earlier if not usage_of(demand, queue)]


def explain_failure(failure: AssignmentFailure, queue: Queue) -> Finding:
    """Report the flavor that comes nearest to holding the pods. The other flavors go in the details."""
    reasons = {refusal.flavor: _reason(refusal) for refusal in failure.refusals}
    if nearest := failure.nearest():
        return _never_fits(failure, nearest, queue, reasons)
    pods = failure.unit[0].pods
    return Finding(
        NO_FLAVOR,
        pods.spec_path,
        f"no flavor of ClusterQueue `{queue.name}` accepts the pods of `{pods.name}`, so the job is never admitted",
        "change the pods to suit one of these flavors, or use another queue",
        (
            *(f"flavor `{name}`: {why}" for name, why in reasons.items()),
            f"the queue is at {queue.resource.locate(('spec', 'resourceGroups')).where}",
        ),
    )


def needs_unseen_lender(failure: AssignmentFailure, queue: Queue) -> Finding:
    known = explain_failure(failure, queue)
    if known.rule is not NEVER_FITS:
        return known
    facts = known.facts_as(QuotaShortage)
    resource, asked, most = facts.resource, facts.asked, facts.most
    message = (
        f"the job asks for {amount_of(resource, asked)}, and the queues among these manifests give `{queue.name}` at "
        f"most {format_amount(resource, most)}; it is admitted only if another member of the cohort lends the rest"
    )
    hint = "add the cohort's other queues, or pass `--complete` if there are none"
    return known._replace(rule=NEEDS_UNSEEN_LENDER, message=message, hint=hint)


def _reason(refusal: Refusal) -> str:
    if refusal.objection:
        return refusal.objection
    resource, asked, _, most = refusal.headline()
    return f"it can give at most {amount_of(resource, most)}, not {format_amount(resource, asked)}"


def _never_fits(failure: AssignmentFailure, refusal: Refusal, queue: Queue, reasons: dict[str, str]) -> Finding:
    resource, asked, _, most = refusal.headline()
    demand = max(failure.unit, key=lambda each: _per_pod(each, resource) * each.pods.size)
    pods, per_pod = demand.pods, _per_pod(demand, resource)
    others = asked - per_pod * pods.size
    most_pods = min(_pods_that_fit(demand, shortage) for shortage in refusal.shortages)
    quota = queue.quotas.get((refusal.flavor, resource)) or FlavorQuota(0)
    mark = queue.resource.locate(quota.path)
    borrowed = (
        f", and {format_amount(resource, most - quota.nominal)} more by borrowing" if most > quota.nominal else ""
    )
    rest = f", and {format_amount(resource, others)} for the job's other pods" if others else ""
    details = (
        f"asked: {count(pods.size, 'pod')} of `{pods.name}` with {format_amount(resource, per_pod)} each{rest}",
        f"quota: {format_amount(resource, quota.nominal)} in flavor `{refusal.flavor}`{borrowed} ({mark.where})",
        *(f"flavor `{name}`: {why}" for name, why in reasons.items() if name != refusal.flavor),
    )
    facts = QuotaShortage(
        resource=resource,
        asked=asked,
        asked_by_others=others,
        most=most,
        nominal=quota.nominal,
        flavor=refusal.flavor,
        quota_mark=mark,
        pod_set=pods.name,
        pods=pods.size,
        most_pods=most_pods,
    )
    message = (
        f"the job asks for {amount_of(resource, asked)}; ClusterQueue `{queue.name}` can give at most "
        f"{format_amount(resource, most)}, so it is never admitted"
    )
    less = f"use at most {count(most_pods, 'pod')} in `{pods.name}`" if most_pods else "ask for less in each pod"
    path = (*pods.job_path, "parallelism") if most_pods else pods.spec_path
    return Finding(NEVER_FITS, path, message, f"{less}, or raise the quota", details, facts)


def _per_pod(demand: Demand, resource: str) -> Amount:
    return 1 if resource == "pods" else demand.per_pod.get(resource, 0)


def _pods_that_fit(demand: Demand, shortage: Shortage) -> int:
    per_pod = _per_pod(demand, shortage.resource)
    room = shortage.most - shortage.asked + per_pod * demand.pods.size
    return max(0, room // per_pod) if per_pod else 0
