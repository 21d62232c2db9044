import pytest

from tests.support.projects import make_project
from traingen.base.diagnostics import Report
from traingen.language.own_inputs import OwnInputs, own_inputs
from traingen.language.project import load_project
from traingen.language.run_spec import expand_jobs

SPEC = """\
kind: TrainingJob
name: job
team: nlp
script: train.py
args: {lr: 1e-4, bf16: true}
env: {A: 1, B: 2}
mounts: {/out: {keep: 1Gi}}
matrix: {size: [1]}
"""


def digests(root, spec=SPEC, script="print()\n", folder="specs"):
    report = Report()
    project = load_project(make_project(root, {f"{folder}/job.yaml": spec, f"{folder}/train.py": script}), report)
    specs = expand_jobs(project, project.clusters["prod"], report)
    assert not list(report)
    return own_inputs(specs[0])


def test_the_digests_in_users_records_stay_valid(tmp_path):
    assert digests(tmp_path) == OwnInputs(
        "v1:cdc22f970d84bbaae57e8bf245c9965e", {"train.py": "v1:5f3b6df876fc20e22b3be0b8b238570e"}
    )


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("name: job", "# a comment\nname: 'job'", None),
        ("{A: 1, B: 2}", "{B: '2', A: 1}", None),
        ("team: nlp", "team: nlp\nstate: suspended\npriority: low\ncluster: prod\nignore: [shm-missing]", None),
        ("1Gi", "2Gi", None),
        ("[1]}", "[1, 2]}\noverrides: [{where: {size: 2}, nodes: 2}, {where: {size: 1}, state: suspended}]", None),
        ("[1]}", "[1]}\noverrides: [{where: {size: 1}, nodes: 2}]", "its spec"),
        ("lr: 1e-4, bf16: true", "bf16: true, lr: 1e-4", "its spec"),
        ("bf16: true", "bf16: 'true'", "its spec"),
        ("1e-4", "0.0001", "its spec"),
    ],
)
def test_what_counts_as_an_own_input(tmp_path, old, new, change):
    assert digests(tmp_path / "b", SPEC.replace(old, new)).changed_since(digests(tmp_path / "a")) == change


def test_a_shipped_file_counts_and_its_place_does_not(tmp_path):
    released = digests(tmp_path / "a")
    assert digests(tmp_path / "b", folder="specs/moved").changed_since(released) is None
    assert digests(tmp_path / "c", script="print(1)\n").changed_since(released) == "`train.py`"
