"""Precedence, `extends` and sweeps."""

from tests.support.compiling import compile_job
from tests.support.projects import CLUSTER, PROJECT

LAYERS = ("runtime", "project", "cluster", "team", "parent", "job", "overlay")


def variables_from(layer):
    """Each layer sets its own variable and those of all later layers."""
    return "env: {" + ", ".join(f"{name}: {layer}" for name in LAYERS[LAYERS.index(layer) :]) + "}"


def test_each_layer_wins_over_the_ones_before_it(tmp_path):
    cluster = CLUSTER.replace("  lab: {}", f"    defaults: {{{variables_from('team')}}}")
    files = {
        "runtimes/r.yaml": f"kind: Runtime\nname: r\nextends: plain\ndefaults: {{{variables_from('runtime')}}}",
        "traingen.yaml": f"{PROJECT}defaults: {{runtime: r, {variables_from('project')}}}",
        "specs/parent.yaml": f"kind: TrainingJob\nname: parent\nteam: nlp\n{variables_from('parent')}",
        "overlays/prod/o.yaml": f"kind: Overlay\njobs: {{nlp/job: {{{variables_from('overlay')}}}}}",
    }
    cluster += f"defaults: {{{variables_from('cluster')}}}"
    env = compile_job(tmp_path, f"extends: parent\n{variables_from('job')}", files, cluster=cluster).env()
    assert [env[layer] for layer in LAYERS] == list(LAYERS)


def test_maps_merge_lists_replace_null_removes_and_alternatives_replace_each_other(tmp_path):
    defaults = """defaults:
      command: [a, b]
      args: [1, 2]
      env: {KEPT: 1, GONE: 1}
      mounts: {/d: {volume: datasets, path: sub}}
      timeout: 1h
    """
    fields = "program: x.py\nargs: [3]\nenv: {GONE: null}\nmounts: {/d: {local: 1Gi}}\ntimeout: null"
    compiled = compile_job(tmp_path, fields, {"traingen.yaml": PROJECT + defaults})
    assert compiled.argv() == ["torchrun", "x.py", "3"]
    assert compiled.env().keys() & {"KEPT", "GONE"} == {"KEPT"}
    assert compiled.container()["volumeMounts"][0] == {"name": "d", "mountPath": "/d"}
    assert "activeDeadlineSeconds" not in compiled.jobs()["node"]["template"]["spec"]


def test_extends_takes_files_from_the_parents_folder_and_leaves_its_identity(tmp_path):
    parent = "kind: TrainingJob\nname: base\nteam: lab\nscript: t.py\nrun: 3\nstate: archived\nmatrix: {a: [1]}"
    compiled = compile_job(tmp_path, "extends: lab/base", {"specs/lab/p.yaml": parent, "specs/lab/t.py": "parent"})
    assert compiled.runs == ["job"]
    assert compiled.one("ConfigMap")["data"] == {"t.py": "parent"}


def test_an_overlay_on_a_runtime_reaches_those_that_extend_it(tmp_path):
    files = {
        "runtimes/r.yaml": "kind: Runtime\nname: torch-distributed\nextends: torch-distributed\nenv: {A: own}",
        "runtimes/s.yaml": "kind: Runtime\nname: s\nextends: torch-distributed",
        "overlays/prod/o.yaml": "kind: Overlay\nruntimes: {torch-distributed: {defaults: {env: {B: overlay}}}}",
    }
    env = compile_job(tmp_path, "runtime: s", files).env()
    assert (env["A"], env["B"]) == ("own", "overlay")


def test_a_sweep_is_named_by_sorted_keys_and_heeds_exclude_and_overrides(tmp_path):
    fields = """
    matrix: {lr: [1e-3, 0.1], model: [{name: S, layers: 2}, {name: L, layers: 8}]}
    exclude: [{lr: 0.001, model: L}]
    overrides: [{where: {model: L}, run: 2, nodes: 3}]
    command: [train, "${{ matrix.lr }}", "${{ matrix.model.layers }}", "${{ job.id }}", "${{ job.nodes }}"]
    mounts: {/out: {keep: 1Gi}}
    """
    compiled = compile_job(tmp_path, fields)
    assert compiled.runs == ["job-0-1-l-r2", "job-0-1-s", "job-1e-3-s"]
    assert compiled.argv(run="job-0-1-l-r2") == ["train", "0.1", "8", "job-0-1-l-r2", "3"]
    claims = sorted(claim["metadata"]["name"] for claim in compiled.objects("_claims"))
    assert claims == ["job-0-1-l-out", "job-0-1-s-out", "job-1e-3-s-out"]


def test_awkward_values_give_distinct_names_that_fit_and_stay(tmp_path):
    values = ["-1", "1", "r2", "é", "ü", "x" * 70 + "a", "x" * 70 + "b"]
    before = compile_job(tmp_path, f"matrix: {{repeat: [{', '.join(values)}]}}").runs
    after = compile_job(tmp_path, f"matrix: {{repeat: [new, {', '.join(values)}]}}").runs
    assert len(before) == len(values)
    assert set(after) - set(before) == {"job-new"}
    assert "job-r2" not in before
