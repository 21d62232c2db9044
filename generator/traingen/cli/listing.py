"""Defines `traingen list`."""

from pathlib import Path

import click

from traingen.base.diagnostics import ERROR, Report, all_rules
from traingen.cli.explain import rule_json
from traingen.cli.formats.terminal import print_table
from traingen.cli.formats.text import SourceLines
from traingen.cli.output import finish, format_option, print_report
from traingen.cli.project import directory_option, find_project, project_root
from traingen.commands.listing import list_items

# The keys of the JSON that the table shows.
_COLUMNS = {
    "jobs": ("cluster", "team", "id", "state", "runtime", "nodes", "gpus", "source"),
    "runtimes": ("name", "framework", "source", "description"),
    "clusters": ("name", "profile", "trainer", "jobset", "kueue", "pools", "teams"),
    "rules": ("id", "severity", "summary"),
}


@click.command("list")
@click.argument("what", type=click.Choice(list(_COLUMNS)))
@format_option("text", "json")
@directory_option
def list_command(what: str, format_: str) -> None:
    """List the project's jobs, runtimes or clusters, or the rules."""
    found = Report()
    root = None if what == "rules" else find_project() if what == "runtimes" else project_root()
    rows = [rule_json(rule) for rule in all_rules().values()] if what == "rules" else list_items(what, root, found)
    if format_ == "text":
        print_table(_COLUMNS[what], ([_cell(row[column]) for column in _COLUMNS[what]] for row in rows))
    errors = [diagnostic for diagnostic in found if diagnostic.severity == ERROR]
    print_report(errors, SourceLines(root or Path.cwd()), format_, {what: rows})
    finish(errors)


def _cell(value: object) -> str:
    if value in (None, [], ""):
        return "-"
    return ",".join(value) if isinstance(value, list) else str(value)
