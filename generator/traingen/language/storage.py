"""Finds volumes that cannot serve a run's pods in the way that the run uses them."""

from collections.abc import Iterable, Iterator

from traingen.base.data import format_path
from traingen.base.diagnostics import WARNING, Diagnostic, Rule
from traingen.base.names import short_hash
from traingen.base.quantity import amount
from traingen.language.cluster.model import Cluster
from traingen.language.layers import FIELD_CONFLICT
from traingen.language.mounts import Mount
from traingen.language.run import Role, Run

ONE_NODE_VOLUME = Rule(
    "volume-on-one-node",
    WARNING,
    "Several pods mount a volume that only one node or pod can use",
    "Pods on other nodes wait for ever to attach it, while the first holds its GPUs. Use ReadWriteMany.",
)
SERVICE_FORGETS = Rule(
    "service-loses-data",
    WARNING,
    "A step may write to a service that keeps its data on a `local` volume",
    "When a run is suspended or preempted, its services get new pods with empty `local` volumes, and steps that have "
    "completed do not run again. traingen makes such a volume a `scratch` one if the cluster has a `storageClass`. "
    "Otherwise use `scratch` yourself, which lasts as long as the run. Ignore this for a cache.",
)

_PERSISTENT = ("keep", "scratch", "job", "claim")


def check_access_modes(run: Run) -> Iterator[Diagnostic]:
    users: dict[tuple[str, str], dict[str, tuple[Mount, int]]] = {}
    for role in (role for role in run.roles if role.trains or role.part == "service"):
        for mount in role.mounts:
            if mount.access_mode in ("ReadWriteOnce", "ReadWriteOncePod"):
                users.setdefault((mount.source, mount.claim or mount.name), {})[role.name] = mount, role.nodes
    for uses in users.values():
        mount, _ = next(iter(uses.values()))
        if (pods := sum(nodes for _, nodes in uses.values())) > 1:
            message = f"{pods} pods mount `{mount.path}`, which is {mount.access_mode}"
            yield ONE_NODE_VOLUME.at(mount.mark, message, hint="use ReadWriteMany", path="mounts")


def check_local_sizes(run: Run) -> Iterator[Diagnostic]:
    """Report `local` volumes that the pod cannot fill. An `emptyDir` counts against its limit of ephemeral storage."""
    for role in run.roles:
        limit = role.placement.requests.get("ephemeral-storage")
        for mount in role.mounts:
            if limit and mount.source == "local" and mount.size and amount(mount.size) > amount(limit):
                message = f"`{mount.path}` holds {mount.size}, but the pod is evicted once it has written {limit}"
                hint = f"raise `resources.ephemeral-storage` above {mount.size}, or make the volume smaller"
                yield FIELD_CONFLICT.at(mount.mark, message, hint=hint, path=format_path((*role.path, "mounts")))


def keep_service_data(roles: list[Role], cluster: Cluster) -> tuple[Role, ...]:
    """Turn a service's `local` volumes that a step may fill into `scratch`, since a resumed run repeats no step."""

    def as_scratch(service: Role, mount: Mount) -> Mount:
        name = f"{service.name}-{mount.name}-{short_hash(mount.path)}"
        return mount._replace(source="scratch", name=name, storage_class=cluster.storage_class)

    def keep(role: Role) -> Role:
        lost = _find_lost_mounts(role, roles) if cluster.storage_class and role.nodes == 1 else []
        return role._replace(mounts=tuple(as_scratch(role, it) if it in lost else it for it in role.mounts))

    return tuple(keep(role) if role.part == "service" else role for role in roles)


def _find_lost_mounts(service: Role, roles: Iterable[Role]) -> list[Mount]:
    """A service that has a persistent volume keeps its data there, and its `local` ones are caches."""
    if all(role.part != "step" for role in roles) or any(mount.source in _PERSISTENT for mount in service.mounts):
        return []
    return [mount for mount in service.mounts if mount.source == "local"]


def check_service_data(run: Run) -> Iterator[Diagnostic]:
    for service in (role for role in run.roles if role.part == "service"):
        for mount in _find_lost_mounts(service, run.roles):
            step = next(role for role in run.roles if role.part == "step")
            message = (
                f"after a suspension or preemption, `{service.name}` comes back with `{mount.path}` empty, "
                f"and `{step.name}` does not run again"
            )
            path = format_path((*service.path, "mounts"))
            yield SERVICE_FORGETS.at(mount.mark, message, hint=f"write `{{scratch: {mount.size}}}`", path=path)
