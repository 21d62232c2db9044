"""Limits the total size of a cluster's runs, since a small spec is multiplied by its matrix and its steps."""

from traingen.base import limits
from traingen.base.diagnostics import InputError
from traingen.base.files import LIMIT_EXCEEDED
from traingen.base.nodes import Mapping, mark_at, size_of
from traingen.language.fields import CODE_FIELDS, fields_with
from traingen.language.jobs import Job
from traingen.language.shipped_entries import readable_entries
from traingen.language.shipped_files import ShippedFiles

_PART_FIELDS = frozenset(fields_with(parts=True))


class Budget:
    """Counts a cluster's runs and their values. Raises InputError at the job that exceeds a limit."""

    def __init__(self, cluster: str, shipped_files: ShippedFiles) -> None:
        self._cluster = cluster
        self._shipped_files = shipped_files
        self._runs = 0
        self._values = 0

    def add_runs(self, job: Job, runs: int) -> None:
        self._runs += runs
        if self._runs > limits.RUNS_PER_CLUSTER:
            problem = f"has more than the {limits.RUNS_PER_CLUSTER:,} runs allowed"
            raise self._limit_error(job, problem, "delete the specs of archived jobs, or split the project")

    def add_fields(self, job: Job, fields: Mapping, ships: bool) -> None:
        """Count the fields of one run, as if each of its steps and roles inherited them all."""
        parts = parts_of(fields)
        own = fields.without(*_PART_FIELDS) if parts else fields
        self._values += size_of(own) * (1 + len(parts)) + sum(map(size_of, parts))
        if ships:
            self._values += sum(_count_shipped(each, self._shipped_files.for_job(fields)) for each in (fields, *parts))
        if self._values > limits.VALUES_PER_CLUSTER:
            problem = f"has runs whose fields and files add up to more than {limits.VALUES_PER_CLUSTER:,} values"
            raise self._limit_error(
                job, problem, "every run of a sweep has its own copy: use `git` or an image for code"
            )

    def _limit_error(self, job: Job, problem: str, hint: str) -> InputError:
        message = f"with {job.name}, cluster {self._cluster} {problem}"
        return InputError(LIMIT_EXCEEDED.at(mark_at(job.document, ("name",)), message, hint=hint, path="name"))


def _count_shipped(fields: Mapping, shipped_files: ShippedFiles) -> int:
    size = 0
    if not CODE_FIELDS.isdisjoint(fields.entries):
        for _, files in readable_entries(fields, shipped_files):
            copied = () if shipped_files.by_git else files.values()
            size += len(files) + sum(map(len, copied)) // limits.CHARACTERS_PER_VALUE
    return size


def parts_of(fields: Mapping) -> list[Mapping]:
    """Return a job's steps, services and roles as they are written."""
    if _PART_FIELDS.isdisjoint(fields.entries):
        return []
    named = (*fields.mapping("services").entries.values(), *fields.mapping("roles").entries.values())
    return [part for part in (*fields.sequence("before"), *named) if isinstance(part, Mapping)]
