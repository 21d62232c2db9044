"""Checks a `pyproject.toml` or `uv.lock` that `packages` names, and says which other files its installation needs."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from traingen.base.data import Data, dig, dig_list
from traingen.base.diagnostics import ERROR, InputError, Rule
from traingen.base.nodes import Scalar
from traingen.base.words import suggest
from traingen.language.shipped_files import FILE_MISSING
from traingen.language.syntax.values import BAD_VALUE

LOCK_STALE = Rule(
    "lock-stale",
    ERROR,
    "A `uv.lock` does not match its `pyproject.toml`",
    "The pods install exactly what the lock file lists, so they would lack a dependency or get another version of it. "
    "Run `uv lock`, and commit the result.",
)

PYPROJECT = "pyproject.toml"
UV_LOCK = "uv.lock"
_LOCAL_SOURCES = ("editable", "directory", "virtual", "path")
_DIRECT_SOURCES = frozenset((*_LOCAL_SOURCES, "git", "url", "workspace"))
#: The extras and version limits of each dependency, by name.
_Demands = dict[str, set[object]]


def is_project_file(word: str) -> bool:
    return posixpath.basename(word) in (PYPROJECT, UV_LOCK) and not word.startswith("-") and "://" not in word


def beside(project_file: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(project_file), name))


@lru_cache(maxsize=16)
def _load(content: bytes) -> Data | str:
    """Return a TOML file's data, or why it cannot be read."""
    import tomllib

    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        return str(error)


def _table(data: object, *path: str) -> dict[str, Any]:
    found = dig(data, *path)
    return found if isinstance(found, dict) else {}


def _normalize(name: object) -> str:
    return re.sub(r"[-_.]+", "-", str(name)).lower()


def has_sources(project_file: str, pyproject: bytes, paths: Iterable[str]) -> bool:
    """Return whether these shipped paths include the project's own package."""
    name = _normalize(dig(_load(pyproject), "project", "name")).replace("-", "_")
    source = re.compile(rf"src/.+\.py|\w+/__init__\.py|(\w+/)?{re.escape(name)}(/.+)?\.py", re.IGNORECASE)
    folder = posixpath.dirname(posixpath.normpath(project_file))
    return any(source.fullmatch(path.removeprefix(f"{folder}/")) for path in paths if path.startswith(folder))


def list_build_files(pyproject: bytes) -> list[str]:
    """List the files that a build of the project may read, as glob patterns from its folder."""
    data = _load(pyproject)
    project, dynamic = _table(data, "project"), _table(data, "tool", "setuptools", "dynamic")
    tables = (project.get("readme"), project.get("license"), *dynamic.values())
    named = [project.get("readme"), project.get("license-files"), dig(data, "tool", "poetry", "readme")]
    named += [dig(table, "file") for table in tables]
    paths = (path for each in named for path in (each if isinstance(each, list) else [each]))
    return ["setup.py", "setup.cfg", *(path for path in paths if isinstance(path, str))]


def plan_installation(entry: Scalar, words: list[str], files: Mapping[str, bytes], in_clone: bool) -> list[str]:
    """Check a shipped project, and return the options to add to the installer's `words`. Raise InputError."""
    pyproject = _read(entry, beside(entry.text, PYPROJECT), files)
    extras = _check_choices(entry, words, pyproject)
    is_installed = in_clone or has_sources(entry.text, files[beside(entry.text, PYPROJECT)], files)
    options = [] if is_installed else ["--no-install-project"]
    if posixpath.basename(entry.text) == UV_LOCK:
        _check_lock(entry, extras, files)
        options.append("--frozen")
    else:
        _check_for_pip(entry, pyproject, is_installed)
    return [option for option in options if option not in words]


def _read(entry: Scalar, path: str, files: Mapping[str, bytes]) -> Data:
    if path not in files:
        raise InputError(FILE_MISSING.at(entry.mark, f"`{path}` is a folder", path="packages"))
    data = _load(files[path])
    if isinstance(data, str):
        raise InputError(BAD_VALUE.at(entry.mark, f"{path} is not valid TOML: {data}", path="packages"))
    return data


def _check_choices(entry: Scalar, words: list[str], pyproject: Data) -> set[str]:
    """Check each `--extra` and `--group`, and return the extras."""
    known = {"--extra": _table(pyproject, "project", "optional-dependencies"), "--group": _groups(pyproject)}
    chosen = re.findall(r"(?<!\S)(--extra|--group)[ =](\S+)", " ".join(words))
    for option, name in chosen:
        if _normalize(name) not in map(_normalize, known[option]) and not _is_dynamic(pyproject):
            message = f"{beside(entry.text, PYPROJECT)} has no {option[2:]} `{name}`"
            hint = suggest(name, known[option], f"{option[2:]}s")
            raise InputError(BAD_VALUE.at(entry.mark, message, hint=hint, path="packages"))
    return {_normalize(name) for option, name in chosen if option == "--extra"}


def _groups(pyproject: Data) -> dict[str, list[object]]:
    groups = {name: dig_list(pyproject, "dependency-groups", name) for name in _table(pyproject, "dependency-groups")}
    older = dig_list(pyproject, "tool", "uv", "dev-dependencies")
    return groups | ({"dev": [*groups.get("dev", ()), *older]} if older else {})


def _is_dynamic(pyproject: Data) -> bool:
    """Return whether only a build can tell the dependencies."""
    dynamic = dig_list(pyproject, "project", "dynamic")
    return "project" not in pyproject or "dependencies" in dynamic or "optional-dependencies" in dynamic


def _direct_sources(pyproject: Data) -> dict[str, list[Data]]:
    """Return the entries of `tool.uv.sources` that name something other than an index, by dependency."""
    found = {}
    for name, source in _table(pyproject, "tool", "uv", "sources").items():
        choices = source if isinstance(source, list) else [source]
        if direct := [each for each in choices if isinstance(each, dict) and _DIRECT_SOURCES.intersection(each)]:
            found[_normalize(name)] = direct
    return found


def _check_for_pip(entry: Scalar, pyproject: Data, is_installed: bool) -> None:
    if _is_dynamic(pyproject) and not is_installed:
        message = f"{entry.text} does not list its dependencies under `[project]`, and its sources are not shipped"
        hint = "add the project's package to `files`, or name a requirements file"
        raise InputError(BAD_VALUE.at(entry.mark, message, hint=hint, path="packages"))
    for name in _direct_sources(pyproject):
        message = f"pip does not read `tool.uv.sources` in {entry.text}, and would take `{name}` from the index"
        hint = f"run `uv lock`, and write `{beside(entry.text, UV_LOCK)}`"
        raise InputError(BAD_VALUE.at(entry.mark, message, hint=hint, path="packages"))


def _check_lock(entry: Scalar, extras: set[str], files: Mapping[str, bytes]) -> None:
    lock = _read(entry, posixpath.normpath(entry.text), files)
    packages = [package for package in dig_list(lock, "package") if isinstance(package, dict)]
    local = {
        str(path): package
        for package in packages
        for kind, path in _table(package, "source").items()
        if kind in _LOCAL_SOURCES
    }
    needed = _list_needed(local.get(".", {}), extras, packages)
    local.setdefault(".", {})
    for folder, package in local.items():
        path = beside(entry.text, f"{folder}/{PYPROJECT}")
        if path in files:
            if difference := next(_find_differences(_read(entry, path, files), package, lock), None):
                message = f"{entry.text} is older than {path}: {difference}"
                raise InputError(LOCK_STALE.at(entry.mark, message, hint="run `uv lock`", path="packages"))
        elif str(package.get("name")) in needed and not folder.startswith("/"):
            wanted = beside(entry.text, folder)
            if wanted not in files and f"{wanted}/setup.py" not in files:
                message = f"{entry.text} installs `{package.get('name')}` from {wanted}, which is not shipped"
                raise InputError(FILE_MISSING.at(entry.mark, message, hint="add it to `files`", path="packages"))


def _list_needed(root: Data, extras: Collection[str], packages: list[Data]) -> set[str]:
    """Return the names of the packages that the project needs with these extras."""
    by_name = {str(package.get("name")): package for package in packages}
    waiting = [*dig_list(root, "dependencies")]
    waiting += [each for extra in extras for each in dig_list(root, "optional-dependencies", extra)]
    names = set()
    while waiting:
        if (name := str(dig(waiting.pop(), "name"))) not in names:
            names.add(name)
            waiting += dig_list(by_name.get(name), "dependencies")
    return names


def _find_differences(pyproject: Data, package: Data, lock: Data) -> Iterator[str]:
    """Compare a project with uv's record of it. uv rewrites environment markers, so they are not compared."""
    project = _table(pyproject, "project")
    name = _normalize(project.get("name"))
    if project and name != package.get("name"):
        yield f"it does not hold the project `{name}`"
    if _is_dynamic(pyproject) or ("metadata" not in package and "dependencies" in package):
        return
    sources = _direct_sources(pyproject)
    recorded = [each for each in dig_list(package, "metadata", "requires-dist") if isinstance(each, dict)]
    recorded_groups = _table(package, "metadata", "requires-dev")
    optional = _table(project, "optional-dependencies")
    sides = (
        (dig_list(project, "dependencies"), [each for each in recorded if "extra ==" not in str(each.get("marker"))]),
        (
            [each for extra in optional for each in dig_list(optional, extra)],
            [each for each in recorded if "extra ==" in str(each.get("marker"))],
        ),
        (
            [each for group in _groups(pyproject).values() for each in group],
            [each for group in recorded_groups for each in dig_list(recorded_groups, group)],
        ),
    )
    # A member of a workspace also takes its sources from the workspace's root, and uv drops their version limits.
    direct = {str(each.get("name")) for each in recorded if _DIRECT_SOURCES.intersection(each)}
    direct |= {str(dig(each, "name")) for each in sides[2][1] if any(dig(each, key) for key in _DIRECT_SOURCES)}
    for declared, locked in sides:
        wanted, held = _read_demands(declared, direct), _read_demands(map(_as_requirement, locked), direct)
        for each in sorted((wanted.keys() | held.keys()) - {name}):
            if each not in held:
                yield f"it lacks `{each}`"
            elif each not in wanted:
                yield f"it still holds `{each}`"
            elif wanted[each] != held[each]:
                yield f"it was made for another requirement on `{each}`"
    for record in recorded:
        choices = sources.get(str(record.get("name")), ())
        refs = [str(source[key]) for source in choices for key in ("rev", "tag", "branch") if key in source]
        if len(choices) == 1 and refs and not unquote(str(record.get("git"))).endswith(f"={refs[0]}"):
            yield f"it does not take `{record.get('name')}` from `{refs[0]}`"


def _as_requirement(recorded: object) -> str:
    extras = ",".join(map(str, dig_list(recorded, "extras")))
    return f"{dig(recorded, 'name')}[{extras}]{dig(recorded, 'specifier', default='')}"


def _read_demands(requirements: Iterable[object], direct: Collection[str]) -> _Demands:
    from packaging.requirements import InvalidRequirement, Requirement

    demands: _Demands = {}
    for text in requirements:
        try:
            requirement = Requirement(text) if isinstance(text, str) else None
        except (InvalidRequirement, RecursionError):  # uv accepts a few forms that pip does not
            match = re.match(r"[^\W_]([\w.-]*[^\W_])?", str(text), re.ASCII)
            requirement = Requirement(match[0]) if match else None
        if requirement:
            name = _normalize(requirement.name)
            limits = () if name in direct else requirement.specifier
            demands.setdefault(name, set()).update(map(_normalize, requirement.extras), limits)
    return demands
