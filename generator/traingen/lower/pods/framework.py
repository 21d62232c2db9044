"""Defines `Framework`, which says how a run's processes start and find each other."""

import posixpath

from traingen.base.command_string import shell_command
from traingen.base.data import Data
from traingen.base.expansion import as_typed, literal
from traingen.kube.trainer.names import RENDEZVOUS_PORT
from traingen.language.run import Role, Run
from traingen.language.runtime import is_bare_python
from traingen.lower.pods.code import CALL, is_runnable, shipped_path

MASTER_PORT = RENDEZVOUS_PORT  # the one that Trainer gives to torchrun
INDEX = "$(NODE_RANK)"
# Launchers that hand their program to Python, and the option that keeps them from it.
_NO_PYTHON = {
    "torchrun": "--no-python",
    "torch.distributed.run": "--no-python",
    "accelerate": "--no_python",
    "deepspeed": "--no_python",
}


class Framework:
    """The `plain` framework, and the base class of all others.

    One object serves one run. With `shared`, the pods come from a cluster-wide runtime.
    """

    #: Whether the TrainJob's `numProcPerNode` means anything to Trainer.
    counts_processes = False

    def __init__(self, run: Run, shared: bool = False) -> None:
        self.run = run
        self.shared = shared

    def ml_policy(self) -> Data:
        return {}

    def trainer_role(self) -> Role:
        """Return the role that Trainer treats as the trainer."""
        return self.run.training

    def waits_for(self, role: Role) -> list[Role]:
        """Return the training roles that must be ready before this one starts."""
        return []

    def variables(self, role: Role) -> dict[str, str]:
        """Return the environment variables for a role that trains."""
        run = self.run
        variables = {"MASTER_ADDR": run.first_host(), "MASTER_PORT": str(MASTER_PORT)}
        if role.part == "training" and run.processes == 1 and not self.has_launcher(role):
            variables |= {"RANK": INDEX, "WORLD_SIZE": str(role.nodes)}
        return variables

    def ports(self, role: Role) -> dict[int, str | None]:
        """Return the number and name of each port of a role that trains. Trainer adds those without a name."""
        return {MASTER_PORT: "rendezvous"} if role.part == "training" else {}

    def launcher(self, role: Role) -> tuple[str, ...]:
        return ("python",) if role.part in ("step", "service") else self.run.spec.runtime.launcher

    def has_launcher(self, role: Role) -> bool:
        return role.entry.launched and not is_bare_python(self.launcher(role))

    def command(self, role: Role) -> tuple[list[str], list[str]]:
        """Return the container's command and arguments."""
        entry = role.entry
        args = [literal(arg) if entry.field == "function" else as_typed(arg) for arg in entry.args]
        if entry.is_shell_string:
            return shell_command(entry.words[0], has_args=bool(args)), args
        if not entry.launched:
            return [as_typed(word) for word in entry.words], args
        target, is_python = _target(role)
        return self.launch(role, [as_typed(word) for word in entry.launcher_args], target, is_python), args

    def launch(self, role: Role, options: list[str], target: list[str], is_python: bool) -> list[str]:
        launcher = self.launcher(role)
        if is_python:
            return [*launcher, *options, *target]
        direct = [_NO_PYTHON[name] for name in map(posixpath.basename, launcher) if name in _NO_PYTHON]
        return target if is_bare_python(launcher) else [*launcher, *options, *direct[:1], *target]

    def finish_container(self, role: Role, container: Data) -> None:
        """Adjust a main container, before the job's patch is applied."""

    def finish_pod(self, role: Role, pod: Data) -> None:
        """Adjust a pod, before the job's patch is applied."""

    def finish_runtime(self, spec: Data) -> None:
        """Adjust a runtime's finished `spec`, after every patch."""


def _is_in_workdir(role: Role, program: str) -> bool:
    """Return whether a bare name is a file in the working directory, which needs `./` to avoid a PATH lookup."""
    code = role.code
    shipped = posixpath.normpath(posixpath.join(code.home, role.fields.text("workdir") or "", program)) in code.files
    return "/" not in program and (shipped or (code.git is not None and program.endswith(".sh")))


def _target(role: Role) -> tuple[list[str], bool]:
    """Return what the launcher starts, and whether Python runs it."""
    field, words = role.entry.field, role.entry.words
    if field == "program":
        is_python = role.entry.is_python
        folder = "./" if not is_python and _is_in_workdir(role, words[0]) else ""
        return [folder + as_typed(word) for word in words], is_python
    path = shipped_path(role, words[0])
    if field == "function":
        return [shipped_path(role, CALL), literal(path), words[1]], True
    if path.endswith(".py"):
        return [literal(path)], True
    content = role.code.files[posixpath.normpath(posixpath.join(role.code.home, words[0]))]
    shell = [] if is_runnable(content) else ["sh"]
    return [*shell, literal(posixpath.join(".", path))], False
