"""Starts PyTorch. Trainer sets the PET_* variables, from which torchrun forms the process group."""

import posixpath

from traingen.base.data import Data
from traingen.language.run import Role
from traingen.lower.pods.framework import MASTER_PORT, Framework

# The longest prefixes that two of torchrun's own options share; it has each with `-` and with `_`.
_SHARED_PREFIXES = (
    *("--duplicate-std", "--duplicate_std", "--event", "--local-", "--local_", "--logs", "--master-", "--master_"),
    *("--max", "--monitor", "--node", "--nproc", "--numa", "--rdzv-", "--rdzv_", "--run", "--shutdown"),
    *("--signals", "--start", "--virtual"),
)
_AMBIGUOUS = frozenset(each[:length] for each in _SHARED_PREFIXES for length in range(3, len(each) + 1))


class Torch(Framework):
    counts_processes = True

    def ml_policy(self) -> Data:
        return {"torch": {}}

    def variables(self, role: Role) -> dict[str, str]:
        # After SIGTERM, torchrun kills its workers in 30 seconds unless it is told otherwise.
        grace = self.run.grace_period if role.part == "training" else None
        return super().variables(role) | ({"TORCH_ELASTIC_SHUTDOWN_TIMEOUT": str(grace)} if grace else {})

    def ports(self, role: Role) -> dict[int, str | None]:
        return {MASTER_PORT: None} if role.part == "training" else {}

    def launcher(self, role: Role) -> tuple[str, ...]:
        # Only the training pods get PET_*, so torchrun would start a group of its own in any other.
        return super().launcher(role) if role.part == "training" else ("python",)

    def launch(self, role: Role, options: list[str], target: list[str], is_python: bool) -> list[str]:
        if posixpath.basename(self.launcher(role)[0]) == "torchrun" and any(map(_is_ambiguous, role.entry.args)):
            target = [*target[:-1], "--", target[-1]] if target[0] == "-m" else ["--", *target]
        return super().launch(role, options, target, is_python)


def _is_ambiguous(argument: str) -> bool:
    """Return whether torchrun would reject a program's argument, such as `--log`, as short for several of its own."""
    return argument.partition("=")[0] in _AMBIGUOUS
