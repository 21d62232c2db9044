"""`traingen status` with a team member's rights, on what the real scheduler and Job controller write."""

import json
import math
import os

import pytest

from tests.support import control_plane
from tests.support.clusters import cluster_text, read
from tests.support.projects import load_objects, make_project, traingen
from tests.support.tools import conda_bin
from traingen.monitor import pods as monitor_pods

POOLS = "pools: {h100: {gpu: h100-80gb, nodes: 2, gpus: 8, cpu: 96, memory: 960Gi}}\n"
SPEC = """\
kind: TrainingJob
name: train
team: lab
image: example.com/train:1
program: /app/train.py
nodes: 2
gpus: 8
output: jobset
"""


@pytest.fixture
def plane(tmp_path):
    with control_plane.running(tmp_path / "plane", read(POOLS)[0].pools.values()) as plane:
        plane.server.install_crds("trainer-2.3")
        yield plane


def log_in_as_member(server, folder, monkeypatch):
    config = json.loads(server.kubeconfig.read_text())
    config["users"][0]["user"] |= {"as": "ada", "as-groups": ["researchers"]}
    (folder / "kubeconfig").write_text(json.dumps(config))
    monkeypatch.setenv("PATH", f"{conda_bin()}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("KUBECONFIG", str(folder / "kubeconfig"))
    monkeypatch.setenv("KUBECACHEDIR", str(folder / "cache"))


def test_a_team_member_sees_a_missing_node_a_lost_one_and_a_timeout(plane, tmp_path, monkeypatch):
    cluster = cluster_text(POOLS + "teams: {lab: {groups: [researchers]}}")
    root = make_project(tmp_path / "project", {"overlays/prod/cluster.yaml": cluster, "specs/train.yaml": SPEC})
    assert traingen("-C", root, "render").exit_code == 0
    plane.sync(root / "rendered/prod/teams")
    log_in_as_member(plane.server, tmp_path, monkeypatch)
    [jobset] = [it for it in load_objects(traingen("-C", root, "expand", "train").stdout) if it["kind"] == "JobSet"]
    plane.server.create(jobset).unwrap()

    def status():
        result = traingen("-C", root, "status", "--format", "json")
        assert (result.exit_code, result.stderr) == (0, "")
        [run] = json.loads(result.stdout)["runs"]
        return run["state"], run["detail"]

    def is_unschedulable(pod):
        return any(it.get("reason") == "Unschedulable" for it in pod["status"].get("conditions", ()))

    plane.cordon("h100-1")
    job = plane.create_job(jobset, "node")
    plane.server.patch(job, {"metadata": {"labels": {control_plane.JOBSET_LABEL: "train"}}}).unwrap()
    plane.running_pods("lab", "train", 1)
    plane.wait_for(lambda: any(map(is_unschedulable, plane.pods("lab", "train"))), "a pod to find no node")
    word, detail = status()
    assert word == "starting"
    assert detail.startswith("1 of 2 pods running; ")
    assert "gpus" in detail

    plane.cordon("h100-1", unschedulable=False)
    plane.running_pods("lab", "train", 2)
    assert status() == ("running", "2 of 2 pods running")

    plane.kubelet.stop_answering("h100-1")
    plane.server.patch(job, {"spec": {"activeDeadlineSeconds": 1}}).unwrap()
    plane.wait_for_condition(job, "FailureTarget")
    assert status() == ("stopping", "it reached its `timeout` of 1s; its pods are stopping")

    plane.wait_for(lambda: len(plane.pods("lab", "train")) == 1, "the other pod to stop")
    monkeypatch.setattr(monitor_pods, "_OVERDUE_SECONDS", -math.inf)
    word, detail = status()
    assert word == "stuck"
    assert detail.startswith("node h100-1 is lost")
