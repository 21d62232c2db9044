"""What a `command` string does with arguments, failures and SIGTERM. tests/e2e repeats it under other shells."""

import json
import subprocess

import pytest

from tests.support.compiling import Compiled, compile_job
from tests.support.projects import load_objects, make_project, traingen, write
from tests.support.shells import OUTCOMES, STOPPED, Container
from traingen.base.command_string import without_wrapper


@pytest.mark.parametrize(("command", "args", "output", "code"), OUTCOMES)
def test_arguments_and_exit_codes_arrive(tmp_path, command, args, output, code):
    result = Container(tmp_path, "sh", command, args).run()
    assert (result.stdout, result.stderr, result.returncode) == (output, "", code)


@pytest.mark.parametrize("command", STOPPED[:4])
def test_the_program_saves_after_sigterm_and_nothing_else_starts(tmp_path, command):
    container = Container(tmp_path, "sh", command)
    assert container.stop() == 143
    container.assert_saved_once(command)


def test_a_pipe_does_not_start_where_no_shell_can_report_its_failure(tmp_path):
    container = Container(tmp_path, "dash", "echo a | ./show")
    if subprocess.run(["dash", "-c", "set -o pipefail"], capture_output=True).returncode == 0:
        pytest.skip("this dash has pipefail")
    container.env["PATH"] = str(tmp_path / "bin")
    result = container.run()
    assert (result.stdout, result.returncode) == ("", 126)
    assert "install bash" in result.stderr


@pytest.mark.parametrize("command", ["train $(echo $$)", 'a && b; c "$@" $$ | d', "bash run.sh"])
def test_import_reads_a_rendered_string_back(tmp_path, command):
    before = compile_job(tmp_path / "a", f"runtime: plain\noutput: jobset\ncommand: '{command}'\nargs: [x]")
    root = make_project(tmp_path / "b", {"old.yaml": json.dumps(before.jobset())})
    spec = traingen("-C", root, "import", root / "old.yaml").stdout
    write(root, {"specs/job.yaml": spec})
    assert Compiled(root).argv() == before.argv()
    assert isinstance(load_objects(spec)[0]["command"], str)


def test_readers_of_a_manifest_get_the_string_back(tmp_path):
    argv = compile_job(tmp_path, "runtime: plain\ncommand: 'a && b; c \"$@\" | d'\nargs: [x]").argv()
    assert without_wrapper(argv) == ["sh", "-c", 'a && b; c "$@" | d', "sh", "x"]


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("python train.py", "torchrun-missing"),
        ("cd /app && python train.py", "torchrun-missing"),
        ("cd /app && torchrun --standalone train.py | tee log", "torchrun-nodes-mismatch"),
        ("cd /app && torchrun train.py", None),
    ],
)
def test_launchers_are_checked_through_the_wrapper(tmp_path, command, rule):
    found = compile_job(tmp_path, f"command: {command}\nnodes: 2\ngpus: 8").diagnostics
    assert [each.rule for each in found] == ([rule] if rule else [])


@pytest.mark.parametrize(
    "command",
    [
        "train | tee log",
        "cd /app && train",
        "for seed in 1 2; do train; done",
        "train &",
        "awk '{print $1, $2}' x; train",
        '|\n  # train "$@"\n  prepare\n  train',
        "|\n  cat <<'EOF'\n  $@\n  EOF\n  train",
        "train --lr $1",
        "bash -c 'train \"$@\"'",
        "[bash, -ec, train]",
    ],
)
def test_a_command_that_would_lose_args_is_refused(tmp_path, command):
    [error] = compile_job(tmp_path, f"runtime: plain\nargs: [a, b]\ncommand: {command}").diagnostics
    assert (error.rule, error.severity, error.line) == ("args-unused", "error", 6)


@pytest.mark.parametrize(
    "command", ["train $2 ${1}; true", "for x; do train $x; done", "[bash, -c, 'train \"$@\"', bash]", "train 'a | b'"]
)
def test_other_ways_to_use_args_are_accepted(tmp_path, command):
    assert compile_job(tmp_path, f"runtime: plain\nargs: [a, b]\ncommand: {command}").diagnostics == []
