"""Defines `traingen list`."""

from collections.abc import Iterator
from pathlib import Path

import click

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, InputError, Report, all_rules
from traingen.catalog.profiles import default_profile
from traingen.catalog.versions import format_version
from traingen.cli.explain import rule_json
from traingen.cli.formats.terminal import print_table
from traingen.cli.formats.text import Sources
from traingen.cli.output import finish, format_option, print_report
from traingen.cli.project import directory_option, find_project, project_root
from traingen.compiler.workspace import Workspace
from traingen.kube.model import Settings
from traingen.language.project import Project
from traingen.language.runtime import Runtimes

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
    workspace = Workspace.open(root, found) if root else None
    project = workspace.project if workspace else None
    if what == "rules":
        rows = [rule_json(rule) for rule in all_rules().values()]
    elif what == "runtimes":
        layers = next(iter(project.layers.values()), None) if project else None
        rows = list(_runtimes(layers.runtimes if layers else Runtimes({}, [], Settings(default_profile())), found))
    else:
        rows = list(_jobs(workspace) if what == "jobs" else _clusters(workspace.project)) if workspace else []
    if format_ == "text":
        print_table(_COLUMNS[what], ([_cell(row[column]) for column in _COLUMNS[what]] for row in rows))
    errors = [diagnostic for diagnostic in found if diagnostic.severity == ERROR]
    print_report(errors, Sources(root or Path.cwd()), format_, {what: rows})
    finish(errors)


def _cell(value: object) -> str:
    if value in (None, [], ""):
        return "-"
    return ",".join(value) if isinstance(value, list) else str(value)


def _jobs(workspace: Workspace) -> Iterator[Data]:
    _report_deferred_errors(workspace)
    for cluster in workspace.project.clusters.values():
        specs = sorted(workspace.specs(cluster.name), key=lambda spec: (spec.team.name, spec.id))
        for spec in specs:
            nodes, gpus = (spec.fields.text(field) or "" for field in ("nodes", "gpus"))
            yield {
                "cluster": cluster.name,
                "team": spec.team.name,
                "job": spec.job.name,
                "id": spec.id,
                "run": spec.number,
                "state": spec.state,
                "runtime": spec.fields.text("runtime") or spec.runtime.name,
                "nodes": int(nodes) if nodes.isdecimal() else 1,
                "gpus": int(gpus) if gpus.isdecimal() else 0,
                "source": spec.mark().where,
            }


def _report_deferred_errors(workspace: Workspace) -> None:
    """Report the runtimes, priorities and variables that are missing, except for released runs."""
    try:
        with workspace:
            for spec in workspace.all_specs():
                is_needed = spec.deferred_errors and spec.state != "archived"
                if is_needed and not workspace.released_runs(spec.cluster.name).is_live(spec):
                    workspace.report.extend(spec.deferred_errors)
    except InputError as error:
        workspace.report.add(error.diagnostic)


def _runtimes(runtimes: Runtimes, report: Report) -> Iterator[Data]:
    for name in runtimes.names:
        try:
            runtime = runtimes.get(name)
        except InputError as error:
            report.add(error.diagnostic)
            continue
        yield {
            "name": name,
            "framework": runtime.framework,
            "launcher": list(runtime.launcher),
            "image": runtime.defaults.text("image"),
            "roles": list(runtime.defaults.mapping("roles").entries),
            "source": runtime.source.mark.where if name in runtimes.defined else "built-in",
            "description": runtime.description,
        }


def _clusters(project: Project) -> Iterator[Data]:
    for cluster in project.clusters.values():
        releases = {part: getattr(cluster.stack, part) for part in ("kubernetes", "trainer", "jobset", "kueue")}
        yield {
            "name": cluster.name,
            "profile": cluster.stack.profile,
            **{part: version and format_version(version) for part, version in releases.items()},
            "pools": list(cluster.pools),
            "teams": list(cluster.teams),
        }
