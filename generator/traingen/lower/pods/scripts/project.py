# Installs a pyproject.toml or a uv.lock that is among pip's arguments.
from __future__ import annotations

import argparse
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

UV = "uv==0.13.15"


def prepare_project(folder: Path, words: list[str], pip: list[str], exports: dict[str, str]) -> tuple[Path, list[str]]:
    """Return the environment to use, and what pip must still install in it."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for option in ("--extra", "--group"):
        parser.add_argument(option, action="append", default=[])
    for option in ("--frozen", "--no-install-project"):
        parser.add_argument(option, action="store_true")
    chosen, rest = parser.parse_known_args(words)
    word = next(word for word in rest if Path(word).name in ("pyproject.toml", "uv.lock"))
    rest.remove(word)
    file = Path(word).resolve()
    if not file.is_file():
        sys.exit(f"traingen: `packages` names {word}, and the pod has no {file}")
    if file.name == "uv.lock":
        return sync(folder, file, chosen, pip, exports), rest
    return folder, [*rest, *list_requirements(file, chosen, folder)]


def list_requirements(file: Path, chosen: argparse.Namespace, folder: Path) -> list[str]:
    if sys.version_info < (3, 11):  # noqa: UP036 - the image's Python may be older than traingen's
        sys.path += map(str, folder.glob("lib/*/site-packages"))
    toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
    data = toml.loads(file.read_text(encoding="utf-8-sig"))
    project = data.get("project", {})

    def normalize(name: str) -> str:
        return re.sub(r"[-_.]+", "-", name).lower()

    def expand(table: dict[str, Any], name: str) -> list[str]:
        """Take a list out of the table, with the lists that it includes."""
        key = next((key for key in table if normalize(key) == normalize(name.strip())), "")
        return flatten(table.pop(key, []), table)

    def flatten(items: list[Any], table: dict[str, Any]) -> list[str]:
        found = []
        for item in items:
            if isinstance(item, dict):
                found += expand(table, item["include-group"])
            elif (own := re.match(r"([\w.-]+)\s*\[(.*?)\]", item)) and normalize(own[1]) == normalize(name):
                found += [each for extra in own[2].split(",") for each in expand(optional, extra)]
            else:
                found.append(item)
        return found

    name, optional, groups = project.get("name", ""), project.get("optional-dependencies", {}), "dependency-groups"
    found = [each for group in chosen.group for each in expand(data.get(groups, {}), group)]
    is_package = "build-system" in data or file.with_name("setup.py").exists() or file.with_name("src").is_dir()
    if is_package and not chosen.no_install_project:
        return [*found, "-e", f"{file.parent}[{','.join(chosen.extra)}]" if chosen.extra else str(file.parent)]
    found += [each for extra in chosen.extra for each in expand(optional, extra)]
    return [*found, *flatten(project.get("dependencies", []), optional)]


def sync(folder: Path, lock: Path, chosen: argparse.Namespace, pip: list[str], exports: dict[str, str]) -> Path:
    python, top, text = str(folder / "bin/python"), folder / "locked", lock.read_text(encoding="utf-8")
    if not (uv := shutil.which("uv")):
        subprocess.check_call([python, *pip, "-q", "--ignore-installed", UV])
        uv = str(folder / "bin/uv")
    # `uv run` and `uv pip` in the job then use this environment as it is.
    exports.update(UV_PROJECT_ENVIRONMENT=str(top), VIRTUAL_ENV=str(top), UV_NO_SYNC="1")
    own = {"UV_CACHE_DIR": str(folder / "cache"), "UV_PYTHON_INSTALL_DIR": str(folder / "python")}
    exports.update({name: value for name, value in own.items() if name not in os.environ})
    # uv downloads a Python only if the image has none that the lock allows.
    allowed = re.search(r'^requires-python = "(.*)"', text, re.MULTILINE)
    preferred = {"UV_PYTHON": allowed[1] if allowed else sys.executable, "UV_PYTHON_PREFERENCE": "system"}
    env = {**preferred, **os.environ, **exports}

    options = ["--frozen" if chosen.frozen else "--locked", *([] if "dev" in chosen.group else ["--no-dev"])]
    options += [*(f"--extra={name}" for name in chosen.extra), *(f"--group={name}" for name in chosen.group)]
    if mirror := os.environ.get("PIP_INDEX_URL"):  # `uv sync` would go to the addresses in the lock
        listed = str(folder / "locked.txt")
        options += ["--no-emit-project"] * chosen.no_install_project
        subprocess.check_call([uv, "venv", "-q", str(top)], cwd=lock.parent, env=env)
        subprocess.check_call([uv, "export", "-q", *options, "-o", listed], cwd=lock.parent, env=env)
        # The mirror stands in for the default index. Those that the project names itself stay.
        named = (lock.parent / "pyproject.toml").read_text(encoding="utf-8")
        others = sorted({url for url in re.findall(r'registry = "(http.*?)/?"', text) if url in named})
        # Each file must have its locked hash, whichever index it comes from.
        env.update(UV_PYTHON=str(top), UV_DEFAULT_INDEX=mirror, UV_INDEX_STRATEGY="unsafe-first-match")
        env["UV_INDEX"] = " ".join([mirror, *others])
        subprocess.check_call([uv, "pip", "install", "--no-deps", "-r", listed], cwd=lock.parent, env=env)
    else:
        options += ["--no-install-project"] * chosen.no_install_project
        subprocess.check_call([uv, "sync", *options], cwd=lock.parent, env=env)

    base, locked = (next(each.glob("lib/*/site-packages")) for each in (folder, top))
    # The image's extensions are built for its own Python and framework, and crash beside others.
    has_framework = any((locked / name).is_dir() for name in ("torch", "jax", "tensorflow"))
    if locked.parent.name == base.parent.name and not has_framework:
        shutil.copy(base / "image.pth", locked)
    source = subprocess.check_output([python, "-c", "import pip; print(pip.__path__[0])"], text=True).strip()
    for link, target in ((locked / "pip", source), (top / "bin/uv", uv)):
        if not link.exists():
            link.symlink_to(target)
    return top
