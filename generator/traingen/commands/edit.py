"""`bump` and `archive`: decides which lines of which specs to set, so that the named runs are replaced or end."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from traingen.base.diagnostics import InputError, Mark, Report, UsageError
from traingen.compiler.select import check_choice, choose_runs, is_glob, is_named, matches
from traingen.compiler.workspace import Workspace
from traingen.language.matrix import label
from traingen.language.run_spec import RunSpec
from traingen.release.layout import Tree, record_path
from traingen.release.lock import locked
from traingen.release.orphans import archived_records
from traingen.release.released_runs import ReleasedRuns
from traingen.release.spec_files import CANNOT_EDIT, Setting, apply_settings
from traingen.release.write import write_files

Field = Literal["run", "state"]


class Edited(NamedTuple):
    """One edit to a job, or to one run of its matrix. `old` equals `new` if there was nothing to do."""

    subject: str
    file: str
    field: Field
    old: int | str
    new: int | str
    archived: bool


class _Target(NamedTuple):
    """The map that decides a field for some runs, or with `where` an entry of `overrides` yet to be written."""

    mark: Mark
    where: tuple[tuple[str, str], ...]


def edit_jobs(root: Path, patterns: Sequence[str], field: Field, base: str | None, report: Report) -> list[Edited]:
    """Raise `run`, or set `state: archived`. After an error no file has changed. Raise UsageError or InputError."""
    with locked(root):
        workspace = Workspace.open(root, report, base)
        every = workspace.all_specs() if workspace else []
        if workspace is None or report.has_errors:
            return []
        with workspace:
            released_runs = {name: workspace.released_runs(name) for name in workspace.cluster_names(with_removed=True)}
        settings: list[Setting] = []
        done: list[Edited] = []
        records: Tree = {}
        if field == "state":
            patterns, done, records = _archive_orphans(patterns, every, released_runs)
        chosen = _choose(every, patterns, field)
        for target, run_specs in _targets(chosen, every, patterns, field).items():
            old: int | str
            new: int | str
            if field == "run":
                old = min(spec.number for spec in run_specs)
                new = max(max(spec.number, _highest_released(spec, released_runs)) for spec in run_specs) + 1
            else:
                old, new = next((d.state for d in run_specs if d.state != "archived"), "archived"), "archived"
            if old != new:
                settings.append(Setting(target.mark, field, new, dict(target.where) or None))
            archived = all(spec.state == "archived" for spec in run_specs)
            done.append(Edited(_subject(run_specs), target.mark.file, field, old, new, archived))
        if report.failures:
            return []
        apply_settings(root, settings)
        write_files(root, records)
    return done


def _choose(every: list[RunSpec], patterns: Iterable[str], field: Field) -> list[RunSpec]:
    """Pick the runs to edit. In `bump`, a glob skips archived jobs, which have no run to replace."""
    keys = set()
    for pattern in patterns:
        run_specs = choose_runs(every, pattern)
        if field == "run" and is_glob(pattern):
            run_specs = [spec for spec in run_specs if spec.state != "archived"]
            if not run_specs:
                raise UsageError(f"every job that matches `{pattern}` is archived")
        keys |= {(spec.team.name, spec.name) for spec in run_specs}
    return [spec for spec in every if (spec.team.name, spec.name) in keys]


def _archive_orphans(
    patterns: Sequence[str], every: list[RunSpec], released_runs: dict[str, ReleasedRuns]
) -> tuple[list[str], list[Edited], Tree]:
    """End the released jobs that have no spec. Returns the patterns that are left, the edits and the new records."""
    specs = {(spec.team.name, spec.job.name) for spec in every}
    orphans = [(c, e) for c, runs in released_runs.items() for e in runs.live.values() if (e.team, e.job) not in specs]
    rest, done = [], {}
    for pattern in patterns:
        named = [(c, e) for c, e in orphans if matches(pattern, e.team, e.job) or matches(pattern, e.team, e.id)]
        teams = [spec.team.name for spec in every if is_named(pattern, spec)]
        if teams or not named:
            rest.append(pattern)
        if named:
            check_choice(pattern, teams + [entry.team for _, entry in named], ())
        for cluster, entry in named:
            path = record_path(cluster, entry.team, entry.job)
            done[cluster, entry.team, entry.job] = Edited(
                f"{entry.team}/{entry.job}", path, "state", "active", "archived", True
            )
    records: Tree = {}
    for cluster, runs in released_runs.items():
        records |= archived_records(cluster, runs, {(team, job) for place, team, job in done if place == cluster})
    return rest, list(done.values()), records


def _highest_released(spec: RunSpec, released_runs: dict[str, ReleasedRuns]) -> int:
    """Return the highest released number of a run. After a revert, the spec's next one may have run already."""
    last = released_runs[spec.cluster.name].blocking(spec.team.name, spec.team.namespace, spec.name, spec.id, 0)
    return last.number if last else 0


def _targets(
    chosen: list[RunSpec], every: list[RunSpec], patterns: Sequence[str], field: Field
) -> dict[_Target, list[RunSpec]]:
    shared = set(_must_stay(chosen, every, patterns, field))
    targets: dict[_Target, list[RunSpec]] = {}
    for spec in chosen:
        _refuse_overlay(spec, field)
        mark, job = _decider(spec, field), spec.job
        if mark in shared:
            where = tuple((key, label(value).text) for key, value in spec.combination.items())
            target = _Target(job.document.mark, where)
        else:
            target = _Target(mark, ())
        targets.setdefault(target, []).append(spec)
    return targets


def _must_stay(chosen: list[RunSpec], every: list[RunSpec], patterns: Sequence[str], field: Field) -> Iterator[Mark]:
    """Find the maps that also decide the field for runs that were not chosen, or that the matrix may get later."""
    names = {(spec.team.name, spec.name) for spec in chosen}
    jobs: dict[tuple[str, str], list[RunSpec]] = {(spec.team.name, spec.job.name): [] for spec in chosen}
    for spec in every:
        jobs.get((spec.team.name, spec.job.name), []).append(spec)
    for (team, name), run_specs in jobs.items():
        if not any(matches(pattern, team, name) for pattern in patterns):
            others = [spec for spec in run_specs if (team, spec.name) not in names]
            yield from (_decider(spec, field) for spec in others)
            if others or len({spec.name for spec in run_specs}) == 1:
                yield run_specs[0].job.document.mark


def _subject(run_specs: list[RunSpec]) -> str:
    first, alone = run_specs[0], len({spec.name for spec in run_specs}) == 1
    return f"{first.team.name}/{first.name if alone else first.job.name}"


def _decider(spec: RunSpec, field: Field) -> Mark:
    """Find the map that sets the field for this run: the last such entry of `overrides`, or else the job."""
    return next((entry.mark for entry in reversed(spec.overrides) if field in entry.entries), spec.job.document.mark)


def _refuse_overlay(spec: RunSpec, field: Field) -> None:
    node = spec.fields.entries.get(field)
    overlays = spec.project.layers[spec.cluster.name].overlays
    if (
        node
        and spec.state != "archived"
        and any(field in f.entries and f.entries[field].mark == node.mark for _, f in overlays)
    ):
        message = f"this overlay sets the `{field}` of `{spec.name}` on {spec.cluster.name}, and wins over the job"
        raise InputError(CANNOT_EDIT.at(node.mark, message, hint="change it here, or remove it", path=field))
