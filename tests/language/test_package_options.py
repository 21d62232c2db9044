"""pip's options in `packages` arrive as they would from a command line."""

import pytest

from tests.support.compiling import compile_job


@pytest.mark.parametrize(
    ("packages", "words"),
    [
        ("[-r, a.txt, trl]", "-r a.txt trl"),
        ("[-r a.txt, trl]", "-r a.txt trl"),
        ("[trl, -c, a.txt]", "trl -c a.txt"),
        ("[--only-binary, ':all:', a.txt]", "--only-binary :all: -r a.txt"),
    ],
)
def test_an_option_and_its_value_may_be_separate_items(tmp_path, packages, words):
    compiled = compile_job(tmp_path, f"program: -m a\npackages: {packages}", {"specs/a.txt": "torch"})
    command = compiled.pod()["initContainers"][-1]["command"]
    assert command[command.index("/traingen/packages") + 1 :] == words.split()
    assert compiled.one("ConfigMap")["data"] == {"a.txt": "torch"}
