"""What a job's code fields put into its pods: imported modules, import paths, `setup` and the git containers."""

import os
import shutil
import subprocess

import pytest

from tests.support.compiling import compile_job
from traingen.base.expansion import expand
from traingen.base.setup_command import split_setup, with_setup

CLONE = f"git: {{repo: 'git@git.example.com:ml/code.git', ref: {'a' * 40}, secret: key}}\nprogram: a.py\n"


def in_specs(files):
    return {os.path.normpath(f"specs/{name}"): text for name, text in files.items()}


def helpers(compiled):
    return {container["name"]: container for container in compiled.pod().get("initContainers", ())}


@pytest.mark.parametrize(
    ("entry", "used", "unused"),
    [
        ("script: a.py", {"a.py": "import os, b", "b.py": "def f():\n  from c import x", "c.py": "import a"}, ["d.py"]),
        (
            "script: in/a.py",
            {
                "in/a.py": "from p.q import r",
                "in/p/__init__.py": "",
                "in/p/q/r.py": "from ..s import S",
                "in/p/s.py": "",
            },
            ["p.py", "in/p/t.py", "in/s.py"],
        ),
        ("function: p/a.py:f", {"p/a.py": "from . import b\ndef f(): ...", "p/__init__.py": "", "p/b.py": ""}, []),
        ("script: a.py", {"a.py": "from b import (\n  x,\n)\nsyntax of a later python", "b.py": ""}, []),
        ("script: a.py", {"a.py": "'''\nimport b\n'''\nimport wandb"}, ["b.py", "wandb/run.py"]),
        ("script: a.py", {"a.py": "try:\n  import private\nexcept ImportError:\n  pass"}, ["private.py"]),
    ],
)
def test_a_script_ships_the_modules_that_it_imports(tmp_path, entry, used, unused):
    files = in_specs(used | dict.fromkeys(unused, "")) | {".gitignore": "private.py"}
    [volume] = [each for each in compile_job(tmp_path, entry, files).pod()["volumes"] if each["name"] == "files"]
    assert {item["path"].removeprefix("src/") for item in volume["configMap"]["items"]} - {".traingen-call.py"} == {
        *used
    }


def test_a_needed_module_that_git_ignores_is_refused(tmp_path):
    files = {"specs/a.py": "import private", "specs/private.py": "", ".gitignore": "private.py"}
    [error] = compile_job(tmp_path, "script: a.py", files).diagnostics
    assert (error.rule, error.mark.line) == ("file-ignored", 4)


@pytest.mark.parametrize(
    ("fields", "files", "path"),
    [
        ("files: ../src\nprogram: -m lm.train", {"../src/lm/train.py": ""}, "/traingen/work/src"),
        ("files: ../lm\nprogram: -m lm.train", {"../lm/train.py": ""}, "/traingen/work"),
        ("files: src\nscript: a.py", {"a.py": "from src.datasets import a", "src/datasets/a.py": ""}, None),
        ("files: src\nprogram: -m src.lm.train", {"src/lm/train.py": ""}, None),
        ("files: ../src\nprogram: -m lm.train\nenv: {PYTHONPATH: /x}", {"../src/lm/train.py": ""}, None),
    ],
)
def test_shipped_packages_are_on_pythons_path(tmp_path, fields, files, path):
    lines, _ = split_setup(compile_job(tmp_path, fields, in_specs(files)).argv())
    assert lines == (f'export PYTHONPATH={path}"${{PYTHONPATH:+:$PYTHONPATH}}"' if path else "")


@pytest.fixture(params=["bash", "sh"])
def set_up(request, tmp_path):
    """Runs `setup` lines and a command, in an image with bash and in one without."""
    (tmp_path / "bin").mkdir()
    for name in {"sh", request.param}:
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))

    def run(lines, command, **env):
        argv = [expand(word, {}) for word in with_setup(lines, ["sh", "-c", command, "sh", "a b"])]
        env = {"PATH": str(tmp_path / "bin"), **env}
        return subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_what_setup_exports_reaches_the_entry_and_nothing_else_does(set_up, tmp_path):
    done = set_up('export A="$(echo one) $#"\nB=two\ncd bin\nset -- other', 'echo "$A|$B|$PWD|$1"')
    assert done.stdout == f"one 0||{tmp_path}|a b\n"


@pytest.mark.parametrize(("lines", "code"), [("(exit 3)\ntrue", 3), ("(exit 4) && true\ntrue", 4), ("exit 0", 1)])
def test_the_pod_fails_unless_setup_runs_to_its_end(set_up, lines, code):
    done = set_up(lines, "echo started")
    assert (done.returncode, done.stdout) == (code, "")
    assert "traingen: setup stopped" in done.stderr


def test_torchrun_follows_setup_into_another_environment(set_up):
    assert set_up("true", 'echo "[$PYTHON_EXEC]"', PYTHON_EXEC="/no/longer/first/on/path").stdout == "[]\n"


def test_mpi_workers_run_setup_in_an_environment_that_pip_can_write_to(tmp_path):
    compiled = compile_job(tmp_path, "runtime: deepspeed-distributed\nprogram: a.py\nsetup: pip install x")
    for role in ("node", "launcher"):
        lines, command = split_setup(compiled.argv(role))
        assert lines == "pip install x" and "/traingen/packages/run" in command


def test_setup_needs_an_entry(tmp_path):
    [error] = compile_job(tmp_path, "setup: 'true'\nimage: example.com/a:1").diagnostics
    assert (error.rule, error.mark.line) == ("field-conflict", 4)


@pytest.mark.parametrize(
    ("fields", "is_copied"),
    [
        ("packages: 'lib @ git+https://git.example.com/lib@v1'", True),
        ("packages: git.txt", True),
        ("setup: git clone https://git.example.com/lib", True),
        (f"packages: other.txt\n{CLONE}", True),
        ("packages: [plain.txt, gitpython]", False),
    ],
)
def test_a_pod_gets_git_if_its_packages_may_need_it(tmp_path, fields, is_copied):
    files = {"specs/git.txt": "-e git+https://git.example.com/lib", "specs/plain.txt": "numpy"}
    compiled = compile_job(tmp_path, fields + ("" if "program" in fields else "\nprogram: a.py"), files)
    assert ("git-copy" in helpers(compiled)) == is_copied


@pytest.mark.parametrize(
    ("patch", "user"),
    [
        ("{pod: {securityContext: {runAsNonRoot: true}}}", 65532),
        ("{container: {securityContext: {runAsNonRoot: true}}}", 65532),
        ("{pod: {securityContext: {runAsNonRoot: true, runAsUser: 1000}}}", None),
    ],
)
def test_the_git_image_does_not_run_as_root_where_that_is_refused(tmp_path, patch, user):
    found = helpers(compile_job(tmp_path, f"{CLONE}patch: {patch}"))
    assert [found[name].get("securityContext", {}).get("runAsUser") for name in ("git-account", "clone")] == [user] * 2


def test_the_clone_gets_the_jobs_proxy_and_certificates_and_no_other_secret(tmp_path):
    fields = """\
env: {https_proxy: "http://me:$(WORD)@proxy.example.com", SSL_CERT_FILE: /ca/ca.crt}
secrets: {WORD: proxy/word, HF_TOKEN: hub/token}
mounts: {/ca: {configMap: authorities}, /data: datasets}
"""
    clone = helpers(compile_job(tmp_path, CLONE + fields))["clone"]
    assert {each["name"] for each in clone["env"][2:]} == {"WORD", "https_proxy", "SSL_CERT_FILE"}
    assert [mount["mountPath"] for mount in clone["volumeMounts"]] == ["/traingen/work", "/ca", "/etc/passwd"]
