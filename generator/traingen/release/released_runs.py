"""What the baseline says of one cluster's runs, past and present."""

from collections.abc import Iterable, Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import WARNING, Mark, Report, Rule
from traingen.kube.names import QUEUE_NAME
from traingen.language.run_spec import RunSpec
from traingen.lower.metadata import JOB_LABEL
from traingen.release.baseline import Baseline, read_object
from traingen.release.layout import (
    CLAIMS,
    WITHHELD,
    Tree,
    cluster_folder,
    is_generated,
    record_path,
    run_folder,
    withheld_folder,
)
from traingen.release.record import RunRecord, read_record, run_number, write_record
from traingen.release.run_files import is_workload

RECORD_MISSING = Rule(
    "record-missing",
    WARNING,
    "A released run has no record",
    "The run's manifests are on the released branch, but its record under `released/` was deleted or lost in a merge. "
    "The manifests stay as they are and the record is made again, from today's spec: an edit to the job since its "
    "release can no longer be noticed, and reaches it only with `traingen bump`.",
)


class ReleasedRuns:
    """`latest` holds the last run of each team and name. `live` are those that have not ended."""

    def __init__(self, entries: Iterable[RunRecord]) -> None:
        ordered = sorted(entries, key=lambda record: (record.number, not record.ended))
        self.latest = {(record.team, record.name): record for record in ordered}
        self.live = {(record.team, record.id): record for record in ordered if not record.ended}
        self._in_namespace = {(e.namespace, name): e for e in ordered for name in (e.name, e.id)}

    def is_live(self, spec: RunSpec) -> bool:
        return (spec.team.name, spec.id) in self.live

    def blocking(self, team: str, namespace: str, name: str, run_id: str, number: int) -> RunRecord | None:
        """The released run that a new one of this number does not come after. Teams may share a namespace."""
        earlier = (self.latest.get((team, name)), self._in_namespace.get((namespace, name)))
        same_id = self._in_namespace.get((namespace, run_id))
        found = [record for record in earlier if record and record.number >= number]
        found += [same_id] if same_id and same_id.id == run_id else []
        return max(found, key=lambda record: record.number, default=None)

    def records(self, cluster: str, current: Iterable[RunRecord]) -> Tree:
        """The records once `current` are the live runs. Every other run has ended, and is remembered for good."""
        latest = {key: record if record.ended else record.end() for key, record in self.latest.items()}
        for record in current:
            known = latest.get((record.team, record.name))
            if known is None or known.number <= record.number or (record.team, record.id) in self.live:
                latest[record.team, record.name] = record
        jobs: dict[str, list[RunRecord]] = {}
        for record in latest.values():
            jobs.setdefault(record_path(cluster, record.team, record.job), []).append(record)
        return {path: write_record(entries) for path, entries in jobs.items()}


def read_released_runs(baseline: Baseline, cluster: str, specs: Iterable[RunSpec], report: Report) -> ReleasedRuns:
    """Read a cluster's records. `specs` are today's runs on it.

    A squash or a rebase releases a branch's runs without moving the point where it left the released branch. So a
    job with a new run is taken from that branch's latest commit, if it has changed there.
    """
    released_runs = _read_records(baseline, cluster, report)
    jobs = {
        (d.team.name, d.job.name)
        for d in specs
        if d.state != "archived" and (d.team.name, d.id) not in released_runs.live
    }
    ahead = baseline.at_tip() if jobs else None
    if ahead is None:
        return released_runs
    paths = [path for job in jobs if ahead.blob(path := record_path(cluster, *job)) not in (None, baseline.blob(path))]
    if not paths:
        return released_runs
    entries = [record for each in (baseline, ahead) for record in load_records(each, paths)]
    folders = {
        folder(cluster, record.team, record.id) for record in entries for folder in (run_folder, withheld_folder)
    }
    baseline.adopt(ahead, folders.union(paths))
    return _read_records(baseline, cluster, report)


def load_records(baseline: Baseline, paths: Iterable[str]) -> list[RunRecord]:
    """The entries in those of these records that exist and can be read."""
    records = baseline.load(filter(baseline.blob, paths), read_record, Report())
    return [record for _, record in records.values() for record in record]


def _read_records(baseline: Baseline, cluster: str, report: Report) -> ReleasedRuns:
    teams = [folder for folder in baseline.folders(f"{cluster_folder(cluster)}/released") if folder.count("/") == 3]
    paths = [path for folder in teams for path in baseline.paths(folder)]
    records = baseline.load(paths, read_record, report)
    entries = [record for _, record in records.values() for record in record]
    if len(records) == len(paths):
        entries += _unrecorded(baseline, cluster, {(e.team, e.id) for e in entries if not e.ended}, report)
    return ReleasedRuns(entries)


def list_run_paths(baseline: Baseline, cluster: str, team: str, run_id: str) -> list[str]:
    """The released files of a run, the withheld ones too."""
    synced = baseline.paths(run_folder(cluster, team, run_id))
    return synced + baseline.paths(withheld_folder(cluster, team, run_id), WITHHELD)


def load_run(
    baseline: Baseline, cluster: str, team: str, run_id: str, report: Report
) -> dict[str, tuple[bytes, Data]] | None:
    """The content and object of each, by path, without files that somebody else put there. None after an error."""

    def read(content: bytes, path: str) -> Data | None:
        return read_object(content, path) if is_generated(content) or run_id in path.rpartition("/")[2] else None

    paths = list_run_paths(baseline, cluster, team, run_id)
    loaded = baseline.load(paths, read, report)
    return {path: (text, item) for path, (text, item) in loaded.items() if item} if len(loaded) == len(paths) else None


def _unrecorded(
    baseline: Baseline, cluster: str, recorded: set[tuple[str, str]], report: Report
) -> Iterator[RunRecord]:
    """Entries, without digests, for the runs that are out though no record says so."""
    top = cluster_folder(cluster)
    folders = (folder.split("/") for part in ("jobs", "released") for folder in baseline.folders(f"{top}/{part}"))
    runs = {(steps[3], steps[4]) for steps in folders if len(steps) == 5 and steps[4] != CLAIMS}
    for team, run_id in sorted(runs - recorded):
        for path, (_, item) in (load_run(baseline, cluster, team, run_id, report) or {}).items():
            labels = dig(item, "metadata", "labels", default={})
            if is_workload(item) and item["metadata"]["name"] == run_id:
                message = (
                    f"`{run_id}` is released, but `{baseline.name}` holds no record of it; the record is made again"
                )
                hint = "if the job was edited since its release, `traingen bump` starts a run with the edit"
                report.add(RECORD_MISSING.at(Mark(path), message, hint=hint))
                job = str(labels.get(JOB_LABEL, run_id))
                namespace = item["metadata"].get("namespace") or team
                job = job if job.replace("-", "").isalnum() else run_id
                yield RunRecord(team, job, run_id, run_number(run_id), namespace, queued=QUEUE_NAME in labels)
