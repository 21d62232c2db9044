"""What makes a large project fast, the second process and the cache, must change no result."""

import os
import random
import signal
import subprocess

import pytest

from tests.support.projects import CLUSTER, PROJECT, make_project, traingen, write
from traingen.compiler import batch, cache, parallel
from traingen.compiler.project import compile_project

JOBS = 8


@pytest.fixture(autouse=True)
def small_counts_as_large(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "LEAST_RUNS", 1)
    monkeypatch.setenv("TRAINGEN_CACHE", str(tmp_path / "cache"))


def spec(number, more=""):
    extras = ["script: t.py", "mounts: {/c: {keep: 1Gi}}", "image: a:latest", "mounts: {/d: datasets}"][number % 4]
    team = "lab" if number % 3 == 0 else "nlp"
    return f"kind: TrainingJob\nname: j{number}\nteam: {team}\ngpus: 8\nnodes: {number % 4 + 1}\n{extras}\n{more}"


def release(root):
    assert traingen("-C", root, "render").exit_code == 0
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Release", "--allow-empty"]):
        subprocess.run(["git", "-C", root, *identity, *arguments], check=True)


@pytest.fixture
def fleet(tmp_path):
    root = make_project(tmp_path / "project", {"specs/t.py": "", **{f"specs/j{n}.yaml": spec(n) for n in range(JOBS)}})
    release(root)
    return root


def outcome(root):
    compilation = compile_project(root)
    return list(compilation.report), compilation.tree, compilation.changes


def compiled_runs(root, monkeypatch):
    names, compile_run = [], batch.compile_run
    with monkeypatch.context() as patch:
        patch.setattr(batch, "compile_run", lambda c, *rest: names.append(c.spec.id) or compile_run(c, *rest))
        compile_project(root)
    return sorted(names)


def test_a_released_run_is_compiled_again_only_if_there_is_something_to_say(fleet, monkeypatch):
    write(fleet, {"specs/new.yaml": spec(100)})
    assert compiled_runs(fleet, monkeypatch) == ["j100", "j2", "j6"]


EDITS = (
    {"traingen.yaml": PROJECT + "defaults: {env: {A: b}}"},
    {"traingen.yaml": PROJECT + "defaults: {priority: low}\nrules: {image-tag-floating: off}"},
    {"traingen.yaml": PROJECT},
    {"overlays/prod/cluster.yaml": CLUSTER.replace("gpus: 32", "gpus: 8")},
    {"overlays/prod/cluster.yaml": CLUSTER.replace("datasets: {", "other: {")},
    {"overlays/prod/cluster.yaml": CLUSTER},
    {"overlays/prod/o.yaml": "kind: Overlay\njobs: {'*1': {state: suspended}}"},
    {"overlays/prod/o.yaml": "kind: Overlay\nruntimes: {torch-distributed: {launcher: [accelerate]}}"},
    {"overlays/prod/manifests/l.yaml": "apiVersion: v1\nkind: LimitRange\nmetadata: {name: l, namespace: lab}\n"
     "spec: {limits: [{type: Container, max: {memory: 1Gi}}]}"},
    {"specs/j1.yaml": spec(1).replace("1Gi", "2Gi")},
    {"specs/j3.yaml": spec(3, "run: 2")},
    {"specs/t.py": ""},
)  # fmt: skip


def test_the_cache_changes_no_result_over_a_history_of_edits(fleet, monkeypatch):
    generator = random.Random(0)
    for edit in EDITS:
        write(fleet, edit)
        with monkeypatch.context() as patch:
            patch.setenv("TRAINGEN_CACHE", "")
            expected = outcome(fleet)
        assert outcome(fleet) == outcome(fleet) == expected, edit
        if expected[1] and generator.random() < 0.4:
            release(fleet)


def test_a_damaged_or_unwritable_cache_is_as_good_as_none(fleet, tmp_path, monkeypatch):
    expected = outcome(fleet)
    [file] = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes().replace(b"torchrun", b"tochrrun"))
    assert len(compiled_runs(fleet, monkeypatch)) == JOBS
    monkeypatch.setenv("TRAINGEN_CACHE", str(file / "below-a-file"))
    assert outcome(fleet) == expected


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_several_processes_give_what_one_gives(fleet, monkeypatch):
    monkeypatch.setenv("TRAINGEN_CACHE", "")
    write(fleet, {"traingen.yaml": PROJECT + "defaults: {env: {A: b}}", "specs/new.yaml": spec(100)})
    expected = outcome(fleet)
    monkeypatch.setattr(parallel, "count_processes", lambda _: 3)
    assert outcome(fleet) == expected


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("sigchld", [signal.SIG_DFL, signal.SIG_IGN])
@pytest.mark.parametrize("is_lost", [False, True])
def test_the_work_is_shared_and_a_lost_share_is_done_again(monkeypatch, sigchld, is_lost):
    monkeypatch.setattr(parallel, "count_processes", lambda _: 2)
    parent = os.getpid()

    def work(item):
        if is_lost and os.getpid() != parent:
            os._exit(1)
        return item, os.getpid() == parent

    before = signal.signal(signal.SIGCHLD, sigchld)
    try:
        assert parallel.map_over_cores(work, range(3)) == [(0, True), (1, is_lost), (2, True)]
    finally:
        signal.signal(signal.SIGCHLD, before)
