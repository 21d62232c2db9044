"""The tree on disk."""

import errno
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.projects import CLUSTER
from tests.support.repositories import job, snapshot
from traingen.release.layout import HEADER, file_names
from traingen.release.lock import locked

CLUSTER_FILE = "overlays/prod/cluster.yaml"


def stamps(repo):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in (repo.root / "rendered").rglob("*.*")}


def manifest(kind, name, namespace=None, api_version="v1"):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}


def test_every_file_has_the_header_and_only_changed_ones_are_touched(repo):
    assert all(content.startswith(HEADER.encode()) for content in repo.rendered().values())
    before = stamps(repo)
    assert repo.run("render").stdout == "rendered/ is up to date: 2 runs on 1 cluster\n"
    repo.write({"specs/new.yaml": job("new")})
    assert repo.run("render").stdout.endswith("rendered/ now holds 3 runs on 1 cluster: 3 files added\n")
    assert before.items() < stamps(repo).items()


def test_check_and_validate_write_nothing(repo):
    repo.write({"specs/new.yaml": job("new")})
    before = snapshot(repo.root)
    assert repo.run("validate").stdout == "the project is valid: 3 runs on 1 cluster\n"
    result = repo.json("render", "--check")
    (error,) = result["diagnostics"]
    assert error["message"] == "rendered/ is stale: rendered/prod/jobs/nlp/new/trainingruntime-new.yaml is missing"
    assert len(result["files"]["added"]) == 3
    assert snapshot(repo.root) == before


def test_strict_writes_nothing_on_a_warning(repo):
    before = repo.rendered()
    repo.write({"specs/new.yaml": job("new"), "overlays/prod/o.yaml": "kind: Overlay\njobs: {x/y: {nodes: 1}}\n"})
    assert repo.run("render", "--strict").exit_code == 1
    assert repo.rendered() == before


def test_only_files_with_the_header_are_deleted(repo):
    theirs = {"README.md": b"ours\n", "prod/notes/mine.yaml": b"kind: ConfigMap\n"}
    ours = {"old/queues/x.yaml": HEADER.encode(), "prod/x.yaml": f"<<<<<<< HEAD\r\n{HEADER}".encode()}
    repo.write({f"rendered/{path}": content for path, content in (theirs | ours).items()})
    repo.append("specs/probe.yaml", "state: archived\n")
    (warning,) = repo.warnings()
    assert (warning["rule"], warning["file"]) == ("rendered-foreign-file", "rendered/prod/notes/mine.yaml")
    assert theirs.items() < repo.rendered().items()
    assert not ours.keys() & repo.rendered().keys()
    assert not (repo.root / "rendered/old").exists()


@pytest.mark.parametrize("path", ["rendered", "rendered/prod/jobs/nlp", "rendered/prod/released/nlp/sft.yaml"])
@pytest.mark.parametrize("options", [(), ("--cluster", "prod")])
def test_nothing_is_written_through_a_link(repo, tmp_path, path, options):
    (tmp_path / "outside").mkdir()
    (repo.root / path).rename(tmp_path / "outside/target")
    (repo.root / path).symlink_to(tmp_path / "outside/target")
    before = snapshot(tmp_path / "outside")
    repo.append("specs/sft.yaml", "run: 2\n")
    error = repo.refusal(*options)
    assert error["rule"] == "rendered-blocked"
    assert error["message"] == f"{path} is a symbolic link, and traingen does not write through one"
    assert snapshot(tmp_path / "outside") == before


def test_nothing_is_deleted_through_a_link(repo, tmp_path):
    repo.write({"../outside/x.yaml": HEADER})
    (repo.root / "rendered/prod/link").symlink_to(tmp_path / "outside")
    repo.render()
    assert (tmp_path / "outside/x.yaml").exists()


def test_a_folder_in_the_place_of_a_file_is_an_error(repo):
    repo.write({"specs/new.yaml": job("new"), "rendered/prod/released/nlp/new.yaml/note.txt": "mine"})
    assert (
        repo.refusal()["message"] == "rendered/prod/released/nlp/new.yaml is a folder, where traingen must write a file"
    )


def test_one_cluster_is_rendered_and_the_others_are_left_alone(repo):
    repo.write({"overlays/prod2/cluster.yaml": CLUSTER.replace("nlp:", "a:").replace("lab:", "b:")})
    repo.write({"specs/new.yaml": job("new"), "specs/other.yaml": job("other", "b")})
    before = repo.rendered("prod")
    assert repo.render("--cluster", "prod2") == [("start", "other")]
    assert repo.rendered("prod") == before
    assert repo.is_fresh("--cluster", "prod2") and not repo.is_fresh("--cluster", "prod")
    assert "there is no cluster `prd`; did you mean `prod`?" in repo.run("render", "--cluster", "prd").stderr


def test_file_names_suit_every_file_system_and_never_collide():
    assert file_names([manifest("ClusterRole", "system:Reader")]) == ["clusterrole-system-reader.yaml"]
    objects = [
        *(manifest("Role", name, "x") for name in ("a:b", "a-b", "A-B", "../a", "n" * 253, "n" * 252)),
        manifest("Role", "a-b", "y"),
        manifest("Role", "a-b", "y", "example.com/v1"),
    ]
    names = file_names(objects)
    assert len(set(names)) == len(objects)
    assert all(name == name.lower() and len(name) < 140 and not {":", "/"} & set(name) for name in names)
    assert file_names(reversed(objects)) == names[::-1]


MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: nlp}\n"


def two_jobs(first, second):
    specs = (f"kind: TrainingJob\nteam: lab\nimage: a:1\n{fields}\n" for fields in (first, second))
    return dict(zip(("specs/x.yaml", "specs/y.yaml"), specs, strict=True))


@pytest.mark.parametrize(
    ("files", "what"),
    [
        ({"overlays/prod/manifests/a.yaml": MAP, "overlays/prod/manifests/b.yaml": MAP}, "ConfigMap `a`"),
        (
            two_jobs("name: a\nmounts: {/b-c: {keep: 1Gi}}", "name: a-b\nmounts: {/c: {keep: 1Gi}}"),
            "PersistentVolumeClaim `a-b-c`",
        ),
        (
            two_jobs("name: c\nmounts: {/a-b: {scratch: 1Gi}}", "name: b-c\nmounts: {/a: {scratch: 1Gi}}"),
            "PersistentVolumeClaim `a-b-c`",
        ),
        (two_jobs("name: a\nbefore: [{name: b-node}]", "name: a-b\noutput: jobset"), "Job `a-b-node-0`"),
    ],
)
def test_two_inputs_that_come_to_one_name_are_an_error(repo, files, what):
    repo.write(files)
    error = repo.refusal()
    assert (error["rule"], error["message"].partition(" in namespace")[0]) == ("object-rendered-twice", what)


def test_one_object_made_twice_is_an_error(repo):
    clash = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sft-files, namespace: nlp}\n"
    repo.write({"overlays/prod/manifests/a.yaml": clash})
    error = repo.refusal()
    assert error["rule"] == "object-rendered-twice"
    assert error["message"] == (
        "ConfigMap `sft-files` in namespace `nlp` is also made from overlays/prod/manifests/a.yaml:3, "
        "and each would overwrite the other"
    )


def test_an_application_may_not_outgrow_argo_cds_limit(repo):
    repo.append(CLUSTER_FILE, "argocd: {maxManifestsSize: 100k}\n")
    repo.render()
    repo.write({"specs/big.yaml": job("big", files="[big.txt]"), "specs/big.txt": "line\n" * 20_000})
    error = repo.refusal()
    assert error["rule"] == "application-too-large"
    assert error["message"].endswith("bytes; Argo CD reads at most 100,000, and would sync none of it")


@pytest.mark.parametrize("successes", [0, 2])
def test_a_failure_among_the_renames_is_repaired_by_the_next_render(repo, tmp_path, monkeypatch, successes):
    repo.append("specs/sft.yaml", "run: 2\n")
    twin, replace, calls = repo.copy(tmp_path / "twin"), os.replace, iter(range(successes))

    def failing(source, target):
        if next(calls, None) is None:
            raise OSError(errno.EIO, os.strerror(errno.EIO), source)
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", failing)
        assert [d["rule"] for d in repo.json("render")["diagnostics"]] == ["write-failed"]
    assert repo.render() == twin.render()
    assert repo.rendered() == twin.rendered()


def test_what_a_killed_render_left_is_stale_and_is_cleared(repo):
    before = repo.rendered()
    repo.write({"rendered/prod/jobs/nlp/gone/trainjob-gone.yaml.traingen-partial": "# Gen"})
    assert not repo.is_fresh()
    repo.render()
    assert repo.rendered() == before
    assert not (repo.root / "rendered/prod/jobs/nlp/gone").exists()


def test_the_lock_makes_a_second_command_wait(tmp_path):
    waiting, events = threading.Event(), []

    def second():
        with locked(tmp_path, waiting.set):
            events.append("second")

    with locked(tmp_path):
        thread = threading.Thread(target=second)
        thread.start()
        assert waiting.wait(30)
        events.append("first")
    thread.join()
    assert events == ["first", "second"]


def test_many_runs_are_summed_up_in_text_and_all_listed_in_json(repo):
    repo.write({"specs/vit.yaml": job("vit", "lab", matrix="{a: [1, 2, 3, 4], b: [1, 2, 3]}")})
    lines = repo.run("render").stdout.splitlines()
    assert (lines[0], lines[11]) == ("12 runs start:", "  and 2 more; `traingen plan` lists them all")
    assert len(repo.render()) == 12


BINDING = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: mine}\n"


@pytest.mark.parametrize(
    "path",
    ["manifests/a.yaml", "argocd/a.yml", "jobs/lab/probe/a.json", "teams/nlp/.a.jsonnet", "queues/deep/er/a.yaml"],
)
def test_a_foreign_file_that_argo_cd_would_sync_is_refused(repo, path):
    repo.write({f"rendered/prod/{path}": BINDING})
    for options in ((), ("--check",), ("--cluster", "prod")):
        error = repo.refusal(*options)
        assert (error["rule"], error["file"]) == ("rendered-foreign-file", f"rendered/prod/{path}")


def test_a_link_that_argo_cd_would_follow_is_refused(repo):
    repo.write({"elsewhere.txt": BINDING})
    (repo.root / "rendered/prod/manifests/a.yaml").symlink_to("../../../elsewhere.txt")
    assert repo.refusal("--check")["rule"] == "rendered-foreign-file"


def test_a_released_foreign_file_blocks_nobody_until_it_is_edited(repo):
    repo.write({"rendered/prod/manifests/a.yaml": BINDING})
    repo.commit()
    assert [warning["rule"] for warning in repo.warnings()] == ["rendered-foreign-file"]
    repo.append("rendered/prod/manifests/a.yaml", "subjects: []\n")
    assert repo.refusal()["rule"] == "rendered-foreign-file"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_one_line_of_error(repo):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "traingen", "-C", repo.root, "plan"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "error: cannot write the output: No space left on device\n")
