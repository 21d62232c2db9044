import pytest

from tests.support.queues import (
    GPU,
    K,
    cluster_queue,
    edit,
    flavor,
    group,
    ids,
    kueue,
    local_queue,
    model,
    quota,
    resource,
    topology,
)
from traingen.base.data import format_path
from traingen.kube.kueue.objects import check_object
from traingen.kube.schema.check import read_object

AROUND = [flavor("a"), flavor("b"), topology("rack"), cluster_queue(), kueue("AdmissionCheck", "budget")]
HOST = "kubernetes.io/hostname"
GROUPS = "spec.resourceGroups"
QUOTA = f"{GROUPS}[0].flavors[0].resources[0]"
TAINT = {"key": "gpu", "effect": "NoSchedule"}
BORROW_PREEMPTS = {"borrowWithinCohort": {"policy": "LowerPriority"}}
PREFERENCE = {"preference": "BorrowingOverPreemption"}


def checked_on(*flavors):
    strategy = {"admissionChecks": [{"name": "budget", "onFlavors": list(flavors)}]}
    return cluster_queue(group(a=1), admissionChecksStrategy=strategy)


def check(data, **settings):
    return list(check_object(resource(data), model([*AROUND, data], **settings)))


@pytest.mark.parametrize(
    "data",
    [
        cluster_queue(group("cpu", GPU, a=0), group("memory", b=1)),
        cluster_queue(group(a=quota(8, borrow=0, lend=8)), cohortName="all"),
        {**cluster_queue(group(a=quota(8, borrow=0)), cohort="all"), "apiVersion": K + "v1beta1"},
        cluster_queue(preemption={**BORROW_PREEMPTS, "reclaimWithinCohort": "Any"}),
        cluster_queue(flavorFungibility={**PREFERENCE, "whenCanBorrow": "TryNextFlavor"}),
        cluster_queue(fairSharing={"weight": 0}),
        checked_on("a"),
        kueue("Cohort", "some", parentName="all", resourceGroups=[group(a=quota(1, lend=2))]),
        flavor(),
        flavor(nodeLabels={"pool": "a"}, topologyName="racks", nodeTaints=[TAINT, {**TAINT, "effect": "NoExecute"}]),
        flavor(tolerations=[{"operator": "Exists"}, {"key": "a", "effect": "NoExecute", "tolerationSeconds": 0}]),
        topology("rack", HOST),
        local_queue(),
        kueue("MultiKueueCluster", "east", clusterSource={"clusterProfileRef": {"name": "east"}}),
        kueue("MultiKueueConfig", "all", clusters=["east", "west"]),
    ],
)
def test_accepts(data):
    assert check(data) == []


@pytest.mark.parametrize(
    ("data", "rule", "path"),
    [
        (cluster_queue(group(a=1), group(b=1)), "resource-group-invalid", f"{GROUPS}[1].coveredResources[0]"),
        (cluster_queue(group(a=1), group("cpu", a=1)), "resource-group-invalid", f"{GROUPS}[1].flavors[0].name"),
        (cluster_queue(group("a b", a=1)), "resource-group-invalid", f"{GROUPS}[0].coveredResources[0]"),
        (cluster_queue(group(*(f"r{n}" for n in range(257)), a=1)), "resource-group-invalid", GROUPS),
        (cluster_queue(group(a=-1)), "quota-invalid", f"{QUOTA}.nominalQuota"),
        (cluster_queue(group(a=quota(1, lend=0))), "quota-invalid", f"{QUOTA}.lendingLimit"),
        (cluster_queue(group(a=quota(1, borrow=-1)), cohortName="all"), "quota-invalid", f"{QUOTA}.borrowingLimit"),
        (cluster_queue(group(a=quota(1, lend=2)), cohortName="all"), "quota-invalid", f"{QUOTA}.lendingLimit"),
        (kueue("Cohort", "c", resourceGroups=[group(a=quota(1, 1))]), "quota-invalid", f"{QUOTA}.borrowingLimit"),
        (
            cluster_queue(preemption=BORROW_PREEMPTS),
            "queue-policy-invalid",
            "spec.preemption.borrowWithinCohort.policy",
        ),
        (cluster_queue(flavorFungibility=PREFERENCE), "queue-policy-invalid", "spec.flavorFungibility.preference"),
        (cluster_queue(fairSharing={"weight": "1n"}), "queue-policy-invalid", "spec.fairSharing.weight"),
        (kueue("Cohort", "c", fairSharing={"weight": -1}), "queue-policy-invalid", "spec.fairSharing.weight"),
        (checked_on("b"), "queue-policy-invalid", "spec.admissionChecksStrategy.admissionChecks[0].onFlavors[0]"),
        (
            cluster_queue(namespaceSelector={"matchExpressions": [{"key": "a", "operator": "In"}]}),
            "selector-invalid",
            "spec.namespaceSelector.matchExpressions[0].values",
        ),
        (cluster_queue(group(c=1)), "reference-missing", f"{GROUPS}[0].flavors[0].name"),
        (flavor(nodeLabels={"pool": "a b"}), "flavor-invalid", "spec.nodeLabels.pool"),
        (flavor(topologyName="racks"), "flavor-invalid", "spec.topologyName"),
        (flavor(topologyName="rows", nodeLabels={"a": "b"}), "reference-missing", "spec.topologyName"),
        (flavor(nodeTaints=[TAINT, TAINT]), "flavor-invalid", "spec.nodeTaints[1]"),
        (flavor(nodeTaints=[{**TAINT, "effect": "Never"}]), "flavor-invalid", "spec.nodeTaints[0].effect"),
        (flavor(tolerations=[{"value": "a"}]), "flavor-invalid", "spec.tolerations[0]"),
        (flavor(tolerations=[{"key": "a", "operator": "Gt"}]), "flavor-invalid", "spec.tolerations[0].operator"),
        (flavor(tolerations=[{"operator": "Exists", "value": ""}]), "flavor-invalid", "spec.tolerations[0].value"),
        (
            flavor(tolerations=[{**TAINT, "tolerationSeconds": 1}]),
            "flavor-invalid",
            "spec.tolerations[0].tolerationSeconds",
        ),
        (topology("rack", "rack"), "topology-levels-invalid", "spec.levels[1].nodeLabel"),
        (topology(HOST, "rack"), "topology-levels-invalid", "spec.levels[0].nodeLabel"),
        (kueue("MultiKueueCluster", "east", clusterSource={}), "queue-policy-invalid", "spec.clusterSource"),
        (kueue("MultiKueueConfig", "all", clusters=["east", "east"]), "queue-policy-invalid", "spec.clusters[1]"),
        (local_queue(target="other"), "reference-missing", "spec.clusterQueue"),
        (kueue("LocalQueue", "training", "team"), "queue-unusable", "spec"),
        (local_queue("q" * 64), "queue-unusable", "spec"),
        (kueue("Cohort", "c", parentName="c"), "queue-unusable", "spec.parentName"),
    ],
)
def test_finds(data, rule, path):
    assert [(finding.rule.id, format_path(finding.path)) for finding in check(data)] == [(rule, path)]


def test_resources_in_another_order_get_the_right_order_as_a_hint():
    [finding] = check(edit(cluster_queue(group("cpu", GPU, a=1)), f"{GROUPS}.0.coveredResources", [GPU, "cpu"]))
    assert finding.message == (
        "flavor `a` lists resources in another order than its group's `coveredResources`, "
        "so Kueue refuses the ClusterQueue"
    )
    assert finding.hint == "list `nvidia.com/gpu` and `cpu`, in that order; a quota may be 0"


@pytest.mark.parametrize("written", [{}, {"nominalQuota": None}])
def test_a_quota_that_is_left_out_is_zero_in_a_queue_and_refused_in_a_cohort(written):
    groups, settings = [group(a=written)], model([]).settings
    queue = read_object(resource(cluster_queue(*groups)), settings)
    assert (queue.findings, queue.data["spec"]["resourceGroups"]) == ([], [group(a=0)])
    assert read_object(resource(kueue("Cohort", "all", resourceGroups=groups)), settings).findings


def test_rules_follow_the_release():
    assert check(checked_on("b"), kueue="0.15") == []
    both = edit(checked_on("a"), "spec.admissionChecks", ["budget"])
    assert ids(check(both, kueue="0.14")) == ["queue-policy-invalid"]
    assert check(both, kueue="0.15") == []


def test_a_missing_flavor_blocks_no_job_by_itself():
    severities = [check(cluster_queue(group(c=1)), complete=complete)[0].severity for complete in (True, False)]
    assert severities == ["warning", "note"]
