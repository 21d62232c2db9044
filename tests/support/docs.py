"""Runs the examples of a manual page from top to bottom, starting in an empty folder.

- A fenced block with `title="PATH"` is written to that file.
- A fenced block with `edit="PATH"` replaces top-level keys of that YAML file, and adds those that the file lacks.
- In a `console` block, the shell runs each `$ ` line. The lines after it must appear in its output, in order, and
  `...` stands for any text. The command must fail if those lines show an `error[`, and must succeed otherwise.
- Other blocks are not run. An `sh` block holds commands that need a cluster or the network.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.projects import write
from tests.support.tools import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("specs/*.md"), *sorted((ROOT / "docs").rglob("*.md"))]
_BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_GIT_USER = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "test"), ("EMAIL", "test@example.com"))
}


def run_page(page, folder, env=None):
    """Run a page's examples in `folder`, and return how many commands were run."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {
        **os.environ,
        **_GIT_USER,
        "PATH": path,
        "TRAINGEN_BACKEND": "process",
        "TRAINGEN_STATE": str(folder / ".state"),
        **(env or {}),
    }
    folder.mkdir(exist_ok=True)
    commands = 0
    for info, body in _BLOCK.findall(page.read_text(encoding="utf-8")):
        if title := re.search(r'title="([^"]+)"', info):
            write(folder, {title[1]: body.encode()})
        elif edit := re.search(r'edit="([^"]+)"', info):
            _replace_keys(folder / edit[1], body)
        elif info == "console":
            for step in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
                command, *expected = step.rstrip("\n").split("\n")
                commands += 1
                if re.fullmatch(r"cd \S+", command):
                    folder /= command[3:]
                else:
                    _run(command, expected, folder, env)
    return commands


def _replace_keys(file, edit):
    def split_at_keys(text):
        return {part.partition(":")[0]: part for part in re.split(r"^(?=\w+:)", text, flags=re.MULTILINE) if part}

    parts = split_at_keys(file.read_text(encoding="utf-8")) | split_at_keys(edit)
    file.write_text("".join(parts.values()), encoding="utf-8")


def _run(command, expected, folder, env):
    done = subprocess.run(
        command, shell=True, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert (done.returncode != 0) == any("error[" in line for line in expected), f"$ {command}\n{done.stdout}"
    remaining = iter(line.rstrip() for line in done.stdout.split("\n"))
    for line in expected:
        pattern = ".*".join(re.escape(part) for part in line.rstrip().split("..."))
        if line.strip() != "...":
            found = any(re.fullmatch(pattern, actual) for actual in remaining)
            assert found, f"$ {command}\ndid not print: {line}\n\n{done.stdout}"
