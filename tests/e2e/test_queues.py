"""Rendered queues and runs under the real Trainer, JobSet and Kueue. Skipped without `TRAINGEN_OPERATORS`."""

import shutil

import pytest
import yaml

from tests.support import control_plane
from tests.support.apiserver import reference
from tests.support.clusters import cluster_text, read
from tests.support.control_plane import true_condition
from tests.support.projects import DATA, load_objects
from tests.support.repositories import Repository, job

PROFILES = ("trainer-2.3", "trainer-2.1")
KUEUE = "kueue.x-k8s.io/v1beta2"
RELEASED = DATA / "released/format-1"
# Each case has a team and a GPU pool of its name, so that all can share one cluster.
CASES = {"packing": (4, 32), "services": (3, 24), "preemption": (3, 16), "steps": (1, 8), "repeat": (2, 16)}
POOLS = "pools:\n  cpu: {nodes: 1, cpu: 30, memory: 120Gi, nodeLabels: {example.com/pool: cpu}}\n" + "".join(
    f"  {name}: {{gpu: h100-80gb, nodes: {nodes}, gpus: 8, cpu: 96, memory: 960Gi, taints: [only={name}],"
    f" nodeLabels: {{example.com/pool: {name}}}}}\n"
    for name, (nodes, _) in CASES.items()
)
TEAMS = "priorities: {low: 100, high: 1000}\nteams:\n  lab: {}\n" + "".join(
    f"  {name}: {{quota: {{{name}: {{gpus: {gpus}}}}}}}\n" for name, (_, gpus) in CASES.items()
)
SERVICE = "{image: 'registry.example.com/judge:1', port: 80, gpus: 1}"
SPECS = [
    job("small", "packing", matrix="{seed: [1, 2, 3, 4]}"),
    job("large", "packing", nodes=3, gpus=8),
    job("train", "services", nodes=2, gpus=8, services=f"{{judge: {SERVICE}, reward: {SERVICE}}}"),
    job("filler", "preemption", gpus=8, priority="low"),
    job("urgent", "preemption", runtime="mpi-distributed", nodes=2, gpus=8, priority="high"),
    job("train", "steps", gpus=8, before="[{name: prepare, program: prepare.py}]"),
    job("train", "repeat", gpus=8, priority="low", restarts=1, before="[{name: prepare, program: p.py, gpus: 1}]"),
    job("urgent", "repeat", nodes=2, gpus=8, priority="high"),
    job("tiny", "lab", gpus=None, nodes=4, sharedRuntime="true"),
]


def kueue_configuration(repo):
    [path] = (repo.root / "rendered/prod").rglob("application-*platform-kueue.yaml")
    values = load_objects(path.read_text())[0]["spec"]["source"]["helm"]["valuesObject"]
    return yaml.safe_load(values["managerConfig"]["controllerManagerConfigYaml"])


def sync(plane, repo, *folders):
    for folder in folders:
        plane.sync(repo.root / "rendered/prod" / folder)


def workload(plane, namespace, run):
    owned = plane.server.list(KUEUE, "Workload", namespace)
    return next((it for it in owned if it["metadata"]["ownerReferences"][0]["name"] == run), {})


def evictions(plane, namespace, run):
    found = workload(plane, namespace, run)["status"].get("schedulingStats", {}).get("evictions", [])
    return [it["reason"] for it in found]


def nodes_of(pods):
    return {pod["spec"]["nodeName"] for pod in pods}


def wait_for_role(plane, namespace, run, role):
    def running():
        pods = plane.pods(namespace, run)
        return [it for it in pods if f"-{role}-" in it["metadata"]["name"] and it["status"]["phase"] == "Running"]

    return plane.wait_for(running, f"a pod of {role}")[0]


@pytest.mark.parametrize("profile", PROFILES)
def test_a_released_cluster_takes_the_new_queues_and_evicts_nothing(profile, tmp_path):
    repo = Repository(shutil.copytree(RELEASED, tmp_path / "project"))
    # Without its racks the stored pool is an ordinary one, whose flavor and pods know nothing of topologies.
    repo.replace("overlays/prod/cluster.yaml", ", topology: {rack: example.com/rack}", "")
    repo.replace("rendered/prod/queues/resourceflavor-h100.yaml", "  topologyName: h100\n", "")
    (repo.root / "rendered/prod/queues/topology-h100.yaml").unlink()
    for path in repo.root.glob("rendered/prod/jobs/nlp/*/trainingruntime-*.yaml"):
        path.write_text(path.read_text().replace("kueue.x-k8s.io/podset-unconstrained-topology", "example.com/note"))
    repo.git("init", "-q", "-b", "main")
    repo.commit()
    old = repo.copy(tmp_path / "old")
    repo.write({"specs/urgent.yaml": job("urgent", nodes=4, gpus=8, priority="high")})
    repo.render()
    # The stored runs are valid on every profile, and only Kueue's settings depend on it.
    settings = Repository.create(tmp_path / "settings", {"overlays/prod/cluster.yaml": cluster_text(POOLS, profile)})
    settings.render("--base", "none")
    pools = read(repo.read("overlays/prod/cluster.yaml").split("trainer-2.3")[1])[0].pools.values()
    (tmp_path / "plane").mkdir()
    with control_plane.running(
        tmp_path / "plane", pools, profile=profile, kueue=kueue_configuration(settings)
    ) as plane:
        sync(plane, old, "queues", "teams", "jobs/nlp")
        plane.provision_claims()
        runs = ("sft", "sweep-1e-4")
        before = [plane.running_pods("nlp", run, 1)[0]["metadata"]["uid"] for run in runs]

        sync(plane, repo, "queues", "teams")
        queue = reference(KUEUE, "ClusterQueue", "nlp")

        def is_taken():
            found = plane.server.get(queue).unwrap()
            active = true_condition(found, "Active")
            return active and active["observedGeneration"] == found["metadata"]["generation"] > 1

        plane.wait_for(is_taken, "Kueue to take the queue")
        probe = repo.copy(tmp_path / "probe")
        probe.write({"specs/probe.yaml": job("probe", priority="low")})
        probe.render()
        sync(plane, probe, "jobs/nlp/probe")
        [pod] = plane.running_pods("nlp", "probe", 1)
        assert "kubernetes.io/hostname" in pod["spec"]["nodeSelector"]
        assert [plane.running_pods("nlp", run, 1)[0]["metadata"]["uid"] for run in runs] == before
        assert [evictions(plane, "nlp", run) for run in runs] == [[], []]

        # An old run that is preempted later is admitted again, node by node.
        sync(plane, repo, "jobs/nlp/urgent")
        for pod in plane.running_pods("nlp", "urgent", 4):
            plane.kubelet.exit(pod, 0)
        assert [evictions(plane, "nlp", run) for run in runs] == [["Preempted"], ["Preempted"]]
        assert all(
            "kubernetes.io/hostname" in plane.running_pods("nlp", it, 1)[0]["spec"]["nodeSelector"] for it in runs
        )


@pytest.fixture(scope="module", params=PROFILES)
def cluster(request, tmp_path_factory):
    """The control plane, with the queues synced, and a function that syncs a team's runs."""
    files = {
        "overlays/prod/cluster.yaml": cluster_text(POOLS + TEAMS, request.param),
        "specs/a.yaml": "---\n".join(SPECS),
    }
    repo = Repository.create(tmp_path_factory.mktemp("project"), files)
    repo.render("--base", "none")
    folder, pools = tmp_path_factory.mktemp("plane"), read(POOLS)[0].pools.values()
    with control_plane.running(folder, pools, profile=request.param, kueue=kueue_configuration(repo)) as plane:
        sync(plane, repo, "queues", "teams", "runtimes")
        yield plane, lambda team, *runs: sync(plane, repo, *(f"jobs/{team}/{run}" for run in runs))


def test_small_runs_share_a_node_and_leave_the_others_whole(cluster):
    plane, start = cluster
    runs = [f"small-{number}" for number in range(1, 5)]
    start("packing", *runs)
    assert len(nodes_of(plane.running_pods("packing", run, 1)[0] for run in runs)) == 1
    start("packing", "large")
    assert len(nodes_of(plane.running_pods("packing", "large", 3))) == 3


def test_services_leave_their_run_its_nodes(cluster):
    plane, start = cluster
    start("services", "train")
    assert len(nodes_of(plane.running_pods("services", "train", 4))) == 3


def test_a_run_whose_launcher_borrows_preempts_its_own_teams_lower_run(cluster):
    plane, start = cluster
    start("preemption", "filler")
    plane.running_pods("preemption", "filler", 1)
    start("preemption", "urgent")
    plane.running_pods("preemption", "urgent", 3)
    assert evictions(plane, "preemption", "filler") == ["Preempted"]


def test_a_run_that_takes_the_whole_pool_has_room_for_its_step(cluster):
    plane, start = cluster
    start("steps", "train")
    plane.kubelet.exit(wait_for_role(plane, "steps", "train", "prepare"), 0)
    assert nodes_of([wait_for_role(plane, "steps", "train", "node")]) == {"steps-0"}


def test_a_run_can_be_preempted_while_it_repeats_a_step(cluster):
    plane, start = cluster
    start("repeat", "train")
    plane.kubelet.exit(wait_for_role(plane, "repeat", "train", "prepare"), 0)
    plane.kubelet.exit(wait_for_role(plane, "repeat", "train", "node"), 1)
    wait_for_role(plane, "repeat", "train", "prepare")
    start("repeat", "urgent")
    plane.running_pods("repeat", "urgent", 2)
    assert evictions(plane, "repeat", "train") == ["Preempted"]


def test_pods_without_gpus_on_a_shared_runtime_stay_off_gpu_nodes(cluster):
    plane, start = cluster
    start("lab", "tiny")
    pods = plane.running_pods("lab", "tiny", 4)
    assert [pod["spec"]["nodeSelector"] for pod in pods] == [{"example.com/pool": "cpu"}] * 4
