"""Rendered runs on nodes, under the real scheduler and Job controller."""

import pytest

from tests.support import control_plane
from tests.support.apiserver import reference
from tests.support.clusters import cluster_text, read
from tests.support.projects import load_objects, make_project, traingen

POOLS = """\
pools:
  h100: {gpu: h100-80gb, nodes: 8, gpus: 8, cpu: 96, memory: 960Gi}
  cpu: {nodes: 2, cpu: 30, memory: 120Gi, nodeLabels: {example.com/pool: cpu}}
"""
SPEC = """\
kind: TrainingJob
name: train
team: lab
image: registry.example.com/train:1
program: /app/train.py
nodes: 2
gpus: 8
"""


def pools():
    return read(POOLS)[0].pools.values()


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with control_plane.running(tmp_path_factory.mktemp("plane"), pools()) as plane:
        yield plane


@pytest.fixture
def run(plane, tmp_path):
    """The Job of a two-node run, and its running pods. Each lost or drained node stays so for the later tests."""
    namespace = plane.server.namespace()
    cluster = cluster_text(f"{POOLS}teams: {{lab: {{namespace: {namespace}}}}}")
    make_project(tmp_path, {"overlays/prod/cluster.yaml": cluster, "specs/train.yaml": SPEC})
    [jobset] = [it for it in load_objects(traingen("-C", tmp_path, "expand", "train").stdout) if it["kind"] == "JobSet"]
    job = plane.create_job(jobset, "node")
    yield job, plane.running_pods(namespace, "train", 2)
    plane.server.delete(job).unwrap()


def test_a_run_gets_a_gpu_node_for_each_pod_and_completes(plane, run):
    job, pods = run
    nodes = {pod["spec"]["nodeName"] for pod in pods}
    assert len(nodes) == 2
    assert all(node.startswith("h100-") for node in nodes)
    for pod in pods:
        plane.kubelet.exit(pod, 0)
    assert plane.wait_for_condition(job, "Complete", "Failed")["type"] == "Complete"


def test_running_out_of_memory_fails_the_job_and_is_no_disruption(plane, run):
    job, pods = run
    plane.kubelet.run_out_of_memory(pods[1])
    ending = plane.wait_for_condition(job, "Complete", "Failed")
    assert ending["type"] == "Failed"
    assert "DisruptionTarget" not in ending["message"]


def test_a_pod_with_a_claim_starts_once_that_has_a_volume(plane):
    namespace = plane.server.namespace()
    storage = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    plane.server.create(reference("v1", "PersistentVolumeClaim", "data", namespace) | {"spec": storage}).unwrap()
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    spec = {"containers": [{"name": "main", "image": "main"}], "volumes": volumes}
    pod = plane.server.create(reference("v1", "Pod", "reader", namespace) | {"spec": spec}).unwrap()
    plane.provision_claims()
    plane.wait_for_condition(pod, "Ready")
    assert plane.server.get(pod).unwrap()["spec"]["nodeName"].startswith("cpu-")


def drain(plane, pod):
    plane.drain(pod["spec"]["nodeName"])


def preempt(plane, pod):
    plane.preempt(pod)


def lose_node(plane, pod):
    plane.lose_node(pod["spec"]["nodeName"])
    plane.mark_out_of_service(pod["spec"]["nodeName"])


@pytest.mark.parametrize("disturb", [drain, preempt, lose_node])
def test_a_disturbed_pod_fails_the_job_as_a_disruption(plane, run, disturb):
    job, pods = run
    disturb(plane, pods[1])
    ending = plane.wait_for_condition(job, "Complete", "Failed")
    assert (ending["type"], ending["reason"]) == ("Failed", "PodFailurePolicy")
    assert "DisruptionTarget" in ending["message"]


@pytest.mark.parametrize("profile", ["trainer-2.1", "trainer-2.3"])
def test_the_real_operators_admit_and_complete_a_queued_run(tmp_path, profile):
    cluster = cluster_text(POOLS + "teams: {lab: {quota: {h100: {gpus: 16}}}}", profile)
    root = make_project(tmp_path / "project", {"overlays/prod/cluster.yaml": cluster, "specs/train.yaml": SPEC})
    with control_plane.running(tmp_path / "plane", pools(), profile=profile) as plane:
        assert traingen("-C", root, "render").exit_code == 0
        for folder in ("queues", "teams", "jobs"):
            plane.sync(root / "rendered/prod" / folder)
        for pod in plane.running_pods("lab", "train", 2):
            plane.kubelet.exit(pod, 0)
        [trainjob] = plane.server.list("trainer.kubeflow.org/v1alpha1", "TrainJob")
        assert plane.wait_for_condition(trainjob, "Complete", "Failed")["type"] == "Complete"
        [workload] = plane.server.list("kueue.x-k8s.io/v1beta2", "Workload")
        assert plane.wait_for_condition(workload, "Finished")["reason"] == "Succeeded"
