"""Defines `traingen render` and `traingen validate`."""

import sys
import time
from collections.abc import Iterator
from typing import TypeVar

import click

from traingen.base.data import Data
from traingen.base.words import count
from traingen.cli.changes import change_lines, changes_json
from traingen.cli.formats.terminal import say
from traingen.cli.formats.text import SourceLines
from traingen.cli.output import failed, finish, format_option, print_report, strict_option
from traingen.cli.project import base_option, directory_option, project_root
from traingen.commands.render import render_project
from traingen.compiler.project import Compilation, compile_project
from traingen.release.write import Difference

cluster_option = click.option("--cluster", metavar="NAME", help="Only this cluster; the others are left alone.")

_MOST_RUNS_NAMED = 10
T = TypeVar("T")

_PATIENCE = 0.5


@click.command("render")
@click.option("--check", is_flag=True, help="Write nothing, and fail if rendered/ is stale.")
@base_option
@cluster_option
@format_option()
@strict_option
@directory_option
def render_command(check: bool, base: str | None, cluster: str | None, format_: str, strict: bool) -> None:
    """Compile the project, check it and write rendered/."""
    root = project_root()
    compilation, difference = render_project(
        root,
        base=base,
        cluster=cluster,
        check=check,
        strict=strict,
        progress=with_progress,
        on_wait=lambda: say("waiting for another traingen in this project", err=True),
    )
    facts = {"runs": changes_json(compilation.changes if difference else ()), "files": _files_json(difference)}
    print_report(compilation.report, SourceLines(root), format_, facts)
    if format_ == "text":
        if difference is None and not check:
            say("nothing was rendered", err=True)
        elif difference and not (check and failed(compilation.report)):
            say("\n".join([*change_lines(compilation.changes, _MOST_RUNS_NAMED), _summary(compilation, difference)]))
    finish(compilation.report, strict)


@click.command("validate")
@base_option
@cluster_option
@format_option()
@strict_option
@directory_option
def validate_command(base: str | None, cluster: str | None, format_: str, strict: bool) -> None:
    """Compile the project and check it, without writing."""
    root = project_root()
    compilation = compile_project(root, base=base, cluster=cluster, progress=with_progress)
    print_report(compilation.report, SourceLines(root), format_, {"runs": changes_json(compilation.changes)})
    if format_ == "text" and not failed(compilation.report, strict):
        say(f"the project is valid: {_size(compilation)}")
    finish(compilation.report, strict)


def _size(compilation: Compilation) -> str:
    clusters = [result for result in compilation.clusters if result.cluster]
    return f"{count(sum(len(result.runs) for result in clusters), 'run')} on {count(len(clusters), 'cluster')}"


def _summary(compilation: Compilation, difference: Difference) -> str:
    if not difference.stale:
        return f"{compilation.scope}/ is up to date: {_size(compilation)}"
    done = [(len(paths), verb) for verb, paths in _files_json(difference).items() if paths]
    words = [f"{count(done[0][0], 'file')} {done[0][1]}", *(f"{number:,} {verb}" for number, verb in done[1:])]
    return f"{compilation.scope}/ now holds {_size(compilation)}: {', '.join(words)}"


def _files_json(difference: Difference | None) -> Data:
    return {part: getattr(difference, part, []) for part in ("added", "changed", "removed")}


def with_progress(items: list[T], label: str) -> Iterator[T]:
    """Yield the items. After half a second, show a bar on standard error if that is a terminal."""
    done = 0
    if sys.stderr.isatty():
        deadline = time.monotonic() + _PATIENCE
        while done < len(items) and time.monotonic() < deadline:
            yield items[done]
            done += 1
        if done < len(items):
            with click.progressbar(items[done:], len(items), label, file=sys.stderr) as bar:
                bar.update(done)
                yield from bar
            return
    yield from items[done:]
