"""The compiler: a project's files and its baseline in, the tree and what it changes out. Nothing is written here."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from traingen.base.diagnostics import ERROR, WARNING, Diagnostic, InputError, Report, Rule
from traingen.base.nodes import mark_at
from traingen.compiler.cluster import ClusterResult, Context, Progress, compile_cluster, retire_cluster
from traingen.compiler.select import unknown_cluster
from traingen.language.project import Project, load_project
from traingen.language.run_spec import RunSpec, expand_jobs
from traingen.release.baseline import Baseline, open_baseline, report_stand_in
from traingen.release.changes import Change
from traingen.release.checkout import check_checkout
from traingen.release.layout import RENDERED, Tree, cluster_folder
from traingen.release.match import RELEASED_RUN_EDITED, RUN_ID_REUSED
from traingen.release.orphans import SPEC_MISSING

BASE_AHEAD = Rule(
    "base-ahead",
    WARNING,
    "`--base` has commits that this branch lacks",
    "What others have added, bumped or archived since this branch began looks deleted or reverted. Judge the merge "
    "instead: merge the base into the branch, or leave `--base` out to compare with the point where they parted.",
)


class Compilation(NamedTuple):
    """`tree` is what the folder `scope` should hold. After an error there are only diagnostics."""

    report: Report
    project: Project | None = None
    base: str = ""
    scope: str = RENDERED
    clusters: tuple[ClusterResult, ...] = ()
    #: Its git process has ended, so it can only say which files it holds.
    baseline: Baseline | None = None

    @property
    def tree(self) -> Tree:
        return {path: content for cluster in self.clusters for path, content in cluster.tree.items()}

    @property
    def changes(self) -> list[Change]:
        return sorted((change for cluster in self.clusters for change in cluster.changes), key=lambda c: c.order)


def compile_project(
    root: Path,
    *,
    base: str | None = None,
    cluster: str | None = None,
    need_base: bool = False,
    demands: bool = False,
    progress: Progress = lambda matches, _: matches,
) -> Compilation:
    """`need_base` makes it an error that the released branch is not in this clone, and `demands` keeps what
    each run asks of its queue. Raises UsageError."""
    report, doubts = Report(), Report()
    project = load_project(root, report)
    if project is None:
        return Compilation(report)
    revision = mark_at(project.source, ("revision",))
    try:
        with open_baseline(project, base) as baseline:
            report_stand_in(baseline, project.revision, revision, report, fatal=need_base)
            names = _cluster_names(project, baseline, cluster)

            @cache
            def specs(name: str) -> list[RunSpec]:
                found = report if name in names else Report()
                return expand_jobs(project, project.clusters[name], found) if name in project.clusters else []

            for name in names:
                specs(name)
            whole, skipped = not report.failures, baseline.clusters().difference(names)
            check_checkout(project, baseline, report)
            context = Context(project, baseline, specs, whole, report, doubts, progress, demands, skipped)
            results = tuple(
                compile_cluster(project.clusters[name], context)
                if name in project.clusters
                else retire_cluster(name, context)
                for name in names
            )
            for error in report.provisional:
                report.add(_as_released_line(error) if baseline.has_line(error.mark) else error)
            if base and _undoes_runs(results, report) and baseline.is_ahead():
                message = f"`{base}` has commits that this branch lacks, so what was released there looks undone here"
                report.add(BASE_AHEAD.at(revision, message, hint=f"run `git merge {base}` first"))
    except InputError as error:
        report.add(error.diagnostic)
        return Compilation(_graded(report, doubts, project), project)
    report = _graded(report, doubts, project)
    scope = cluster_folder(cluster) if cluster else RENDERED
    return Compilation(report, project, baseline.name, scope, () if report.failures else results, baseline)


def _undoes_runs(results: tuple[ClusterResult, ...], report: Report) -> bool:
    stops = any(change.action == "stop" for result in results for change in result.changes)
    return stops or any(each.rule in (RELEASED_RUN_EDITED.id, RUN_ID_REUSED.id, SPEC_MISSING.id) for each in report)


def _cluster_names(project: Project, baseline: Baseline, only: str | None) -> list[str]:
    names = project.clusters.keys() | baseline.clusters()
    if only is not None and only not in names:
        raise unknown_cluster(project, only)
    return [only] if only else sorted(names)


def _graded(report: Report, doubts: Report, project: Project) -> Report:
    """The project's `rules` are applied, and nothing about a released run is left an error."""
    graded = report.with_levels(project.rules)
    errors: set[Diagnostic] = {diagnostic for diagnostic in graded if diagnostic.severity == ERROR}
    graded.extend(_as_warning(doubt) for doubt in doubts.with_levels(project.rules) if doubt not in errors)
    return graded


def _as_warning(diagnostic: Diagnostic) -> Diagnostic:
    if diagnostic.severity != ERROR:
        return diagnostic
    why = "this is only a warning because the run is released, and may have finished"
    return diagnostic._replace(severity=WARNING, details=(*diagnostic.details, why))


def _as_released_line(error: Diagnostic) -> Diagnostic:
    why = "this is only a warning because the released branch has this line already"
    return error._replace(severity=WARNING, details=(*error.details, why))
