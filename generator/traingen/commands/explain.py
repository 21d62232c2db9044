"""Single runs, compiled to be looked at: for `explain` and `expand`. A run with errors is shown as far as it goes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, WARNING, InputError, Report
from traingen.compiler.platform import compile_platform
from traingen.compiler.run import check_frozen, freeze
from traingen.compiler.select import select_runs
from traingen.kube import checker
from traingen.kube.kueue.workload import Workload
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Resource
from traingen.language.project import load_project
from traingen.language.run import Run
from traingen.language.run_spec import RunSpec
from traingen.release.baseline import Baseline, open_baseline
from traingen.release.match import match_runs
from traingen.release.released_runs import read_released_runs


class Examined(NamedTuple):
    """`run` is what today's files give. `made` is what the cluster creates pods from, the JobSet first.

    `sealed` says that the run was released with other objects than today's files give; `made` is then from those.
    """

    spec: RunSpec
    run: Run | None
    made: list[Data]
    workload: Workload | None
    sealed: bool


def examine(root: Path, pattern: str, cluster: str | None, base: str | None, report: Report) -> list[Examined]:
    """Only the errors of the rest of the project are reported. Raises UsageError if there is no such job."""
    elsewhere = Report()
    project = load_project(root, elsewhere)
    specs = select_runs(project, pattern, cluster, elsewhere) if project else []
    examined: list[Examined] = []
    if project and specs:
        try:
            with open_baseline(project, base) as baseline:
                for name in dict.fromkeys(spec.cluster.name for spec in specs):
                    examined += _on_cluster([d for d in specs if d.cluster.name == name], baseline, report, elsewhere)
        except InputError as error:
            report.add(error.diagnostic)
    report.extend(diagnostic for diagnostic in elsewhere if diagnostic.severity == ERROR)
    return examined


def _on_cluster(specs: list[RunSpec], baseline: Baseline, report: Report, elsewhere: Report) -> Iterator[Examined]:
    project, cluster, every = specs[0].project, specs[0].cluster, specs[0].siblings.values()
    released_runs = read_released_runs(baseline, cluster.name, every, elsewhere)
    # A run that `render` refuses until it is bumped is shown as it would then be.
    matches = match_runs(specs, released_runs, Report())
    live = {(c.spec.team.name, c.spec.id) for c in matches if c.released}
    model = None
    if not cluster.broken:
        model = compile_platform(project, cluster, every, matches, released_runs, baseline, elsewhere).model
    for spec in specs:
        released, found = (spec.team.name, spec.id) in live, Report()
        yield _examine(spec, released, model, baseline, report, found)
        harmless = released or spec.state == "archived"
        for each in found.with_levels(project.rules):
            report.add(each._replace(severity=WARNING) if harmless and each.severity == ERROR else each)


def _examine(
    spec: RunSpec, released: bool, model: ClusterModel | None, baseline: Baseline, report: Report, found: Report
) -> Examined:
    frozen = freeze(spec, released, baseline, report, found)
    if frozen.files is None or model is None:
        return Examined(spec, frozen.run, [], None, sealed=False)
    objects = frozen.files.objects
    workloads = check_frozen(spec, frozen, model, found)
    expansions = checker.check([Resource(data, lambda _: spec.mark()) for data in objects], model).expansions
    made = [data for each in expansions if each.jobset for data in (each.jobset.data, *each.others)]
    made += [data for data in objects if data["kind"] == "JobSet"]
    return Examined(spec, frozen.run, made, next(iter(workloads), None), sealed=not frozen.reached)
