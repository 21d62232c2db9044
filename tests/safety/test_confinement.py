"""What a spec from a pull request cannot do."""

import json
from itertools import pairwise

import pytest

from tests.support.compiling import compile_job
from tests.support.hostile import SHARED, survive
from tests.support.projects import make_project, traingen, write
from tests.support.repositories import Repository, git, job, snapshot

PRIVATE = "private-words"


@pytest.fixture
def root(tmp_path):
    """A project, beside a folder that is none of its business."""
    write(tmp_path, {"outside/a.yaml": f"{PRIVATE}: [\n", "project/.git/config.yaml": f"{PRIVATE}: [\n"})
    return make_project(tmp_path / "project", {"specs/job.yaml": job("job"), "specs/code/t.py": ""})


def refusal(root):
    """What `render` prints. It must fail, show nothing private, and leave every file as it is."""
    before = snapshot(root.parent)
    result = traingen("-C", root, "render", "--base", "none")
    assert result.exit_code == 1
    assert PRIVATE not in result.output
    assert snapshot(root.parent) == before
    return result.output


@pytest.mark.parametrize(
    ("place", "target"),
    [
        *[(name, "outside/a.yaml") for name in ("traingen.yaml", "specs/a.yaml", "runtimes/a.yaml", "specs/code/a")],
        *[(f"overlays/{name}", "outside/a.yaml") for name in ("a.yaml", "prod/a.yaml", "prod/manifests/a.yaml")],
        *[(name, "outside") for name in ("specs/a", "specs/code/a", "runtimes", "overlays/a", "rendered")],
        ("schemas/crds", "outside"),
        ("schemas/crds/.a.yaml", "outside/a.yaml"),
        ("rendered/prod/teams/nlp/namespace-nlp.yaml", "outside/a.yaml"),
        ("rendered/prod/teams/nlp/namespace-nlp.yaml", "project/.git/config.yaml"),
        ("specs/a.yaml", "project/.git/config.yaml"),
        ("specs/code/a", "project/.git"),
    ],
)
def test_no_link_leads_out(root, place, target):
    write(root, {"specs/job.yaml": job("job", files="code")})
    link = root / place
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(root.parent / target)
    assert place in refusal(root)


@pytest.mark.parametrize(
    "fields",
    [
        {"files": "../../outside/a.yaml"},
        {"files": "../../project/traingen.yaml"},
        {"files": "/etc/hostname"},
        {"files": "../.GIT/config.yaml"},
        {"program": None, "script": "code/../../.git/config.yaml"},
        {"program": None, "function": "../../outside/a.py:f"},
        {"packages": "r.txt"},
        {"before": "[{name: a, files: '${{ vars.up }}/outside'}]", "vars": "{up: ../..}"},
    ],
)
def test_no_path_leads_out(root, fields):
    write(root, {"specs/job.yaml": job("job", **fields), "specs/r.txt": "-r ../../outside/a.yaml\n"})
    assert "error[outside-project]" in refusal(root)


def test_a_link_to_itself_is_an_error(root):
    (root / "specs/a.yaml").symlink_to("a.yaml")
    assert "cannot read specs/a.yaml: it is not a regular file" in refusal(root)


def test_the_output_is_not_shipped(root):
    write(root, {"specs/job.yaml": job("job", files="../rendered/prod"), "rendered/prod/a.txt": ""})
    assert "rendered/prod is traingen's own output" in refusal(root)


@pytest.mark.parametrize(("name", "team"), [("../../../a", "nlp"), ("a", "../../../outside"), ("a;touch b", "nlp")])
def test_names_cannot_be_paths_or_commands(root, name, team):
    write(root, {"specs/job.yaml": job(name, team)})
    assert "1 error" in refusal(root)


def test_matrix_values_name_runs_in_letters_and_digits_only(tmp_path):
    compiled = compile_job(tmp_path, "image: a:1\nmatrix: {repeat: ['../../x', '$(y); z']}\n")
    assert compiled.runs == ["job-x", "job-y-z"]


def test_a_function_is_read_and_never_imported(tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(): pass\n"
    assert compile_job(tmp_path, "image: a:1\nfunction: t.py:f\n", {"specs/t.py": source}).runs == ["job"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "value",
    [
        "!!python/object/apply:os.getcwd []",
        "${{ job.name.__class__ }}",
        "${{ ''.join('ab') }}",
        "${{ job.name | attr('__class__') }}",
        "${{ cycler.__init__.__globals__ }}",
        "${{ '%c' % 65 }}",
    ],
)
def test_neither_yaml_nor_an_expression_reaches_python(tmp_path, value):
    compiled = compile_job(tmp_path, f"image: a:1\nworkdir: {value}\n")
    assert not compiled.tree
    assert {"yaml-syntax", "bad-expression"} & {each.rule for each in compiled.diagnostics}


def _pose_as_repository(folder, marker):
    """All of this can be committed, and git would take its settings for the user's."""
    settings = f'[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = "touch {marker}; false"\n'
    settings += f'[filter "a"]\nclean = "touch {marker}; cat"\n'
    files = {"HEAD": "ref: refs/heads/main\n", "objects/a": "", "refs/a": "", ".gitattributes": "*.py filter=a\n"}
    write(folder, {**files, "config": settings, "t.py": b"pass\r\n"})


@pytest.mark.parametrize(("subfolder", "posing"), [(".", "specs/code"), ("project", ".")])
def test_a_folder_that_poses_as_a_repository_runs_nothing(tmp_path, subfolder, posing):
    spec = job("job", files=f"../{posing}/t.py")
    repository = Repository.create(tmp_path / "top", {"specs/job.yaml": spec}, subfolder)
    marker = tmp_path / "ran"
    _pose_as_repository(repository.root / posing, marker)
    repository.run("render")
    assert repository.run("render", "--base", "none").exit_code == 0
    assert not marker.exists()
    git(repository.root / posing, "-c", "safe.bareRepository=all", "hash-object", "t.py")
    assert marker.exists(), "the trap itself must work"


def test_a_specs_words_are_arguments_and_never_part_of_a_script(tmp_path):
    word = "a;touch${IFS}b`c`'\"$(D)"
    quoted = json.dumps(word)
    fields = f"""\
        runtime: mpi-distributed
        image: a:1
        script: {json.dumps(word + ".sh")}
        git: {{repo: {quoted}, ref: {quoted}}}
        packages: [{json.dumps("./" + word)}]
        env: {{A: {quoted}}}
        args: [{quoted}]
        workdir: {quoted}
    """
    compiled = compile_job(tmp_path, fields, {f"specs/{word}.sh": ""})
    pods = [compiled.pod(role) for role in compiled.jobs()]
    commands = [each["command"] for pod in pods for each in pod["initContainers"] + pod["containers"]]
    scripts = [after for command in commands for flag, after in pairwise(command) if flag == "-c"]
    assert len(scripts) >= 6
    assert not [script for script in scripts if "touch${IFS}" in script]


@pytest.mark.parametrize("git_", ["{repo: --upload-pack=a}", "{repo: 'https://example.com/a', ref: --upload-pack=a}"])
def test_git_is_given_no_option(tmp_path, git_):
    errors = [
        each for each in compile_job(tmp_path, f"image: a:1\ngit: {git_}\n").diagnostics if each.severity == "error"
    ]
    assert [each.rule for each in errors] == ["bad-value"]


@pytest.mark.parametrize("format_", ["text", "github", "json", "sarif"])
def test_no_text_becomes_a_command_to_ci_or_a_terminal(root, format_):
    key = json.dumps("a\n::stop-commands::b\r::error::c\x1b[2J ##[error]d ##vso[task.complete]")
    write(root, {"specs/a,line=9::\n::b.yaml": job("other", **{key: 1})})
    output = traingen("-C", root, "validate", "--base", "none", "--format", format_).output
    commands = [line for line in output.splitlines() if line.lstrip().startswith("::")]
    assert [line.split("::")[1].count(",") for line in commands] == ([3] if format_ == "github" else [])
    assert "stop-commands" in output
    assert not any(text in output for text in ("\x1b", "\r", "##[", "##vso["))


OTHER = {"specs/other.yaml": job("other", "nlp", mounts="{/out: {keep: 1Gi}}")}


@pytest.mark.parametrize(
    "fields",
    [
        "namespace: nlp",
        "mounts: {/a: {job: other, name: out}}",
        "mounts: {/a: {job: nlp/other, name: out}}",
        "mounts: {/a: {claim: nlp/other-out}}",
        "mounts: {/a: {volume: datasets, path: ../nlp}}",
        "secrets: {A: nlp/secret/key}",
        "serviceAccount: nlp/default",
        "labels: {kueue.x-k8s.io/queue-name: training}",
        "labels: {app.kubernetes.io/instance: prod-jobs-nlp}",
        "annotations: {argocd.argoproj.io/tracking-id: a}",
        "patch: {jobSet: {metadata: {namespace: nlp}}}",
        "patch: {metadata: {namespace: nlp}}",
        "matrix: {a: [1]}\noverrides: [{where: {a: 1}, team: nlp}]",
    ],
)
def test_a_reach_for_another_team_is_refused(tmp_path, fields):
    compiled = compile_job(tmp_path, f"image: a:1\n{fields}\n", OTHER, team="lab")
    assert [each.file for each in compiled.diagnostics if each.severity == "error"] == ["specs/job.yaml"]


@pytest.mark.parametrize("output", ["trainjob", "jobset"])
def test_what_a_job_takes_from_another_team_stays_in_its_own_namespace(tmp_path, output):
    native = SHARED["runtimes/native.yaml"].replace("ClusterTraining", "Training")
    files = {**OTHER, "runtimes/native.yaml": native.replace("name: native\n", "name: native\n  namespace: nlp\n")}
    fields = f"extends: nlp/other\nruntime: native\noutput: {output}\n"
    objects = compile_job(tmp_path, fields, files, team="lab").objects("jobs/lab")
    assert len(objects) >= 2
    assert {item["metadata"]["namespace"] for item in objects} == {"lab"}


def test_a_native_runtime_goes_to_teams_only(tmp_path):
    native = SHARED["runtimes/native.yaml"].replace("ClusterTraining", "Training")
    make_project(tmp_path, {"runtimes/a.yaml": native.replace("name: native\n", "name: a\n  namespace: kube-system\n")})
    assert [error.message for error in survive(tmp_path)] == ["no team has the namespace `kube-system`"]
