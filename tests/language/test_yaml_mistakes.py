"""Input that YAML or traingen would otherwise drop is refused at its line, and correct input like it is not."""

import pytest

from tests.support.compiling import compile_job
from tests.support.projects import CLUSTER, PROJECT

OVERLAY = "kind: Overlay\njobs:\n  'nlp/*': {env: {A: b}}\n"
JOB = "kind: TrainingJob\nname: other\nteam: lab\n"


def errors(compiled):
    return [each for each in compiled.diagnostics if each.severity == "error"]


@pytest.mark.parametrize(
    ("fields", "rule", "line", "hint"),
    [
        ("args: {steps: 10,000}", "value-missing", 4, 'steps: "10,000"'),
        ("args: {modules: q,k,v, lr: 1}", "value-missing", 4, 'modules: "q,k,v"'),
        ("args: {a: 1, steps: 10,000, b: 2}", "value-missing", 4, 'steps: "10,000"'),
        ("args: {lr:1e-4}", "value-missing", 4, "lr: 1e-4"),
        ("args: {lr: 1, bf16}", "value-missing", 4, "bf16: true"),
        ("args:\n  color: #fff", "value-missing", 5, "starts with `#`"),
        ("env: {A=b}", "value-missing", 4, "A: b"),
        ("env:\n  A:", "value-missing", 5, 'A: ""'),
        ("mounts: {/data:datasets}", "value-missing", 4, "/data: datasets"),
        ("mounts: {/data: {local: 1Gi, readOnly}}", "value-missing", 4, "readOnly: "),
        ("vars: {a: {b:1}}", "value-missing", 4, "b: 1"),
        ("labels: {a:b}", "value-missing", 4, "a: b"),
        ("annotations: {a: b,c}", "value-missing", 4, 'a: "b,c"'),
        ("resources: {ephemeral-storage:1Gi}", "value-missing", 4, "ephemeral-storage: 1Gi"),
        ("patch: {pod: {nodeSelector: {zone:a}}}", "value-missing", 4, "zone: a"),
        ("before: [{name: a, env: {A:b}}]", "value-missing", 4, "A: b"),
        ("before: [{name: a, nodes:2}]", "spec-field-unknown", 4, "nodes: 2"),
        ("services:\n  cache:", "value-missing", 5, "cache: null"),
        ("runtime: tensorflow-ps\nroles: {ps: {args: {a:b}}}", "value-missing", 5, "a: b"),
        ("matrix: {repeat: [{name: a, lr:1}]}", "value-missing", 4, "lr: 1"),
        ("matrix: {repeat: [1]}\noverrides: [{where: {repeat: 1}, env: {A:b}}]", "value-missing", 5, "A: b"),
        ("args: [--gpus, 0,1,2]", "value-misread", 4, '"0,1,2"'),
        ("vars: {steps: [10,000]}", "value-misread", 4, '"10,000"'),
        ("args:\n  - --lr\n   - 3", "value-misread", 5, "align"),
        ('command: echo "step #1" && train', "value-misread", 4, "`|`"),
        ("command:\n  pip install a\n  python train.py", "value-misread", 5, "command: |"),
        ("command: >\n  cd /app\n  torchrun train.py\nnodes: 1", "value-misread", 4, "command: |"),
        ("command: train \\\n  --lr 1", "value-misread", 4, "command: |"),
        ("matrix: {lr: [1, 2]}\nargs: {lr: 1}", "matrix-key-unused", 4, "${{ matrix.lr }}"),
        ("vars: {a: 1}\nargs: ['{{ vars.a }}']", "value-misread", 5, "${{ vars.a }}"),
        ("command: '# train'", "bad-value", 4, "remove"),
        ("runtime: plain\nprogram: /bin/train\nlauncherArgs: [-u]", "field-ignored", 6, "`args`"),
        ("before: [{name: a, command: a, launcherArgs: [-u]}]", "field-ignored", 4, "`args`"),
        ("runtime: plain\nprogram: a.py\nprocesses: 2", "field-ignored", 6, "remove"),
        ("runtime: mpi-distributed\nroles: {launcher: {finishes: false}}", "field-ignored", 5, "remove"),
        ("dataset: {uri: 'hf://a/b', env: {STORAGE_URI: c}}", "field-ignored", 4, "`uri`"),
        ("matrix: {lr: [1]}", "matrix-key-unused", 4, "repeat"),
        ("matrix: {lr: [1, 2]}\nargs: {out: '${{ job.id }}'}", "matrix-key-unused", 4, "matrix.lr"),
        ("matrix: {lr: [1, 2]}\nvars: {a: '${{ matrix.lr }}'}", "matrix-key-unused", 4, "matrix.lr"),
        ("matrix: {lr: [1, 2]}\noverrides: [{where: {lr: 1}, run: 2}]", "matrix-key-unused", 4, "matrix.lr"),
        ("matrix: {size: [a, b, c]}\noverrides: [{where: {size: a}, gpus: 1}]", "matrix-key-unused", 4, "exclude"),
    ],
)
def test_a_slip_is_refused_with_its_fix(tmp_path, fields, rule, line, hint):
    found = errors(compile_job(tmp_path, fields + "\n"))
    assert {(each.rule, each.line) for each in found} == {(rule, line)}
    assert all(hint in each.hint for each in found)


@pytest.mark.parametrize(
    "fields",
    [
        "env:\nargs: {a: null, b: ~, c: '', d: '1,000'}",
        "before:\n  - name: a\n    env:",
        "args: [--layers,2,4]\nvars: {a: [64, 128,256], b: [0,100,200]}",
        "args: {a: don't stop # it's fine\n}",
        'command: echo "a" # "b"',
        "command:\n  uv run\n  python train.py\n  --lr 1",
        "command: >\n  cd /app &&\n  python train.py",
        "command: >\n  cd /app\n\n  python train.py \\\n    --lr 1",
        "command: >\n  pip install -U\n  pip accelerate",
        "matrix: {repeat: [1, 2]}",
        "matrix: {a-b: [1, 2]}\nvars: {a: \"${{ matrix['a-b'] }}\", b: '${{ vars.a }}'}\nargs: ['${{ vars.b }}']",
        "matrix: {size: [a, b]}\noverrides: [{where: {size: a}, gpus: 1}]",
        "matrix: {lr: [1, 2]}\nstate: archived\nargs: {a:1}",
    ],
)
def test_correct_input_is_accepted(tmp_path, fields):
    assert errors(compile_job(tmp_path, fields + "\n")) == []


@pytest.mark.parametrize("change", ["restarts: null", "args: null", "env: {A: null}", "vars: {limit: 2h}", ""])
def test_a_job_cannot_change_its_shared_runtime(tmp_path, change):
    defaults = "{args: [a], restarts: 2, vars: {limit: 1h}, timeout: '${{ vars.limit }}'}"
    files = {"runtimes/a.yaml": f"kind: Runtime\nname: a\nextends: plain\nenv: {{A: b}}\ndefaults: {defaults}"}
    found = errors(compile_job(tmp_path, f"runtime: a\nsharedRuntime: true\n{change}", files, team="lab"))
    assert [each.rule for each in found] == ["shared-runtime-limit"] * bool(change)


@pytest.mark.parametrize(
    ("glob", "severity"), [("job", "error"), ("jo*", "error"), ("nlp/jbo", "error"), ("lab/*", "warning")]
)
def test_a_glob_that_matches_nothing_is_refused_unless_it_is_for_jobs_to_come(tmp_path, glob, severity):
    [found] = compile_job(tmp_path, files={"overlays/prod/a.yaml": OVERLAY.replace("nlp/*", glob)}).diagnostics
    assert (found.rule, found.severity) == ("matches-nothing", severity)


def test_a_slip_among_secrets_is_not_quoted(tmp_path):
    [error] = errors(compile_job(tmp_path, "secrets: {TOKEN:hunter2}"))
    assert error.rule == "value-missing" and "hunter2" not in repr(error)


def test_an_overlay_can_tell_the_runs_of_a_matrix_apart(tmp_path):
    files = {"overlays/prod/a.yaml": OVERLAY.replace("nlp/*", "nlp/job-a")}
    assert compile_job(tmp_path, "matrix: {size: [a, b]}", files).runs == ["job-a", "job-b"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("traingen.yaml", PROJECT + "defaults: {env: {A:b}}"),
        ("traingen.yaml", PROJECT + "vars: {A:b}"),
        ("overlays/prod/cluster.yaml", CLUSTER + "defaults: {env: {A:b}}"),
        ("overlays/prod/cluster.yaml", CLUSTER.replace("  nlp:\n", "  nlp:\n    defaults: {env: {A:b}}\n")),
        ("overlays/prod/a.yaml", OVERLAY.replace("A: b", "A:b")),
        ("overlays/prod/a.yaml", "kind: Overlay\nruntimes: {torch-distributed: {env: {A:b}}}"),
        ("overlays/prod/cluster.yaml", CLUSTER.replace("path: /datasets", "path: /datasets, A:b")),
        ("runtimes/a.yaml", "kind: Runtime\nname: unused\nextends: plain\ndefaults: {env: {A:b}}"),
    ],
)
def test_a_slip_in_a_shared_layer_is_refused(tmp_path, file, text):
    [error] = errors(compile_job(tmp_path, files={file: text}))
    assert (error.rule, error.file, error.hint) == ("value-missing", file, "write `A: b`")


@pytest.mark.parametrize(
    ("file", "text", "place"),
    [
        ("specs/a.yaml.txt", JOB, "specs/a.yaml"),
        ("specs/a", JOB, "specs/a.yaml"),
        ("specs/a.json", '{"kind": "TrainingJob"}', "specs/a.yaml"),
        ("specs/.new/a.yaml", JOB, "specs/new/a.yaml"),
        ("runtimes/.a.yaml", "kind: Runtime\nname: a", "runtimes/a.yaml"),
        ("overlays/prod/jobs/a.yaml", JOB, "specs/a.yaml"),
        ("overlays/prod/teams/a.yaml", OVERLAY.replace("nlp", "lab"), "overlays/prod/a.yaml"),
    ],
)
def test_a_document_that_is_not_read_is_refused(tmp_path, file, text, place):
    [error] = errors(compile_job(tmp_path, files={file: text}))
    assert (error.rule, error.file, error.line) == ("document-not-read", file, 1)
    assert f"move it to {place}," in error.hint


def test_a_run_that_an_unread_overlay_matches_is_refused_too(tmp_path):
    found = errors(compile_job(tmp_path, files={"overlays/prod/teams/a.yaml": OVERLAY}))
    assert [(each.rule, each.line) for each in found] == [("document-not-read", 1), ("document-not-read", 3)]


def test_backups_prose_and_shipped_files_may_hold_a_document(tmp_path):
    names = ("a.yaml~", "a.yaml.orig", "README.md", "data/a.json", ".ipynb_checkpoints/a.yaml")
    assert compile_job(tmp_path, "files: data", {f"specs/{name}": JOB for name in names}).diagnostics == []
