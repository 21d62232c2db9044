"""Defines `traingen lint`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from traingen.base.diagnostics import Report, UsageError
from traingen.base.names import dns_label_problem
from traingen.base.words import count
from traingen.catalog.profiles import Stack
from traingen.catalog.versions import format_version
from traingen.cli.formats.terminal import printable, say
from traingen.cli.formats.text import SourceLines
from traingen.cli.inputs import chosen_stack, profile_option, read_stdin
from traingen.cli.output import finish, format_option, print_report, strict_option
from traingen.cli.project import directory_option, project_root

if TYPE_CHECKING:
    from traingen.commands.lint import Linted

_VERDICTS = {
    "fits": "fits its queue",
    "borrows": "fits its queue by borrowing",
    "never": "is never admitted",
    "unknown": "is queued; whether it is admitted is unknown",
}


@click.command("lint")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@profile_option
@click.option("--cluster", metavar="NAME", help="Check against a cluster of the project, with its queues and CRDs.")
@click.option("--complete", is_flag=True, help="Treat the manifests as the whole cluster, and report missing objects.")
@click.option("--previous", metavar="OLD", multiple=True, help="Also check the update from these manifests.")
@click.option("-n", "--namespace", metavar="NAME", default="default", help="The namespace of objects with none.")
@format_option()
@strict_option
@directory_option
def lint_command(
    paths: tuple[str, ...],
    profile: str | None,
    cluster: str | None,
    complete: bool,
    previous: tuple[str, ...],
    namespace: str,
    format_: str,
    strict: bool,
) -> None:
    """Check what a cluster will do with any manifests.

    PATH is a file, a folder, or `-` for standard input. It finds what the API server and the webhooks refuse, what is
    accepted and then never gets a pod, and what Kueue never admits.
    """
    from traingen.commands.lint import lint, target_cluster

    if profile and cluster:
        raise UsageError("give --profile or --cluster, not both: a cluster has its own profile")
    if problem := dns_label_problem(namespace):
        raise UsageError(f"the namespace `{namespace}` {problem}")
    problems = Report()
    target = target_cluster(project_root(), cluster, problems) if cluster else chosen_stack(profile)
    if target is None:
        print_report(problems, SourceLines(project_root()), format_, {"workloads": []})
        finish(problems)
    stdin = read_stdin(paths + previous)
    result = lint(paths, target, complete=complete, previous=previous, namespace=namespace, stdin=stdin)
    extra = {
        "workloads": [workload.to_json() for workload in result.workloads],
        "objects": result.objects,
        "notChecked": result.not_checked,
    }
    print_report(result.report, SourceLines(Path.cwd(), result.texts), format_, extra)
    if format_ == "text":
        _print_summary(result, f"cluster {cluster}" if cluster else f"profile {result.stack.profile}")
    finish(result.report, strict)


def _print_summary(result: "Linted", target: str) -> None:
    for workload in result.workloads:
        say(printable(f"{workload.namespace}/{workload.name}: {_VERDICTS[workload.verdict]}"))
    say(f"read {count(result.objects, 'object')} for {target} ({_releases(result.stack)})")
    for phrase in result.not_checked:
        say(printable(f"not checked: {phrase}"))


def _releases(stack: Stack) -> str:
    parts = {"Kubernetes": stack.kubernetes, "Trainer": stack.trainer, "JobSet": stack.jobset, "Kueue": stack.kueue}
    return ", ".join(f"{name} {format_version(number)}" if number else f"no {name}" for name, number in parts.items())
