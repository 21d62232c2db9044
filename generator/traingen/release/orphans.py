"""Released runs whose spec is missing. Such a run ends only if its record in the work tree says so.

`render` writes that for a job with `state: archived`, and `archive` writes it for a job that has no spec.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from traingen.base.diagnostics import ERROR, Diagnostic, InputError, Mark, Rule
from traingen.language.syntax.documents import read_project_bytes
from traingen.release.baseline import Damaged
from traingen.release.layout import Tree, record_path
from traingen.release.record import RunRecord, read_record, write_record
from traingen.release.released_runs import ReleasedRuns

SPEC_MISSING = Rule(
    "released-spec-missing",
    ERROR,
    "A released run has no spec",
    "The spec was deleted, its `name` or `team` was changed, or it is not checked out. traingen does not take that for "
    "a request to stop the run. Bring the spec back, or end the run with `traingen archive JOB`, which needs no spec.",
)


def read_archived(root: Path, path: str) -> set[str]:
    """The ids of the runs that have ended according to a record in the work tree."""
    try:
        return {record.id for record in read_record(read_project_bytes(root, path), path) if record.ended}
    except (Damaged, InputError):
        return set()


def report_missing(cluster: str, entries: Iterable[RunRecord]) -> Iterator[Diagnostic]:
    for team, job in dict.fromkeys((record.team, record.job) for record in entries):
        message = f"`{team}/{job}` is released on {cluster}, but no spec has that team and name"
        hint = f"restore the spec, or stop the job with `traingen archive {team}/{job}`"
        yield SPEC_MISSING.at(Mark(record_path(cluster, team, job)), message, hint=hint)


def archived_records(cluster: str, released_runs: ReleasedRuns, jobs: set[tuple[str, str]]) -> Tree:
    """The records of these jobs, by team and name, with every run ended."""
    records: dict[str, list[RunRecord]] = {}
    for record in released_runs.latest.values():
        if (record.team, record.job) in jobs:
            records.setdefault(record_path(cluster, record.team, record.job), []).append(record.end())
    return {path: write_record(entries) for path, entries in records.items()}
