"""Objects that traingen no longer manages, and that Argo CD must not prune.

Argo CD reads `Prune=false` from the live object, so it is too late to add it when the object leaves git. A copy stays
in the Application's `_unmanaged/` folder instead, marked `hook: Skip`: Argo CD then neither applies nor prunes it.
"""

from traingen.base.data import dig
from traingen.base.diagnostics import NOTE, Diagnostic, Report, Rule
from traingen.base.nodes import mark_at
from traingen.kube.names import KUEUE, TRAINER_GROUP
from traingen.kube.resource import Resource
from traingen.language.cluster.model import Cluster
from traingen.lower.platform.apps import pruned_folders
from traingen.lower.sync.policy import SyncPolicy, sync_option
from traingen.lower.sync.protection import is_persistent
from traingen.release.layout import cluster_folder, object_key, serialise
from traingen.release.platform_diff import UNMANAGED, PlatformDiff, unique_path

QUEUE_HANDED_OVER = Rule(
    "queue-pruned-on-handover",
    NOTE,
    "A queue that traingen stops rendering is still in use, so it is not pruned",
    "`manage` or a removed `quota` says that someone else looks after the queue now. It stays on the cluster as it is. "
    "A copy in `_unmanaged/` tells Argo CD neither to apply nor to prune it.",
)


def keep_unmanaged(cluster: Cluster, platform_diff: PlatformDiff, report: Report) -> PlatformDiff:
    """Add a copy of each object that leaves a pruning Application and must stay on the cluster."""
    folders = [f"{cluster_folder(cluster.name)}/{folder}/" for folder in pruned_folders(cluster)]
    # A team's jobs are left out: their `keep` claims have always been protected.
    folders = [folder for folder in folders if folder.split("/")[2] != "jobs"]

    def folder_of(path: str) -> str:
        return next((folder for folder in folders if path.startswith(folder)), "")

    if not platform_diff.before and not platform_diff.unmanaged:
        return platform_diff
    rendered = {object_key(resource.data): folder_of(path) for path, resource in platform_diff.resources.items()}

    def leaves(path: str, old: Resource) -> bool:
        return folder_of(path) != "" and rendered.get(object_key(old.data)) != folder_of(path)

    copies = {path: old for path, old in platform_diff.unmanaged.items() if leaves(path, old)}
    files = platform_diff.files | {path: platform_diff.old_files[path] for path in copies}
    pruned = {path: old for path, old in platform_diff.before.items() if leaves(path, old) and _is_prunable(old)}
    in_use = _queues_in_use(cluster, [*platform_diff.resources.values(), *copies.values()], list(pruned.values()))
    before = dict(platform_diff.before)
    for path, old in pruned.items():
        # The Application that loses an object could prune it before the one that gains it has synced.
        moves = object_key(old.data) in rendered
        handed_over = (old.kind, old.namespace, old.name) in in_use
        if handed_over or is_persistent(old, cluster) or (moves and old.group in (KUEUE, TRAINER_GROUP)):
            copy = SyncPolicy(keep=True, skip=True).apply(old.data)
            place = unique_path(f"{folder_of(path)}{UNMANAGED}", copy)
            files[place], copies[place] = serialise(copy), old
            if not moves:
                before[path] = Resource(SyncPolicy(keep=True).apply(old.data), old.locate)
            if handed_over and not moves:
                report.add(_handover_note(cluster, old))
    return platform_diff._replace(files=files, before=before, unmanaged=copies)


def _is_prunable(old: Resource) -> bool:
    """An object that states `Prune` itself gets what it asks for."""
    annotations = dig(old.data, "metadata", "annotations", default={})
    return isinstance(annotations, dict) and sync_option(old.data, "Prune") is None


def _queues_in_use(cluster: Cluster, staying: list[Resource], leaving: list[Resource]) -> set[tuple[str, str, object]]:
    """The kind, namespace and name of each queue that a team uses, or that a LocalQueue which stays leads to."""
    teams = cluster.teams.values()
    local: set[tuple[str, str, object]] = {("LocalQueue", team.namespace, team.queue) for team in teams}
    queues = [*staying, *(old for old in leaving if (old.kind, old.namespace, old.name) in local)]
    names = [str(dig(queue.data, "spec", "clusterQueue")) for queue in queues if queue.kind == "LocalQueue"]
    return local | {("ClusterQueue", "", name) for name in (*names, *(team.cluster_queue for team in teams))}


def _handover_note(cluster: Cluster, queue: Resource) -> Diagnostic:
    message = f"{queue.kind} `{queue.name}` stays on the cluster as it is, and traingen no longer manages it"
    return QUEUE_HANDED_OVER.at(mark_at(cluster.source, ("teams",), key=True), message)
