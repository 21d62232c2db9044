"""Finds, reads, stops and deletes the runs that `traingen local run` has started."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from traingen.base.data import Data
from traingen.base.diagnostics import UsageError
from traingen.base.log_line import Line
from traingen.base.words import suggest
from traingen.local.excerpt import excerpt
from traingen.local.log import read_log
from traingen.local.runs import control
from traingen.local.runs.control import choose_engine as choose_engine
from traingen.local.store import RunFolder, find_runs, list_runs


def list_statuses(project: Path | None) -> list[Data]:
    """Return the status of each run of one project, or of all, oldest first."""
    return [status for _, status in list_runs(project)]


def select_runs(names: Sequence[str], project: Path | None) -> list[RunFolder]:
    """Return the runs that these names of runs or jobs select, or with no names, all of the project's."""
    chosen = [run for name in names for run in find_runs(name, project)] or [run for run, _ in list_runs(project)]
    return list({run.name: run for run in chosen}.values())


def read_output(run: RunFolder, pod: str | None = None, *, follow: bool) -> Iterator[list[Line]]:
    """Yield a run's lines in batches. `pod` selects a pod or a role."""
    roles: dict[str, str] = run.status().get("roles", {})
    wanted = {name for name, role in roles.items() if pod in (name, role)}
    if pod and not wanted:
        raise UsageError(f"`{run.name}` has no pod `{pod}`; {suggest(pod, roles, 'pods')}")
    for lines in read_log(run.log, lambda: follow and run.alive()):
        yield [line for line in lines if not pod or line.source.partition("/")[0] in wanted]


def failure_lines(failure: Data) -> list[str]:
    """Return the lines that explain the `failure` in a run's status."""
    return excerpt(failure["lastLines"])


def stop_run(run: RunFolder, *, at_once: bool = False) -> bool:
    """Stop a run, and return whether it was running."""
    was_running = run.alive()
    control.stop(run, at_once=at_once)
    return was_running


def delete_runs(runs: Sequence[RunFolder], *, at_once: bool, volumes: bool) -> Iterator[str]:
    """Stop and delete runs, and yield the name of each once it is deleted."""
    for run in runs:  # all at once, so that their grace periods run together
        run.request("kill" if at_once else "stop")
    for run in runs:
        control.stop(run, at_once=at_once)
    for run in runs:
        control.delete(run, volumes=volumes)
        yield run.name
