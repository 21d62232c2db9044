"""Argo CD's Applications: one for each folder or chart, in waves, under one root."""

import posixpath
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from traingen.base.data import Data, FieldPath, clone, present
from traingen.base.names import short_hash, shorten
from traingen.language.cluster.model import IN_CLUSTER, Cluster, Team
from traingen.language.project import Project
from traingen.lower.metadata import COMPARE_OPTIONS, SERVER_SIDE, make_object, sync_annotations
from traingen.lower.platform import gpu, helm, olm, queues
from traingen.lower.platform.teams import jobs_folder, namespace_owner, team_folder

ARGO = "argoproj.io/v1alpha1"
ROOT_FOLDER = "argocd"
#: Read by health/application.lua: the waves after this Application wait for its sync, but not for its health.
READY_WHEN_SYNCED = "traingen.dev/ready-when-synced"

Wave = IntEnum("Wave", "NAMESPACES BASE CONTROLLERS KUEUE TRAINER QUEUES TEAMS GUEST_TEAMS RUNTIMES MANIFESTS JOBS")
# Kueue comes before Trainer, so that no TrainJob can ever start outside its quota.
_OPERATOR_WAVES = {
    "nfd": Wave.BASE,
    "certManager": Wave.BASE,
    "gpuOperator": Wave.CONTROLLERS,
    "jobset": Wave.CONTROLLERS,
    "kueue": Wave.KUEUE,
    "trainer": Wave.TRAINER,
}

# An operator can take many minutes to bring its CRDs, and Argo CD tries a commit no more once the retries are used up.
_RETRY = {"limit": 20, "backoff": {"duration": "30s", "factor": 2, "maxDuration": "5m"}}
_OPERATOR: Data = {"automated": {"selfHeal": True}, "syncOptions": [SERVER_SIDE], "retry": _RETRY}
# A chart's objects cannot be annotated. From Argo CD 3.4, this `Delete=false` keeps them in a cascading delete.
_CHART: Data = {**_OPERATOR, "syncOptions": [SERVER_SIDE, "RespectIgnoreDifferences=true", "Delete=false"]}
_ROOT: Data = {"automated": {"prune": True, "selfHeal": True}, "retry": _RETRY}
_SETTINGS: Data = {"automated": {"prune": True, "selfHeal": True, "allowEmpty": True}, "retry": _RETRY}
_MANIFESTS: Data = {**_SETTINGS, "syncOptions": [SERVER_SIDE, "SkipDryRunOnMissingResource=true"]}
# No self-healing and no second apply: either would disturb a job that Kueue has admitted, or start one again.
_JOBS: Data = {
    "automated": {"prune": True, "allowEmpty": True},
    "syncOptions": ["ApplyOutOfSyncOnly=true", "PrunePropagationPolicy=background"],
    "retry": {**_RETRY, "limit": 10},
}


class App(NamedTuple):
    """It syncs `folder`, or else the chart of the operator `chart`. `awaited`: later waves need it to be healthy."""

    part: str
    wave: int
    policy: Data
    origin: FieldPath = ()
    folder: str = ""
    chart: str = ""
    namespace: str = ""
    team: Team | None = None
    awaited: bool = False


ROOT = App("root", 0, _ROOT, ("argocd",), ROOT_FOLDER)


def argo_name(cluster: Cluster, part: str) -> str:
    """Unique among all clusters: `prod` + `jobs-queues` must differ from `prod-jobs` + `queues`."""
    prefix = cluster.name
    if not {"platform", "team", "jobs"}.isdisjoint(prefix.split("-")[1:]):
        prefix += f"-{short_hash(prefix)}"
    return shorten(f"{prefix}-{part}", 63)


def plan_apps(cluster: Cluster) -> Iterator[App]:
    """The Applications under the root. None depends on the jobs, so adding one changes no shared file."""
    yield from _olm_apps(cluster) if cluster.stack.openshift else _helm_apps(cluster)
    if cluster.stack.kueue:
        yield App("queues", Wave.QUEUES, _SETTINGS, ("pools",), queues.FOLDER)
    yield App("runtimes", Wave.RUNTIMES, _SETTINGS, (), "runtimes")
    yield App("manifests", Wave.MANIFESTS, _MANIFESTS, (), "manifests")
    for team in cluster.teams.values():
        origin = ("teams", team.name)
        wave = Wave.TEAMS if namespace_owner(cluster, team) in (None, team) else Wave.GUEST_TEAMS
        yield App(f"team-{team.name}", wave, _SETTINGS, origin, team_folder(team), namespace=team.namespace)
        yield App(f"jobs-{team.name}", Wave.JOBS, _JOBS, origin, jobs_folder(team), namespace=team.namespace, team=team)


def pruned_folders(cluster: Cluster) -> list[str]:
    """Where an object that leaves git is deleted from the cluster too."""
    return [app.folder for app in (ROOT, *plan_apps(cluster)) if app.policy["automated"].get("prune")]


def _operator_app(cluster: Cluster, part: str) -> App:
    operator = cluster.installs[part].operator
    # Nothing waits for the GPU drivers: one broken node would hold back every team.
    awaited = part != "gpuOperator"
    name, wave = f"platform-{operator.name}", _OPERATOR_WAVES[part]
    return App(name, wave, _OPERATOR, ("install", part), namespace=operator.namespace, awaited=awaited)


def _olm_apps(cluster: Cluster) -> Iterator[App]:
    for part, installed in cluster.installs.items():
        yield _operator_app(cluster, part)._replace(folder=olm.operator_folder(installed))


def _helm_apps(cluster: Cluster) -> Iterator[App]:
    if cluster.installs:
        yield App("platform-namespaces", Wave.NAMESPACES, _OPERATOR, ("install",), helm.NAMESPACES_FOLDER)
    for part in cluster.installs:
        app = _operator_app(cluster, part)
        if part == "gpuOperator":
            yield app._replace(part="platform-gpu-policy", wave=app.wave + 1, folder=gpu.FOLDER)
        yield app._replace(policy=_CHART, chart=part)


def project_name(cluster: Cluster, team: Team | None = None, *, root: bool = False) -> str:
    if team:
        return argo_name(cluster, f"team-{team.name}")
    return cluster.argocd.project or argo_name(cluster, "root" if root else "platform")


def application(project: Project, cluster: Cluster, app: App) -> Data:
    """It has no finalizer: to remove or rename an Application never deletes what it made."""
    annotations = sync_annotations(wave=int(app.wave))
    if app.folder:
        annotations["argocd.argoproj.io/manifest-generate-paths"] = "."
    if SERVER_SIDE in app.policy.get("syncOptions", ()):
        annotations[COMPARE_OPTIONS] = "ServerSideDiff=true"
    if not app.awaited and app is not ROOT:
        annotations[READY_WHEN_SYNCED] = "true"
    if app.team:
        annotations["argocd.argoproj.io/ignore-healthcheck"] = "true"
    argocd = cluster.argocd
    server, namespace = (IN_CLUSTER, argocd.namespace) if app is ROOT else (argocd.server, app.namespace)
    spec = present(
        project=project_name(cluster, app.team, root=app is ROOT),
        source=helm.chart_source(cluster, app.chart) if app.chart else _folder_source(project, cluster, app.folder),
        destination=present(server=server, namespace=namespace),
        syncPolicy=clone(app.policy),
        ignoreDifferences=helm.filled_in_by_controllers(app.chart) if app.chart else None,
    )
    labels, name = {"traingen.dev/cluster": cluster.name}, argo_name(cluster, app.part)
    return make_object(ARGO, "Application", name, argocd.namespace, labels=labels, annotations=annotations, spec=spec)


def _folder_source(project: Project, cluster: Cluster, folder: str) -> Data:
    path = posixpath.normpath(posixpath.join(project.path, "rendered", cluster.name, folder))
    return {"repoURL": project.repo, "targetRevision": project.revision, "path": path, "directory": {"recurse": True}}
