"""`bump` and `archive`: which lines of which specs to set, so that the runs named are replaced or end."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from traingen.base.diagnostics import InputError, Mark, Report, UsageError
from traingen.pipeline.released import ledgers_of
from traingen.pipeline.select import check_choice, choose_drafts, is_glob, is_named, matches
from traingen.release.layout import Tree, record_path
from traingen.release.ledger import Ledger
from traingen.release.lock import locked
from traingen.release.orphans import archived_records
from traingen.release.spec_files import CANNOT_EDIT, Setting, apply_settings
from traingen.release.write import write_files
from traingen.spec.draft import Draft, draft_runs
from traingen.spec.matrix import label
from traingen.spec.project import load_project

Field = Literal["run", "state"]


class Edited(NamedTuple):
    """`subject` is `team/name`, of a job or of one run of its matrix. `old` equals `new` where nothing was to do."""

    subject: str
    file: str
    field: Field
    old: int | str
    new: int | str
    archived: bool


class _Target(NamedTuple):
    """The map that decides a field for some runs; with `where`, an entry of `overrides` that is yet to be written."""

    mark: Mark
    where: tuple[tuple[str, str], ...]


def edit_jobs(root: Path, patterns: Sequence[str], field: Field, base: str | None, report: Report) -> list[Edited]:
    """Raises `run`, or sets `state: archived`. After an error no file has changed. Raises UsageError and InputError."""
    with locked(root):
        project = load_project(root, report)
        every = [d for each in project.clusters.values() for d in draft_runs(project, each, report)] if project else []
        if project is None or report.failures:
            return []
        ledgers = ledgers_of(project, every, base, report)
        settings: list[Setting] = []
        done: list[Edited] = []
        records: Tree = {}
        if field == "state":
            patterns, done, records = _archive_orphans(patterns, every, ledgers)
        chosen = _choose(every, patterns, field)
        for target, drafts in _targets(chosen, every, patterns, field).items():
            old: int | str
            new: int | str
            if field == "run":
                old = min(draft.number for draft in drafts)
                new = max(max(draft.number, _highest_released(draft, ledgers)) for draft in drafts) + 1
            else:
                old, new = next((d.state for d in drafts if d.state != "archived"), "archived"), "archived"
            if old != new:
                settings.append(Setting(target.mark, field, new, dict(target.where) or None))
            archived = all(draft.state == "archived" for draft in drafts)
            done.append(Edited(_subject(drafts), target.mark.file, field, old, new, archived))
        if report.failures:
            return []
        apply_settings(root, settings)
        write_files(root, records)
    return done


def _choose(every: list[Draft], patterns: Iterable[str], field: Field) -> list[Draft]:
    """A glob passes over archived jobs when it bumps: they have no run to replace."""
    keys = set()
    for pattern in patterns:
        drafts = choose_drafts(every, pattern)
        if field == "run" and is_glob(pattern):
            drafts = [draft for draft in drafts if draft.state != "archived"]
            if not drafts:
                raise UsageError(f"every job that matches `{pattern}` is archived")
        keys |= {(draft.team.name, draft.name) for draft in drafts}
    return [draft for draft in every if (draft.team.name, draft.name) in keys]


def _archive_orphans(
    patterns: Sequence[str], every: list[Draft], ledgers: dict[str, Ledger]
) -> tuple[list[str], list[Edited], Tree]:
    """End the released jobs that have no spec. Returns the patterns that are left, the edits and the new records."""
    specs = {(draft.team.name, draft.job.name) for draft in every}
    orphans = [(c, e) for c, ledger in ledgers.items() for e in ledger.live.values() if (e.team, e.job) not in specs]
    rest, done = [], {}
    for pattern in patterns:
        named = [(c, e) for c, e in orphans if matches(pattern, e.team, e.job) or matches(pattern, e.team, e.id)]
        teams = [draft.team.name for draft in every if is_named(pattern, draft)]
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
    for cluster, ledger in ledgers.items():
        records |= archived_records(cluster, ledger, {(team, job) for place, team, job in done if place == cluster})
    return rest, list(done.values()), records


def _highest_released(draft: Draft, ledgers: dict[str, Ledger]) -> int:
    """After a revert, the next number in the spec may be one that has run already."""
    last = ledgers[draft.cluster.name].blocking(draft.team.name, draft.team.namespace, draft.name, draft.id, 0)
    return last.number if last else 0


def _targets(
    chosen: list[Draft], every: list[Draft], patterns: Sequence[str], field: Field
) -> dict[_Target, list[Draft]]:
    shared = set(_must_stay(chosen, every, patterns, field))
    targets: dict[_Target, list[Draft]] = {}
    for draft in chosen:
        _refuse_overlay(draft, field)
        mark, job = _decider(draft, field), draft.job
        if mark in shared:
            where = tuple((key, label(value).text) for key, value in draft.combination.items())
            target = _Target(job.document.mark, where)
        else:
            target = _Target(mark, ())
        targets.setdefault(target, []).append(draft)
    return targets


def _must_stay(chosen: list[Draft], every: list[Draft], patterns: Sequence[str], field: Field) -> Iterator[Mark]:
    """The maps that also decide the field for runs that were not chosen, or that the matrix may get later."""
    names = {(draft.team.name, draft.name) for draft in chosen}
    jobs: dict[tuple[str, str], list[Draft]] = {(draft.team.name, draft.job.name): [] for draft in chosen}
    for draft in every:
        jobs.get((draft.team.name, draft.job.name), []).append(draft)
    for (team, name), drafts in jobs.items():
        if not any(matches(pattern, team, name) for pattern in patterns):
            others = [draft for draft in drafts if (team, draft.name) not in names]
            yield from (_decider(draft, field) for draft in others)
            if others or len({draft.name for draft in drafts}) == 1:
                yield drafts[0].job.document.mark


def _subject(drafts: list[Draft]) -> str:
    first, alone = drafts[0], len({draft.name for draft in drafts}) == 1
    return f"{first.team.name}/{first.name if alone else first.job.name}"


def _decider(draft: Draft, field: Field) -> Mark:
    """The last entry of `overrides` that sets the field for this run, or else the job."""
    return next((entry.mark for entry in reversed(draft.overrides) if field in entry.entries), draft.job.document.mark)


def _refuse_overlay(draft: Draft, field: Field) -> None:
    node = draft.fields.entries.get(field)
    overlays = draft.project.layers[draft.cluster.name].overlays
    if (
        node
        and draft.state != "archived"
        and any(field in f.entries and f.entries[field].mark == node.mark for _, f in overlays)
    ):
        message = f"this overlay sets the `{field}` of `{draft.name}` on {draft.cluster.name}, and wins over the job"
        raise InputError(CANNOT_EDIT.at(node.mark, message, hint="change it here, or remove it", path=field))
