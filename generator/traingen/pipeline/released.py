"""What a project has released."""

from collections.abc import Iterable

from traingen.base.diagnostics import Report
from traingen.release.baseline import open_baseline
from traingen.release.ledger import Ledger, read_ledger
from traingen.spec.draft import Draft
from traingen.spec.project import Project


def ledgers_of(project: Project, drafts: Iterable[Draft], base: str | None, report: Report) -> dict[str, Ledger]:
    """For every cluster that the project has or had, by name. Raises InputError."""
    with open_baseline(project, base) as baseline:
        names = sorted(project.clusters.keys() | baseline.clusters())
        return {
            name: read_ledger(baseline, name, [d for d in drafts if d.cluster.name == name], report) for name in names
        }
