"""Damaged projects: never a traceback, one error for one cause, and no field that does nothing unnoticed."""

import pytest

from tests.support.compiling import compile_job
from tests.support.hostile import CODE, JOBS, damaged_project, project_files, survive
from tests.support.projects import write
from traingen.base.yaml_in import parse
from traingen.language.syntax.values import kubernetes_data


@pytest.mark.parametrize("job", JOBS)
def test_the_project_is_sound_before_the_damage(tmp_path, job):
    assert survive(write(tmp_path, {**CODE, **project_files(job)})) == []


def test_random_damage_is_survived(tmp_path):
    refused = 0
    for seed in range(40):
        print(damaged_project(tmp_path, seed))
        refused += bool(survive(tmp_path, views=seed % 20 == 0))
    assert 10 < refused < 40


@pytest.mark.parametrize(
    ("job", "file", "old", "new"),
    [
        ("sweep", "specs/job.yaml", "matrix:", "matirx:"),
        ("sweep", "specs/job.yaml", "vars:", "var:"),
        ("sweep", "specs/job.yaml", "runtime:", "runtiem:"),
        ("sweep", "specs/job.yaml", "lr: [1e-4,", "lr: [{a: b},"),
        ("sweep", "specs/job.yaml", "lr: [1e-4,", "lr: ['${{ a }}',"),
        ("torch", "specs/job.yaml", "{require: rack}", "{require: [rack]}"),
        ("torch", "specs/job.yaml", "{local: 1Gi}", "{locla: 1Gi}"),
        ("torch", "specs/job.yaml", "metadata.name", "'${{ a }}'"),
        ("torch", "specs/job.yaml", "${{ job.id }}", "${{ '\\ud800' }}"),
        ("torch", "traingen.yaml", "vars:", "varz:"),
        ("torch", "runtimes/acme.yaml", "name: acme", "name: [acme]"),
        ("shape", "specs/job.yaml", 'uri: "hf://org/model"', "uri: [a]"),
        ("shape", "specs/job.yaml", "command: make data", "command: '${{ a }}'"),
        ("shape", "specs/job.yaml", "secret: git", "secret: G"),
        ("mpi", "specs/job.yaml", "[{name: shm, mountPath: /other}]", "text"),
        ("mpi", "specs/job.yaml", "mountPath: /other", "mountPath: 1.5"),
        ("torch", "specs/job.yaml", "team: nlp", "team: “nlp”"),
    ],
)
def test_one_cause_gives_one_error(tmp_path, job, file, old, new):
    files = project_files(job)
    assert old in files[file]
    write(tmp_path, {**CODE, **files, file: files[file].replace(old, new)})
    assert [error.file for error in survive(tmp_path)] == [file]


def test_a_message_does_not_grow_with_what_was_typed(tmp_path):
    [error] = compile_job(tmp_path, f"image: a:1\npool: {'a' * 5000}\n").diagnostics
    assert error.message == f"there is no pool `{'a' * 102}…{'a' * 111}` on prod"


@pytest.mark.parametrize(
    ("fields", "rule", "message"),
    [
        (
            "before: [{name: a, command: b, launcherArgs: [c]}]",
            "field-ignored",
            "a starts no launcher, so its `launcherArgs` is not used",
        ),
        (
            "shm: 1Gi\nmounts: {/dev/shm: {local: 1Gi}}",
            "field-without-effect",
            "`mounts` puts another volume at `/dev/shm`, so `shm` is not used",
        ),
    ],
)
def test_a_field_that_changes_nothing_is_named(tmp_path, fields, rule, message):
    compiled = compile_job(tmp_path, f"image: a:1\n{fields}\n", team="lab")
    assert [(each.rule, each.message) for each in compiled.diagnostics] == [(rule, message)]


def test_settings_of_a_port_that_traingen_declares_too_are_kept(tmp_path):
    compiled = compile_job(tmp_path, "image: a:1\nruntime: plain\nports: [{containerPort: 29500, name: own}]\n")
    assert compiled.container()["ports"][0].items() >= {"name": "own", "containerPort": 29500}.items()


def test_a_roles_null_removes_what_it_inherits(tmp_path):
    fields = """\
        runtime: tensorflow-ps
        image: a:1
        env: {A: a, B: b}
        mounts: {/out: {keep: 1Gi}}
        roles: {ps: {env: {A: null}, mounts: null, finishes: null}}
    """
    compiled = compile_job(tmp_path, fields)
    assert ("A" in compiled.env(), "A" in compiled.env("ps"), "B" in compiled.env("ps")) == (True, False, True)
    assert [mount["mountPath"] for mount in compiled.container("ps")["volumeMounts"]] == ["/dev/shm"]


def test_an_escaped_expression_is_not_worked_out_a_second_time(tmp_path):
    fields = """\
        image: a:1
        matrix: {a: [{name: b, text: "$${{ c }}"}]}
        env: {A: "${{ matrix.a.text }}"}
        dataset: {uri: s3://a/b, env: {B: "$${{ d }}"}}
    """
    compiled = compile_job(tmp_path, fields)
    assert compiled.env(run="job-b")["A"] == "${{ c }}"
    assert compiled.env("dataset-initializer", "job-b")["B"] == "${{ d }}"


def test_exit_codes_in_a_patch_stay_numbers():
    patch = parse("restartPolicyRules: [{exitCodes: {operator: In, values: [42]}}]", "patch")[0].root
    assert kubernetes_data(patch) == {"restartPolicyRules": [{"exitCodes": {"operator": "In", "values": [42]}}]}


def test_a_shipped_file_cannot_take_a_folders_place(tmp_path):
    [error] = compile_job(tmp_path, "image: a:1\nfiles: [../job, a]\n", {"job": "", "specs/a": ""}).diagnostics
    assert error.message == "`job` would be both a file and a folder in the pod"


def test_a_second_project_file_is_not_passed_over(tmp_path):
    [error] = compile_job(tmp_path, "image: a:1\n", {"traingen.yml": "kind: Project\n"}).diagnostics
    assert (error.file, error.message) == ("traingen.yml", "traingen.yaml already holds the Project")


@pytest.mark.parametrize(
    ("fields", "path"),
    [("services: {'': {image: a, port: 1, env: [a]}}", 'services[""].env'), ("labels: {'': []}", 'labels[""]')],
)
def test_a_fault_under_an_empty_key_is_found(tmp_path, fields, path):
    assert path in [each.path for each in compile_job(tmp_path, f"image: a:1\n{fields}\n").diagnostics]
