"""The commands given to Docker and Podman, as a stand-in records them."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.local.jobsets import container, jobset, launch, role, run, service
from traingen.base.request_error import RequestError
from traingen.local.engine.client import Engine, bind
from traingen.local.engine.command import hide_arguments, listens
from traingen.local.runs.control import choose_engine

PASS = {"PASS": {"secretKeyRef": {"name": "store", "key": "password"}}}


def run_on(name, *objects, environ=None, **choices):
    return run(*objects, engine=Engine(name, dict(os.environ)), environ=environ, **choices)


def values(call, option):
    return [call[n + 1] for n, word in enumerate(call) if word == option]


def test_a_pod_runs_in_its_image_under_its_cluster_name(engines, state):
    volumes = [
        {"name": "k", "persistentVolumeClaim": {"claimName": "demo-k"}},
        {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}},
    ]
    node = role(
        "node",
        command=["torchrun", "a.py"],
        args=["--rank=$(RANK)", "/k/x"],
        workingDir="/k",
        env={"MASTER_ADDR": "demo-node-0-0.demo"},
        volumeMounts=[{"name": "k", "mountPath": "/k", "readOnly": True}, {"name": "shm", "mountPath": "/dev/shm"}],
        pod={"volumes": volumes, "securityContext": {"runAsUser": 1000}},
    )
    ran = run_on("docker", jobset(node))
    network, label = f"traingen-{ran.folder.name}", f"traingen.dev/local-run={ran.folder.name}"
    [kept] = state.glob("volumes/*/lab/demo-k")
    assert engines.calls("network", "create") == [["network", "create", "--label", label, network]]
    assert [" ".join(call) for call in engines.calls("run")] == [
        f"run --name {network}-node-0-1 --label {label} --log-driver none --security-opt label=disable --init "
        f"--network {network} --hostname demo-node-0-0 --network-alias demo-node-0-0.demo "
        "--network-alias demo-node-0-0.demo.lab --network-alias demo-node-0-0.demo.lab.svc "
        "--network-alias demo-node-0-0.demo.lab.svc.cluster.local --network-alias demo-node-0-0 "
        "--env PYTHONUNBUFFERED=1 --env RANK=0 --env MASTER_ADDR=demo-node-0-0.demo --env JOB_COMPLETION_INDEX=0 "
        f"--mount type=bind,source={kept},target=/k,readonly --user 1000:0 --shm-size 1048576 --workdir /k "
        "--entrypoint torchrun -- example.com/app:1 a.py --rank=0 /k/x"
    ]
    assert (ran.outcome.state, engines.left()) == ("complete", [])


def test_a_service_keeps_its_entrypoint_and_is_probed_from_inside(engines):
    ran = run_on("podman", jobset(service("store", 9000, args=["server"]), role("node", after={"store": "Ready"})))
    store, _ = engines.calls("run")
    assert store[-3:] == ["--", "example.com/app:1", "server"]
    assert "--entrypoint" not in store
    assert engines.calls("exec")[0][2:] == ["cat", "/proc/net/tcp", "/proc/net/tcp6"]
    assert (ran.outcome.state, engines.left()) == ("complete", [])


def test_a_failure_removes_the_peers_and_the_network(engines):
    ran = run_on("docker", jobset(role("ps", env={"HANG": "1"}), role("node", env={"FAIL": "1"})))
    assert (ran.outcome.code, engines.left()) == (5, [])


def test_a_pods_containers_share_the_network_of_its_sidecar(engines):
    sidecar = container("proxy", env={"HANG": "1"}, restartPolicy="Always")
    run_on("docker", jobset(role("node", pod={"initContainers": [sidecar]})))
    [main] = [call for call in engines.calls("run") if "HANG=1" not in call]
    assert values(main, "--network") == [f"container:{main[2][:-1]}1"]


@pytest.mark.parametrize(
    ("name", "option", "expected"),
    [("docker", "--gpus", ['"device=0,1"']), ("podman", "--device", ["nvidia.com/gpu=0", "nvidia.com/gpu=1"])],
)
def test_gpus_are_passed_in_the_engines_own_way(engines, name, option, expected):
    run_on(name, jobset(role("node", resources={"limits": {"nvidia.com/gpu": "2"}})), gpus=["0", "1"])
    assert values(engines.calls("run")[0], option) == expected


def test_no_secret_is_on_a_command_line(engines):
    node = role("node", env={**PASS, "URL": "s3://me:$(PASS)@x"}, args=["--key=$(PASS)"])
    ran = run_on("docker", jobset(node), environ={"PASS": "hunter2"})
    assert "hunter2" not in repr(engines.calls())
    [call] = engines.calls("run")
    assert {"PASS", "URL", "TRAINGEN_ARGUMENT_1"} <= set(values(call, "--env"))
    assert call[-4:] == ["-c", 'exec "${0}" "$TRAINGEN_ARGUMENT_1"', "entry", ""]
    assert ran.of("node-0") == ["started with ***"]


def test_a_shell_restores_hidden_arguments_exactly():
    words = ["printf", "%s|", "a b", "$x 'hunter2' *", "", *"123456789"]
    argv, env = hide_arguments(words, ["hunter2"])
    done = subprocess.run(argv, env={**os.environ, **env}, capture_output=True, text=True)
    assert done.stdout == "|".join(words[2:]) + "|"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("00000000:2328 x 0A", True),
        ("0100007F:2328 x 0A", False),
        ("00000000:2328 x 01", False),
        ("0:2329 x 0A", False),
    ],
)
def test_a_port_counts_only_if_other_pods_can_reach_it(row, expected):
    assert listens(f"sl local rem st\n0: {row}", 9000) is expected


def test_a_folder_with_a_comma_is_quoted():
    assert bind(Path("/a,b"), "/x") == 'type=bind,"source=/a,b",target=/x'


def test_an_image_that_cannot_be_pulled_is_named_before_the_start(engines):
    (engines.folder / "no-image").touch()
    with pytest.raises(RequestError, match=r"cannot get the image `example.com/app:1`: .*manifest unknown"):
        launch(jobset(role("node")), engine=Engine("docker", os.environ)).fetch(print)
    assert engines.calls("network") == []


def test_the_first_engine_that_answers_is_chosen(engines, tmp_path):
    assert choose_engine(None, os.environ)[0].name == "docker"
    (engines.folder / "down-docker").touch()
    assert choose_engine(None, os.environ)[0].name == "podman"
    (engines.folder / "down-podman").touch()
    assert choose_engine(None, os.environ) == (None, "no container engine answers")
    with pytest.raises(RequestError, match="the docker engine does not answer: Cannot connect to the engine"):
        choose_engine("docker", os.environ)
    nothing = {"PATH": str(tmp_path)}
    assert choose_engine(None, nothing) == (None, "no container engine is installed")
    with pytest.raises(RequestError, match="`podman` is not on your PATH"):
        choose_engine("podman", nothing)
