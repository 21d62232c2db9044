"""The jobs of the repository's own specs/, with the real frameworks."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.docs import run_page
from tests.support.pods import SSHD, Cluster, Image, private_network, rendered_plan
from tests.support.projects import write
from tests.support.tools import ROOT, conda_bin, debian_programs, python_bin

# Without a GPU, DeepSpeed would compile for minutes to get a shortcut between the ranks of one machine.
NO_COMPILING = "import deepspeed; deepspeed.ops.__compatible_ops__['deepspeed_shm_comm'] = False"


@pytest.fixture
def gallery(tmp_path):
    root = tmp_path / "gallery"
    for folder in ("specs", "overlays"):
        shutil.copytree(ROOT / folder, root / folder)
    shutil.copy(ROOT / "traingen.yaml", root)
    return root


@pytest.fixture
def start(gallery, tmp_path):
    """Starts `local run` with the Python of `requirements/<python>.txt`."""

    def start(python, *args, **variables):
        env = {**os.environ, "TRAINGEN_STATE": str(tmp_path / "state"), "CUDA_VISIBLE_DEVICES": "", **variables}
        env |= {"PATH": f"{python_bin(python)}{os.pathsep}{env['PATH']}", "OMP_NUM_THREADS": "1"}
        argv = [
            *network,
            "timeout",
            "--foreground",
            "300",
            sys.executable,
            "-m",
            "traingen",
            "local",
            "run",
            "--backend",
            "process",
        ]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen([*argv, *args], cwd=gallery, env=env, **output))
        return started[-1]

    started = []
    with private_network() as network:
        yield start
        for process in started:
            process.terminate()
            process.wait()


def finish(process, code=0):
    output = process.stdout.read()
    assert process.wait() == code, output
    return output


def from_both(line):
    return [f"[node-{rank}] {line.format(rank)}" for rank in range(2)]


@pytest.mark.parametrize(
    ("job", "python", "lines"),
    [
        ("collective", "torch", from_both("rank {} of 2: sum 3")),
        ("features", "torch", ["[node-0] node 0 of 2: total 2500", "[node-1] node 1 of 2: total 2550"]),
        ("batch-script", "torch", from_both("node {} of 2") + from_both("rank {} of 2: sum 3")),
        ("tf-workers", "frameworks", from_both("worker {} of 2: y = 3.00x + 1.00")),
        (
            "tf-ps",
            "frameworks",
            ["[chief-0] 2 workers: y = 3.00x + 1.00, held by /job:ps/replica:0/task:0/device:CPU:0"],
        ),
        ("jax-line", "frameworks", from_both("process {} of 2: y = 3.00x + 1.00 on 128 rows")),
        ("xgboost-steps", "frameworks", from_both("worker {} of 2: [0, 10]")),
    ],
)
def test_two_nodes_compute_a_known_result(start, job, python, lines):
    output = finish(start(python, job))
    assert set(lines) <= set(output.splitlines()), output


def test_a_function_learns_to_tell_shapes_apart(start):
    counts = re.findall(r"rank \d: (\d+) of 1000 new pictures are right", finish(start("torch", "classify-shapes")))
    assert len(counts) == 2
    assert int(counts[0]) == int(counts[1]) > 900


@pytest.mark.parametrize(
    ("job", "lines"),
    [
        ("mpi-pi", ["4 ranks: pi = 3.14159265"]),
        ("deepspeed-line", [f"rank {rank} of 2: y = 3.00x + 1.00" for rank in range(2)]),
    ],
)
def test_mpi_jobs_run_over_ssh_as_openshifts_user(gallery, tmp_path, job, lines):
    debian_programs(sshd="openssh-server", ssh="openssh-client", mpirun="openmpi-bin")
    overlay = {"kind": "Overlay", "runtimes": {"mpi-distributed": {"mpi": {"sshd": SSHD}}}}
    (gallery / "overlays/openshift/sshd.yaml").write_text(json.dumps(overlay))
    env = {"OMPI_MCA_btl_tcp_if_include": "lo", "GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": "/opt/site"}
    site = write(tmp_path / "site", {"sitecustomize.py": NO_COMPILING if "deepspeed" in job else ""})
    image = Image(python_bin("frameworks"), env=env, folders={"/opt/site": site})
    plan = rendered_plan(gallery, job)
    with private_network() as network, Cluster(plan, tmp_path, network, image, openshift=True) as cluster:
        output = cluster.run_mpi()
    assert all(line in output for line in lines), output


def test_the_manuals_runtime_for_dask_works(start, tmp_path):
    run_page(ROOT / "docs/concepts/frameworks.md", tmp_path / "manual")
    output = finish(start("frameworks", "squares", "-C", tmp_path / "manual"))
    assert "[node-0] total 338350" in output, output


def test_fraud_trains_through_its_store_is_stopped_and_resumes(start, gallery, tmp_path):
    [boto3] = re.findall(r"boto3==[\d.]+", (gallery / "specs/poc/fraud.yaml").read_text())
    subprocess.run(
        [python_bin("torch") / "python", "-m", "pip", "download", "-qd", tmp_path / "wheels", boto3], check=True
    )
    store = (
        f"store={conda_bin('minio-server')}/minio server /data --certs-dir /data/.certs --address 127.0.0.1:$STORE_PORT"
    )
    variables = {"AWS_ACCESS_KEY_ID": "test-user", "AWS_SECRET_ACCESS_KEY": "test-password"}
    variables |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path / "wheels"), "PIP_COMPILE": "0"}

    first, before = start("torch", "fraud-2", "--service", store, **variables), ""
    while "epoch 1:" not in before and (line := first.stdout.readline()):
        before += line
    first.send_signal(signal.SIGTERM)
    before += first.stdout.read()
    assert first.wait() == 128 + signal.SIGTERM, before
    assert "[prepare-0] stored 200000 transactions, 3.0% of them fraud" in before
    assert "[node-0] starting on 2 x cpu" in before
    assert "stopped after step" in before, before
    [step] = re.findall(r"stopped after step (\d+)", before)

    after = finish(start("torch", "fraud-2", "--service", store, **variables))
    assert f"[node-0] resuming after step {step} on 2 x cpu" in after
    scores = re.findall(r"epoch (\d): AUC ([\d.]+)", before + after)
    assert [epoch for epoch, _ in scores] == list("12345")
    assert float(scores[-1][1]) > 0.97
