"""Which of today's runs are released ones, and whether the others may start."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from traingen.base.diagnostics import ERROR, WARNING, Diagnostic, Report, Rule
from traingen.release.baseline import Baseline
from traingen.release.claims import without_resizes
from traingen.release.departures import has_expression
from traingen.release.layout import run_folder
from traingen.release.ledger import Ledger
from traingen.release.record import Entry
from traingen.spec.draft import Draft
from traingen.spec.own_inputs import OwnInputs, own_inputs

RELEASED_RUN_EDITED = Rule(
    "released-run-edited",
    ERROR,
    "A job was edited after its run was released",
    "The cluster refuses most edits to a job, and restarts it for the rest, so a released run never changes. To train "
    "with the edit, raise `run` (`traingen bump JOB`): the old run stops, and a new one starts with the same `keep` "
    "volumes. `state`, `priority`, `ignore`, `cluster`, a `keep` size and comments may change at any time.",
)
RUN_ID_REUSED = Rule(
    "run-id-reused",
    ERROR,
    "A run that has been released before would start again",
    "Lowering `run`, reverting a commit, un-archiving a job and restoring a deleted spec all bring back an old run "
    "id. Argo CD would create it afresh, and it would train again over its own checkpoints. If another run is what you "
    "want, give it a new number: `traingen bump JOB` picks the next free one.",
)
RUN_ID_IN_HISTORY = Rule(
    "run-id-in-history",
    ERROR,
    "A new run has an id that the released branch held before",
    "The earlier run was removed together with its record, as a `git revert` that skips `render --check` does. "
    "The new run would train over the old one's checkpoints: `traingen bump JOB` gives it an id of its own. If the "
    "team's whole folder was removed, Argo CD has pruned nothing and the run may still be going, so this is a warning.",
)

_MOST_NAMED = 8


class Candidate(NamedTuple):
    """A run that is to be on the cluster. `released` is its entry, if it is there already."""

    draft: Draft
    inputs: OwnInputs
    released: Entry | None


def find_candidates(drafts: Iterable[Draft], ledger: Ledger, report: Report) -> list[Candidate]:
    """Leaves out archived and broken drafts. One that is refused here is kept, as new, so that it is checked too."""
    candidates = []
    edited: dict[tuple[str, str, int], list[Draft]] = {}
    reused: dict[tuple[str, str, int, int, bool], list[tuple[Draft, Entry]]] = {}
    sizes: dict[tuple[str, str], int] = {}
    for draft in drafts:
        if draft.broken or draft.state == "archived":
            continue
        inputs = own_inputs(draft)
        team, job = draft.team.name, draft.job.name
        sizes[team, job] = sizes.get((team, job), 0) + 1
        entry = ledger.live.get((team, draft.id))
        if entry is None:
            if last := ledger.blocking(team, draft.team.namespace, draft.name, draft.id, draft.number):
                reused.setdefault((team, job, draft.number, last.number, last.ended), []).append((draft, last))
        elif _is_edited(draft, inputs, entry):
            edited.setdefault((team, job, draft.number), []).append(draft)
            entry = None
        candidates.append(Candidate(draft, inputs, entry))
    for (team, job, _), group in edited.items():
        report.add(_edited(group, whole=len(group) == sizes[team, job]))
    for (team, job, *_), pairs in reused.items():
        report.add(_reused([draft for draft, _ in pairs], pairs[0][1], whole=len(pairs) == sizes[team, job]))
    return candidates


def _is_edited(draft: Draft, inputs: OwnInputs, entry: Entry) -> bool:
    return entry.inputs not in ("", inputs.document) and entry.inputs != own_inputs(without_resizes(draft)).document


def check_history(drafts: list[Draft], baseline: Baseline) -> Iterator[Diagnostic]:
    """For new runs that no record speaks against. A revert takes the record away with the run; history keeps both."""
    folders = {run_folder(draft.cluster.name, draft.team.name, draft.id): draft for draft in drafts}
    deleted = baseline.deletions(list(folders))
    for folder, commit in {path.rpartition("/")[0]: commit for path, commit in deleted.items()}.items():
        if draft := folders.get(folder):
            message = f"`{draft.id}` was in `{baseline.name}` until commit {commit}, which left no record of it"
            bump = f"`traingen bump {draft.team.name}/{draft.name}`"
            hint = f"if it was ever synced, it would train again over its own checkpoints: run {bump}"
            found = _at_run(RUN_ID_IN_HISTORY, draft, message, hint)
            was_pruned = baseline.paths(folder.rpartition("/")[0], "")
            yield from draft.heeded([found if was_pruned else found._replace(severity=WARNING)])


def _edited(drafts: list[Draft], *, whole: bool) -> Diagnostic:
    first = drafts[0]
    message = f"{_subject(drafts)} released and cannot change, but its spec was edited"
    hint = f"to stop it and train with the edit, {_bump(drafts, first.number + 1, whole)}; or undo the edit"
    found = _at_run(RELEASED_RUN_EDITED, first, message, hint)
    if has_expression(first.job.document.mapping("matrix")):
        return found._replace(details=("its matrix values are part of its spec, with the `vars` that they use",))
    return found


def _reused(drafts: list[Draft], last: Entry, *, whole: bool) -> Diagnostic:
    first = drafts[0]
    hint = f"for a new run, {_bump(drafts, last.number + 1, whole)}"
    if last.team != first.team.name:
        message = f"{_subject(drafts)} taken: team {last.team} has released `{last.id}` in namespace `{last.namespace}`"
    elif first.number < last.number:
        message = (
            f"`run` goes back from {last.number} to {first.number}: `{first.id}` would train over later checkpoints"
        )
        if not last.ended:
            hint += f"; to leave `{last.id}` running, keep its spec as released, with `run: {last.number}`"
    else:
        ended = (
            "was released and has ended; it" if len(drafts) == 1 else f"and {len(drafts) - 1:,} more have ended; each"
        )
        message = f"`{first.id}` {ended} would train again over its own checkpoints"
    return _at_run(RUN_ID_REUSED, first, message, hint)


def _subject(drafts: list[Draft]) -> str:
    return f"`{drafts[0].id}` is" if len(drafts) == 1 else f"{len(drafts):,} runs of `{drafts[0].job.name}` are"


def _bump(drafts: list[Draft], number: int, whole: bool) -> str:
    first = drafts[0]
    if whole:
        return f"set `run: {number}` (`traingen bump {first.team.name}/{first.job.name}`)"
    names = " ".join(f"{draft.team.name}/{draft.name}" for draft in drafts[:_MOST_NAMED])
    more = f", and then the other {len(drafts) - _MOST_NAMED:,}" if drafts[_MOST_NAMED:] else ""
    return f"set `run: {number}` in `overrides` (`traingen bump {names}`{more})"


def _at_run(rule: Rule, draft: Draft, message: str, hint: str) -> Diagnostic:
    field = "run" if "run" in draft.fields.entries else "name"
    return rule.at(draft.mark(field), message, hint=hint, path="run")
