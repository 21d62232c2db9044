"""Fields of neighbouring tools get a hint that names ours."""

import pytest

from tests.support.compiling import compile_job


@pytest.mark.parametrize(
    ("line", "field"),
    [
        ("run: python train.py", "command"),
        ("run: [python train.py]", "command"),
        ("accelerators: 'H100:8'", "gpus"),
        ("resources: {accelerators: 'H100:8'}", "gpus"),
        ("num_nodes: 2", "nodes"),
        ("file_mounts: {/data: x}", "mounts"),
        ("cpus-per-task: 4", "cpu"),
        ("before: [{name: one, program: a.py, run: ls}]", "command"),
    ],
)
def test_a_field_of_another_tool_names_ours(tmp_path, line, field):
    [error] = [it for it in compile_job(tmp_path, f"{line}\nprogram: a.py").diagnostics if it.severity == "error"]
    assert error.mark.line == 4
    assert f"`{field}`" in error.hint
