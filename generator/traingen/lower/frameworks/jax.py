"""Starts JAX. A run sets the variables of Trainer's policy itself, so it also works on 2.1, which lacks the policy."""

from traingen.language.run import Role
from traingen.lower.frameworks.optional_policy import OptionalPolicy
from traingen.lower.pods.framework import INDEX, MASTER_PORT


class Jax(OptionalPolicy):
    policy = "jax"

    def policy_variables(self, role: Role) -> dict[str, str]:
        return {
            "JAX_COORDINATOR_ADDRESS": f"{self.run.first_host()}:{MASTER_PORT}",
            "JAX_NUM_PROCESSES": str(role.nodes),
            "JAX_PROCESS_ID": INDEX,
        }
