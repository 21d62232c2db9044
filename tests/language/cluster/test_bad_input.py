"""Each fault gives one diagnostic, at its own value. `^` marks that place, and is no part of the file."""

import pytest

from tests.support.clusters import EVERYTHING, read
from tests.support.projects import PROFILES

NODE = "cpu: 8, memory: 32Gi"
CPU = f"pools: {{c: {{nodes: 2, {NODE}}}}}\n"
GPU = f"pools: {{g: {{gpu: l4, nodes: 2, gpus: 4, {NODE}}}}}\n"


def pool(fields):
    return f"pools: {{p: {{{NODE}, {fields}}}}}"


def pools(first, second):
    return f"pools:\n  a: {{{NODE}, {first}}}\n  ^b: {{{NODE}, {second}}}"


CASES = {
    "releases-mismatch": [
        (
            "versions: {kueue: ^0.16}",
            "Kueue 0.16 places a TrainJob's pods through `podTemplateOverrides`, which Trainer 2.3 does not have; "
            "that Trainer needs Kueue 0.17, 0.18 or 0.19",
        ),
        (
            "versions: {trainer: ^2.1}",
            "Kueue 0.19 places a TrainJob's pods through `runtimePatches`, which Trainer 2.1 does not have; "
            "that Trainer needs Kueue 0.14, 0.15 or 0.16",
        ),
        ("versions: {jobset: ^none}", "no job can run without JobSet"),
        ("versions: {kubernetes: ^none}", "no job can run without Kubernetes"),
    ],
    "jobset-older-than-trainer": [
        ("versions: {jobset: ^0.10}", "Trainer 2.3 is built against JobSet 0.12, and this cluster has 0.10"),
    ],
    "release-unsupported": [
        ("versions: {trainer: ^2.9, kueue: 0.16}", "traingen does not know Trainer `2.9`"),
        ("versions: {kueue: ^latest}", "traingen does not know Kueue `latest`"),
        ("versions: {gpuOperator: ^25.10}", "traingen cannot install the GPU Operator 25.10 from its Helm chart"),
    ],
    "mig-profile-unknown": [
        (pool("gpu: h100-80gb, gpus: 1, mig: ^1g.5gb"), "`h100-80gb` has no MIG profile `1g.5gb`"),
        (pool("gpu: l4, gpus: 1, mig: ^1g.10gb"), "`l4` has no MIG"),
        (pool("gpus: 1, mig: ^1g.10gb"), "the MIG profiles of the card in pool `p` are not known"),
    ],
    "unknown-name": [
        (pool("gpu: ^h100, gpus: 1, mig: 1g.10gb"), "the catalogue has no card `h100`"),
        (GPU + "teams: {t: {quota: {^gg: {gpus: 1}}}}", "there is no pool `gg`"),
        (CPU + "teams: {t: {quota: {c: {resources: {^a.io/b: 1}}}}}", "pool `c` has no `a.io/b` among its `resources`"),
        (GPU + "defaults: {pool: [g, ^gg]}", "there is no pool `gg` on prod"),
        (GPU + "defaults: {topology: {prefer: ^rack}}", "there is no topology level `rack` on prod"),
        ("teams: {t: {defaults: {priority: ^high}}}", "there is no priority `high` on prod"),
        ("teams: {t: {defaults: {mounts: {/d: {volume: ^data}}}}}", "there is no volume `data` on prod"),
    ],
    "pools-overlap": [
        (pools("nodes: 1", "nodes: 1"), "pools `a` and `b` select the same nodes"),
        (pools("gpu: l4, gpus: 1", "gpu: l4, gpus: 1, optIn: true"), "pools `a` and `b` select the same nodes"),
        (
            pools("gpu: l4, gpus: 1, nodeLabels: {spot: yes}", "gpu: l4, gpus: 1"),
            "pool `b` also selects the nodes of pool `a`",
        ),
    ],
    "quota-above-pool": [
        (GPU + "teams: {t: {quota: {g: {gpus: ^9}}}}", "the quota of team `t` is 9 GPUs, but pool `g` has 8"),
        (
            GPU + "teams: {t: {quota: {g: {gpus: 6}}}, u: {quota: {g: {gpus: ^6}}}, v: {quota: {g: {gpus: 1}}}}",
            "the teams' quotas add up to 13 GPUs, but pool `g` has 8",
        ),
        (
            CPU + "teams: {t: {quota: {c: {cpu: 1, memory: ^1Ti}}}}",
            "the quota of team `t` is 1Ti of memory, but pool `c` has 64Gi",
        ),
    ],
    "team-queues-clash": [
        (
            "teams: {a: {clusterQueue: x}, b: {namespace: ^a, clusterQueue: z}}",
            "teams `a` and `b` share namespace `a`, where LocalQueue `training` cannot lead to both `x` and `z`",
        ),
        (
            CPU + "teams: {a: {quota: {c: {cpu: 1}}}, b: {clusterQueue: ^a, quota: {c: {cpu: 1}}}}",
            "teams `a` and `b` both put a quota in ClusterQueue `a`",
        ),
        (
            "teams: {a: {clusterQueue: x, queue: ^default}, b: {namespace: a}}",
            "Kueue would put the jobs of team `b` in this queue too: they share namespace `a`, and a LocalQueue named "
            "`default` takes every job that names no queue",
        ),
    ],
    "cluster-settings-conflict": [
        ("kueue: ^none\nversions: {kueue: 0.19}", "`kueue` is `none`, but `versions` gives a release of Kueue"),
        ("kueue: none\ninstall: {kueue: ^true}", "`install` asks for `kueue`, but its release is `none`"),
        ("kueue: none\nteams: {t: {clusterQueue: ^x}}", "team `t` has a `clusterQueue`, but this cluster has no Kueue"),
        ("teams: {t: {hold: ^true}}", "traingen renders no queue for team `t`, so it cannot hold its jobs"),
        (CPU + "teams: {t: {quota: {c: {gpus: ^1}}}}", "pool `c` has no GPUs"),
        (
            GPU + "kueue: {cohort: none}\nteams: {t: {quota: {g: {gpus: 1, ^borrow: {gpus: 1}}}}}",
            "team `t` cannot borrow: `kueue.cohort` is `none`",
        ),
        (pool("timeSlicing: ^2"), "pool `p` has no GPUs to share"),
        (
            pool("gpu: a30, gpus: 1, mig: 1g.6gb, mps: ^2"),
            "MPS shares whole cards, so it cannot be combined with `mig`",
        ),
        (
            pool("gpu: {vendor: amd}, gpus: 1, timeSlicing: ^2"),
            "`timeSlicing` is set up by NVIDIA's GPU operator, which does not manage `amd.com/gpu`",
        ),
        (pool("gpus: 1, resources: {^nvidia.com/gpu: 2}"), "`nvidia.com/gpu` is given by the pool's `gpus`"),
        (
            f"pools: {{a: {{{NODE}}}, b: {{{NODE}, gpus: 1, flavor: ^a}}}}",
            "pools `a` and `b` would both be the ResourceFlavor `a`",
        ),
        (
            pools(
                "gpu: t4, gpus: 1, mps: 2",
                "gpu: l4, gpus: 1, mps: 4, nodeLabels: {nvidia.com/device-plugin.config: mps-2}",
            ),
            "pools `a` and `b` share their GPUs in different ways, under the one name `mps-2`",
        ),
        ("volumes: {v: {size: 1Gi, ^nfs: {}}}", "volume `v` has more than one source: `size` and `nfs`"),
        (
            "volumes: {v: {csi: {}, ^storageClass: x}}",
            "`storageClass` is for a volume with a `size`, and `v` has `csi`",
        ),
    ],
    "cluster-setting-unused": [
        (
            "install: false\n^gpuOperator: {rdma: true}",
            "traingen does not install the GPU operator on this cluster, so these settings have no effect",
        ),
        (
            "install: {gpuOperator: false, nfd: ^true}",
            "Node Feature Discovery comes with the GPU operator's chart, which is not installed",
        ),
        ("teams: {t: {weight: ^2}}", "team `t` has no `quota`, so traingen renders no ClusterQueue for its `weight`"),
    ],
    "spec-field-missing": [
        (pool("gpu: ^l4"), "pool `p` names a card, so it needs `gpus`"),
        (pool("^topology: {rack: r}"), "pool `p` has a topology, so Kueue needs a label that selects its nodes"),
        (pool("fabric: {count: ^2}"), "a fabric with a `count` needs `resource`"),
        ("pools: {^p: {gpu: l4, gpus: 1, cpu: 1}}\nteams: {t: {quota: {p: {gpus: 1}}}}", "`pools.p` needs `memory`"),
        ("teams: {t: {queue: ^q}}", "the queue of team `t` leads nowhere: it needs `quota` or `clusterQueue`"),
        ("volumes: {^v: {readOnly: true}}", "volume `v` has no source"),
    ],
    "spec-field-unknown": [
        (pool("gpu: l4, ^gpuz: 1"), "`pools.p` has no field `gpuz`"),
        ("teams: {t: {queue: q, ^qouta: {}}}", "`teams.t` has no field `qouta`"),
        ("^pool: {}\nteams: {t: {quota: {p: {cpu: 1}}}}", "a Cluster has no field `pool`"),
        ("volumes: {v: {^nsf: {}}}", "`volumes.v` has no field `nsf`"),
    ],
    "bad-value": [
        (
            "teams: {^../up: {}}",
            "the team name `../up` must hold only lower-case letters, digits and `-`, and start and end with a letter "
            "or digit",
        ),
        (
            "teams: {t: {namespace: ^argocd}}",
            "namespace `argocd` belongs to Argo CD, whose rights a job there could take",
        ),
        (
            GPU + "teams: {t: {quota: {g: {gpus: ^1e1, lend: {gpus: 1}}}}}",
            "`1e1` is not an integer written in digits",
        ),
        ("teams: {t: {^quota: {}}}", "the quota of team `t` is empty"),
        (
            GPU + "teams: {t: {quota: {g: {gpus: 2, lend: {gpus: ^3}}}}}",
            "a team cannot lend 3 GPUs of pool `g` when its quota is 2",
        ),
        (
            "pools: {p: {nodes: 1, cpu: 8, memory: ^32GB}}\nteams: {t: {quota: {p: {memory: 1Gi}}}}",
            "`32GB` is not a quantity",
        ),
        ("pools: {p: {cpu: ^0, memory: 1Gi}}", "a node with no cpu can run nothing"),
        (pool("gpus: 1, timeSlicing: ^1"), "`pools.p.timeSlicing` must be an integer, 2 or more, not `1`"),
        (pool("gpus: 1, mps: ^49"), "MPS serves at most 48 pods on a card, not 49"),
        (pool("gpu: l4, gpus: 1, topology: {rack: r, row: ^r}"), "two levels have the label `r`"),
        (
            pool("gpu: l4, gpus: 1, topology: {node: kubernetes.io/hostname, ^rack: r}"),
            "level `rack` comes after `kubernetes.io/hostname`, but nothing is narrower than a node",
        ),
        (pool("taints: [^a/b/c]"), "`a/b/c` in a taint must have a lower-case domain name before its one `/`"),
        (
            pool("resources: {^disk: 1}"),
            "the resource name `disk` must be `ephemeral-storage`, `hugepages-<size>`, or a device such as "
            "`example.com/nic`",
        ),
        (
            "gpuOperator: {patch: {^spec: {}}}",
            "`patch` is merged onto the ClusterPolicy's spec, so it has no field `spec`",
        ),
    ],
}
ON_OPENSHIFT = [
    ("release-unsupported", "versions: {kueue: ^0.15}", "traingen cannot install Kueue 0.15 on OpenShift"),
    (
        "cluster-setting-unused",
        "kueue: {podsReadyTimeout: ^30m}",
        "Red Hat's build of Kueue can only wait 5m for pods, so no limit is set",
    ),
    (
        "argocd-instance-unknown",
        "argocd: {namespace: ^gitops}",
        "the ArgoCD object in `gitops` is not named, so it will get no health checks or permissions",
    ),
]
ROWS = [
    *(("trainer-2.3", rule, *case) for rule, cases in CASES.items() for case in cases),
    *(("openshift-ai-3.4", *case) for case in ON_OPENSHIFT),
]


@pytest.mark.parametrize(("profile", "rule", "body", "message"), ROWS)
def test_a_fault_is_reported_once_at_its_place(profile, rule, body, message):
    before = body[: body.index("^")].split("\n")
    cluster, found = read(body.replace("^", ""), profile)
    assert [(d.rule, d.line, d.column, d.message) for d in found] == [
        (rule, len(before) + 2, len(before[-1]) + 1, message)
    ]
    assert found[0].hint or rule == "bad-value"
    assert cluster.broken == (found[0].severity == "error")


@pytest.mark.parametrize(
    "body",
    [
        "",
        "versions: {trainer: none, kueue: 0.14}",
        "versions: {trainer: v2.2.1, jobset: 0.11, kubernetes: 1.31}",
        "versions: {gpuOperator: 25.10}\ninstall: {gpuOperator: false}",
        pools("gpu: a100-80gb, gpus: 1", "gpu: a100-80gb, gpus: 1, mig: 1g.10gb"),
        pools("gpu: l4, gpus: 1", "gpu: l4, gpus: 1, nodeLabels: {spot: yes}, taints: [spot]"),
        pools("nodes: 1", "gpus: 1"),
        GPU + "teams: {t: {quota: {g: {gpus: 8, borrow: {gpus: 100}, lend: {gpus: 8}}}}}",
        "teams: {a: {clusterQueue: x}, b: {namespace: a, clusterQueue: x}, c: {namespace: a}, d: }",
        "teams: {t: {queue: q, manage: false}}",
        "defaults: {pool: '${{ vars.pool }}', priority: null, mounts: {/a: null, /b: {keep: 1Gi}}}",
        "server: https://other.example.com\nteams: {argocd: {}}",
    ],
)
def test_what_only_resembles_a_fault_is_accepted(body):
    assert read(body.replace("^", ""))[1] == []


@pytest.mark.parametrize("profile", PROFILES)
def test_every_kind_of_pool_and_team_is_accepted(profile):
    assert read(EVERYTHING, profile)[1] == []


def test_a_folder_that_is_no_cluster_name_is_refused():
    [found] = read("", name="Prod_EU")[1]
    assert found.hint == "rename the folder overlays/Prod_EU to overlays/prod-eu"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("h100", "did you mean `h100-80gb`, `h100-80gb-pcie` or `h100-nvl`?"),
        ("NVIDIA-L40S", "did you mean `l40s`?"),
        ("mi300x", "use one of t4, "),
    ],
)
def test_an_unknown_card_gets_the_likely_ones(name, start):
    assert read(pool(f"gpu: {name}, gpus: 1"))[1][0].hint.startswith(start)


def test_a_broken_cluster_still_knows_its_names():
    cluster, found = read("pools: {p: 3}\nvolumes: {v: []}\npriorities: {low: x}\nteams: {t: 1}", "trainer-9")
    assert [d.line for d in found] == [2, 3, 4, 5, 6]
    assert [*cluster.pools, *cluster.volumes, *cluster.priorities, *cluster.teams] == ["p", "v", "low", "t"]
