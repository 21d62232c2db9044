import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.clusters import read
from tests.support.tools import ROOT
from traingen.base.names import label_value_problem
from traingen.catalog.gpus import card_for_product, cards

GI = 1 << 30
PRODUCT, MIG, PLUGIN = "nvidia.com/gpu.product", "nvidia.com/mig.config", "nvidia.com/device-plugin.config"


def sound(body, profile="trainer-2.3"):
    cluster, found = read(body, profile)
    assert found == []
    return cluster


@pytest.mark.parametrize(
    ("fields", "resource", "number", "selector"),
    [
        ("gpu: l4", "nvidia.com/gpu", 2, {PRODUCT: "NVIDIA-L4"}),
        ("gpu: l4, nodeLabels: {nvidia.com/gpu.product: L4}", "nvidia.com/gpu", 2, {PRODUCT: "L4"}),
        ("nodes: 1", "nvidia.com/gpu", 2, {}),
        ("gpu: l4, timeSlicing: 4", "nvidia.com/gpu.shared", 8, {PRODUCT: "NVIDIA-L4", PLUGIN: "time-slicing-4"}),
        ("gpu: l4, mps: 3", "nvidia.com/gpu.shared", 6, {PRODUCT: "NVIDIA-L4", PLUGIN: "mps-3"}),
        ("gpu: a30, mig: 1g.6gb", "nvidia.com/mig-1g.6gb", 8, {PRODUCT: "NVIDIA-A30", MIG: "all-1g.6gb"}),
        (
            "gpu: a30, mig: 2g.12gb, timeSlicing: 3",
            "nvidia.com/mig-2g.12gb.shared",
            12,
            {PRODUCT: "NVIDIA-A30", MIG: "all-2g.12gb", PLUGIN: "time-slicing-3-2g.12gb"},
        ),
        ("gpu: {mig: {1g.10gb+me: 1}}, mig: 1g.10gb+me", "nvidia.com/mig-1g.10gb.me", 2, {MIG: "all-1g.10gb.me"}),
        ("gpu: {vendor: amd, product: MI300X}", "amd.com/gpu", 2, {"amd.com/gpu.product-name": "MI300X"}),
        ("gpu: {label: a.io/model, product: x1, resource: a.io/card}", "a.io/card", 2, {"a.io/model": "x1"}),
    ],
)
def test_the_card_and_its_sharing_give_the_resource_and_the_selector(fields, resource, number, selector):
    pool = sound(f"pools: {{p: {{gpus: 2, cpu: 8, memory: 1Gi, {fields}}}}}").pools["p"]
    assert (pool.gpu_resource, pool.capacity[resource], pool.selector) == (resource, number, selector)


def test_taints_become_tolerations_without_repeats():
    taints = "[nvidia.com/gpu=present:NoSchedule, 'spot:NoExecute', {key: team, value: 010}]"
    assert sound(f"pools: {{p: {{gpus: 1, cpu: 8, memory: 1Gi, taints: {taints}}}}}").pools["p"].tolerations == (
        {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"},
        {"key": "spot", "operator": "Exists", "effect": "NoExecute"},
        {"key": "team", "operator": "Equal", "value": "010", "effect": "NoSchedule"},
    )


@pytest.mark.parametrize("card", cards().values(), ids=lambda card: card.name)
def test_a_card_of_the_catalogue_is_consistent(card):
    assert label_value_problem(card.product) is None
    assert card_for_product(card.product) is card
    for profile, slices in card.mig.items():
        compute, gigabytes = map(int, profile.removesuffix("gb").split("g."))
        assert compute * slices <= 7
        assert gigabytes * slices <= card.gigabytes * 1.03  # the names are rounded up


POOLS = """\
pools:
  g: {gpus: 8, cpu: 80, memory: 800Gi, resources: {ephemeral-storage: 80Gi}, fabric: {resource: rdma/ib, count: 2}}
  c: {cpu: 10, memory: 40Gi}
"""


def quota(text, pool="g"):
    return sound(f"{POOLS}teams: {{t: {{quota: {{{text}}}}}}}").teams["t"].quota[pool]


def share(gpus):
    return {
        "nvidia.com/gpu": gpus,
        "cpu": 10 * gpus,
        "memory": 100 * gpus * GI,
        "ephemeral-storage": 10 * gpus * GI,
        "rdma/ib": 2 * gpus,
    }


def test_gpus_imply_their_share_in_the_quota_and_in_its_limits():
    found = quota("g: {gpus: 4, borrow: {gpus: 2}, lend: {gpus: 1}}, c: {cpu: 1}")
    assert (found.nominal, found.borrow, found.lend, found.spare) == (share(4), share(2), share(1), {})


def test_a_stated_amount_replaces_the_implied_one_and_caps_what_is_lent():
    found = quota("g: {gpus: 4, cpu: 5, resources: {rdma/ib: 1}, lend: {gpus: 2}}")
    assert found.nominal == share(4) | {"cpu": 5, "rdma/ib": 1}
    assert found.lend == share(2) | {"cpu": 5, "rdma/ib": 1}
    assert found.borrow == {}


def test_cpus_imply_memory_but_never_gpus():
    assert quota("c: {cpu: 5}", "c").nominal == {"cpu": 5, "memory": 20 * GI}
    assert quota("g: {cpu: 10}").nominal == share(1) | {"nvidia.com/gpu": 0}


def test_a_team_with_only_gpus_may_borrow_spare_room_for_its_small_pods():
    found = quota("g: {gpus: 16, borrow: {gpus: 0}}")
    assert found.spare == {"cpu": 16, "memory": 32 * GI}
    assert found.borrow == share(0) | found.spare


@settings(max_examples=40, deadline=None)
@given(st.integers(1, 56), st.integers(1000, 200_000), st.integers(1024, 2_000_000), st.data())
def test_any_default_jobs_that_fit_the_gpus_fit_the_rest(per_node, millicores, mebibytes, data):
    pods = data.draw(st.lists(st.integers(1, per_node), min_size=1, max_size=9))
    pool = f"gpus: {per_node}, cpu: {millicores}m, memory: {mebibytes}Mi, fabric: {{resource: a.io/b, count: 3}}"
    cluster = sound(f"pools: {{p: {{{pool}}}}}\nteams: {{t: {{quota: {{p: {{gpus: {sum(pods)}}}}}}}}}")
    nominal = cluster.teams["t"].quota["p"].nominal
    assert sum(math.floor(Fraction(millicores * gpus, per_node)) for gpus in pods) <= nominal["cpu"] * 1000
    assert sum(math.floor(Fraction(mebibytes * gpus, per_node)) << 20 for gpus in pods) <= nominal["memory"]
    assert 3 * len(pods) <= nominal["a.io/b"]


@pytest.mark.parametrize(
    ("team", "queues", "unowned"),
    [
        ("{}", (None, None), set()),
        ("{manage: false}", (None, None), set()),
        ("{quota: {c: {cpu: 1}}}", ("training", "t"), set()),
        ("{quota: {c: {cpu: 1}}, queue: q, clusterQueue: x}", ("q", "x"), set()),
        ("{clusterQueue: x}", ("training", "x"), {"ClusterQueue"}),
        ("{queue: q, manage: {queue: false}}", ("q", None), {"ClusterQueue", "LocalQueue"}),
    ],
)
def test_a_team_is_queued_as_its_fields_say(team, queues, unowned):
    cluster = sound(f"{POOLS}teams: {{t: {team}}}")
    assert (cluster.teams["t"].queue, cluster.teams["t"].cluster_queue) == queues
    assert {"ClusterQueue", "LocalQueue"} - cluster.settings.owned == unowned


@pytest.mark.parametrize(
    ("body", "parts"),
    [
        ("", "nfd certManager gpuOperator jobset kueue trainer"),
        ("install: false", ""),
        ("install: {certManager: no, gpuOperator: false}", "jobset kueue trainer"),
        ("install: {nfd: false}\nkueue: none", "certManager gpuOperator jobset trainer"),
        ("versions: {trainer: none, gpuOperator: none}", "certManager jobset kueue"),
        ("pools: {p: {gpu: {vendor: amd}, gpus: 1, cpu: 1, memory: 1Gi}}", "certManager jobset kueue trainer"),
    ],
)
def test_what_is_installed(body, parts):
    assert list(sound(body, "openshift-ai-3.4").installs) == parts.split()


@pytest.mark.parametrize(("value", "seconds"), [("null", None), ("none", 0), ("1h30m", 5400)])
def test_the_limit_on_waiting_for_pods_reaches_the_model(value, seconds):
    body = f"install: {{kueue: false}}\nkueue: {{podsReadyTimeout: {value}}}"
    assert sound(body, "openshift-ai-3.4").settings.pods_ready_timeout == seconds


def test_the_manual_lists_every_card():
    page = (ROOT / "docs/reference/versions.md").read_text(encoding="utf-8")
    assert [name for name in cards() if f"`{name}`" not in page] == []
