"""Finding the jobs, runs and clusters that a user names on the command line."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from traingen.base.diagnostics import Report, UsageError
from traingen.base.words import listing, suggest
from traingen.spec.draft import Draft, draft_runs
from traingen.spec.project import Project


def select_drafts(project: Project, pattern: str, cluster: str | None, report: Report) -> list[Draft]:
    """`pattern` is a job's name, a matrix run's or a run id, with or without `team/`, or a glob over the names.

    Without `cluster`, on every cluster. It raises UsageError rather than return none, unless `report` has errors,
    which may be why the job is not found.
    """
    if cluster is not None and cluster not in project.clusters:
        raise unknown_cluster(project, cluster)
    clusters = [project.clusters[name] for name in ([cluster] if cluster else project.clusters)]
    every = [draft for one in clusters for draft in draft_runs(project, one, report)]
    if not any(is_named(pattern, draft) for draft in every):
        if report.failures:
            return []
        if elsewhere := [job for job in project.jobs if matches(pattern, job.team, job.name)]:
            places = listing(sorted({name for job in elsewhere for name in job.clusters}))
            raise UsageError(f"`{pattern}` has no run on {cluster or 'any cluster'}; it is a job of {places}")
    return choose_drafts(every, pattern)


def choose_drafts(drafts: list[Draft], pattern: str) -> list[Draft]:
    """Those that `pattern` names. Raises UsageError rather than return none."""
    chosen = [draft for draft in drafts if is_named(pattern, draft)]
    known = ((draft.team.name, name) for draft in drafts for name in (draft.job.name, draft.name))
    check_choice(pattern, [draft.team.name for draft in chosen], known)
    # A run of one job's matrix may have the name of another job.
    return [draft for draft in chosen if draft.job.name == pattern.rpartition("/")[2]] or chosen


def only_run(pattern: str, drafts: list[Draft]) -> Draft:
    if len(drafts) > 1:
        names = listing((f"`{draft.name}`" for draft in drafts), "or")
        raise UsageError(f"`{pattern}` stands for {len(drafts)} runs; choose one: {names}")
    return drafts[0]


def unknown_cluster(project: Project, name: str) -> UsageError:
    return UsageError(f"there is no cluster `{name}`; {suggest(name, project.clusters, 'clusters')}")


def is_named(pattern: str, draft: Draft) -> bool:
    """A glob passes over ids, or `sft-*` would take in `sft` from its second run on."""
    names = (draft.job.name, draft.name) if is_glob(pattern) else (draft.job.name, draft.name, draft.id)
    return any(matches(pattern, draft.team.name, name) for name in names)


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def matches(pattern: str, team: str, name: str) -> bool:
    return fnmatchcase(f"{team}/{name}" if "/" in pattern else name, pattern)


def check_choice(pattern: str, teams: list[str], known: Iterable[tuple[str, str]]) -> None:
    if not teams:
        names = {f"{team}/{name}" if "/" in pattern else name for team, name in known}
        problem = f"no job matches `{pattern}`" if is_glob(pattern) else f"there is no job `{pattern}`"
        raise UsageError(f"{problem}; {suggest(pattern, names, 'jobs')}")
    if len(set(teams)) > 1 and not is_glob(pattern):
        choices = listing((f"`{team}/{pattern}`" for team in sorted(set(teams))), "or")
        raise UsageError(f"several teams have a job `{pattern}`; say {choices}")
