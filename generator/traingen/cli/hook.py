"""Defines `traingen hook`, which runs `validate`, `render --check` and `lint` on the staged files."""

import os
import shlex
from collections.abc import Callable, Iterable
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Any

import click

from traingen.base.diagnostics import Diagnostic, UsageError
from traingen.base.words import listing
from traingen.cli.formats.terminal import printable, say
from traingen.cli.formats.text import SourceLines
from traingen.cli.lint import lint_command
from traingen.cli.output import failed, finish, print_report, strict_option
from traingen.cli.project import base_option
from traingen.commands.hook import Staged, parts, within
from traingen.commands.render import RENDERED_STALE, render_project
from traingen.compiler.project import compile_project
from traingen.kube.manifests import SUFFIXES
from traingen.release.layout import PROJECT_FOLDERS

_folders_argument = click.argument("folders", metavar="[DIR]...", nargs=-1, type=click.Path(file_okay=False))


@click.group("hook")
def hook_command() -> None:
    """Check the staged files, from a git hook.

    Untracked files and unstaged edits are ignored.
    """


@hook_command.command()
@_folders_argument
@base_option
@strict_option
def validate(folders: tuple[str, ...], base: str | None, strict: bool) -> None:
    """Compile and check the staged projects in DIR, or all of them."""
    _check_projects(folders, strict, lambda root: compile_project(root, base=base).report)


@hook_command.command("render-check")
@_folders_argument
@base_option
@strict_option
def render_check(folders: tuple[str, ...], base: str | None, strict: bool) -> None:
    """Validate the staged projects, and fail if rendered/ is stale."""

    def check(root: Path) -> Iterable[Diagnostic]:
        return render_project(root, base=base, check=True, strict=strict).compilation.report

    _check_projects(folders, strict, check)


@hook_command.command(params=[param for param in lint_command.params if isinstance(param, click.Option)])
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.pass_context
def lint(ctx: click.Context, /, paths: tuple[str, ...], **options: Any) -> None:
    """Lint the staged manifests together.

    By default, PATH is every file that is not part of a project.
    """
    if options["cluster"] and not paths:
        raise UsageError("with `--cluster`, name the manifests: the project's own files are not among them")
    staged = Staged()
    names = [staged.name(path) for path in paths or ["."]]
    files = staged.files if options["cluster"] else _manifests(staged, names if paths else [])
    # A path that exists nowhere stays, for `lint` to report.
    names = [name for name in names if any(within(file, [name]) for file in files) or not (staged.top / name).exists()]
    if not names:
        say("no manifest is staged")
        return
    here, start = staged.name("."), staged.name(ctx.find_root().obj or ".")
    with staged.checked_out(files) as copy:
        (copy / here).mkdir(parents=True, exist_ok=True)
        ctx.find_root().obj = copy / start
        with chdir(copy / here):
            ctx.invoke(lint_command, paths=tuple(os.path.relpath(copy / name) for name in names), **options)


def _manifests(staged: Staged, named: list[str]) -> list[str]:
    """Return the manifests to check out. A kustomization outside the named paths may say that one is a patch."""
    own = [folder for project in staged.projects() for folder in parts(project)]
    likely = (file for file in staged.files if file in named or file.lower().endswith((*SUFFIXES, "kustomization")))
    return [file for file in likely if within(file, named) or not within(file, own)]


class _StagedSources(SourceLines):
    """Lines come from the staged copy, and names from the user's work tree."""

    def __init__(self, copy: Path, real: Path) -> None:
        super().__init__(copy)
        self._real = real

    def display(self, file: str) -> str:
        return os.path.relpath(self._real / file)


def _check_projects(folders: tuple[str, ...], strict: bool, check: Callable[[Path], Iterable[Diagnostic]]) -> None:
    staged = Staged()
    start = click.get_current_context().find_root().obj
    projects = _projects(staged, folders or ((start,) if start else ()))
    reports = {}
    files = staged.read_by(projects)
    with nullcontext(staged.top) if staged.is_on_disk(projects) else staged.checked_out(files) as copy:
        for project in projects:
            reports[project] = [_for_commit(found, staged.top / project) for found in check(copy / project)]
            print_report(reports[project], _StagedSources(copy / project, staged.top / project))
    for project, report in reports.items():
        if failed(report, strict) and (left_out := staged.left_out(project)):
            say(printable(f"not staged, and so not checked: {listing(left_out)}"), err=True)
    finish((found for report in reports.values() for found in report), strict)


def _projects(staged: Staged, folders: tuple[str, ...]) -> list[str]:
    projects = staged.projects()
    for folder in folders:
        if staged.name(folder) not in projects:
            raise UsageError(f"no project is staged in {folder}; `git add` its files, or correct the hook's `args`")
    if not projects and any(part in PROJECT_FOLDERS for file in staged.files for part in file.split("/")[:-1]):
        raise UsageError("no traingen.yaml is staged; `git add` it, or remove this hook")
    return [staged.name(folder) for folder in folders] or projects


def _for_commit(found: Diagnostic, project: Path) -> Diagnostic:
    """Add `git add` to the hint for a stale `rendered/`, which usually was rendered but not staged."""
    if found.rule != RENDERED_STALE.id:
        return found
    folder = os.path.relpath(project)
    render = "traingen render" if folder == "." else f"traingen render -C {shlex.quote(folder)}"
    return found._replace(hint=f"run `{render}`, then `git add {shlex.quote(os.path.relpath(project / 'rendered'))}`")
