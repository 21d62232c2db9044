"""Defines `traingen expand`."""

import os
from pathlib import Path

import click

from traingen.base.data import Data
from traingen.base.diagnostics import Report, UsageError
from traingen.base.yaml_out import dump_all
from traingen.cli.formats.text import SourceLines
from traingen.cli.inputs import chosen_stack, profile_option, read_stdin
from traingen.cli.output import finish, format_option, print_report
from traingen.cli.project import base_option, directory_option, find_project


@click.command("expand")
@click.argument("targets", metavar="JOB | PATH...", nargs=-1, required=True)
@profile_option
@click.option("--cluster", metavar="NAME", help="The cluster, for a job that runs on several.")
@base_option
@format_option()
@directory_option
def expand_command(
    targets: tuple[str, ...], profile: str | None, cluster: str | None, base: str | None, format_: str
) -> None:
    """Print the JobSet and the other objects that Trainer will create.

    Give a job of the project, or files, folders and `-` that hold TrainJobs with their runtimes.
    """
    root = find_project()
    if root and len(targets) == 1 and not profile and (cluster or not _is_path(targets[0], root)):
        report, sources = Report(), SourceLines(root)
        groups = _expand_job(root, targets[0], cluster, base, report)
    elif cluster:
        raise UsageError("`--cluster` goes with one job of a project, and `--profile` with manifests")
    else:
        from traingen.commands.expand import expand_manifests

        objects, report, texts = expand_manifests(targets, chosen_stack(profile), read_stdin(targets))
        groups, sources = [("", objects)], SourceLines(Path.cwd(), texts)
    if format_ == "text":
        click.echo("---\n".join(heading + dump_all(objects) for heading, objects in groups), nl=False)
    print_report(report, sources, format_, {"objects": [item for _, objects in groups for item in objects]})
    finish(report)


def _is_path(target: str, root: Path) -> bool:
    """Return whether the target is a path. A folder under `specs/` is not: it is often named after its job."""
    on_disk = os.path.lexists(target) and not Path(target).absolute().is_relative_to(root / "specs")
    return target == "-" or "." in target or on_disk


def _expand_job(
    root: Path, job: str, cluster: str | None, base: str | None, report: Report
) -> list[tuple[str, list[Data]]]:
    """Return each run's objects, under a comment that names it."""
    from traingen.commands.explain import compile_job

    return [
        ("# {1}/{2} on {0}{3}\n".format(*run.match.spec.key, ", as released" if run.is_sealed else ""), run.expansion)
        for run in compile_job(root, job, cluster, base, report)
        if run.expansion
    ]
