"""`ship: git` in a real repository, with the pod's own script as the client."""

import os
import shutil
import subprocess

import pytest

from tests.support.projects import make_project, traingen
from tests.support.repositories import Repository, git, job, snapshot
from traingen.base import limits
from traingen.lower.pods.pod_scripts import script

SPEC = job("fit", "lab", ship="git", files="../src", program=None, gpus=None, command="cat ../src/a.py")
CODE = {"a.py": b"first", 'odd "é" \\ name': b"#!/bin/sh\r\n", "large.bin": b"\xff" * (3 * limits.SHIPPED_BYTES)}


@pytest.fixture
def repo(tmp_path):
    repo = Repository.create(tmp_path / "repo", {".gitignore": "*.log"}, subfolder="project")
    repo.commit()
    repo.write({"specs/fit.yaml": SPEC, "src/run.log": "", **{f"src/{name}": CODE[name] for name in CODE}})
    repo.git("add", ".")
    return repo


def fetch(repo, remote, work, **env):
    listed = work.with_name("list")
    listed.write_text(repo.object("jobs/lab/fit/configmap-fit-files.yaml")["data"][".traingen-objects"])
    work.mkdir()
    argv = ["sh", "-c", script("git_access.sh", "fetch.sh"), "fetch", remote.as_uri(), work, listed]
    return subprocess.run(argv, env={"PATH": os.environ["PATH"], **env}, capture_output=True, text=True)


@pytest.mark.parametrize("protocol", ["2", "0"])
def test_pods_get_the_rendered_files_after_a_squash_and_later_edits(repo, tmp_path, protocol):
    repo.git("switch", "-qc", "topic")
    repo.write({"src/a.py": "draft"})
    repo.git("add", ".")
    repo.release({"src/a.py": "first"})
    assert sum(map(len, repo.rendered().values())) < limits.SHIPPED_BYTES / 10
    repo.git("switch", "-q", "main")
    repo.write({"src/colleague.py": ""})
    repo.commit()
    repo.git("merge", "--squash", "topic")
    repo.commit()
    repo.write({"src/a.py": "second"})
    assert "`src/a.py` and `src/colleague.py` changed" in repo.run("render").output
    repo.commit()

    remote = tmp_path / "remote.git"
    git(tmp_path, "clone", "-q", "--bare", "--single-branch", repo.root.parent.as_uri(), remote)
    env = {}
    if protocol == "0":  # a server that ignores the client's wish for version 2
        server = tmp_path / "core/git-upload-pack"
        server.parent.mkdir()
        server.write_text(
            f'#!/bin/sh\ntouch {tmp_path}/asked\nGIT_PROTOCOL= exec {shutil.which("git")} upload-pack "$@"\n'
        )
        server.chmod(0o755)
        env = {"GIT_EXEC_PATH": server.parent}
    done = fetch(repo, remote, tmp_path / "work", **env)
    assert (done.returncode, done.stderr, (tmp_path / "asked").exists()) == (0, "", protocol == "0")
    assert snapshot(tmp_path / "work") == {f"src/{name}": content for name, content in CODE.items()}
    assert [os.access(tmp_path / "work/src" / name, os.X_OK) for name in CODE] == [False, True, False]


def test_a_pod_names_a_file_that_was_never_pushed(repo, tmp_path):
    remote = tmp_path / "remote.git"
    git(tmp_path, "clone", "-q", "--bare", repo.root.parent.as_uri(), remote)
    repo.render()
    done = fetch(repo, remote, tmp_path / "work")
    assert done.returncode == 1 and "lacks" in done.stderr and "src/" in done.stderr


@pytest.mark.parametrize(
    ("files", "rule"),
    [
        ({"src/new.py": ""}, "file-not-in-commit"),
        ({"specs/fit.yaml": SPEC.replace("files: ../src", "files: ../src/run.log")}, "file-ignored"),
        ({"src/a.py": "version https://git-lfs.github.com/spec/v1"}, "file-in-lfs"),
        ({"src/a.py": f"TOKEN = 'hf_{'aB3dE5fG7hI9jK1lM'}nO2pQ4rS6tU8vW0xY'"}, "credential-in-git"),
        (
            {"specs/fit.yaml": SPEC.replace("ship: git", "ship: {via: git, repo: 'git@example.com:a'}")},
            "spec-field-missing",
        ),
    ],
)
def test_what_the_pods_could_not_or_must_not_fetch_is_refused(repo, files, rule):
    repo.write(files)
    assert repo.refusal()["rule"] == rule


def test_edits_that_git_hides_and_submodules_are_refused(repo):
    repo.git("update-index", "--assume-unchanged", "src/a.py")
    repo.write({"src/a.py": "hidden"})
    assert "leave the edits to src/a.py out" in repo.refusal()["message"]
    repo.write({"src/a.py": "first"})
    Repository.create(repo.root / "src/library").commit()
    repo.git("add", "src/library")
    assert "is in a submodule" in repo.refusal()["message"]


def test_the_hook_agrees_with_render_and_sees_an_edit_that_is_not_staged(repo, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.SHIPPED_BYTES)
    monkeypatch.chdir(repo.root)
    repo.write({"src/a.py": "edited"})
    repo.render()
    repo.git("add", "rendered")
    assert "rendered-stale" in traingen("hook", "render-check").output
    repo.git("add", "src")
    assert repo.is_fresh() and traingen("hook", "render-check").exit_code == 0


def test_a_local_run_needs_no_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAINGEN_STATE", str(tmp_path / "state"))
    root = make_project(tmp_path / "project", {"specs/fit.yaml": SPEC, **{f"src/{name}": CODE[name] for name in CODE}})
    assert "needs the project to be in a git repository" in traingen("-C", root, "validate").output
    assert "[node-0] first" in traingen("-C", root, "local", "run", "fit", "--backend", "process").output
