"""A project's place in its repository: its folder, its neighbours, its branches and what git ignores."""

import shutil

import pytest

from tests.support.projects import CLUSTER, PROJECT, make_project
from tests.support.repositories import Repository, git, job

REPO = "git@git.example.com:ml/training.git"


def project_in(top, folder, *jobs):
    files = {"traingen.yaml": f"{PROJECT}path: {folder}\n", **{f"specs/{name}.yaml": job(name) for name in jobs}}
    return Repository(make_project(top / folder, files))


def move(project, top, folder):
    (top / folder).parent.mkdir(exist_ok=True)
    moved = Repository(project.root.rename(top / folder))
    moved.write({"traingen.yaml": f"{PROJECT}path: {folder}\ndefaults: {{restarts: 2}}\n"})
    return moved


@pytest.fixture
def top(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main")
    return tmp_path


@pytest.mark.parametrize("jobs", [("a", "b"), ("a", "a")])
def test_projects_that_move_together_keep_their_runs(top, jobs):
    projects = [project_in(top, f"ml/{folder}", name) for folder, name in zip(("one", "two"), jobs, strict=True)]
    for project in projects:
        project.render()
    projects[0].commit()
    moved = [move(project, top, f"training/{project.root.name}") for project in projects]
    assert [project.render() for project in moved] == [[("unreached", name)] for name in jobs]


def test_a_move_that_cannot_be_followed_is_refused(top):
    projects = [project_in(top, folder, "a") for folder in ("one", "two")]
    for project in projects:
        project.render()
    projects[0].commit()
    moved = [move(project, top, f"new-{project.root.name}") for project in projects]
    assert moved[0].refusal()["message"].endswith("from `one/` or from `two/`; move one at a time")


def test_a_new_neighbour_does_not_take_a_moved_projects_runs(top):
    old = project_in(top, "old", "a")
    old.release()
    moved, new = move(old, top, "one"), project_in(top, "two", "b")
    assert new.render() == [("start", "b")]
    assert [warning["rule"] for warning in new.warnings()] == ["cluster-in-other-project"]
    assert moved.render() == [("unreached", "a")]


def test_a_copied_project_does_not_start_its_runs_again(top):
    one = project_in(top, "one", "a")
    one.release()
    two = Repository(shutil.copytree(one.root, top / "two"))
    error = two.refusal()
    assert (error["rule"], error["file"], error["line"]) == ("run-in-other-project", "specs/a.yaml", 2)
    (two.root / "overlays/prod").rename(two.root / "overlays/east")
    assert two.render() == [("start", "a")]


def test_path_must_be_where_the_project_lies(top):
    git(top, "remote", "add", "origin", REPO)
    project = Repository(make_project(top / "ml"))
    error = project.refusal()
    assert (error["rule"], error["hint"]) == ("project-path-wrong", "write `path: ml`")
    git(top, "remote", "set-url", "origin", "https://git.example.com/ml/monorepo.git")
    assert [warning["rule"] for warning in project.warnings()] == ["project-path-wrong"]
    project.append("traingen.yaml", "path: ./ml/\n")
    assert project.warnings() == []


def test_a_wrong_path_is_a_warning_once_released_and_an_error_after_a_move(top):
    project = Repository(make_project(top / "ml", {"specs/a.yaml": job("a")}))
    project.release()
    git(top, "remote", "add", "origin", REPO)
    assert [warning["rule"] for warning in project.warnings()] == ["project-path-wrong"]
    assert Repository(project.root.rename(top / "other")).refusal()["rule"] == "project-path-wrong"


@pytest.fixture
def squashed(repo):
    """A branch that added `a` and bumped `probe`, after `main` has taken that as one commit and then moved on."""
    repo.git("switch", "-qc", "work")
    repo.run("bump", "probe")
    repo.release({"specs/a.yaml": job("a")})
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--squash", "work")
    repo.commit("squashed")
    repo.run("bump", "sft")
    repo.release({"specs/theirs.yaml": job("theirs")})
    repo.git("switch", "-q", "work")
    return repo


def test_a_squash_merged_branch_keeps_its_runs_as_released(squashed):
    assert squashed.is_fresh("--strict")
    squashed.append("traingen.yaml", "defaults: {restarts: 2}\n")
    assert squashed.render() == [("unreached", "probe-r2"), ("unreached", "a"), ("unreached", "sft")]
    assert squashed.git("status", "--porcelain", "rendered").stdout == ""


@pytest.mark.parametrize(("name", "run_id"), [("a", "a"), ("probe", "probe-r2")])
def test_an_edit_on_a_squash_merged_branch_needs_a_bump(squashed, name, run_id):
    squashed.replace(f"specs/{name}.yaml", "gpus: 1", "gpus: 2")
    assert squashed.refusal()["rule"] == "released-run-edited"
    squashed.run("bump", name)
    assert squashed.render() == [("replace", run_id)]


@pytest.mark.parametrize(
    ("pattern", "files"),
    [
        ("data/", {"specs/d.yaml": job("data")}),
        ("*.withheld", {"specs/d.yaml": job("d", state="suspended")}),
        ("/rendered/test", {"overlays/test/cluster.yaml": CLUSTER.replace("nlp", "qa").replace("lab", "ci")}),
    ],
)
def test_a_rendered_file_that_git_ignores_is_refused(repo, pattern, files):
    repo.write({".gitignore": f"*.pyc\n{pattern}\n", **files})
    error = repo.refusal()
    assert (error["rule"], error["file"], error["line"]) == ("rendered-file-ignored", ".gitignore", 2)
    repo.append(".gitignore", "".join(f"{line}\n" for line in error["hint"].split("`")[1::2]))
    repo.release()
    assert repo.git("ls-files", "--others").stdout == ""


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("specs/local.yaml", job("mine")),
        ("overlays/prod/local.yaml", 'kind: Overlay\njobs: {"*": {env: {MINE: x}}}\n'),
        (
            "overlays/prod/manifests/local.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: lab}\n",
        ),
    ],
)
def test_nothing_is_rendered_from_a_document_that_git_ignores(repo, path, text):
    repo.write({".gitignore": "local.yaml\n", path: text})
    error = repo.refusal()
    assert (error["rule"], error["file"]) == ("source-file-ignored", path)
    repo.git("add", "--force", path)
    assert repo.warnings() == []


def test_a_project_that_the_repository_ignores_as_a_whole_is_no_part_of_it(repo):
    repo.write({".gitignore": "/scratch/\n"})
    repo.git("remote", "add", "origin", REPO)
    scratch = Repository(make_project(repo.root / "scratch", {"specs/a.yaml": job("a")}))
    assert scratch.render() == [("start", "a")]
