"""Local runs with real launchers, and with a real container engine where one is named."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.projects import copy_example, make_project
from tests.support.tools import debian_programs, python_bin
from traingen.local.engine.client import ENGINES, RUN_LABEL, Engine

SAVES = """\
import os, signal, sys, time
def save(*_):
    time.sleep(0.5)
    open(f"checkpoint-{os.environ['RANK']}", "w").close()
    sys.exit(0)
signal.signal(signal.SIGTERM, save)
print("training", flush=True)
time.sleep(600)
"""


@pytest.fixture
def env(tmp_path):
    env = {**os.environ, "TRAINGEN_STATE": str(tmp_path / "state"), "TRAINGEN_BACKEND": "process"}
    return env | {"PATH": f"{python_bin('torch')}{os.pathsep}{env['PATH']}", "CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def local(tmp_path, env):
    def call(*args, code=0):
        argv = [sys.executable, "-m", "traingen", "local", *args]
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr * (code != 0)

    yield call
    if (tmp_path / "traingen.yaml").exists():
        call("delete", "--all", "--now")


def test_both_collectives_sum_over_two_ranks_at_the_same_time(local, tmp_path):
    copy_example("walkthrough", tmp_path)
    names = [local("run", job, "--detach").strip() for job in ("collective", "collective-jobset")]
    for name in names:
        local("wait", name)
        assert {f"[node-{n}] rank {n} of 2: sum 3" for n in range(2)} <= set(local("logs", name).splitlines())


def test_a_function_with_packages_fits_its_line(local, tmp_path):
    copy_example("walkthrough", tmp_path)
    lines = local("run", "fit-line").splitlines()
    assert {f"[node-{n}] rank {n} of 2: y = 3.00x + 1.00" for n in range(2)} <= set(lines)
    assert len(list(tmp_path.glob("state/packages/*/.complete"))) == 1


def test_a_typo_under_torchrun_is_among_the_last_lines(local, tmp_path):
    job = "kind: TrainingJob\nname: typo\nteam: lab\nscript: typo.py\nnodes: 2\n"
    script = "import os, time\ntime.sleep(600) if os.environ['RANK'] == '0' else prnt()\n"
    make_project(tmp_path, {"specs/typo.yaml": job, "specs/typo.py": script})
    ending = local("run", "typo", code=1).partition("the last lines of node-1:")[2]
    assert "NameError: name 'prnt' is not defined" in ending


@pytest.mark.parametrize(("target", "state"), [("command", "stopped"), ("containers", "failed")])
@pytest.mark.parametrize("runtime", ["torch-distributed", "plain"])
def test_after_sigterm_a_job_saves_and_is_not_complete(local, env, tmp_path, runtime, target, state):
    job = f"{{kind: TrainingJob, name: saves, team: lab, runtime: {runtime}, program: {tmp_path}/saves.py, nodes: 2}}"
    make_project(tmp_path, {"specs/saves.yaml": job, "saves.py": SAVES})
    argv = [sys.executable, "-m", "traingen", "local", "run", "saves"]
    with subprocess.Popen(argv, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as command:
        for _ in range(2):
            assert any(line.endswith("] training\n") for line in command.stdout)
        keepers = [int(record.name) for record in tmp_path.glob("state/runs/*/processes/*")]
        for pid in keepers if target == "containers" else [command.pid]:
            os.kill(pid, signal.SIGTERM)
        command.communicate(timeout=600)
    assert command.returncode == 143
    assert sorted(path.name for path in tmp_path.glob("checkpoint-*")) == ["checkpoint-0", "checkpoint-1"]
    assert state in local("list")


def test_mpi_ranks_start_without_ssh(local, tmp_path):
    debian_programs(mpirun="openmpi-bin")
    job = """\
        {kind: TrainingJob, name: ranks, team: lab, runtime: mpi-distributed, script: ranks.py,
         nodes: 2, processes: 2, env: {WHO: me}}
    """
    script = "import os\nos.write(1, '{RANK} of {WORLD_SIZE} {WHO} {MASTER_ADDR}\\n'.format(**os.environ).encode())\n"
    make_project(tmp_path, {"specs/ranks.yaml": job, "specs/ranks.py": script})
    assert {f"[launcher-0] {n} of 4 me 127.0.0.1" for n in range(4)} <= set(local("run", "ranks").splitlines())


CONTAINERS = """\
kind: TrainingJob
name: boxed
team: lab
runtime: plain
image: docker.io/library/python:3.12-slim
script: boxed.py
nodes: 2
secrets: {PASS: store/password}
mounts: {/shared: {scratch: 1Gi}}
services:
  web: {image: "docker.io/library/python:3.12-slim", program: -m http.server, args: [8000], port: 8000}
before:
  - {name: prepare, command: mkdir /shared/made && echo rows > /shared/made/rows}
"""
BOXED = """\
import os, socket, urllib.request
status = urllib.request.urlopen("http://{WEB_HOST}:{WEB_PORT}".format(**os.environ)).status
print(socket.gethostname(), status, open("/shared/made/rows").read().strip(), os.environ["PASS"])
"""


@pytest.mark.parametrize("name", ENGINES)
def test_a_job_runs_in_containers(name, local, tmp_path):
    if name not in os.environ.get("TRAINGEN_TEST_ENGINES", name).split():
        pytest.skip(f"TRAINGEN_TEST_ENGINES does not name {name}")
    engine = Engine(name, os.environ)
    if problem := engine.problem():
        pytest.skip(problem)
    make_project(tmp_path, {"specs/boxed.yaml": CONTAINERS, "specs/boxed.py": BOXED})
    lines = local("run", "boxed", "--backend", name, "--env", "PASS=hunter2").splitlines()
    assert {f"[node-{n}] boxed-node-0-{n} 200 rows ***" for n in range(2)} <= set(lines)
    [run] = tmp_path.glob("state/runs/boxed-*")
    mine = ("--quiet", "--filter", f"label={RUN_LABEL}={run.name}")
    assert engine.check_call("ps", "--all", *mine) == engine.check_call("network", "ls", *mine) == ""
    assert not (run / "data").exists()
