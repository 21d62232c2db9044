"""What a project has released."""

from collections.abc import Iterable

from traingen.base.diagnostics import Report
from traingen.language.project import Project
from traingen.language.run_spec import RunSpec
from traingen.release.baseline import open_baseline
from traingen.release.released_runs import ReleasedRuns, read_released_runs


def released_runs_of(
    project: Project, specs: Iterable[RunSpec], base: str | None, report: Report
) -> dict[str, ReleasedRuns]:
    """For every cluster that the project has or had, by name. Raises InputError."""
    with open_baseline(project, base) as baseline:
        names = sorted(project.clusters.keys() | baseline.clusters())
        return {
            name: read_released_runs(baseline, name, [d for d in specs if d.cluster.name == name], report)
            for name in names
        }
