"""What users of an earlier release have stored or scripted keeps working. `data/released/` is only ever added to."""

import shutil

import pytest

from tests.support.projects import DATA, diagnostics, write
from tests.support.repositories import git, job, snapshot
from traingen.base.diagnostics import all_rules

RELEASED = DATA / "released"


def runs(root):
    return snapshot(root / "rendered/prod/jobs"), snapshot(root / "rendered/prod/released")


@pytest.mark.parametrize("project", sorted(RELEASED.glob("format-*")), ids=lambda path: path.name)
def test_an_upgrade_changes_no_released_run_and_forgets_no_ended_one(project, tmp_path):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    git(tmp_path, "init", "-q", "-b", "main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "As released")
    assert [each for each in diagnostics("-C", tmp_path, "render") if each["severity"] == "error"] == []
    assert runs(tmp_path) == runs(project)

    write(
        tmp_path,
        {
            "specs/done.yaml": job("done", "lab"),
            "specs/sft.yaml": (project / "specs/sft.yaml").read_text() + "timeout: 9h\n",
        },
    )
    refused = {each["file"] for each in diagnostics("-C", tmp_path, "render") if each["severity"] == "error"}
    assert refused == {"specs/done.yaml", "specs/sft.yaml"}


def test_no_rule_id_is_withdrawn():
    assert set((RELEASED / "rule-ids.txt").read_text().split()) - all_rules().keys() == set()
