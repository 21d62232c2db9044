"""Files as people save them: the same bytes as from a clean file, or a message that names the cause."""

import os
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from tests.support.compiling import compile_job
from tests.support.hostile import CODE, project_files, survive
from tests.support.projects import CLUSTER, PROJECT, make_project, write
from tests.support.repositories import Repository
from traingen.compiler.project import compile_project

FILES = project_files("torch")
FORMS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16 from PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "empty documents": lambda text: f"---\n# nothing\n---\n{text}...\n--- null\n---\n".encode(),
    "blanks": lambda text: text.replace("\n", "  \n \n").rstrip().encode(),
    "directive and indent": lambda text: ("%YAML 1.1\n---\n" + re.sub("(?m)^", "  ", text)).encode(),
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    repository = Repository.create(tmp_path_factory.mktemp("released"), {**CODE, **FILES})
    repository.release()
    return repository


@pytest.fixture
def repo(released, tmp_path):
    return released.copy(tmp_path / "copy")


def assert_nothing_changes(repo):
    compilation = compile_project(repo.root)
    assert (list(compilation.report), compilation.changes) == ([], [])
    assert {path.removeprefix("rendered/"): content for path, content in compilation.tree.items()} == repo.rendered()


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_file_may_be_saved_in_any_form(repo, form):
    repo.write({name: FORMS[form](text) for name, text in FILES.items()})
    assert_nothing_changes(repo)


def test_files_may_end_in_yml(repo):
    for name in FILES:
        (repo.root / name).rename((repo.root / name).with_suffix(".yml"))
    assert_nothing_changes(repo)


def test_anchors_may_stand_under_keys_of_their_own(repo):
    repo.replace("specs/job.yaml", "nodes: 2\ngpus: 8\n", "x-size: &size {nodes: 2, gpus: 1}\n<<: *size\ngpus: 8\n")
    repo.replace("overlays/prod/cluster.yaml", "storageClass: shared", ".class: &class shared\nstorageClass: *class")
    for name in ("traingen.yaml", "runtimes/acme.yaml", "overlays/prod/small.yaml"):
        repo.append(name, "x-unused: &unused {a: b}\n")
    assert_nothing_changes(repo)


def test_a_disk_may_spell_accents_in_the_other_way(repo):
    for name in ("specs/données/résumé.txt", "specs/données"):
        path = repo.root / name
        path.rename(path.with_name(unicodedata.normalize("NFD", path.name)))
    assert_nothing_changes(repo)


def test_a_checkout_with_autocrlf_is_fresh(released, tmp_path):
    clone = released.clone(tmp_path / "clone", "-c", "core.autocrlf=true")
    assert b"\r\n" in (clone.root / "specs/données/résumé.txt").read_bytes()
    assert clone.is_fresh()


def test_accents_in_paths_do_not_depend_on_the_locale(repo):
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [Path(sys.executable).with_name("traingen"), "-C", repo.root, "render", "--check"]
    assert subprocess.run(command, env=ascii_only, capture_output=True).returncode == 0


MISHAPS = [
    ("\n  ", "\n\t", "invalid YAML: a tab in the indentation"),
    ("kind: ", "kind:\u00a0", "invalid YAML: a non-breaking or invisible space"),
    (r"kind: (\w+)", r"kind: “\1”", "starts with a curly quote"),
    ("^", "```yaml\n", "invalid YAML: a code fence from Markdown"),
    ("kind:", "Kind:", "`Kind`"),
]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("old", "new", "cause"), MISHAPS)
def test_a_mishap_is_named_once(tmp_path, name, old, new, cause):
    write(tmp_path, {**CODE, **FILES, name: re.sub(old, new, FILES[name], count=1).encode()})
    [error] = survive(tmp_path)
    assert error.file == name
    assert cause in f"{error.message} {error.hint}"


@pytest.mark.parametrize(
    "spec",
    [
        "kind: TrainingJob\nname: café\n".encode("cp1252"),
        b"Kind: TrainingJob\nname: other\n",
        b"kind: trainingjob\nname: other\n",
        b"- kind: TrainingJob\n  name: other\n",
        b"kind:TrainingJob\nname:other\n",
    ],
)
def test_a_badly_saved_job_is_never_taken_for_a_shipped_file(tmp_path, spec):
    compiled = compile_job(tmp_path, "image: a:1\nfiles: [.]\n", {"specs/other.yaml": spec})
    assert [each.file for each in compiled.diagnostics] == ["specs/other.yaml"]


@pytest.mark.parametrize(
    ("packages", "content"),
    [
        ("r.txt", "-r more.txt\r\n".encode("utf-16")),
        ("r.txt", "-r more.txt\n".encode("utf-8-sig")),
        ("r.txt", b"  --constraint=more.txt  # pins\n-r https://example.com/r.txt\n-r /in/the/image.txt\n"),
        ("[-r r.txt]", b"-c more.txt"),
    ],
)
def test_what_requirements_include_is_shipped(tmp_path, packages, content):
    files = {"specs/r.txt": content, "specs/more.txt": "numpy\n"}
    shipped = compile_job(tmp_path, f"image: a:1\npackages: {packages}\n", files).one("ConfigMap")
    assert {*shipped["data"], *shipped.get("binaryData", ())} == {"r.txt", "more.txt"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.py", "pass\r\n".encode("utf-8-sig"), None),
        ("t.sh", b"printf 'a'\nprintf '\r\n'\n", None),
        ("t.py", "pass\n".encode("utf-16"), "t.py is saved as UTF-16, which neither Python nor a shell can run"),
        ("t.sh", b"#!/bin/sh\r\n", "t.sh has CRLF line ends, which a shell reads as part of each command"),
        (
            "t.sh",
            "true\n".encode("utf-8-sig"),
            "t.sh starts with a byte-order mark, which a shell reads as part of the first command",
        ),
    ],
)
def test_a_script_that_its_interpreter_cannot_read_gets_a_warning(tmp_path, name, content, message):
    compiled = compile_job(tmp_path, f"image: a:1\nscript: {name}\n", {f"specs/{name}": content})
    expected = [("script-saved-unfit", message)] if message else []
    assert [(each.rule, each.message) for each in compiled.diagnostics] == expected


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("Src/t.py", "paths start at the spec's folder; `program` names one in the image"),
        ("src/T.py", "did you mean `t.py`? Letter case matters"),
        ("src\\t.py", "write `/` between folders, on Windows too"),
        ("src/*.py", "there are no globs: name each file, or its folder"),
    ],
)
def test_a_path_from_another_system_gets_a_hint(tmp_path, path, hint):
    [error] = compile_job(tmp_path, f"image: a:1\nfiles: {path}\n", {"specs/src/t.py": ""}).diagnostics
    assert (error.rule, error.hint) == ("file-missing", hint)


@pytest.mark.parametrize(
    ("name", "text", "key"), [("traingen.yaml", PROJECT, "revision"), ("overlays/prod/cluster.yaml", CLUSTER, "pools")]
)
def test_a_field_in_the_wrong_letter_case_is_named(tmp_path, name, text, key):
    make_project(tmp_path, {name: text.replace(f"{key}:", f"{key.capitalize()}:")})
    assert [error.hint for error in survive(tmp_path)] == [f"did you mean `{key}`? Letter case matters"]
