"""Finds the jobs and runs that a user names on the command line."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from traingen.base.diagnostics import NoSimilarNameError, UsageError
from traingen.base.words import closest, listing, suggest
from traingen.compiler.workspace import Workspace
from traingen.language.run_spec import RunSpec


def select_runs(workspace: Workspace, pattern: str) -> list[RunSpec]:
    """Find the runs that a JOB argument names, on the clusters that `--cluster` selects.

    `pattern` is a job's name, a matrix run's name or a run id, with or without `team/`, or a glob over the names.
    Raise UsageError if there are none, unless the project has errors, which may be why the job is not found.
    """
    project, cluster, every = workspace.project, workspace.cluster, workspace.all_specs()
    if not any(is_named(pattern, spec) for spec in every):
        if workspace.report.has_errors:
            return []
        if elsewhere := [job for job in project.jobs if matches(pattern, job.team, job.name)]:
            places = listing(sorted({name for job in elsewhere for name in job.clusters}))
            raise UsageError(f"`{pattern}` has no run on {cluster or 'any cluster'}; it is a job of {places}")
    return choose_runs(every, pattern)


def choose_runs(specs: list[RunSpec], pattern: str) -> list[RunSpec]:
    """Pick the runs that `pattern` names. Raise UsageError if there are none."""
    chosen = [spec for spec in specs if is_named(pattern, spec)]
    known = ((spec.team.name, name) for spec in specs for name in (spec.job.name, spec.name))
    check_choice(pattern, [spec.team.name for spec in chosen], known)
    # A run of one job's matrix may have the name of another job.
    return [spec for spec in chosen if spec.job.name == pattern.rpartition("/")[2]] or chosen


def only_run(pattern: str, specs: list[RunSpec]) -> RunSpec:
    if len(specs) > 1:
        names = listing((f"`{spec.name}`" for spec in specs), "or")
        raise UsageError(f"`{pattern}` stands for {len(specs)} runs; choose one: {names}")
    return specs[0]


def is_named(pattern: str, spec: RunSpec) -> bool:
    """Whether `pattern` names this run. A glob skips run ids, or `sft-*` would match `sft-r2`."""
    names = (spec.job.name, spec.name) if is_glob(pattern) else (spec.job.name, spec.name, spec.id)
    return any(matches(pattern, spec.team.name, name) for name in names)


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def matches(pattern: str, team: str, name: str) -> bool:
    return fnmatchcase(f"{team}/{name}" if "/" in pattern else name, pattern)


def check_choice(pattern: str, teams: list[str], known: Iterable[tuple[str, str]]) -> None:
    if not teams:
        names = {f"{team}/{name}" if "/" in pattern else name for team, name in known}
        problem = f"no job matches `{pattern}`" if is_glob(pattern) else f"there is no job `{pattern}`"
        error = UsageError if closest(pattern, names) else NoSimilarNameError
        raise error(f"{problem}; {suggest(pattern, names, 'jobs')}")
    if len(set(teams)) > 1 and not is_glob(pattern):
        choices = listing((f"`{team}/{pattern}`" for team in sorted(set(teams))), "or")
        raise UsageError(f"several teams have a job `{pattern}`; say {choices}")
