"""The baseline in clones, forks and merges, and living through damage to it."""

import shutil
import sys

import pytest

from tests.support.repositories import Repository, job, released_pair

RECORD = "rendered/prod/released/nlp/sft.yaml"
WORKLOAD = "rendered/prod/jobs/nlp/sft/trainjob-sft.yaml"


@pytest.fixture
def repo(tmp_path):
    return released_pair(tmp_path / "repo")


def conflicted(text):
    return f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> other\n"


def test_a_commit_that_is_not_pushed_is_not_released(repo, tmp_path):
    clone = repo.clone(tmp_path / "clone")
    clone.release({"specs/new.yaml": job("new")})
    assert clone.is_fresh()
    clone.release({"specs/new.yaml": job("new", gpus=2)})
    clone.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert clone.is_fresh() and clone.is_fresh("--base", "HEAD~2")
    assert clone.render() == []


def test_in_a_fork_the_remote_that_argo_cd_reads_decides(repo, tmp_path):
    clone = repo.clone(tmp_path / "clone")
    clone.git("remote", "add", "upstream", "git@git.example.com:ml/training")
    clone.release({"specs/new.yaml": job("new")})
    clone.git("update-ref", "refs/remotes/upstream/main", "HEAD")
    assert clone.json("plan")["base"] == "upstream/main"
    assert clone.render() == []


def test_a_merge_in_progress_counts_what_it_brings_as_released(repo):
    repo.git("branch", "work")
    repo.release({"specs/theirs.yaml": job("theirs")})
    repo.git("switch", "-q", "work")
    repo.append("traingen.yaml", "defaults: {restarts: 2}\n")
    repo.release()
    repo.git("merge", "-q", "--no-commit", "main")
    assert repo.is_fresh()
    assert ("unreached", "theirs") in repo.render()
    repo.git("merge", "--abort")
    repo.write({".git/hooks/pre-merge-commit": f"#!/bin/sh\nexec '{sys.executable}' -m traingen render --check\n"})
    (repo.root / ".git/hooks/pre-merge-commit").chmod(0o755)
    assert "is up to date" in repo.git("merge", "--no-edit", "main").stderr


def test_a_base_that_is_ahead_is_warned_of(repo):
    repo.git("branch", "work")
    repo.release({"specs/theirs.yaml": job("theirs")})
    repo.git("switch", "-q", "work")
    assert repo.render() == []
    found = {each["rule"] for each in repo.json("render", "--base", "main")["diagnostics"]}
    assert found == {"base-ahead", "released-spec-missing"}


def test_a_shallow_clone_fails_the_check_until_its_hint_is_followed(repo, tmp_path):
    repo.git("switch", "-qc", "work")
    repo.release({"specs/new.yaml": job("new")})
    clone = repo.clone(tmp_path / "clone", "--depth=1")
    error = clone.refusal("--check")
    assert error["rule"] == "baseline-not-found"
    assert error["hint"] == "run `git fetch --unshallow origin +main:refs/remotes/origin/main`, or pass `--base REF`"
    assert [warning["rule"] for warning in clone.warnings()] == ["baseline-not-found"]
    clone.git(*error["hint"].split("`")[1].split()[1:])
    assert clone.is_fresh()
    assert clone.render() == [("start", "new")]


def test_a_project_in_a_subfolder_even_under_a_hook(tmp_path, monkeypatch):
    repo = Repository.create(tmp_path, {"specs/probe.yaml": job("probe", "lab")}, subfolder="ml/träining [1]")
    repo.release()
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))
    assert repo.seals()


def test_a_project_that_moves_within_its_repository_stays_released(repo):
    (repo.root / "ml").mkdir()
    repo.git("mv", "traingen.yaml", "specs", "overlays", "rendered", "ml")
    moved = Repository(repo.root / "ml")
    moved.append("traingen.yaml", "path: ml\n")
    assert moved.render() == []
    assert moved.seals()


def test_a_repository_with_sha256_ids(tmp_path, repo):
    shutil.rmtree(repo.root / ".git")
    repo.git("init", "-q", "-b", "main", "--object-format=sha256")
    repo.commit()
    assert repo.render() == []


def test_a_repository_that_git_refuses_is_an_error(repo):
    repo.write({".git/config": "[core\n"})
    assert repo.refusal()["rule"] == "baseline-unreadable"


@pytest.mark.parametrize("path", [RECORD, WORKLOAD])
@pytest.mark.parametrize("damage", [conflicted, lambda text: text.replace("nlp", "lab"), lambda text: ""])
def test_damage_in_the_work_tree_fails_the_check_and_is_repaired(repo, path, damage):
    before = repo.rendered()
    repo.write({path: damage(repo.read(path))})
    error = repo.refusal("--check")
    assert (error["rule"], error["file"]) == ("rendered-stale", path)
    assert repo.render() == []
    assert repo.rendered() == before


def test_a_repository_that_has_lost_its_head_is_not_taken_for_a_new_one(repo):
    repo.write({".git/refs/heads/main": "1" * 40})
    assert repo.refusal()["rule"] == "baseline-unreadable"


def test_other_peoples_files_in_the_baseline_are_no_part_of_it(repo):
    theirs = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: theirs}\n"
    repo.write({"rendered/prod/jobs/nlp/sft/notes.yaml": "- a note\n", "rendered/prod/queues/theirs.yaml": theirs})
    repo.commit()
    plan = repo.json("plan")
    assert plan["runs"] == plan["objects"] == plan["diagnostics"] == []


def test_a_revert_that_went_straight_to_main_is_still_remembered(repo):
    repo.release({"specs/new.yaml": job("new")})
    repo.git("revert", "--no-edit", "HEAD")
    assert not repo.is_fresh("--base", "HEAD~")
    repo.write({"specs/new.yaml": job("new")})
    assert repo.refusal()["rule"] == "run-id-in-history"
    repo.run("bump", "new")
    assert repo.render() == [("start", "new-r2")]


def test_a_checkout_with_crlf_line_ends_is_fresh_and_left_alone(repo, tmp_path):
    clone = repo.clone(tmp_path / "clone", "--config", "core.autocrlf=true")
    before = clone.rendered()
    assert b"\r\n" in before["prod/jobs/nlp/sft/configmap-sft-files.yaml"]
    assert clone.is_fresh()
    assert clone.render() == []
    assert clone.rendered() == before


def test_crlf_line_ends_in_the_baseline_itself_change_no_run(repo):
    repo.write({f"rendered/{path}": content.replace(b"\n", b"\r\n") for path, content in repo.rendered().items()})
    repo.commit()
    assert repo.is_fresh()
    plan = repo.json("plan")
    assert plan["runs"] == plan["objects"] == []
