"""The work for one run. It depends on no other run, and its result is plain values."""

from typing import Any, NamedTuple

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, WARNING, InputError, Report, Rule
from traingen.base.words import listing
from traingen.catalog.versions import format_version
from traingen.compiler.check import check_run
from traingen.kube.kueue.workload import Workload
from traingen.kube.model import ClusterModel
from traingen.language.resolve import resolve_run
from traingen.language.run import Run
from traingen.language.run_spec import RunSpec
from traingen.lower.outputs.run import lower_run
from traingen.release.applications import names_taken
from traingen.release.baseline import Baseline
from traingen.release.changes import Action, Change
from traingen.release.endings import matrix_digest
from traingen.release.layout import Identity, Tree, run_folder
from traingen.release.match import RunMatch
from traingen.release.record import RunRecord
from traingen.release.released_runs import load_run, run_paths
from traingen.release.run_files import RunFiles, claims_named
from traingen.release.shipped import shipped_files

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

    entry: RunRecord
    released: bool
    files: Tree
    identities: list[Identity]
    previous: Data | None
    priority: str | None
    demands: list[Workload]
    changes: list[Change]
    claims: frozenset[str]


class FrozenRun(NamedTuple):
    """`run` is what today's spec gives, and `files` what goes to the cluster. Either is None after an error."""

    run: Run | None
    files: RunFiles | None
    changes: list[Change]
    previous: Data | None = None

    @property
    def reached(self) -> bool:
        return all(change.action != "unreached" for change in self.changes)


def compile_run(
    match: RunMatch, model: ClusterModel, baseline: Baseline, report: Report, doubts: Report
) -> RunResult | None:
    """None after an error. What is found in a released run goes to `doubts`: one old run must not block everybody."""
    spec, released = match.spec, match.released is not None
    found = doubts if released else report
    frozen = freeze(spec, released, baseline, report, found)
    today = frozen.files
    if today is None:
        return None
    demands = check_frozen(spec, frozen, model, found)
    return RunResult(
        entry=_entry(match, today.workload, model),
        released=released,
        files=today.tree(*_place(spec)),
        identities=list(names_taken(today.objects)),
        previous=frozen.previous,
        priority=today.priority,
        demands=[] if today.suspended else demands,
        changes=frozen.changes,
        claims=frozenset(() if frozen.reached else claims_named(today.objects)),
    )


def freeze(spec: RunSpec, released: bool, baseline: Baseline, report: Report, found: Report) -> FrozenRun:
    """A run's files: fresh, or as released. `found` takes the faults of its spec, and `report` those of its release."""
    run = resolve_run(spec, found)
    fresh = run and _lower(run, found)
    if not released:
        return FrozenRun(run, fresh, [_change(spec, "start", "suspended" if spec.state == "suspended" else "")])
    if fresh and _is_released(fresh.tree(*_place(spec)), spec, baseline):
        return FrozenRun(run, fresh, [])
    before = _load(spec, baseline, report)
    if before is None:
        return FrozenRun(run, None, [])
    today = _with_priority(before, _in_state(before, spec), spec, found)
    if today.priority != before.priority:  # it is applied, so it must exist
        report.extend(lack for lack in spec.deferred_errors if lack.path == "priority")
    updated = not before.withheld and not today.withheld and before.workload != today.workload
    return FrozenRun(run, today, _changes(spec, before, today, fresh), before.workload if updated else None)


def check_frozen(spec: RunSpec, frozen: FrozenRun, model: ClusterModel, found: Report) -> list[Workload]:
    """A suspended run is judged as it will be when it resumes."""
    assert frozen.files is not None
    active = frozen.files.with_state(suspended=False, queued=spec.team.queue is not None)
    return check_run(spec, active.objects, model, found, frozen.run if frozen.reached else None)


def remember_run(result: RunResult) -> tuple[Any, ...] | None:
    """What `recall_run` needs, as plain values; None if the result depends on a change to the released run."""
    reasons = {change.action: change.reason for change in result.changes}
    if reasons.keys() <= {"start", "unreached"}:
        return result.files, result.identities, result.priority, reasons.get("unreached"), result.claims
    return None


def recall_run(match: RunMatch, remembered: tuple[Any, ...], baseline: Baseline) -> RunResult | None:
    """What `compile_run` gives for the same inputs, provided that the remembered files are the released ones."""
    files, identities, priority, unreached, claims = remembered
    spec, _, released = match
    if not (released and released.inputs and _is_released(files, spec, baseline)):
        return None
    entry = released._replace(matrix=matrix_digest(spec.job))
    changes = [] if unreached is None else [_change(spec, "unreached", unreached)]
    return RunResult(entry, True, files, identities, None, priority, [], changes, claims)


def _lower(run: Run, report: Report) -> RunFiles | None:
    try:
        return _in_state(RunFiles.fresh(lower_run(run).all), run.spec)
    except InputError as error:
        report.add(error.diagnostic)
        return None


def _with_priority(before: RunFiles, files: RunFiles, spec: RunSpec, report: Report) -> RunFiles:
    if spec.team.queue is None:
        return files
    if files.priority and not spec.priority and not before.withheld and not files.withheld:
        message = f"`{spec.id}` keeps priority `{files.priority}`: Kueue does not let a job lose its priority"
        kept = PRIORITY_KEPT.at(spec.mark("name"), message, hint="set another `priority`, or bump the job")
        report.extend(spec.heeded([kept]))
        return files
    return files.with_priority(spec.priority)


def _in_state(files: RunFiles, spec: RunSpec) -> RunFiles:
    return files.with_state(suspended=spec.state == "suspended", queued=spec.team.queue is not None)


def _place(spec: RunSpec) -> tuple[str, str, str]:
    return spec.cluster.name, spec.team.name, spec.id


def _is_released(tree: Tree, spec: RunSpec, baseline: Baseline) -> bool:
    return len(tree) == len(run_paths(baseline, *_place(spec))) and all(map(baseline.holds, tree, tree.values()))


def _load(spec: RunSpec, baseline: Baseline, report: Report) -> RunFiles | None:
    place = _place(spec)
    loaded = load_run(baseline, *place, report)
    if loaded is None:
        return None
    files = RunFiles.released(loaded)
    if files is None:
        message = f"`{spec.id}` is on record as released, but in `{baseline.name}` {run_folder(*place)} lacks the job"
        hint = f"Argo CD has pruned it: archive it, or set `run: {spec.number + 1}` to start it again"
        report.add(RELEASED_RUN_MISSING.at(spec.mark("name"), message, hint=hint))
    return files


def _changes(spec: RunSpec, before: RunFiles, today: RunFiles, fresh: RunFiles | None) -> list[Change]:
    changes = []
    if today.suspended != before.suspended:
        lost = "its pods are deleted"
        if today.withheld:
            lost = "its logs, `scratch` volumes and place in the queue are lost"
        changes.append(_change(spec, "suspend", lost) if today.suspended else _change(spec, "resume"))
    if today.priority != before.priority:
        changes.append(_change(spec, "prioritize", f"{before.priority or 'none'} -> {today.priority or 'none'}"))
    if fresh is None or _by_name(fresh) != _by_name(today):
        changes.append(_change(spec, "unreached", _describe_file_edits(spec, today, fresh) if fresh else ""))
    return changes


def _describe_file_edits(spec: RunSpec, released: RunFiles, fresh: RunFiles) -> str:
    old, new = shipped_files(released.objects), shipped_files(fresh.objects)
    edited = listing(f"`{path}`" for path in sorted(old.keys() | new.keys()) if old.get(path) != new.get(path))
    return edited and f"{edited} changed; to train with that, run `traingen bump {spec.team.name}/{spec.name}`"


def _by_name(files: RunFiles) -> dict[str, Data]:
    return {name: file.data for name, file in files.files.items()}


def _change(spec: RunSpec, action: Action, reason: str = "") -> Change:
    return Change(action, spec.cluster.name, spec.team.name, spec.id, reason)


def _entry(match: RunMatch, workload: Data, model: ClusterModel) -> RunRecord:
    spec, inputs, released = match
    if released and released.inputs:
        return released._replace(matrix=matrix_digest(spec.job))
    trainer = model.stack.trainer if workload["kind"] == "TrainJob" else None
    runtime = dig(workload, "spec", "runtimeRef", "name", default=spec.id)
    return RunRecord(
        spec.team.name,
        spec.job.name,
        spec.id,
        spec.number,
        spec.team.namespace,
        queued=spec.team.queue is not None,
        trainer=format_version(trainer) if trainer else "",
        shared_runtime="" if runtime == spec.id else runtime,
        inputs=inputs.document,
        files=inputs.files,
        matrix=matrix_digest(spec.job),
    )
