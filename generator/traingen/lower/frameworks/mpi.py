"""Starts Open MPI. The workers run sshd, and a launcher starts the ranks on them once they are ready."""

import posixpath

from traingen.base.data import Data, dig
from traingen.base.expansion import literal
from traingen.language.default_images import MPIUSER, needs_mpi_group
from traingen.language.run import Role
from traingen.lower.frameworks.mpi_group import FS_GROUP, replace_fs_group
from traingen.lower.frameworks.ssh_account import add_account
from traingen.lower.pods.framework import Framework
from traingen.lower.pods.pod_scripts import script

HOSTFILE = "/etc/mpi/hostfile"
# What torch.distributed and DeepSpeed read, so that neither needs mpi4py.
RANK_VARIABLES = (
    "export RANK=$OMPI_COMM_WORLD_RANK LOCAL_RANK=$OMPI_COMM_WORLD_LOCAL_RANK WORLD_SIZE=$OMPI_COMM_WORLD_SIZE "
    'LOCAL_WORLD_SIZE=$OMPI_COMM_WORLD_LOCAL_SIZE; exec "$@"'
)
# Open MPI 5 reads the PRTE_ names, of which Trainer sets none.
LAUNCHER_VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "PRTE_MCA_prte_default_hostfile": HOSTFILE,
    "PRTE_MCA_prte_keep_fqdn_hostnames": "true",
    # Only the launcher has an ssh client that knows the key and the port.
    "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
    "PRTE_MCA_plm_ssh_no_tree_spawn": "1",
    # A pod sees all of its node's cores and owns none, so ranks of two pods would be bound to the same ones.
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


class Mpi(Framework):
    counts_processes = True
    joins_launchers = False

    def ml_policy(self) -> Data:
        return {"mpi": {"sshAuthMountPath": self.run.spec.runtime.mpi.ssh_home}}

    def trainer_role(self) -> Role:
        return next(role for role in self.run.roles if role.part == "launcher")

    def waits_for(self, role: Role) -> list[Role]:
        return [self.run.training] if role.part == "launcher" else []

    def has_launcher(self, role: Role) -> bool:
        return True

    def variables(self, role: Role) -> dict[str, str]:
        if role.part != "launcher":
            return super().variables(role)
        return super().variables(role) | LAUNCHER_VARIABLES | ({} if role.entry.field else self._ssh_agent())

    def _ssh_agent(self) -> dict[str, str]:
        """Return ssh settings for a command that traingen does not start: the image's, or the Kubeflow SDK's."""
        mpi = self.run.spec.runtime.mpi
        options = "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR"
        agent = f"ssh -i {mpi.ssh_home}/id_rsa -p {mpi.port} {options}"
        return {"OMPI_MCA_plm_rsh_agent": agent, "PRTE_MCA_plm_ssh_agent": agent}

    def ports(self, role: Role) -> dict[int, str | None]:
        return {self.run.spec.runtime.mpi.port: "ssh", **super().ports(role)} if role.part == "training" else {}

    def launcher(self, role: Role) -> tuple[str, ...]:
        return super().launcher(role) if role.part == "launcher" else ("python",)

    def command(self, role: Role) -> tuple[list[str], list[str]]:
        if role.part == "training":
            return [*self._with_ssh("worker"), *self.run.spec.runtime.mpi.sshd], []
        command, args = super().command(role)
        return [*self._with_ssh("launcher"), *command] if role.part == "launcher" and command else command, args

    def _with_ssh(self, side: str) -> list[str]:
        mpi = self.run.spec.runtime.mpi
        text = script("mpi_common.sh") + script(f"mpi_{side}.sh")
        return ["sh", "-c", literal(text), side, mpi.ssh_home, str(mpi.port)]

    def launch(self, role: Role, options: list[str], target: list[str], is_python: bool) -> list[str]:
        launcher = self.launcher(role)
        if posixpath.basename(launcher[0]) not in ("mpirun", "mpiexec"):
            return super().launch(role, options, target, is_python)
        counted = self.shared or {"-n", "-np", "--np"}.intersection((*launcher, *options))
        ranks = [] if counted else ["-np", str(self.run.training.nodes * self.run.processes)]
        names = [name for name, value in role.env.items() if self._same_on_workers(name, value)]
        forwarded = [word for name in names for word in ("-x", name)]
        rank = ["sh", "-c", RANK_VARIABLES, "rank", *(["python"] if is_python else [])]
        return [*launcher, "--hostfile", HOSTFILE, *ranks, *forwarded, *options, *rank, *target]

    def _same_on_workers(self, name: str, value: Data) -> bool:
        """Return whether a variable may be forwarded. Ranks must take one that differs by pod from their worker."""
        per_pod = "fieldRef" in value.get("valueFrom", ()) or "$(" in value.get("value", "")
        return not per_pod and self.run.training.env.get(name, value) == value

    def finish_container(self, role: Role, container: Data) -> None:
        if role.part == "training":
            container["readinessProbe"] = {"tcpSocket": {"port": self.run.spec.runtime.mpi.port}, "periodSeconds": 5}

    def finish_pod(self, role: Role, pod: Data) -> None:
        if needs_mpi_group(self.run, role):
            pod["securityContext"] = {"supplementalGroups": [MPIUSER]}
        if role.part not in ("training", "launcher"):
            return
        openshift = self.run.spec.cluster.stack.openshift
        # The mounted key is readable by its group only. OpenShift picks the user and group, and refuses any other.
        if not openshift:
            pod["securityContext"] = dict(FS_GROUP)
            if self.shared and not self.trainer_role().entry.field:
                pod["securityContext"]["runAsUser"] = MPIUSER  # root owns the mounted key, so its ssh refuses it
        if openshift or any(dig(role.patch, part, "securityContext", "runAsUser") for part in ("pod", "container")):
            add_account(pod)

    def finish_runtime(self, spec: Data) -> None:
        if not self.run.spec.cluster.stack.openshift:
            replace_fs_group(self.run, spec, self.shared)
