"""Runs the passes over one workload, in order."""

from typing import NamedTuple

from traingen.base.data import dig
from traingen.base.names import variable_prefix
from traingen.base.words import listing
from traingen.importer.converter.credentials import refer_to_secret
from traingen.importer.model import SourceJob, SourceRole
from traingen.importer.notes import invalid
from traingen.importer.passes import container, entry, git, hosts, mounts, mpi, rendezvous, roles, shipped, storage
from traingen.importer.passes.launchers import take_launchers
from traingen.importer.passes.outcome import take_wrapper
from traingen.importer.passes.policies import take_policies
from traingen.importer.sources import Sources
from traingen.kube.trainer.names import NODE, RENDEZVOUS_PORT
from traingen.language.cluster.model import Cluster
from traingen.lower.metadata import JOB_LABEL


class PassContext(NamedTuple):
    """What the passes can look up: the other manifests, and the target cluster if it is known."""

    sources: Sources
    cluster: Cluster | None
    writes_files: bool


def recognise(workload: SourceJob, context: PassContext) -> None:
    """Run every pass except placement, which chooses teams and pools for all jobs together. Raises InputError."""
    cluster = context.cluster
    _require_pods(workload)
    hosts.escape_expressions(workload)
    for role in workload.roles:
        container.drop_defaults(role, workload)
    take_wrapper(workload, context.sources)
    claims = storage.own_claims(workload, context.sources, cluster.storage_class if cluster else None)
    storage.take_downloads(workload, claims)
    mpi.recognise_mpi(workload)
    roles.assign_roles(workload)
    hosts.rename_hosts(workload)
    for role in workload.roles:
        shipped.take_shipped_code(role, workload, context.sources, writes_files=context.writes_files)
    mpi.take_ssh(workload)
    take_launchers(workload)
    rendezvous.take_rendezvous(workload)
    roles.merge_master(workload)
    take_policies(workload)
    _take_services(workload)
    for role in workload.roles:
        git.take_clone(role, workload)
    mounts.take_shared_memory(workload)
    for role in workload.roles:
        container.take_basics(role)
        container.take_sizes(role)
        refer_to_secret(role, workload)
        container.take_variables(role)
        mounts.replace_fs_group(role, workload, claims)
        mounts.take_mounts(role, claims, cluster.volumes if cluster else {})
        shipped.relative_workdir(role)
    for role in workload.roles:
        entry.take_entry(role, workload)
    if not workload.is_runtime:
        _report_common_changes(workload)


def _require_pods(workload: SourceJob) -> None:
    for role in workload.roles:
        if role.count == 0 or role.replicas == 0:
            raise invalid(role.mark, f"`{role.name}` has no pods", "give it at least one, or remove it")


def _take_services(workload: SourceJob) -> None:
    for service in workload.roles:
        if service.purpose == "service":
            port = service.fields["port"] = roles.service_port(service)
            prefix = variable_prefix(service.new_name)
            given = {f"{prefix}_HOST": hosts.host(service.new_name), f"{prefix}_PORT": str(port)}
            for role in workload.roles:
                role.unset(*(name for name, value in given.items() if role.value(name) == value))
            service.container["ports"] = [p for p in service.container.get("ports", ()) if p["containerPort"] != port]
            if dig(service.container, "readinessProbe", "tcpSocket"):
                del service.container["readinessProbe"]


def _report_common_changes(workload: SourceJob) -> None:
    """Report the changes that nearly every imported job has, each once."""
    if JOB_LABEL in workload.labels:
        return
    main = workload.main
    if "deadline" in workload.marks and ("restarts" in workload.fields or len(workload.trainers) < len(workload.roles)):
        message = "`activeDeadlineSeconds` limited the whole job; `timeout` limits each step and each attempt"
        workload.notes.changed(workload.at("deadline"), message)
    if workload.is_v1 or main.name != NODE or main.container["name"] != NODE:
        more = {"PyTorchJob": f"; they meet on port {RENDEZVOUS_PORT}", "MPIJob": "; traingen starts their sshd"}
        message = f"the pods of `{main.name}` are named `<run>-node-0-<index>`, with the container `node`"
        workload.notes.differs(workload.mark, message + more.get(workload.kind, ""))
    if unsized := [role for role in workload.roles if _open_sizes(role)]:
        sizes = listing(dict.fromkeys(f"`{size}`" for role in unsized for size in _open_sizes(role)))
        names = listing(f"`{role.name}`" for role in unsized)
        default = "1 CPU and a limit of 2Gi, or with GPUs their share of a node"
        workload.notes.differs(
            unsized[0].at("resources"), f"{names} left {sizes} open; the default is {default}", f"set {sizes}"
        )


def _open_sizes(role: SourceRole) -> list[str]:
    return [size for size in ("cpu", "memory") if size not in role.fields]
