"""Single runs, compiled to be looked at: for `explain` and `expand`. A run with errors is shown as far as it goes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, WARNING, InputError, Report
from traingen.kube import model
from traingen.kube.kueue.workload import Workload
from traingen.kube.resource import Resource
from traingen.kube.world import World
from traingen.pipeline.lasting import lower_lasting
from traingen.pipeline.runs import check_settled, settle_run
from traingen.pipeline.select import select_drafts
from traingen.release.baseline import Baseline, open_baseline
from traingen.release.ledger import read_ledger
from traingen.release.succession import find_candidates
from traingen.spec.draft import Draft
from traingen.spec.project import load_project
from traingen.spec.run import Run


class Examined(NamedTuple):
    """`run` is what today's files give. `made` is what the cluster creates pods from, the JobSet first.

    `sealed` says that the run was released with other objects than today's files give; `made` is then from those.
    """

    draft: Draft
    run: Run | None
    made: list[Data]
    workload: Workload | None
    sealed: bool


def examine(root: Path, pattern: str, cluster: str | None, base: str | None, report: Report) -> list[Examined]:
    """Only the errors of the rest of the project are reported. Raises UsageError if there is no such job."""
    elsewhere = Report()
    project = load_project(root, elsewhere)
    drafts = select_drafts(project, pattern, cluster, elsewhere) if project else []
    examined: list[Examined] = []
    if project and drafts:
        try:
            with open_baseline(project, base) as baseline:
                for name in dict.fromkeys(draft.cluster.name for draft in drafts):
                    examined += _on_cluster([d for d in drafts if d.cluster.name == name], baseline, report, elsewhere)
        except InputError as error:
            report.add(error.diagnostic)
    report.extend(diagnostic for diagnostic in elsewhere if diagnostic.severity == ERROR)
    return examined


def _on_cluster(drafts: list[Draft], baseline: Baseline, report: Report, elsewhere: Report) -> Iterator[Examined]:
    project, cluster, every = drafts[0].project, drafts[0].cluster, drafts[0].siblings.values()
    ledger = read_ledger(baseline, cluster.name, every, elsewhere)
    # A run that `render` refuses until it is bumped is shown as it would then be.
    candidates = find_candidates(drafts, ledger, Report())
    live = {(c.draft.team.name, c.draft.id) for c in candidates if c.released}
    world = None
    if not cluster.broken:
        world = lower_lasting(project, cluster, every, candidates, ledger, baseline, elsewhere).world
    for draft in drafts:
        released, found = (draft.team.name, draft.id) in live, Report()
        yield _examine(draft, released, world, baseline, report, found)
        harmless = released or draft.state == "archived"
        for each in found.with_levels(project.rules):
            report.add(each._replace(severity=WARNING) if harmless and each.severity == ERROR else each)


def _examine(
    draft: Draft, released: bool, world: World | None, baseline: Baseline, report: Report, found: Report
) -> Examined:
    settled = settle_run(draft, released, baseline, report, found)
    if settled.files is None or world is None:
        return Examined(draft, settled.run, [], None, sealed=False)
    objects = settled.files.objects
    workloads = check_settled(draft, settled, world, found)
    expansions = model.check([Resource(data, lambda _: draft.mark()) for data in objects], world).expansions
    made = [data for each in expansions if each.jobset for data in (each.jobset.data, *each.others)]
    made += [data for data in objects if data["kind"] == "JobSet"]
    return Examined(draft, settled.run, made, next(iter(workloads), None), sealed=not settled.reached)
