"""A released run whose spec is absent goes on until someone archives it."""

import pytest

from tests.support.projects import write
from tests.support.repositories import Repository, git, job, snapshot


def errors(repo):
    return {each["rule"] for each in repo.json("render")["diagnostics"] if each["severity"] == "error"}


@pytest.mark.parametrize("spec", ["", "# " + job("probe", "lab").replace("\n", "\n# "), job("renamed", "lab")])
def test_an_absent_spec_is_an_error_that_archive_mends(repo, spec):
    repo.git("switch", "-qc", "work")
    repo.write({"specs/probe.yaml": spec})
    error = repo.refusal()
    assert (error["rule"], error["file"]) == ("released-spec-missing", "rendered/prod/released/lab/probe.yaml")
    assert error["hint"] == "restore the spec, or stop the job with `traingen archive lab/probe`"
    specs = snapshot(repo.root / "specs")
    assert repo.run("archive", "probe").stdout.startswith("lab/probe: archived (")
    assert ("stop", "probe") in repo.render()
    assert snapshot(repo.root / "specs") == specs
    assert not (repo.root / "rendered/prod/jobs/lab/probe").exists()
    repo.commit()
    assert repo.is_fresh("--strict", "--base", "main")


def test_a_job_may_be_archived_and_deleted_in_one_change(repo):
    repo.run("archive", "probe")
    repo.render()
    (repo.root / "specs/probe.yaml").unlink()
    assert repo.render() == [("stop", "probe")]


def test_one_glob_archives_jobs_with_and_without_a_spec(repo):
    (repo.root / "specs/probe.yaml").unlink()
    assert [edit["subject"] for edit in repo.json("archive", "*")["edits"]] == ["lab/probe", "nlp/sft"]
    assert repo.render() == [("stop", "probe"), ("stop", "sft")]


def test_a_misspelt_name_archives_nothing(repo):
    (repo.root / "specs/probe.yaml").unlink()
    before = repo.rendered()
    assert repo.run("archive", "probe", "nonesuch").exit_code == 2
    assert repo.rendered() == before


def test_another_teams_job_of_the_same_name_does_not_end_a_run(repo):
    repo.release({"specs/theirs.yaml": job("probe", "nlp", run=2)})
    (repo.root / "specs/probe.yaml").unlink()
    assert repo.refusal()["rule"] == "released-spec-missing"


def test_a_clone_without_its_submodule_renders_nothing(repo, tmp_path):
    team = write(tmp_path / "team", {"b.yaml": job("b")})
    git(team, "init", "-q")
    Repository(team).commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", team, "specs/team")
    repo.release()
    clone = repo.clone(tmp_path / "clone")
    assert errors(clone) == {"not-checked-out", "released-spec-missing"}
    clone.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    assert clone.is_fresh("--strict")


def test_a_sparse_checkout_renders_nothing_until_its_hint_is_followed(repo):
    repo.release({"overlays/prod/pause.yaml": 'kind: Overlay\njobs: {"lab/*": {state: suspended}}\n'})
    repo.git("sparse-checkout", "set", "--no-cone", "/*", "!pause.yaml")
    assert repo.refusal()["rule"] == "not-checked-out"
    repo.git("sparse-checkout", "set", "--cone", "overlays")
    hint = next(each["hint"] for each in repo.json("render")["diagnostics"] if each["rule"] == "not-checked-out")
    repo.git(*hint.split("`")[1].split()[1:])
    assert repo.is_fresh("--strict")
