"""A released run never changes: what each kind of edit does to it."""

import shutil

import pytest

from tests.support.projects import CLUSTER
from tests.support.repositories import job

CLUSTER_FILE = "overlays/prod/cluster.yaml"
SFT = "jobs/nlp/sft/trainjob-sft.yaml"
PROBE = "jobs/lab/probe/trainjob-probe.yaml"
CLAIM = "jobs/nlp/_claims/persistentvolumeclaim-sft-ckpt.yaml"
SHARED_EDIT = "defaults: {env: {NCCL_DEBUG: INFO}}\n"
NLP_QUOTA = "    quota: {h100: {gpus: 32}, cpu: {cpu: 64, memory: 256Gi}}\n"


def runs(repo):
    return {path: content for path, content in repo.rendered("prod").items() if path.startswith(("jobs/", "released/"))}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("traingen.yaml", SHARED_EDIT),
        ("overlays/prod/all.yaml", 'kind: Overlay\njobs: {"*": {nodes: 2}}\n'),
        ("runtimes/t.yaml", "kind: Runtime\nname: torch-distributed\nframework: torch\ndefaults: {restarts: 3}\n"),
    ],
)
def test_a_shared_edit_does_not_reach_released_runs(repo, path, text):
    before = runs(repo)
    repo.append(path, text) if (repo.root / path).exists() else repo.write({path: text})
    assert repo.render() == [("unreached", "probe"), ("unreached", "sft")]
    assert runs(repo) == before


def test_a_shared_edit_reaches_new_and_bumped_runs(repo):
    repo.append("traingen.yaml", SHARED_EDIT)
    repo.write({"specs/new.yaml": job("new")})
    repo.append("specs/sft.yaml", "run: 2\n")
    assert repo.run("render").stdout.splitlines()[:-1] == [
        "1 run STOPS and is replaced:",
        "  nlp/sft on prod (by sft-r2)",
        "1 run starts:",
        "  nlp/new on prod",
        "1 run is not reached by shared edits:",
        "  lab/probe on prod",
        "  a released run stays as it is; `traingen bump JOB` replaces it with one that has the edits",
    ]
    assert {path.split("/")[2] for path, content in runs(repo).items() if b"NCCL_DEBUG" in content} == {"new", "sft-r2"}
    assert not (repo.root / "rendered/prod/jobs/nlp/sft").exists()


def test_a_run_from_another_release_of_traingen_keeps_its_bytes(repo):
    repo.replace(f"rendered/prod/{SFT}", "spec:\n", "spec:\n  managedBy: 'trainer.kubeflow.org/trainjob-controller'\n")
    repo.commit()
    before = repo.rendered()
    assert repo.render() == [("unreached", "sft")]
    assert repo.rendered() == before


def test_base_none_renders_everything_afresh(repo):
    repo.append("traingen.yaml", SHARED_EDIT)
    repo.replace("specs/sft.yaml", "gpus: 1", "gpus: 2")
    assert repo.render("--base", "none") == [("start", "probe"), ("start", "sft")]
    assert "NCCL_DEBUG" in repo.read("rendered/prod/jobs/lab/probe/trainingruntime-probe.yaml")


def test_an_edit_to_the_job_asks_for_a_new_run(repo):
    repo.replace("specs/sft.yaml", "gpus: 1", "gpus: 2")
    error = repo.refusal()
    assert (error["rule"], error["file"], error["line"]) == ("released-run-edited", "specs/sft.yaml", 2)
    assert (
        error["hint"] == "to stop it and train with the edit, set `run: 2` (`traingen bump nlp/sft`); or undo the edit"
    )


def test_an_edit_to_a_shipped_file_reaches_only_new_runs(repo):
    before = runs(repo)
    repo.append("specs/train.py", "print('more')\n")
    assert repo.run("render", "--strict").stdout.splitlines()[:2] == [
        "1 run is not reached by shared edits:",
        "  nlp/sft on prod (`train.py` changed; to train with that, run `traingen bump nlp/sft`)",
    ]
    assert runs(repo) == before
    repo.write({"specs/new.yaml": job("new", program=None, script="train.py")})
    repo.render()
    assert [path for path, content in runs(repo).items() if b"more" in content] == [
        "jobs/nlp/new/configmap-new-files.yaml"
    ]


@pytest.mark.parametrize("output", ["trainjob", "jobset"])
def test_the_edited_files_of_a_shipped_folder_are_named(repo, output):
    files = {"specs/src/a.py": "", "specs/src/b.py": "", "specs/src/c.py": ""}
    repo.release({"specs/big.yaml": job("big", files="[src]", output=output), **files})
    repo.write({"specs/src/b.py": "b = 1\n", "specs/src/d.bin": b"\xff"})
    (change,) = repo.json("plan")["runs"]
    assert change["reason"].startswith("`src/b.py` and `src/d.bin` changed;")


def test_a_released_run_outlives_the_file_that_it_ships(repo):
    before = runs(repo)
    (repo.root / "specs/train.py").unlink()
    assert [warning["rule"] for warning in repo.warnings()] == ["file-missing"]
    assert runs(repo) == before


def test_a_job_cannot_ignore_a_rule_that_the_project_raises(repo):
    floating = {"image": "registry.example.com/train:latest", "ignore": "[image-tag-floating]"}
    repo.release({"specs/old.yaml": job("old", **floating)})
    repo.append("traingen.yaml", "rules: {image-tag-floating: error}\n")
    assert repo.warnings() == []
    repo.write({"specs/new.yaml": job("new", **floating)})
    error = repo.refusal()
    assert (error["rule"], error["file"]) == ("image-tag-floating", "specs/new.yaml")


def test_an_unreleased_run_may_be_edited_freely(repo):
    repo.git("switch", "-qc", "work")
    repo.release({"specs/new.yaml": job("new")})
    repo.write({"specs/new.yaml": job("new", gpus=2)})
    assert repo.render() == [("start", "new")]
    (repo.root / "specs/new.yaml").unlink()
    assert repo.render() == []
    assert not [path for path in repo.rendered() if "new" in path]


def test_comments_order_place_and_ignore_are_not_edits(repo):
    lines = repo.read("specs/probe.yaml").splitlines()
    (repo.root / "specs/probe.yaml").unlink()
    extra = ["cluster: prod", "run: 1", "state: active", "ignore: [matches-nothing]"]
    repo.write({"specs/lab/moved.yml": "\n".join(["# a comment", *reversed(lines), *extra, ""])})
    assert repo.is_fresh()


def test_priority_is_applied_to_the_released_objects(repo):
    before, workload = runs(repo), repo.object(SFT)
    repo.append("traingen.yaml", SHARED_EDIT)
    repo.replace("specs/sft.yaml", "priority: low", "priority: high")
    assert ("prioritize", "sft") in repo.render()
    workload["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = "high"
    assert repo.object(SFT) == workload
    assert {path for path, content in runs(repo).items() if content != before[path]} == {SFT}


def test_a_priority_is_not_taken_from_a_job_that_is_on_the_cluster(repo):
    before = runs(repo)
    repo.replace("specs/sft.yaml", "priority: low\n", "")
    assert [warning["rule"] for warning in repo.warnings()] == ["priority-kept"]
    assert runs(repo) == before


def test_a_first_priority_is_applied_with_a_warning(repo):
    repo.release({"specs/new.yaml": job("new")})
    repo.append("specs/new.yaml", "priority: high\n")
    assert [(warning["rule"], warning["line"]) for warning in repo.warnings()] == [("update-refused", 7)]
    assert repo.render() == [("prioritize", "new")]


def test_an_unqueued_run_is_suspended_in_place_and_resumes_as_released(repo):
    before, workload = runs(repo), repo.object(PROBE)
    repo.append("traingen.yaml", SHARED_EDIT)
    repo.write({"overlays/prod/pause.yaml": 'kind: Overlay\njobs: {"lab/*": {state: suspended}}\n'})
    assert ("suspend", "probe") in repo.render()
    assert repo.object(PROBE) == {**workload, "spec": {**workload["spec"], "suspend": True}}
    repo.commit()
    (repo.root / "overlays/prod/pause.yaml").unlink()
    assert ("resume", "probe") in repo.render()
    assert runs(repo) == before


@pytest.mark.parametrize("output", ["trainjob", "jobset"])
def test_a_queued_run_is_withheld_and_resumes_as_released(repo, output):
    spec = job("big", output=output, mounts="{/tmp/s: {scratch: 1Gi}, /out: {keep: 1Gi}}")
    repo.release({"specs/big.yaml": spec})
    before = runs(repo)
    repo.write({"specs/big.yaml": spec + "state: suspended\n"})
    assert "  nlp/big on prod (its logs, `scratch` volumes and place in the queue are lost)" in repo.run("plan").stdout
    repo.release()
    synced = [path for path in repo.rendered("prod/jobs") if "big" in path and "trainingruntime" not in path]
    assert synced == ["nlp/_claims/persistentvolumeclaim-big-out.yaml"]
    repo.append("traingen.yaml", SHARED_EDIT)
    repo.release()
    repo.write({"specs/big.yaml": spec})
    assert ("resume", "big") in repo.render()
    assert runs(repo) == before


def test_archiving_stops_the_run_and_keeps_its_volumes(repo):
    repo.append("specs/sft.yaml", "state: archived\n")
    assert repo.run("render").stdout.splitlines()[:2] == ["1 run STOPS:", "  nlp/sft on prod (archived)"]
    assert [path for path in runs(repo) if "sft" in path and path.startswith("jobs")] == [CLAIM]
    repo.commit()
    assert repo.render() == []
    repo.replace("specs/sft.yaml", "state: archived\n", "")
    error = repo.refusal()
    assert error["rule"] == "run-id-reused"
    assert error["message"] == "`sft` was released and has ended; it would train again over its own checkpoints"
    assert error["hint"] == "for a new run, set `run: 2` (`traingen bump nlp/sft`)"


def test_the_record_outlives_a_deleted_job(repo):
    spec = repo.read("specs/probe.yaml")
    (repo.root / "specs/probe.yaml").unlink()
    repo.run("archive", "probe")
    assert repo.render() == [("stop", "probe")]
    assert repo.object("released/lab/probe.yaml")["runs"] == {"probe": {"run": 1, "namespace": "lab", "ended": True}}
    repo.commit()
    assert repo.is_fresh()
    repo.write({"specs/probe.yaml": spec})
    assert repo.refusal()["rule"] == "run-id-reused"
    repo.append("specs/probe.yaml", "run: 2\n")
    assert repo.render() == [("start", "probe-r2")]


def test_a_reverted_bump_is_refused_though_it_reverts_the_record_too(repo):
    repo.append("specs/sft.yaml", "run: 3\n")
    repo.release()
    repo.git("switch", "-qc", "undo")
    repo.git("revert", "--no-edit", "HEAD")
    error = repo.refusal()
    assert error["message"] == "`run` goes back from 3 to 1: `sft` would train over later checkpoints"
    repo.run("bump", "sft")
    assert repo.render() == [("replace", "sft-r3")]
    assert "run: 4\n" in repo.read("specs/sft.yaml")


def test_runs_that_left_the_branch_with_all_of_rendered_do_not_return_unnoticed(repo):
    repo.git("rm", "-rq", "rendered")
    repo.commit()
    assert [warning["rule"] for warning in repo.warnings()] == ["run-id-in-history"] * 2


def test_an_id_cannot_return_through_another_job_or_team(repo):
    repo.append(CLUSTER_FILE, "  guests: {namespace: lab, manage: {namespace: false}}\n")
    repo.release({"specs/vit.yaml": job("vit", "lab", matrix="{size: [s]}")})
    (repo.root / "specs/vit.yaml").unlink()
    repo.write({"specs/other.yaml": job("vit-s", "lab")})
    assert repo.refusal()["rule"] == "released-run-edited"
    repo.write({"specs/other.yaml": job("vit-s", "guests")})
    repo.run("archive", "vit")
    assert repo.refusal()["message"] == "`vit-s` is taken: team lab has released `vit-s` in namespace `lab`"


def test_a_sweep_grows_and_shrinks_without_touching_its_other_runs(repo):
    repo.release({"specs/vit.yaml": job("vit", matrix="{lr: [1, 2]}")})
    repo.write({"specs/vit.yaml": job("vit", matrix="{lr: [3, 2]}")})
    assert repo.render() == [("stop", "vit-1"), ("start", "vit-3")]
    repo.commit()
    repo.write({"specs/vit.yaml": job("vit", matrix="{lr: [1, 2, 3]}")})
    assert repo.refusal()["hint"] == "for a new run, set `run: 2` in `overrides` (`traingen bump nlp/vit-1`)"
    repo.write({"specs/vit.yaml": job("vit", matrix="{lr: [2, 3]}", gpus=2)})
    assert repo.refusal()["message"] == "2 runs of `vit` are released and cannot change, but its spec was edited"


@pytest.mark.parametrize(
    ("old", "new", "message", "run"),
    [
        (
            "lab: {}",
            "lab: {namespace: lab2}",
            "the namespace of team lab changes from `lab` to `lab2`, which would restart 1 released run on prod",
            "lab/probe",
        ),
        (
            "lab: {}",
            "lab: {quota: {h100: {gpus: 8}}}",
            "team lab gets a queue, which cannot be done to 1 released run on prod",
            "lab/probe",
        ),
        (
            NLP_QUOTA,
            "    namespace: nlp\n",
            "team nlp loses its queue, which cannot be done to 1 released run on prod",
            "nlp/sft",
        ),
        (
            "trainer-2.3",
            "trainer-2.2",
            "Trainer changes from 2.3 to 2.2 under 2 released runs on prod",
            "lab/probe, nlp/sft",
        ),
    ],
)
def test_a_cluster_edit_that_would_disturb_runs_lists_them(repo, old, new, message, run):
    repo.replace(CLUSTER_FILE, old, new)
    error = repo.refusal()
    assert (error["rule"], error["file"]) == ("shared-edit-disturbs-runs", CLUSTER_FILE)
    assert (error["message"], error["details"]) == (message, [run])
    repo.run("bump", "probe")
    repo.run("archive", "sft")
    if "lab2" in new:
        assert repo.refusal()["rule"] == "runs-left-behind"
    else:
        assert repo.render() == [("stop", "sft"), ("replace", "probe")]


def test_another_default_cluster_does_not_move_runs_but_the_job_may(repo):
    repo.write({"overlays/dev/cluster.yaml": CLUSTER})
    repo.append("traingen.yaml", "defaults: {cluster: dev}\n")
    error = repo.refusal()
    assert (error["file"], error["details"]) == ("traingen.yaml", ["lab/probe, nlp/sft"])
    repo.append("specs/sft.yaml", "cluster: dev\n")
    repo.run("bump", "probe")
    assert repo.render() == [("stop", "probe"), ("stop", "sft"), ("start", "probe-r2"), ("start", "sft")]


@pytest.mark.parametrize(("clusters", "options"), [("[prod, dev]", ()), ("dev", ("--cluster", "dev"))])
def test_another_cluster_in_a_shared_list_does_not_repeat_runs(repo, clusters, options):
    repo.write({"overlays/dev/cluster.yaml": CLUSTER})
    repo.append("traingen.yaml", f"defaults: {{cluster: {clusters}}}\n")
    error = repo.refusal(*options)
    assert (error["file"], error["details"]) == ("traingen.yaml", ["lab/probe, nlp/sft"])
    assert error["message"] == "a shared edit adds a cluster, which would repeat 2 released runs on dev"
    repo.append("specs/sft.yaml", "cluster: prod\n")
    repo.append("specs/probe.yaml", "cluster: [prod, dev]\n")
    assert repo.render() == [("start", "probe")]


@pytest.mark.parametrize(
    ("old", "new"), [("{lr: [1, 2]}", "{lr: [1, 2], b: [8]}"), (None, "{lr: [1]}"), ("{lr: [1]}", None)]
)
def test_a_matrix_key_does_not_restart_runs_under_other_names(repo, old, new):
    def spec(matrix):
        return {"specs/vit.yaml": job("vit", matrix=matrix, args='["${{ matrix | tojson }}"]')}

    repo.release(spec(old))
    repo.write(spec(new))
    assert repo.refusal()["message"].startswith("`vit` gains or loses a `matrix` key, which would rename and restart")
    repo.run("bump", "vit")
    assert {action for action, _ in repo.render()} == {"stop", "start"}


def test_another_default_team_does_not_move_runs(repo):
    repo.append("traingen.yaml", "defaults: {team: lab}\n")
    repo.release({"specs/free.yaml": job("free", None)})
    repo.replace("traingen.yaml", "team: lab", "team: nlp")
    assert repo.refusal()["details"] == ["lab/free"]


def test_a_variable_that_names_the_team_does_not_move_runs(repo):
    repo.append("traingen.yaml", "vars: {owner: lab}\n")
    repo.release({"specs/free.yaml": job("free", "${{ vars.owner }}")})
    repo.replace("traingen.yaml", "owner: lab", "owner: nlp")
    error = repo.refusal()
    assert (error["rule"], error["details"]) == ("shared-edit-disturbs-runs", ["lab/free"])
    repo.run("bump", "free")
    assert repo.render() == [("stop", "free"), ("start", "free-r2")]


def test_a_job_moves_to_another_team_once_its_run_is_archived(repo):
    repo.replace("specs/probe.yaml", "team: lab", "team: nlp")
    assert repo.refusal()["rule"] == "released-spec-missing"
    assert repo.run("archive", "probe").exit_code == 2
    repo.run("archive", "lab/probe")
    assert repo.render() == [("stop", "probe"), ("start", "probe")]


def test_a_refusal_names_what_renames_the_runs_of_a_sweep(repo):
    repo.release({"specs/vit.yaml": job("a-rather-long-sweep", matrix="{size: [extraordinary]}")})
    repo.append("specs/vit.yaml", "coordinator: true\n")
    assert repo.refusal()["message"].startswith("`dataset`, `model` or `coordinator` changes how the run names")


def test_a_refusal_says_that_variables_in_matrix_values_are_own_inputs(repo):
    repo.append("traingen.yaml", "vars: {lr: 1}\n")
    repo.release({"specs/vit.yaml": job("vit", matrix='{size: [{name: s, lr: "${{ vars.lr }}"}]}')})
    repo.replace("traingen.yaml", "lr: 1", "lr: 2")
    assert repo.refusal()["details"] == ["its matrix values are part of its spec, with the `vars` that they use"]


def test_shared_vars_do_not_drop_runs_of_a_sweep(repo):
    repo.append("traingen.yaml", "vars: {top: 2}\n")
    repo.release({"specs/vit.yaml": job("vit", matrix='{lr: [1, "${{ vars.top }}"]}')})
    repo.replace("traingen.yaml", "top: 2", "top: 3")
    assert repo.refusal()["details"] == ["nlp/vit-2"]


def test_a_renamed_cluster_does_not_restart_its_runs(repo):
    (repo.root / "overlays/prod").rename(repo.root / "overlays/east")
    assert repo.refusal()["rule"] == "shared-edit-disturbs-runs"


def test_a_removed_cluster_leaves_only_its_records(repo):
    repo.run("archive", "*")
    repo.release()
    shutil.rmtree(repo.root / "overlays/prod")
    shutil.rmtree(repo.root / "specs")
    repo.write({"overlays/dev/cluster.yaml": CLUSTER})
    repo.render()
    assert sorted(repo.rendered("prod")) == ["released/lab/probe.yaml", "released/nlp/sft.yaml"]
    repo.commit()
    assert repo.is_fresh("--strict")


def test_a_team_cannot_be_removed_together_with_its_runs(repo):
    repo.replace(CLUSTER_FILE, "  lab: {}\n", "")
    (repo.root / "specs/probe.yaml").unlink()
    repo.run("archive", "probe")
    message = repo.refusal()["message"]
    assert message == "team lab is removed with its Application, so Argo CD will not stop 1 run in `lab`"


def test_a_run_that_ends_as_its_team_changes_namespace_is_refused(repo):
    repo.replace(CLUSTER_FILE, "lab: {}", "lab: {namespace: lab2}")
    repo.run("bump", "probe")
    error = repo.refusal()
    assert error["rule"] == "runs-left-behind"
    assert error["message"] == "team lab leaves the namespace `lab`, so Argo CD may no longer stop 1 run there"


@pytest.mark.parametrize("fault", ["gpus: [\n", "runtime: nonesuch\n", "extends: nonesuch\n", "cluster: nowhere\n"])
def test_a_job_with_an_error_is_not_taken_for_a_deleted_one(repo, fault):
    repo.append("specs/probe.yaml", fault)
    assert {(each["severity"], each["file"]) for each in repo.json("render")["diagnostics"]} == {
        ("error", "specs/probe.yaml")
    }
    assert repo.json("plan")["runs"] == []


def test_a_released_run_that_no_longer_fits_is_a_warning_and_a_new_one_an_error(repo):
    repo.release({"specs/big.yaml": job("big", nodes=4, gpus=8)})
    repo.replace(CLUSTER_FILE, "gpus: 32", "gpus: 16")
    assert [(w["rule"], w["file"]) for w in repo.warnings()] == [("quota-never-fits", "specs/big.yaml")]
    repo.append("specs/big.yaml", "run: 2\n")
    assert repo.refusal()["rule"] == "quota-never-fits"


def test_a_released_run_outlives_the_volume_that_it_names(repo):
    repo.release({"specs/data.yaml": job("data", mounts="{/data: datasets}")})
    before = runs(repo)
    repo.replace(CLUSTER_FILE, "  datasets:", "  corpora:")
    assert [(w["rule"], w["file"]) for w in repo.warnings()] == [("unknown-name", "specs/data.yaml")]
    assert runs(repo) == before


def test_a_kept_claim_may_grow_but_not_shrink(repo):
    repo.replace("specs/sft.yaml", "10Gi", "20Gi")
    assert repo.render() == []
    assert repo.object(CLAIM)["spec"]["resources"]["requests"]["storage"] == "20Gi"
    repo.replace("specs/sft.yaml", "20Gi", "5Gi")
    error = repo.refusal()
    assert (error["rule"], error["file"]) == ("update-refused", "specs/sft.yaml")


@pytest.mark.parametrize(
    ("shared", "fields"),
    [
        ("defaults: {mounts: {/out: {keep: 8Gi}}}\n", {}),
        ("defaults: {mounts: {/out: {keep: 8Gi}}}\n", {"state": "archived"}),
        ("vars: {size: 8Gi}\n", {"mounts": '{/out: {keep: "${{ vars.size }}"}}'}),
    ],
)
def test_a_smaller_shared_size_reaches_only_new_claims(repo, shared, fields):
    def size(name):
        claim = repo.object(f"jobs/nlp/_claims/persistentvolumeclaim-{name}-out.yaml")
        return claim["spec"]["resources"]["requests"]["storage"]

    repo.append("traingen.yaml", shared)
    repo.release({"specs/old.yaml": job("old", **fields)})
    repo.replace("traingen.yaml", "8Gi", "4Gi")
    repo.release({"specs/new.yaml": job("new", **fields)})
    assert (size("old"), size("new")) == ("8Gi", "4Gi")
    assert repo.is_fresh()
    repo.replace("traingen.yaml", "4Gi", "9Gi")
    repo.render()
    assert (size("old"), size("new")) == ("9Gi", "9Gi")


@pytest.mark.parametrize(
    ("fields", "more", "claim"),
    [
        ({"extends": "sft"}, "mounts: {/ckpt: {keep: 20Gi}}", "vit"),
        (
            {"extends": "sft", "matrix": "{lr: [1]}"},
            "overrides: [{where: {lr: 1}, mounts: {/ckpt: {keep: 20Gi}}}]",
            "vit-1",
        ),
    ],
)
def test_an_inherited_claim_may_grow_for_one_run(repo, fields, more, claim):
    repo.release({"specs/vit.yaml": job("vit", **fields)})
    repo.append("specs/vit.yaml", f"{more}\n")
    assert repo.render() == []
    grown = repo.object(f"jobs/nlp/_claims/persistentvolumeclaim-{claim}-ckpt.yaml")
    assert grown["spec"]["resources"]["requests"]["storage"] == "20Gi"
    (note,) = repo.json("validate")["diagnostics"]
    assert "StorageClass `shared` is not in this project" in note["message"]
    repo.commit()
    assert repo.is_fresh()
    repo.replace("specs/vit.yaml", "/ckpt", "/other")
    assert repo.refusal()["rule"] == "released-run-edited"


def test_a_shared_mount_makes_a_claim_only_once_a_run_has_it(repo):
    def claims():
        return sorted(path.partition("persistentvolumeclaim-")[2] for path in runs(repo) if "/_claims/" in path)

    repo.run("archive", "probe")
    repo.release()
    repo.append("traingen.yaml", "defaults: {mounts: {/out: {keep: 500Gi}}}\n")
    repo.release()
    assert claims() == ["sft-ckpt.yaml"]
    assert repo.is_fresh()
    repo.run("bump", "sft")
    repo.release({"specs/eval.yaml": job("eval", "lab", mounts="{/in: {job: probe, name: out}}")})
    assert claims() == ["eval-out.yaml", "probe-out.yaml", "sft-ckpt.yaml", "sft-out.yaml"]
    assert repo.is_fresh()


def test_a_kept_claim_keeps_its_class_unless_the_job_asks_for_another(repo):
    before = runs(repo)[CLAIM]
    repo.replace(CLUSTER_FILE, "storageClass: shared", "storageClass: faster")
    repo.append("specs/sft.yaml", "run: 2\n")
    repo.render()
    assert runs(repo)[CLAIM] == before
    repo.replace("specs/sft.yaml", "keep: 10Gi", "keep: 10Gi, storageClass: faster")
    assert repo.refusal()["rule"] == "update-refused"


def test_a_claim_that_returns_unlike_the_one_left_on_the_cluster_is_warned_of(repo):
    spec = repo.read("specs/sft.yaml")
    (repo.root / "specs/sft.yaml").unlink()
    repo.run("archive", "sft")
    repo.release()
    repo.write({"specs/sft.yaml": spec.replace("10Gi", "5Gi, accessMode: ReadWriteOnce") + "run: 2\n"})
    (warning,) = repo.warnings()
    assert warning["rule"] == "claim-left-over"
    assert warning["hint"] == "write `accessMode: ReadWriteMany, keep: 10Gi`, or delete the old claim first"


def test_a_claim_stays_while_a_released_run_mounts_it(repo):
    repo.append("traingen.yaml", "defaults: {mounts: {/out: {keep: 1Gi}}}\n")
    repo.release({"specs/new.yaml": job("new")})
    repo.replace("traingen.yaml", "defaults: {mounts: {/out: {keep: 1Gi}}}\n", "")
    repo.render()
    assert "jobs/nlp/_claims/persistentvolumeclaim-new-out.yaml" in runs(repo)


def test_an_edit_to_a_shared_runtime_goes_through_the_update_rules(repo):
    runtime = "kind: Runtime\nname: acme\nextends: torch-distributed\ndefaults: {env: {A: one}}\n"
    repo.release({"runtimes/acme.yaml": runtime, "specs/s.yaml": job("s", runtime="acme", sharedRuntime="true")})
    repo.replace("runtimes/acme.yaml", "one", "two")
    assert [(w["rule"], w["file"]) for w in repo.warnings()] == [("update-ignored", "runtimes/acme.yaml")]
    repo.replace("runtimes/acme.yaml", "env: {A: two}", "restarts: 2")
    assert repo.refusal()["rule"] == "update-refused"
    repo.run("archive", "s")
    assert repo.render() == [("stop", "s")]


def test_a_runtime_edit_that_the_cluster_would_refuse_reaches_only_new_runs(repo):
    before = repo.rendered("prod/runtimes")
    runtime = "kind: Runtime\nname: torch-distributed\nframework: torch\ndefaults: {restarts: 3}\n"
    repo.write({"runtimes/torch.yaml": runtime, "specs/new.yaml": job("new")})
    assert [warning["rule"] for warning in repo.warnings()] == ["shared-runtime-held-back"]
    assert repo.rendered("prod/runtimes") == before
    assert "maxRestarts: 3" in repo.read("rendered/prod/jobs/nlp/new/trainingruntime-new.yaml")
    repo.write({"specs/new.yaml": job("new", sharedRuntime="true")})
    assert repo.refusal()["rule"] == "update-refused"


def test_no_runtime_is_rendered_in_place_of_a_removed_one(repo):
    runtime = "kind: Runtime\nname: acme\nextends: plain\n"
    repo.run("archive", "*")
    repo.release({"runtimes/acme.yaml": runtime, "specs/s.yaml": job("s", runtime="acme")})
    (repo.root / "runtimes/acme.yaml").unlink()
    repo.render()
    assert list(repo.rendered("prod/runtimes")) == [".gitkeep"]


def test_another_server_is_refused_until_it_is_confirmed(repo):
    repo.append(CLUSTER_FILE, "server: https://other.example.com\n")
    assert repo.refusal()["details"] == ["if this is intended, write `rules: {server-changed: warning}`"]
    repo.append("traingen.yaml", "rules: {server-changed: warning}\n")
    assert [warning["rule"] for warning in repo.warnings()] == ["server-changed"]


def test_a_queue_that_goes_under_released_runs_is_warned_of(repo):
    repo.replace(CLUSTER_FILE, NLP_QUOTA, NLP_QUOTA + "    queue: other\n")
    warnings = {warning["rule"]: warning for warning in repo.warnings()}
    assert warnings["removed-while-in-use"]["details"] == ["needed by `sft`"]


@pytest.mark.parametrize(
    ("fields", "given", "taken"),
    [
        ({"priority": "low"}, {}, {CLUSTER_FILE: CLUSTER.replace("low: 100, ", "")}),
        ({"runtime": "r"}, {"runtimes/r.yaml": "kind: Runtime\nname: r\nextends: plain"}, {"runtimes/r.yaml": ""}),
        ({"image": "${{ vars.image }}"}, {CLUSTER_FILE: CLUSTER + "vars: {image: 'a:1'}"}, {CLUSTER_FILE: CLUSTER}),
    ],
)
def test_removing_what_an_old_run_names_blocks_nobody(repo, fields, given, taken):
    def levels():
        return {each["severity"] for each in repo.json("render")["diagnostics"] if each["file"] == "specs/old.yaml"}

    repo.release({**given, "specs/old.yaml": job("old", **fields)})
    before = runs(repo)
    repo.write(taken)
    assert levels() == {"warning"}
    assert runs(repo) == before
    repo.write({"specs/old.yaml": job("old", **fields, run=2)})
    assert levels() == {"error"}
    repo.write({"specs/old.yaml": job("old", **fields, state="archived")})
    assert levels() == set()


def test_a_released_run_cannot_take_a_priority_that_does_not_exist(repo):
    repo.release({"specs/old.yaml": job("old", priority="low")})
    repo.write({"specs/old.yaml": job("old", priority="hihg")})
    errors = [each["message"] for each in repo.json("render")["diagnostics"] if each["severity"] == "error"]
    assert errors == ["there is no priority `hihg` on prod"]
