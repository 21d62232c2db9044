"""Compiles single runs for `explain` and `expand`. A run with errors is compiled as far as it can be."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from traingen.base.diagnostics import ERROR, InputError, Report
from traingen.compiler.placement_change import settle_placement
from traingen.compiler.platform import compile_platform
from traingen.compiler.run import CompiledRun, compile_run
from traingen.compiler.select import select_runs
from traingen.compiler.workspace import Workspace
from traingen.language.own_inputs import own_inputs
from traingen.language.run_spec import RunSpec
from traingen.language.settings import apply_settings
from traingen.release.match import RunMatch, match_runs


def compile_job(
    root: Path,
    pattern: str,
    cluster: str | None,
    base: str | None,
    report: Report,
    settings: Mapping[str, str] | None = None,
) -> list[CompiledRun]:
    """Compile the runs that `pattern` names. Raise UsageError if there are none.

    `report` takes their diagnostics, and the errors of the rest of the project.
    """
    elsewhere = Report()
    workspace = Workspace.open(root, elsewhere, base, cluster)
    runs: list[CompiledRun] = []
    if workspace:
        try:
            with workspace:
                specs = select_runs(workspace, pattern)
                specs = [apply_settings(it, settings or {}, workspace.specs(it.cluster.name)) for it in specs]
                for name in dict.fromkeys(spec.cluster.name for spec in specs):
                    runs += _compile_on_cluster(workspace, [spec for spec in specs if spec.cluster.name == name])
        except InputError as error:
            report.add(error.diagnostic)
    report.extend(diagnostic for run in runs for diagnostic in run.diagnostics)
    report.extend(diagnostic for diagnostic in elsewhere if diagnostic.severity == ERROR)
    return runs


def _compile_on_cluster(workspace: Workspace, specs: list[RunSpec]) -> Iterator[CompiledRun]:
    settle_placement(workspace, specs[0].cluster.name)
    cluster = workspace.project.clusters[specs[0].cluster.name]
    specs = [spec._replace(cluster=cluster) for spec in specs]
    # A run that `render` refuses until it is bumped is shown as it would then be.
    matches = match_runs(specs, workspace.released_runs(cluster.name), Report())
    model = None if cluster.broken else compile_platform(workspace, cluster, matches, workspace.report).model
    by_key = {match.spec.key: match for match in matches if not match.spec.command_line}
    for spec in specs:
        yield compile_run(by_key.get(spec.key) or RunMatch(spec, own_inputs(spec), None), model, workspace.baseline)
