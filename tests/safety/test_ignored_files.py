"""A job ships what git would commit, and nothing else."""

import subprocess

import pytest

from tests.support.projects import make_project
from tests.support.repositories import Repository, git, job

FILES = {
    ".gitignore": ".env\ndata/\n*.pt\n",
    "specs/a.yaml": job("a", program=None, script="train.py", files="[src]"),
    "specs/train.py": "print(1)\n",
    "specs/src/lib.py": "A = 1\n",
    "specs/src/.env": "A=1\n",
}


@pytest.fixture
def repo(tmp_path):
    return Repository.create(tmp_path / "top", FILES, subfolder="project")


def shipped(repo):
    repo.render()
    return sorted(repo.object("jobs/nlp/a/configmap-a-files.yaml")["data"])


def test_every_source_of_ignore_rules_counts_and_a_tracked_file_is_shipped(repo, tmp_path):
    repo.write({"../.gitignore": "above\n", "../.git/info/exclude": "local\n", "specs/src/.gitignore": "near\n"})
    (tmp_path / "excludes").write_text("personal\n")
    repo.git("config", "core.excludesFile", tmp_path / "excludes")
    repo.write({f"specs/src/{name}": "x" for name in ("above", "local", "near", "personal", "data/a", "data/tracked")})
    repo.git("add", "--force", "specs/src/data/tracked")
    assert shipped(repo) == ["src_.gitignore", "src_data_tracked", "src_lib.py", "train.py"]


def test_a_project_that_is_not_yet_a_repository_is_as_safe(tmp_path):
    assert shipped(Repository(make_project(tmp_path, FILES))) == ["src_lib.py", "train.py"]


def test_a_repository_that_ignores_the_whole_project_does_not_count(repo):
    repo.write({"../.gitignore": "*\n"})
    assert shipped(repo) == ["src_lib.py", "train.py"]


def test_what_is_ignored_counts_against_no_limit(repo):
    repo.write({"specs/src/model.pt": bytes(3 << 20), **{f"specs/src/data/{n}": "" for n in range(1100)}})
    assert shipped(repo) == ["src_lib.py", "train.py"]


def test_links_ship_nothing_that_is_ignored(repo, tmp_path):
    repo.write({"common/.env": "A=1\n", "common/b.py": "B = 1\n"})
    for name, target in {"settings": ".env", "common": "../../common", "far.pt": tmp_path / "model"}.items():
        (repo.root / "specs/src" / name).symlink_to(target)
    assert shipped(repo) == ["src_common_b.py", "src_lib.py", "train.py"]
    repo.replace("specs/a.yaml", "[src]", "[src/settings]")
    assert repo.refusal()["rule"] == "file-ignored"


@pytest.mark.parametrize("is_submodule", [False, True])
def test_a_repository_inside_has_its_own_rules_and_the_projects(repo, is_submodule):
    inner = repo.root / "specs/src/inner"
    repo.write({f"specs/src/inner/{name}": "cache\n" for name in (".gitignore", "cache", ".env", "tracked.pt")})
    git(inner, "init", "-q")
    git(inner, "add", ".gitignore", "tracked.pt")
    git(inner, "commit", "-qm", "inner")
    if is_submodule:
        repo.git("submodule", "add", inner.as_uri(), "specs/src/inner")
    assert shipped(repo) == ["src_inner_.gitignore", "src_inner_tracked.pt", "src_lib.py", "train.py"]


@pytest.mark.parametrize(
    "fields",
    [
        {"files": "[data]"},
        {"files": "[data/a.py]"},
        {"program": None, "script": "data/a.py"},
        {"program": None, "function": "data/a.py:fit"},
        {"packages": "data/a.txt"},
    ],
)
def test_naming_an_ignored_path_is_an_error(repo, fields):
    repo.write({"specs/a.yaml": job("a", **fields), "specs/data/a.py": "def fit(): ...\n", "specs/data/a.txt": "a\n"})
    error = repo.refusal()
    assert (error["rule"], error["file"]) == ("file-ignored", "specs/a.yaml")
    assert "(`data/` at project/.gitignore:2)" in error["message"]


@pytest.mark.parametrize(
    "files",
    [
        {"specs/src/a.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"},
        {"specs/src/a.bin": "content", ".gitattributes": "*.bin filter=lfs -text\n"},
    ],
)
def test_a_file_of_git_lfs_is_refused(repo, files):
    repo.write(files)
    error = repo.refusal()
    assert (error["rule"], error["message"].split()[0]) == ("file-in-lfs", "specs/src/a.bin")


def test_more_jobs_do_not_start_more_git_processes(repo, monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **options: started.append(args) or popen(*args, **options))
    repo.json("validate")
    for_one = len(started)
    for n in range(10):
        repo.write({f"specs/{n}/a.yaml": job(f"a{n}", files="[.]"), f"specs/{n}/a.py": "", f"specs/{n}/.env": ""})
    assert repo.json("validate")["diagnostics"] == []
    assert len(started) == 2 * for_one


def test_explain_lists_what_is_shipped_and_what_is_left_out(repo):
    repo.write({"specs/src/data/a": ""})
    (run,) = repo.json("explain", "a")["runs"]
    assert run["files"] == [{"path": "src/lib.py", "bytes": 6}, {"path": "train.py", "bytes": 9}]
    assert run["ignoredFiles"] == ["specs/src/.env", "specs/src/data/"]
    text = repo.run("explain", "a").stdout
    assert (
        "src/lib.py    6\ntrain.py      9\nLeft out, because git ignores them: specs/src/.env, specs/src/data/" in text
    )


def test_without_the_git_program_a_gitignore_is_not_passed_over(repo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    found = repo.json("render", "--base", "none")["diagnostics"]
    assert {(each["rule"], each["severity"]) for each in found} == {("file-ignored", "error")}
    assert repo.rendered() == {}
