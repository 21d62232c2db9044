"""Adds MPI's hostfile and mounts its SSH key, whose random Secret is not made (Trainer's `plugins/mpi/mpi.go`)."""

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.catalog.features import Feature
from traingen.kube.resource import Finding
from traingen.kube.trainer.builder import NUM_NODES, RUNTIME_NAME, JobSetBuilder, ReplicatedJobBuilder, upsert, variable
from traingen.kube.trainer.names import HOSTFILE_VOLUME, LAUNCHER, NODE, SSH_VOLUME
from traingen.kube.trainer.resources import counted_gpus, counted_resources

HOSTFILE_IMPOSSIBLE = Rule(
    "mpi-hostfile-impossible",
    ERROR,
    "Trainer cannot write the hostfile of an MPI job",
    "The TrainJob is accepted and never starts. Trainer writes hostfiles only for OpenMPI, though its schema also "
    "admits an empty `mpiImplementation`, and keeps them in a ConfigMap, which holds 1 MiB. Set `mpiImplementation: "
    "OpenMPI`, or use fewer nodes.",
)

VARIABLES = (
    "OMPI_MCA_orte_default_hostfile",
    "OMPI_MCA_orte_keep_fqdn_hostnames",
    "OMPI_MCA_orte_set_default_slots",
    "OMPI_MCA_plm_rsh_args",
)
_CONFIG_MAP_BYTES = 1 << 20
_KEY_FILES = (
    ("ssh-privatekey", "id_rsa", 0o640),
    ("ssh-publickey", "id_rsa.pub", 0o644),
    ("ssh-publickey", "authorized_keys", 0o644),
)


def apply(builder: JobSetBuilder) -> None:
    """Apply the policy. Unlike the others, it finds replicated jobs by their names and not by their labels."""
    policy = dig(builder.ml_policy, "mpi")
    workers, launcher, nodes = builder.named(NODE), builder.named(LAUNCHER), builder.trainer.get("numNodes")
    unknown = policy.get("mpiImplementation") == ""
    if unknown and launcher and launcher.container(NODE):
        message = "the runtime's `mpiImplementation` is empty, so Trainer never starts the job"
        builder.findings.append(Finding(HOSTFILE_IMPOSSIBLE, RUNTIME_NAME, message, "set it to `OpenMPI`"))
    if workers and nodes is not None:
        workers.count = max(nodes - 1, 1) if builder.launcher_is_node else nodes
    slots = _slots(builder, policy)
    for pods in (workers, launcher):
        if pods:
            _mount(pods, _ssh_volume(builder), dig(policy, "sshAuthMountPath", default="/root/.ssh"))
    if launcher:
        _set_up_launcher(builder, launcher, slots)
    metadata = builder.metadata(f"{builder.name}-{HOSTFILE_VOLUME}")
    data = {"hostfile": "" if unknown else _hostfile(builder, slots)}
    builder.others.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def _slots(builder: JobSetBuilder, policy: Data) -> int:
    slots: int | None = builder.trainer.get("numProcPerNode")
    if slots is not None:
        return slots
    default: int = dig(policy, "numProcPerNode", default=1)
    return max(counted_gpus(counted_resources(builder)), 1) if default == 1 else default


def _ssh_volume(builder: JobSetBuilder) -> Data:
    secret: Data = {"secretName": f"{builder.name}-{SSH_VOLUME}"}
    if builder.supports(Feature.MPI_KEY_FILE_MODES):
        secret["defaultMode"] = 0o400
        secret["items"] = [{"key": key, "path": path, "mode": mode} for key, path, mode in _KEY_FILES]
    else:
        secret["items"] = [{"key": key, "path": path} for key, path, _ in _KEY_FILES]
    return {"name": SSH_VOLUME, "secret": secret}


def _mount(pods: ReplicatedJobBuilder, volume: Data, path: str) -> None:
    upsert(pods.pod, "volumes", [volume])
    if container := pods.container(NODE):
        upsert(container, "volumeMounts", [{"name": volume["name"], "mountPath": path}], "mountPath")


def _set_up_launcher(builder: JobSetBuilder, launcher: ReplicatedJobBuilder, slots: int) -> None:
    items = [{"key": "hostfile", "path": "hostfile", "mode": 0o444}]
    source = {"name": f"{builder.name}-{HOSTFILE_VOLUME}", "items": items}
    _mount(launcher, {"name": HOSTFILE_VOLUME, "configMap": source}, "/etc/mpi")
    if container := launcher.container(NODE):
        variables = (
            variable("OMPI_MCA_orte_default_hostfile", "/etc/mpi/hostfile"),
            variable("OMPI_MCA_orte_keep_fqdn_hostnames", "true"),
            variable("OMPI_MCA_orte_set_default_slots", slots),
            variable("OMPI_MCA_plm_rsh_args", "-o ConnectionAttempts=10"),
        )
        upsert(container, "env", variables)


def _hostfile(builder: JobSetBuilder, slots: int) -> str:
    subdomain = dig(builder.spec, "network", "subdomain", default=builder.name)
    names = (NODE, LAUNCHER) if builder.launcher_is_node else (NODE,)
    lines = (
        f"{builder.name}-{pods.name}-{replica}-{index}.{subdomain} slots={slots}\n"
        for pods in builder.pod_sets
        if pods.name in names and pods.count > 0
        for replica in range(
            pods.job.get("replicas", 1) if builder.supports(Feature.MPI_HOSTFILE_LISTS_REPLICAS) else 1
        )
        for index in range(pods.count)
    )
    hosts: list[str] = []
    size = 0
    for line in lines:
        size += len(line)
        if size > _CONFIG_MAP_BYTES:
            message = f"the hostfile outgrows its ConfigMap after {len(hosts):,} hosts, so the job never starts"
            builder.findings.append(Finding(HOSTFILE_IMPOSSIBLE, NUM_NODES, message, "use fewer nodes"))
            break
        hosts.append(line)
    return "".join(hosts)
