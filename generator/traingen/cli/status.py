"""Defines `traingen status` and `traingen logs`, which read runs from the cluster through the user's kubectl."""

import signal
import sys
import time
from contextlib import closing
from datetime import datetime

import click

from traingen.base.diagnostics import Report, UsageError
from traingen.base.request_error import RequestError
from traingen.base.words import suggest
from traingen.cli.formats.json import print_json
from traingen.cli.formats.terminal import print_table, printable, say
from traingen.cli.formats.text import Sources
from traingen.cli.output import format_option, print_report
from traingen.cli.project import directory_option, project_root
from traingen.cli.streams import format_age, print_lines, reporting_errors
from traingen.commands.status import find_runs, on_one_cluster, read_status, run_status
from traingen.compiler.select import only_run
from traingen.language.run_spec import RunSpec
from traingen.monitor.kubectl import Kubectl
from traingen.monitor.logs import chosen_pods, read_logs, speaking_container
from traingen.monitor.snapshot import Seen, read_namespace, short_name
from traingen.monitor.state import FINISHED

_context_option = click.option("--context", metavar="NAME", help="The kubeconfig context; by default the current one.")
_cluster_option = click.option("--cluster", metavar="NAME", help="Which of the project's clusters that context is.")


def _connect(
    job: str | None, cluster: str | None, context: str | None, format_: str = "text"
) -> tuple[list[RunSpec], Kubectl]:
    root, report = project_root(), Report()
    specs = find_runs(root, job, cluster, report)
    if specs is None:
        print_report(report, Sources(root), format_)
        sys.exit(1)
    if report.failures and job is None:
        say("the project has errors, so some runs may be missing here; `traingen validate` shows them", err=True)
    kubectl = Kubectl.find(context)
    return on_one_cluster(specs, kubectl.context), kubectl


@click.command("status")
@click.argument("job", required=False)
@_context_option
@_cluster_option
@format_option("text", "json")
@directory_option
@reporting_errors
def status_command(job: str | None, context: str | None, cluster: str | None, format_: str) -> None:
    """Show the state of runs on the cluster.

    JOB is a name, team/name or a glob. By default, every run that is not archived is shown.
    """
    specs, kubectl = _connect(job, cluster, context, format_)
    status = read_status(specs, kubectl, with_archived=job is not None)
    for message in status.blind:
        say(f"{message}, so a reason may be missing", err=True)
    if format_ == "json":
        runs = [run._asdict() for run in status.runs]
        print_json({"diagnostics": [], "context": kubectl.context, "runs": runs, "archivable": status.archivable})
    elif status.runs:
        rows = [(run.team, run.run, run.state, _age(run.created), run.detail) for run in status.runs]
        print_table(("team", "run", "state", "age", "detail"), rows)
        if status.archivable:
            say("\nArgo CD would start a finished run again on a rebuilt cluster. To prevent that:")
            say(f"  traingen archive {' '.join(status.archivable)}")
    else:
        say("there are no runs")
    if status.runs and all(run.state == "unknown" for run in status.runs):
        sys.exit(1)


def _age(stamp: str) -> str:
    return format_age(time.time() - datetime.fromisoformat(stamp).timestamp()) if stamp else "-"


@click.command("logs")
@click.argument("job")
@click.option("--follow", "-f", is_flag=True, help="Wait for pods and keep printing, until the run ends.")
@click.option("--node", type=click.IntRange(min=0), metavar="N", help="Only this training pod, counted from 0.")
@click.option("--pod", metavar="NAME", help="Only this step, service, role or pod: `prepare`, `launcher`, `ps-1`.")
@_context_option
@_cluster_option
@directory_option
@reporting_errors
def logs_command(
    job: str, follow: bool, node: int | None, pod: str | None, context: str | None, cluster: str | None
) -> None:
    """Print a run's output from the cluster."""
    if node is not None and pod:
        raise UsageError("give `--node` or `--pod`, not both")
    wanted = pod if node is None else f"node-{node}"
    specs, kubectl = _connect(job, cluster, context)
    spec = only_run(job, specs)
    namespace = spec.team.namespace
    seen = _pods_to_read(spec, kubectl, wanted, follow)

    def look_again() -> Seen | None:
        return read_namespace(kubectl, namespace, [spec.id]).runs.get(spec.id)

    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that each kubectl is ended
    try:
        with closing(read_logs(kubectl, namespace, seen, wanted, look_again if follow else None)) as lines:
            for line in lines:
                print_lines([line])
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _pods_to_read(spec: RunSpec, kubectl: Kubectl, wanted: str | None, follow: bool) -> Seen:
    """Raises unless there is output now, or there may be some to wait for."""
    snapshot = read_namespace(kubectl, spec.team.namespace, [spec.id])
    status, seen = run_status(spec, snapshot), snapshot.runs.get(spec.id)
    standing = status.state + (f" ({status.detail})" if status.detail else "")
    if refusal := next((message for message in snapshot.blind if " pods " in message), None):
        raise RequestError(snapshot.closed or refusal)
    if seen is None:
        raise RequestError(f"`{spec.id}` has no output in context `{kubectl.context}`: it is {standing}")
    if wanted and _rules_out(seen, wanted):
        names = {short_name(pod) for pod in seen.pods}
        raise UsageError(f"`{spec.id}` has no pod `{wanted}`; {suggest('', names, 'pods')}")
    if not any(map(speaking_container, chosen_pods(seen, wanted))):
        if not follow or status.state in FINISHED:
            raise RequestError(f"`{spec.id}` has no output: it is {standing}")
        say(printable(f"waiting for `{spec.id}`, which is {standing}"), err=True)
    return seen


def _rules_out(seen: Seen, wanted: str) -> bool:
    """Training starts last, so once it has pods, no pod of another name is to come (bar MPI's launcher)."""
    return bool(chosen_pods(seen, "node")) and not chosen_pods(seen, wanted) and not wanted.startswith("launcher")
