"""Defines `traingen bump` and `traingen archive`."""

import click

from traingen.base.diagnostics import ERROR, InputError, Report
from traingen.cli.formats.terminal import printable, say
from traingen.cli.formats.text import SourceLines
from traingen.cli.output import finish, format_option, print_report
from traingen.cli.project import base_option, directory_option, project_root
from traingen.commands.edit import Edited, Field, edit_jobs

_jobs_argument = click.argument("jobs", metavar="JOB...", nargs=-1, required=True)


@click.command("bump")
@_jobs_argument
@base_option
@format_option()
@directory_option
def bump_command(jobs: tuple[str, ...], base: str | None, format_: str) -> None:
    """Raise `run`, so that a new run replaces the released one.

    JOB is a name, team/name or a glob. The name of one run of a matrix changes that run alone, through `overrides`.
    """
    _edit(jobs, "run", base, format_)


@click.command("archive")
@_jobs_argument
@base_option
@format_option()
@directory_option
def archive_command(jobs: tuple[str, ...], base: str | None, format_: str) -> None:
    """Set `state: archived`, which ends the run and keeps its `keep` volumes.

    JOB is a name, team/name or a glob. The name of one run of a matrix changes that run alone, through `overrides`.
    If a released job's spec has been deleted, its record under rendered/ is changed instead.
    """
    _edit(jobs, "state", base, format_)


def _edit(patterns: tuple[str, ...], field: Field, base: str | None, format_: str) -> None:
    root, report = project_root(), Report()
    sources = SourceLines(root)
    edits = []
    try:
        edits = edit_jobs(root, patterns, field, base, report)
    except InputError as error:
        report.add(error.diagnostic)
    errors = [diagnostic for diagnostic in report if diagnostic.severity == ERROR]
    print_report(errors, sources, format_, {"edits": [edit._asdict() for edit in edits]})
    if format_ == "text":
        for edit in edits:
            say(printable(f"{edit.subject}: {_what(edit)} ({sources.display(edit.file)})"))
        if errors:
            say("no file was changed", err=True)
        elif any(edit.old != edit.new for edit in edits):
            say("next: `traingen render`, and commit")
    finish(errors)


def _what(edit: Edited) -> str:
    if edit.field == "state":
        return "archived already" if edit.old == edit.new else "archived"
    return f"run {edit.old} -> {edit.new}" + ("; it starts once `state: archived` is removed" if edit.archived else "")
