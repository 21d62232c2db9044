"""Lists a project's jobs, runtimes and clusters, for `traingen list` and for shell completion."""

from collections.abc import Iterator
from pathlib import Path

from traingen.base.data import Data
from traingen.base.diagnostics import InputError, Report
from traingen.catalog.profiles import default_profile
from traingen.catalog.versions import format_version
from traingen.compiler.workspace import Workspace
from traingen.kube.model import Settings
from traingen.language.project import Project
from traingen.language.runtime import Runtimes
from traingen.language.syntax.documents import list_folder


def list_items(what: str, root: Path | None, report: Report) -> list[Data]:
    """Describe each of the `jobs`, `runtimes` or `clusters`. With no project, there are only the built-in runtimes."""
    workspace = Workspace.open(root, report) if root else None
    if what == "runtimes":
        layers = next(iter(workspace.project.layers.values()), None) if workspace else None
        return list(_runtimes(layers.runtimes if layers else Runtimes({}, [], Settings(default_profile())), report))
    return list(_jobs(workspace) if what == "jobs" else _clusters(workspace.project)) if workspace else []


def list_job_names(root: Path, *, with_team: bool) -> list[str]:
    workspace = Workspace.open(root, Report())
    return [f"{job.team}/{job.name}" if with_team else job.name for job in workspace.project.jobs] if workspace else []


def list_cluster_names(root: Path) -> list[str]:
    return list(list_folder(root, "overlays", Report())[1])


def _jobs(workspace: Workspace) -> Iterator[Data]:
    _report_deferred_errors(workspace)
    for cluster in workspace.project.clusters.values():
        specs = sorted(workspace.specs(cluster.name), key=lambda spec: (spec.team.name, spec.id))
        for spec in specs:
            nodes, gpus = (spec.fields.text(field) or "" for field in ("nodes", "gpus"))
            yield {
                "cluster": cluster.name,
                "team": spec.team.name,
                "job": spec.job.name,
                "id": spec.id,
                "run": spec.number,
                "state": spec.state,
                "runtime": spec.fields.text("runtime") or spec.runtime.name,
                "nodes": int(nodes) if nodes.isdecimal() else 1,
                "gpus": int(gpus) if gpus.isdecimal() else 0,
                "source": spec.mark().where,
            }


def _report_deferred_errors(workspace: Workspace) -> None:
    """Report the runtimes, priorities and variables that are missing, except for released runs."""
    try:
        with workspace:
            for spec in workspace.all_specs():
                is_needed = spec.deferred_errors and spec.state != "archived"
                if is_needed and not workspace.released_runs(spec.cluster.name).is_live(spec):
                    workspace.report.extend(spec.deferred_errors)
    except InputError as error:
        workspace.report.add(error.diagnostic)


def _runtimes(runtimes: Runtimes, report: Report) -> Iterator[Data]:
    for name in runtimes.names:
        try:
            runtime = runtimes.get(name)
        except InputError as error:
            report.add(error.diagnostic)
            continue
        yield {
            "name": name,
            "framework": runtime.framework,
            "launcher": list(runtime.launcher),
            "image": runtime.defaults.text("image"),
            "roles": list(runtime.defaults.mapping("roles").entries),
            "source": runtime.source.mark.where if name in runtimes.defined else "built-in",
            "description": runtime.description,
        }


def _clusters(project: Project) -> Iterator[Data]:
    for cluster in project.clusters.values():
        releases = {part: getattr(cluster.stack, part) for part in ("kubernetes", "trainer", "jobset", "kueue")}
        yield {
            "name": cluster.name,
            "profile": cluster.stack.profile,
            **{part: version and format_version(version) for part, version in releases.items()},
            "pools": list(cluster.pools),
            "teams": list(cluster.teams),
        }
