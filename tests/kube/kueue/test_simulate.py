import random

import pytest

from tests.support.queues import (
    GPU,
    K,
    cluster_queue,
    group,
    job_spec,
    jobset,
    judged_in,
    kueue,
    local_queue,
    model,
    queues,
    quota,
)
from traingen.kube.kueue.quota_usage import QuotaUsage
from traingen.kube.kueue.simulate import Load, simulate
from traingen.kube.kueue.tree import tree_of

PAIR = ("a", GPU)


def run(jobs, lend=None, **spec):
    """Two queues of 8 in one cohort. A job is a queue, `training` or `peer`, and a number of GPUs."""
    peer = cluster_queue(group(a=quota(8, lend=lend)), name="peer", cohortName="all")
    known = model([*queues(cohortName="all", **spec), peer, local_queue("peer", "peer")])
    manifests = (
        jobset(job_spec(size), name=f"job{index}", labels={K + "queue-name": queue})
        for index, (queue, size) in enumerate(jobs)
    )
    return simulate(known, (judged_in(known, data)[0] for data in manifests))


@pytest.mark.parametrize(
    ("jobs", "settings", "outcomes"),
    [
        ([("training", 8), ("training", 8), ("training", 8), ("training", 8)], {}, "fits borrows waits waits"),
        ([("training", 17), ("nowhere", 1), ("training", 1)], {}, "never never fits"),
        ([("training", 10), ("training", 1), ("peer", 6), ("peer", 1)], {"lend": 2}, "borrows waits fits waits"),
        ([("training", 9), ("training", 9), ("training", 1)], {}, "borrows waits borrows"),
        (
            [("training", 9), ("training", 9), ("training", 1)],
            {"queueingStrategy": "StrictFIFO"},
            "borrows waits waits",
        ),
        ([("peer", 16), ("training", 8)], {}, "borrows waits"),
        (
            [("peer", 16), ("training", 8), ("training", 1)],
            {"preemption": {"reclaimWithinCohort": "Any"}},
            "waits fits borrows",
        ),
        ([("training", 1), ("peer", 16)], {"stopPolicy": "Hold"}, "waits borrows"),
    ],
)
def test_outcomes(jobs, settings, outcomes):
    assert [placement.outcome for placement in run(jobs, **settings).placements] == outcomes.split()


def test_demand_counts_the_jobs_that_wait():
    placements, loads = run([("training", 9), ("training", 4)], lend=2)
    assert placements[1].reason == "it needs 4 of `nvidia.com/gpu` in flavor `a`, which has 1 free"
    assert loads == [
        Load("main", *PAIR, nominal=8, ceiling=10, demand=13, admitted=9),
        Load("peer", *PAIR, nominal=8, ceiling=16, demand=0, admitted=0),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_filling_a_random_tree_breaks_no_limit_and_wastes_nothing(seed):
    chance = random.Random(seed)

    def groups():
        nominal = chance.randrange(8)
        return [group(a=quota(nominal, chance.choice([None, 0, 3]), chance.choice([None, 0, nominal // 2])))]

    cohorts = [kueue("Cohort", name, parentName="root", resourceGroups=groups()) for name in "xy"]
    members = [cluster_queue(*groups(), name=f"q{n}", cohortName=chance.choice(["x", "y", "root"])) for n in range(5)]
    tree, quota_usage = tree_of(model([*cohorts, *members])), QuotaUsage()
    while hungry := [queue for queue in tree.queues.values() if quota_usage.free(queue, PAIR)]:
        queue = chance.choice(hungry)
        quota_usage.take(queue, PAIR, chance.randint(1, quota_usage.free(queue, PAIR)))

    nodes = [*tree.queues.values(), *tree.cohorts.values()]
    used = sum(quota_usage.used(queue, PAIR) for queue in tree.queues.values())
    assert used <= sum(node.quotas[PAIR].nominal for node in nodes if node.quotas)
    for node in nodes:
        limit = node.quotas[PAIR].borrowing_limit if node.quotas else 0
        assert limit is None or quota_usage.used(node, PAIR) <= node.total[PAIR] + limit
    for queue in tree.queues.values():
        assert queue.kept(PAIR) <= quota_usage.used(queue, PAIR) <= QuotaUsage().free(queue, PAIR)
