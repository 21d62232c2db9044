"""The hooks under real git and pre-commit, which installs them once, from a local git URL."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.checkout import publish
from tests.support.docs import run_page
from tests.support.projects import write
from tests.support.repositories import Repository, job
from tests.support.tools import ROOT
from traingen.commands.init.install_source import InstallSource
from traingen.commands.init.project import scaffold

PRE_COMMIT = Path(sys.executable).parent / "pre-commit"
CLAIM = """\
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
"""
POD = """\
apiVersion: v1
kind: Pod
metadata: {name: reader}
spec:
  containers: [{name: main, image: "registry.example.com/reader:1.0", volumeMounts: [{name: d, mountPath: /d}]}]
  volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traingen")
    return InstallSource(folder.as_uri(), publish(folder))


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    users = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    home = tmp_path_factory.mktemp("pre-commit")
    return {**os.environ, **users, "GIT_CONFIG_GLOBAL": os.devnull, "PRE_COMMIT_HOME": str(home)}


@pytest.fixture
def project(tmp_path):
    """A project in ml/, with one released job."""
    project = Repository.create(tmp_path, {"specs/a.yaml": job("a")}, subfolder="ml")
    project.release()
    return project


@pytest.fixture
def hooked(project, source, env):
    """`hooked(hook)` installs it, and returns a function that runs git under it, in the project's folder."""

    def run(*command):
        done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def install(id, *args):
        config = yaml.safe_load(scaffold("trainer-2.3", source=source)[".pre-commit-config.yaml"])
        config["repos"][0]["hooks"] = [{"id": id, "args": list(args)}]
        project.write({"../.pre-commit-config.yaml": yaml.safe_dump(config)})
        project.commit()
        assert run(PRE_COMMIT, "install")[0] == 0
        return lambda line: run("git", *line.split())

    return install


def passed(outcome):
    return outcome[0] == 0 and "Passed" in outcome[1]


def refusal(outcome):
    assert outcome[0] != 0, outcome[1]
    return outcome[1]


def test_the_manuals_first_hour(tmp_path, source, env):
    """`traingen` runs from the published checkout, so make and pre-commit install it from there."""
    program = f'#!/bin/sh\nPYTHONPATH="{source.local_path}/generator" exec "{sys.executable}" -m traingen "$@"\n'
    page = (ROOT / "docs/guides/ci.md").read_text().replace("```console installs", "```console")
    write(tmp_path, {"bin/traingen": program, "ci.md": page})
    (tmp_path / "bin/traingen").chmod(0o755)
    (tmp_path / "empty").mkdir()
    path = os.pathsep.join([str(tmp_path / "bin"), str(PRE_COMMIT.parent), env["PATH"]])
    assert run_page(tmp_path / "ci.md", tmp_path / "empty", {**env, "PATH": path}) > 10
    assert source.requirement in (tmp_path / "empty/.traingen/requirements.txt").read_text()
    assert "venv" not in Repository(tmp_path / "empty").git("ls-files").stdout


def test_untracked_files_neither_hide_a_fault_nor_cause_one(project, hooked):
    git = hooked("traingen-render-check")
    project.write({"specs/b.yaml": job("b", program=None, script="b.py"), "specs/b.py": "print(1)\n"})
    project.render()
    project.write({"specs/draft.yaml": job("draft", nodes="many")})
    git("add specs/b.yaml")
    assert "ml/specs/b.yaml:6:9: error[file-missing]" in refusal(git("commit -m b"))
    git("add specs/b.py")
    assert "error[rendered-stale]" in refusal(git("commit -m b"))
    git("add rendered")
    assert passed(git("commit -m b"))


def test_a_deletion_triggers_it_under_commit_all(project, hooked):
    git = hooked("traingen-render-check")
    (project.root / "specs/a.yaml").unlink()
    assert "released-spec-missing" in refusal(git("commit -am end"))
    project.run("archive", "a")
    project.render()
    assert passed(git("commit -am end"))


def test_a_partial_commit_is_judged_alone(project, hooked):
    git = hooked("traingen-validate")
    project.write({"specs/good.yaml": job("good"), "specs/bad.yaml": job("bad", nodes="many")})
    git("add specs")
    assert passed(git("commit -m good specs/good.yaml"))
    assert "ml/specs/bad.yaml:7:8: error[" in refusal(git("commit -m bad"))


@pytest.mark.parametrize("in_two_steps", [False, True])
def test_a_merge_sees_what_the_other_side_has_released(project, hooked, in_two_steps):
    """`b` was released before a shared edit, so it is fresh only by the baseline that the merge brings."""
    git = hooked("traingen-render-check")
    git("branch topic")
    for files in (
        {"specs/b.yaml": job("b")},
        {"traingen.yaml": project.read("traingen.yaml") + "defaults: {restarts: 2}"},
    ):
        project.write(files)
        project.render()
        git("add .")
        git("commit -n -m main")
    git("switch topic")
    git("commit -n --allow-empty -m topic")
    if in_two_steps:
        git("merge --no-commit main")
    outcome = git("commit --no-edit" if in_two_steps else "merge --no-edit main")
    assert passed(outcome), outcome[1]


def test_lint_misses_a_deleted_manifest(project, hooked):
    git = hooked("traingen-lint", "--complete", "--strict", "deploy")
    project.write({"../deploy/claim.yaml": CLAIM, "../deploy/pod.yaml": POD})
    git("add ../deploy")
    assert passed(git("commit -m deploy"))
    git("rm --cached ../deploy/claim.yaml")
    assert "deploy/pod.yaml:6:" in refusal(git("commit -m less"))


def test_pre_commit_accepts_every_configuration(tmp_path, env):
    sources = {"unknown": None, "wheel": InstallSource("file:///t.whl")}
    files = {name: scaffold("trainer-2.3", source=it)[".pre-commit-config.yaml"] for name, it in sources.items()}
    write(tmp_path, files)
    command = [PRE_COMMIT, "validate-config", *files, ROOT / ".pre-commit-config.yaml"]
    subprocess.run(command, cwd=tmp_path, env=env, check=True)
