"""Starts JAX. A run sets the variables of Trainer's policy itself, so it also works on 2.1, which lacks the policy."""

from traingen.language.run import Role
from traingen.lower.frameworks.optional_policy import OptionalPolicy
from traingen.lower.pods.framework import INDEX, MASTER_PORT


class Jax(OptionalPolicy):
    policy = "jax"

    def variables(self, role: Role) -> dict[str, str]:
        # Without these two, MaxText and the code that follows it train alone on each node.
        coordinator = {"JAX_COORDINATOR_IP": self.run.first_host(), "JAX_COORDINATOR_PORT": str(MASTER_PORT)}
        return super().variables(role) | (coordinator if role.part == "training" and not self.shared else {})

    def policy_variables(self, role: Role) -> dict[str, str]:
        return {
            "JAX_COORDINATOR_ADDRESS": f"{self.run.first_host()}:{MASTER_PORT}",
            "JAX_NUM_PROCESSES": str(role.nodes),
            "JAX_PROCESS_ID": INDEX,
        }
