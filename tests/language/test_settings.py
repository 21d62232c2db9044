"""`--set`, as `explain` and `local run` take it."""

import pytest

from tests.support.projects import make_project, traingen

JOB = """
kind: TrainingJob
name: job
team: lab
runtime: plain
command: [echo]
vars: {rate: 1}
args: {steps: 1000, model.lr: "${{ vars.rate }}", resume: true}
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAINGEN_STATE", str(tmp_path / "state"))
    return make_project(tmp_path / "project", {"specs/job.yaml": JOB})


def options(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def test_a_local_run_gets_the_values_as_typed(root):
    changes = options("args.steps=10", "vars.rate=1e-4", "args.resume=null", "args.run.note=a: #1", "args.ids=[1, 2]")
    result = traingen("local", "run", "job", "--backend", "process", "--nodes", 1, *changes, "-C", root)
    assert "[node-0] --steps 10 --model.lr 1e-4 --run.note a: #1 --ids 1 2\n" in result.output


def test_explain_shows_the_changed_job(root):
    result = traingen("explain", "job", "--base", "none", *options("args.model.lr=0.5"), "-C", root)
    assert result.exit_code == 0
    assert "--steps 1000 --model.lr 0.5 --resume" in result.output


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("node=2", "did you mean `nodes`?"),
        ("nodes=many", "`--set nodes`: `nodes` must be"),
        ("command.first=ls", "`command` is a list"),
        ("team=nlp", "cannot change `team`"),
        ("args.ids=[1", "`--set args.ids`"),
        ("args.steps", "FIELD=VALUE"),
    ],
)
def test_a_bad_setting_is_a_usage_error(root, setting, message):
    result = traingen("explain", "job", "--base", "none", "--set", setting, "-C", root)
    assert result.exit_code == 2
    assert message in result.output
