"""The work for one run. It depends on no other run, and its result is plain values."""

from typing import Any, NamedTuple

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, WARNING, InputError, Report, Rule
from traingen.base.words import listing
from traingen.catalog.profiles import format_version
from traingen.kube.kueue.workload import Workload
from traingen.kube.world import World
from traingen.lower.workload.check import check_run
from traingen.lower.workload.run import lower_run
from traingen.release.applications import names_taken
from traingen.release.baseline import Baseline
from traingen.release.changes import Action, Change
from traingen.release.departures import matrix_digest
from traingen.release.layout import Identity, Tree, run_folder
from traingen.release.ledger import load_run, run_paths
from traingen.release.record import Entry
from traingen.release.seal import RunFiles, claims_named
from traingen.release.shipped import shipped_files
from traingen.release.succession import Candidate
from traingen.spec.draft import Draft
from traingen.spec.resolve import resolve_run
from traingen.spec.run import Run

RELEASED_RUN_MISSING = Rule(
    "released-run-missing",
    ERROR,
    "A released run's manifest was deleted by hand",
    "The record says that the run is out, but the released branch no longer holds its TrainJob or JobSet, so Argo CD "
    "has pruned it. Rendering it again would restart the training. Archive the job, or bump it for a new run.",
)
PRIORITY_KEPT = Rule(
    "priority-kept",
    WARNING,
    "A released run keeps the priority that its spec no longer gives",
    "Kueue lets a job change its priority class, but never lose it, and the refused update would fail every sync. "
    "Give the job another `priority`, or bump it.",
)


class RunResult(NamedTuple):
    """`demands` is what the run asks of its queue, and `previous` the released TrainJob or JobSet where it is updated.

    `claims` is filled only for a run that a shared edit does not reach: the claims that it still mounts.
    """

    entry: Entry
    released: bool
    files: Tree
    identities: list[Identity]
    previous: Data | None
    priority: str | None
    demands: list[Workload]
    changes: list[Change]
    claims: frozenset[str]


class Settled(NamedTuple):
    """`run` is what today's spec gives, and `files` what goes to the cluster. Either is None after an error."""

    run: Run | None
    files: RunFiles | None
    changes: list[Change]
    previous: Data | None = None

    @property
    def reached(self) -> bool:
        return all(change.action != "unreached" for change in self.changes)


def compile_run(
    candidate: Candidate, world: World, baseline: Baseline, report: Report, doubts: Report
) -> RunResult | None:
    """None after an error. What is found in a released run goes to `doubts`: one old run must not block everybody."""
    draft, released = candidate.draft, candidate.released is not None
    found = doubts if released else report
    settled = settle_run(draft, released, baseline, report, found)
    today = settled.files
    if today is None:
        return None
    demands = check_settled(draft, settled, world, found)
    return RunResult(
        entry=_entry(candidate, today.workload, world),
        released=released,
        files=today.tree(*_place(draft)),
        identities=list(names_taken(today.objects)),
        previous=settled.previous,
        priority=today.priority,
        demands=[] if today.suspended else demands,
        changes=settled.changes,
        claims=frozenset(() if settled.reached else claims_named(today.objects)),
    )


def settle_run(draft: Draft, released: bool, baseline: Baseline, report: Report, found: Report) -> Settled:
    """A run's files: fresh, or as released. `found` takes the faults of its spec, and `report` those of its release."""
    run = resolve_run(draft, found)
    fresh = run and _lower(run, found)
    if not released:
        return Settled(run, fresh, [_change(draft, "start", "suspended" if draft.state == "suspended" else "")])
    if fresh and _is_released(fresh.tree(*_place(draft)), draft, baseline):
        return Settled(run, fresh, [])
    before = _load(draft, baseline, report)
    if before is None:
        return Settled(run, None, [])
    today = _with_priority(before, _in_state(before, draft), draft, found)
    if today.priority != before.priority:  # it is applied, so it must exist
        report.extend(lack for lack in draft.lacks if lack.path == "priority")
    updated = not before.withheld and not today.withheld and before.workload != today.workload
    return Settled(run, today, _changes(draft, before, today, fresh), before.workload if updated else None)


def check_settled(draft: Draft, settled: Settled, world: World, found: Report) -> list[Workload]:
    """A suspended run is judged as it will be when it resumes."""
    assert settled.files is not None
    active = settled.files.with_state(suspended=False, queued=draft.team.queue is not None)
    return check_run(draft, active.objects, world, found, settled.run if settled.reached else None)


def remember_run(result: RunResult) -> tuple[Any, ...] | None:
    """What `recall_run` needs, as plain values; None if the result depends on a change to the released run."""
    reasons = {change.action: change.reason for change in result.changes}
    if reasons.keys() <= {"start", "unreached"}:
        return result.files, result.identities, result.priority, reasons.get("unreached"), result.claims
    return None


def recall_run(candidate: Candidate, remembered: tuple[Any, ...], baseline: Baseline) -> RunResult | None:
    """What `compile_run` gives for the same inputs, provided that the remembered files are the released ones."""
    files, identities, priority, unreached, claims = remembered
    draft, _, released = candidate
    if not (released and released.inputs and _is_released(files, draft, baseline)):
        return None
    entry = released._replace(matrix=matrix_digest(draft.job))
    changes = [] if unreached is None else [_change(draft, "unreached", unreached)]
    return RunResult(entry, True, files, identities, None, priority, [], changes, claims)


def _lower(run: Run, report: Report) -> RunFiles | None:
    try:
        return _in_state(RunFiles.fresh(lower_run(run)), run.draft)
    except InputError as error:
        report.add(error.diagnostic)
        return None


def _with_priority(before: RunFiles, files: RunFiles, draft: Draft, report: Report) -> RunFiles:
    if draft.team.queue is None:
        return files
    if files.priority and not draft.priority and not before.withheld and not files.withheld:
        message = f"`{draft.id}` keeps priority `{files.priority}`: Kueue does not let a job lose its priority"
        kept = PRIORITY_KEPT.at(draft.mark("name"), message, hint="set another `priority`, or bump the job")
        report.extend(draft.heeded([kept]))
        return files
    return files.with_priority(draft.priority)


def _in_state(files: RunFiles, draft: Draft) -> RunFiles:
    return files.with_state(suspended=draft.state == "suspended", queued=draft.team.queue is not None)


def _place(draft: Draft) -> tuple[str, str, str]:
    return draft.cluster.name, draft.team.name, draft.id


def _is_released(tree: Tree, draft: Draft, baseline: Baseline) -> bool:
    return len(tree) == len(run_paths(baseline, *_place(draft))) and all(map(baseline.holds, tree, tree.values()))


def _load(draft: Draft, baseline: Baseline, report: Report) -> RunFiles | None:
    place = _place(draft)
    loaded = load_run(baseline, *place, report)
    if loaded is None:
        return None
    files = RunFiles.released(loaded)
    if files is None:
        message = f"`{draft.id}` is on record as released, but in `{baseline.name}` {run_folder(*place)} lacks the job"
        hint = f"Argo CD has pruned it: archive it, or set `run: {draft.number + 1}` to start it again"
        report.add(RELEASED_RUN_MISSING.at(draft.mark("name"), message, hint=hint))
    return files


def _changes(draft: Draft, before: RunFiles, today: RunFiles, fresh: RunFiles | None) -> list[Change]:
    changes = []
    if today.suspended != before.suspended:
        lost = "its pods are deleted"
        if today.withheld:
            lost = "its logs, `scratch` volumes and place in the queue are lost"
        changes.append(_change(draft, "suspend", lost) if today.suspended else _change(draft, "resume"))
    if today.priority != before.priority:
        changes.append(_change(draft, "prioritize", f"{before.priority or 'none'} -> {today.priority or 'none'}"))
    if fresh is None or _by_name(fresh) != _by_name(today):
        changes.append(_change(draft, "unreached", _describe_file_edits(draft, today, fresh) if fresh else ""))
    return changes


def _describe_file_edits(draft: Draft, released: RunFiles, fresh: RunFiles) -> str:
    old, new = shipped_files(released.objects), shipped_files(fresh.objects)
    edited = listing(f"`{path}`" for path in sorted(old.keys() | new.keys()) if old.get(path) != new.get(path))
    return edited and f"{edited} changed; to train with that, run `traingen bump {draft.team.name}/{draft.name}`"


def _by_name(files: RunFiles) -> dict[str, Data]:
    return {name: file.data for name, file in files.files.items()}


def _change(draft: Draft, action: Action, reason: str = "") -> Change:
    return Change(action, draft.cluster.name, draft.team.name, draft.id, reason)


def _entry(candidate: Candidate, workload: Data, world: World) -> Entry:
    draft, inputs, released = candidate
    if released and released.inputs:
        return released._replace(matrix=matrix_digest(draft.job))
    trainer = world.stack.trainer if workload["kind"] == "TrainJob" else None
    runtime = dig(workload, "spec", "runtimeRef", "name", default=draft.id)
    return Entry(
        draft.team.name,
        draft.job.name,
        draft.id,
        draft.number,
        draft.team.namespace,
        queued=draft.team.queue is not None,
        trainer=format_version(trainer) if trainer else "",
        shared_runtime="" if runtime == draft.id else runtime,
        inputs=inputs.document,
        files=inputs.files,
        matrix=matrix_digest(draft.job),
    )
