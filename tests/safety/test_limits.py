"""The limits that are cheap to pass. tests/e2e/test_limits.py passes them all, under a memory cap."""

import re
from pathlib import Path

import pytest

from tests.support.compiling import compile_job
from tests.support.excess import CHEAP, make_excess
from tests.support.hostile import survive
from traingen.base import limits
from traingen.base.words import closest

RULES = {
    "long TF_CONFIG": "argument-too-long",
    "long argument": "argument-too-long",
    "large object": "object-too-large",
    "large file": "files-too-large",
    "large manifest": "manifest-not-syncable",
    "pipe": "file-missing",
}


@pytest.mark.parametrize("case", CHEAP)
def test_the_refusal_is_one_clear_error(tmp_path, case):
    message = make_excess(tmp_path, case)
    [error] = survive(tmp_path)
    assert error.message == message
    assert error.rule == RULES.get(case, "limit-exceeded")


@pytest.mark.parametrize(("text", "marked"), [("x" * 30_000, False), ("<" * 30_000, True), ("x" * 130_000, True)])
def test_an_object_too_large_for_a_client_side_apply_is_applied_on_the_server(tmp_path, text, marked):
    runtime = compile_job(tmp_path, f"image: a:1\nenv: {{A: '{text}'}}\n").one("TrainingRuntime")
    options = runtime["metadata"]["annotations"]["argocd.argoproj.io/sync-options"]
    assert options == "SkipDryRunOnMissingResource=true" + ",ServerSideApply=true" * marked


def test_a_likely_name_is_found_among_thousands():
    assert closest("sweep-4321-lr", [f"sweep-{number}-rl" for number in range(10_000)]) == "sweep-4321-rl"


def test_the_manual_gives_every_limit_with_its_value():
    page = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()
    rows = re.findall(r"^\|.*\| ([0-9,]+)( MiB)?[^|]*<!-- (\w+) --> \|$", page, re.MULTILINE)
    stated = {name: int(number.replace(",", "")) << (20 if unit else 0) for number, unit, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


def test_a_large_shared_runtime_is_applied_on_the_server(tmp_path):
    runtime = f"kind: Runtime\nname: a\nframework: plain\nenv: {{A: {'x' * 130_000}}}\n"
    shared = compile_job(tmp_path, "image: a:1\n", {"runtimes/a.yaml": runtime}).objects("runtimes")
    options = {each["metadata"]["name"]: each["metadata"]["annotations"].popitem()[1] for each in shared}
    assert [name for name in options if "ServerSideApply=true" in options[name]] == ["a"]
