"""The projects in one repository: which of them this one used to be, and what the others have released."""

import posixpath
from collections.abc import Iterator

from traingen.base.diagnostics import ERROR, WARNING, Diagnostic, Rule
from traingen.base.files import PROJECT_FILES
from traingen.base.git import Git, GitError
from traingen.base.nodes import mark_at
from traingen.language.project import Project
from traingen.language.run_spec import RunSpec
from traingen.release.layout import RENDERED, cluster_folder, record_path, run_folder, withheld_folder

RUN_IN_OTHER_PROJECT = Rule(
    "run-in-other-project",
    ERROR,
    "Another project in this repository has released the same run",
    "The project was most likely copied together with its jobs. On the same cluster it would take over the other "
    "project's runs, and on another it would train them again. Delete or rename the copied jobs. If the cluster is "
    "another one, give its folder under `overlays/` a name of its own.",
)
CLUSTER_IN_OTHER_PROJECT = Rule(
    "cluster-in-other-project",
    WARNING,
    "Another project in this repository has a cluster of the same name",
    "Applications are named after their cluster. If both projects are applied to one Argo CD, the second replaces the "
    "first one's Applications, which stops its runs. Keep one cluster's jobs in one project, and give different "
    "clusters different names.",
)


def released_projects(git: Git, commit: str) -> list[str]:
    """The folder of each project in a commit, from the repository's top. The top itself is ""."""
    paths = git.list_paths("ls-tree", "-r", "-z", "--full-tree", "--name-only", commit)
    return sorted({folder for folder, name in map(posixpath.split, paths) if name in PROJECT_FILES})


def find_former_folder(git: Git, commit: str, project: Project, folder: str) -> str | None:
    """Where a project that is now in `folder` lay in a commit, if it has moved since. Raises GitError on a tie.

    Of the projects that are gone, it is the one that had most of its jobs.
    """
    projects = released_projects(git, commit)
    if folder in projects:
        return None
    top = git.folder / (git.ask("rev-parse", "--show-cdup") or "")
    gone = [each for each in projects if not any((top / each / name).exists() for name in PROJECT_FILES)]
    jobs = {record_path(cluster, job.team, job.name) for job in project.jobs for cluster in job.clusters}
    scores = {}
    for each in gone:
        records = [path for path in git.files(commit, RENDERED, each) if path.split("/")[2:3] == ["released"]]
        shared = sum(path in jobs or (project.root / path).exists() for path in records)
        if shared or (not records and len(gone) == 1):
            scores[each] = shared, posixpath.basename(each) == posixpath.basename(folder)
    best = [each for each, score in scores.items() if score == max(scores.values())]
    if best[1:]:
        raise GitError(f"this project may have come from `{best[0]}/` or from `{best[1]}/`; move one at a time")
    return best[0] if best else None


def check_neighbours(git: Git, commit: str, own_folder: str, specs: list[RunSpec]) -> Iterator[Diagnostic]:
    """Check the runs of a cluster that is new to the project in `own_folder` against the other projects."""
    cluster = specs[0].cluster
    for other in released_projects(git, commit):
        files = git.files(commit, cluster_folder(cluster.name), other) if other != own_folder else {}
        if files:
            message = f"the project in `{other or '.'}/` has a cluster `{cluster.name}` too, with the same Applications"
            hint = f"if this is another cluster, rename overlays/{cluster.name}/; if not, keep its jobs in one project"
            yield CLUSTER_IN_OTHER_PROJECT.at(cluster.source.mark, message, hint=hint)
        folders = {posixpath.dirname(path) for path in files}
        for spec in specs:
            place = cluster.name, spec.team.name, spec.id
            if run_folder(*place) in folders or withheld_folder(*place) in folders:
                message = f"the project in `{other or '.'}/` has already released `{spec.job.name}` on {cluster.name}"
                hint = f"delete or rename this job; if this is another cluster, rename overlays/{cluster.name}/"
                yield RUN_IN_OTHER_PROJECT.at(mark_at(spec.job.document, ("name",)), message, hint=hint, path="name")
