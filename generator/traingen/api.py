"""The public API. It is exported by `traingen` itself; every other name in the package is private."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, Diagnostic, UsageError
from traingen.base.files import PROJECT_FILES
from traingen.base.words import suggest
from traingen.catalog.profiles import default_profile, profiles
from traingen.release.changes import Change

__all__ = ["Change", "CompileResult", "Diagnostic", "LintResult", "UsageError", "compile", "lint"]

StrPath = str | os.PathLike[str]


class CompileResult(NamedTuple):
    """`files` maps each path, from the project's root, to its text. It and `changes` are empty after an error."""

    diagnostics: tuple[Diagnostic, ...]
    files: Mapping[str, str]
    changes: tuple[Change, ...]

    @property
    def ok(self) -> bool:
        return _has_no_error(self.diagnostics)


class LintResult(NamedTuple):
    """`workloads` holds the queue's verdict on each queued job, as in `traingen lint --format json`."""

    diagnostics: tuple[Diagnostic, ...]
    workloads: tuple[Data, ...]

    @property
    def ok(self) -> bool:
        return _has_no_error(self.diagnostics)


def compile(project: StrPath = ".", *, base: str | None = None, cluster: str | None = None) -> CompileResult:
    """What `traingen render` would write for the project in this folder. Nothing is written.

    Raises UsageError for a folder that is no project, and for an unknown `base` or `cluster`.
    """
    from traingen.compiler.project import compile_project

    root = Path(project).resolve()
    if not any((root / name).exists() for name in PROJECT_FILES):
        raise UsageError(f"there is no traingen.yaml in {root}")
    result = compile_project(root, base=base, cluster=cluster)
    files = {path: content.decode() for path, content in sorted(result.tree.items())}
    return CompileResult(tuple(result.report), files, tuple(result.changes))


def lint(
    paths: StrPath | Iterable[StrPath],
    *,
    profile: str | None = None,
    complete: bool = False,
    previous: StrPath | Iterable[StrPath] = (),
) -> LintResult:
    """What `traingen lint` finds in these files and folders.

    Raises UsageError for a path that does not exist, and for an unknown `profile`.
    """
    from traingen.commands.lint import lint as lint_paths

    if profile is not None and profile not in profiles():
        raise UsageError(f"there is no profile `{profile}`; {suggest(profile, profiles(), 'profiles')}")
    if not (files := _paths(paths)):
        raise UsageError("there is no path to lint")
    stack = profiles()[profile] if profile else default_profile()
    result = lint_paths(files, stack, complete=complete, previous=_paths(previous))
    return LintResult(tuple(result.report), tuple(workload.to_json() for workload in result.workloads))


def _paths(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def _has_no_error(diagnostics: Iterable[Diagnostic]) -> bool:
    return all(diagnostic.severity != ERROR for diagnostic in diagnostics)
