"""`packages` as a `pyproject.toml` or a `uv.lock`."""

import pytest

from tests.support.compiling import compile_job

PYPROJECT = """\
[project]
name = "My_LM"
version = "1"
readme = "README.md"
dependencies = ["NumPy >=2.0, <3", "lib>=1", "tqdm; python_version < '3.13'"]
optional-dependencies = {gpu = ["torch[opt_einsum]==2.9"], all = ["my-lm[gpu]"]}
[dependency-groups]
dev = ["pytest"]
[tool.uv.sources]
lib = {git = "https://git.example.com/lib", tag = "v1"}
"""
LOCK = """\
version = 1
[[package]]
name = "my-lm"
source = { editable = "." }
dependencies = [{ name = "numpy" }, { name = "lib" }]
[package.metadata]
requires-dist = [
    { name = "lib", git = "https://git.example.com/lib?tag=v1" },
    { name = "my-lm", extras = ["gpu"], marker = "extra == 'all'" },
    { name = "numpy", specifier = ">=2,<3" },
    { name = "torch", extras = ["opt-einsum"], marker = "extra == 'gpu'", specifier = "==2.9" },
    { name = "tqdm", marker = "python_full_version < '3.13'" },
]
[package.metadata.requires-dev]
dev = [{ name = "pytest" }]
"""
FILES = {"pyproject.toml": PYPROJECT, "uv.lock": LOCK, "README.md": "about", "src/my_lm/__init__.py": ""}


def compile_with(root, fields, files=None):
    return compile_job(root, f"{fields}\nprogram: -m my_lm", FILES | (files or {}))


@pytest.mark.parametrize(
    ("fields", "words", "shipped"),
    [
        ("packages: ../uv.lock", ["--no-install-project", "--frozen"], []),
        (
            "packages: [../uv.lock, --extra gpu]\nfiles: ../src",
            ["--extra", "gpu", "--frozen"],
            ["README.md", "src_my_lm___init__.py"],
        ),
    ],
)
def test_the_project_itself_is_installed_only_with_its_sources(tmp_path, fields, words, shipped):
    compiled = compile_with(tmp_path, fields)
    assert compiled.pod()["initContainers"][-1]["command"][4:] == ["../uv.lock", *words]
    assert {*compiled.one("ConfigMap")["data"]} == {"pyproject.toml", "uv.lock", "job_.traingen-keep", *shipped}


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ('"lib>=1"', '"lib>=1", "trl"', "it lacks `trl`"),
        ('["pytest"]', "[]", "it still holds `pytest`"),
        ("<3", "<4", "it was made for another requirement on `numpy`"),
        ("[opt_einsum]", "", "it was made for another requirement on `torch`"),
        ('"v1"', '"v2"', "it does not take `lib` from `v2`"),
        ("My_LM", "other", "it does not hold the project `other`"),
    ],
)
def test_a_stale_lock_is_an_error_at_its_line(tmp_path, old, new, difference):
    [error] = compile_with(
        tmp_path, "packages: ../uv.lock", {"pyproject.toml": PYPROJECT.replace(old, new)}
    ).diagnostics
    assert (error.rule, error.mark.line) == ("lock-stale", 4)
    assert error.message == f"../uv.lock is older than ../pyproject.toml: {difference}"


@pytest.mark.parametrize(
    ("packages", "files", "message"),
    [
        ("[../uv.lock, --extra gpus]", {}, "has no extra `gpus`"),
        ("../uv.lock[gpu]", {}, "extras are separate items"),
        ("[../uv.lock, ../pyproject.toml]", {}, "takes one project"),
        ("../uv.lock", {"uv.lock": "<<<<<<< HEAD"}, "is not valid TOML"),
        ("uv.lock", {"specs/uv.lock": LOCK}, "there is no file specs/pyproject.toml"),
        ("../uv.lock", {"uv.lock": LOCK + '[[package]]\nname = "lib"\nsource = {editable = "lib"}'}, "is not shipped"),
        ("../pyproject.toml", {}, "would take `lib` from the index"),
        ("../pyproject.toml", {"pyproject.toml": "[tool.poetry]"}, "does not list its dependencies"),
        ("poetry.lock", {}, "pip cannot install from poetry.lock"),
    ],
)
def test_a_project_that_cannot_be_installed_is_refused(tmp_path, packages, files, message):
    [error] = compile_with(tmp_path, f"packages: {packages}", files).diagnostics
    assert error.mark.line == 4 and message in error.message
