"""The real launchers on two nodes, started by the rendered commands."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.pods import SYSTEM_PATH, Cluster, Image, private_network, rendered_plan
from tests.support.projects import write
from tests.support.tools import ROOT, python_bin, python_bin_on_torch
from traingen.local.secrets import Secrets
from traingen.local.variables import resolve

JOB = "kind: TrainingJob\nname: job\nteam: demo\nnodes: 2\n"
ALL_REDUCE = """
import sys, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
sys.stdout.write(f"rank {dist.get_rank()} of {dist.get_world_size()}: sum {total}, {sys.argv[-1]}\\n")
dist.destroy_process_group()
"""
LOSS = r"loss ([\d.]+) -> ([\d.]+)"


@pytest.fixture
def project(tmp_path):
    for folder in ("specs/launchers", "overlays"):
        shutil.copytree(ROOT / folder, tmp_path / "project" / folder)
    shutil.copy(ROOT / "traingen.yaml", tmp_path / "project")
    return tmp_path / "project"


def run(project, *args, programs=None):
    """Runs a job with `local run`, and returns its output. Its `packages` are installed already."""
    path = f"{programs or python_bin_on_torch('launchers')}{os.pathsep}{os.environ['PATH']}"
    with private_network() as network:
        env = {**os.environ, "PATH": path, "TRAINGEN_STATE": str(project.parent / "state")}
        env |= {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1", "PIP_NO_INDEX": "1", "GLOO_SOCKET_IFNAME": "lo"}
        argv = [*network, "timeout", "--foreground", "500", sys.executable, "-m", "traingen", "local", "run"]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run([*argv, "--backend", "process", *args], cwd=project, env=env, **output)
    assert result.returncode == 0, result.stdout
    return result.stdout


def download_model(project, job, folder):
    """Runs the job's own download here, since the network of its training pods has only loopback."""
    plan = rendered_plan(project, job)
    [pod] = [pod for pod in plan.pods if pod.role == "model-initializer"]
    _, command, args = resolve(plan, pod, pod.main, Secrets(plan, {}))
    words = [str(folder) if word == "/workspace/model" else word for word in (*command, *args)]
    env = {**os.environ, "PATH": f"{python_bin_on_torch('launchers')}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(words, env=env, check=True)


def test_a_pretrained_model_learns_from_both_nodes_under_accelerate(project, tmp_path):
    download_model(project, "finetune", tmp_path / "model")
    output = run(project, "finetune", "--mount", f"/workspace/model={tmp_path / 'model'}")
    for rank in range(2):
        # The loss is that of the sentence which only the other rank has trained on.
        found = re.search(rf"\[node-{rank}\] rank {rank} of 2: 6 steps at 0.0001, {LOSS}", output)
        assert found, output
        assert float(found[2]) < 0.8 * float(found[1]), output


def test_lightning_takes_hydras_overrides(project):
    output = run(project, "lightning-line")
    for rank in range(2):
        found = re.search(rf"rank {rank} of 2: 100 steps for \['line', 'two nodes'\], {LOSS}", output)
        assert found, output
        assert float(found[1]) > 1 > 0.01 > float(found[2])


def test_ray_runs_the_entry_once_with_both_nodes(project, tmp_path):
    with (project / "specs/launchers/ray.yaml").open("a") as spec:
        # Each pod has the address of its name. The second setting keeps the head from looking for a route outside.
        spec.write("env: {RAY_NODE_IP: 127.0.1.1$(NODE_RANK), RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER: $(NODE_RANK)}\n")
    image = Image(python_bin_on_torch("launchers"), env={"RAY_gcs_rpc_server_reconnect_timeout_s": "10"})
    with private_network() as network, Cluster(rendered_plan(project, "ray-line"), tmp_path, network, image) as pods:
        # Ray finds its own address by the route to a public one. Here every address is this network's own loopback.
        route = ["ip", "route", "add", "local", "default", "dev", "lo", "src", "127.0.0.1"]
        subprocess.run([*network, *route], env={"PATH": SYSTEM_PATH}, check=True)
        pods.start("node-1")
        output = pods.run("node-0")
        assert pods.wait("node-1") == 0, pods.output("node-1")
    [(before, after)] = re.findall(rf"nodes 0 and 1: 60 steps at 0.5, {LOSS}", output)
    assert float(before) > 1 > 0.01 > float(after)
    assert "60 steps" not in pods.output("node-1")


@pytest.mark.parametrize(
    ("fields", "environment"),
    [("launcher: deepspeed\nscript: sum.py", "frameworks"), ("script: launch.sh\nfiles: sum.py", "torch")],
    ids=["deepspeed", "shell-script"],
)
def test_two_processes_on_each_node_form_one_group(project, fields, environment):
    files = {"job.yaml": f"{JOB}processes: 2\nargs: [arrived]\n{fields}", "sum.py": ALL_REDUCE}
    write(
        project / "specs", {**files, "launch.sh": '#!/bin/sh\ntorchrun --nproc_per_node "$NPROC_PER_NODE" sum.py "$@"'}
    )
    output = run(project, "job", programs=python_bin(environment))
    expected = [f"[node-{rank // 2}] rank {rank} of 4: sum 10, arrived" for rank in range(4)]
    assert sorted(line for line in output.splitlines() if ": sum " in line) == expected, output
