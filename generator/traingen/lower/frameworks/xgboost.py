"""Starts XGBoost.

A run sets the variables of Trainer's policy itself, since the policy counts GPUs, not `processes`.
"""

from traingen.language.run import Role
from traingen.lower.frameworks.optional_policy import OptionalPolicy
from traingen.lower.pods.framework import INDEX, MASTER_PORT


class XGBoost(OptionalPolicy):
    policy = "xgboost"

    def policy_variables(self, role: Role) -> dict[str, str]:
        return {
            "DMLC_TRACKER_URI": self.run.first_host(),
            "DMLC_TRACKER_PORT": str(MASTER_PORT),
            "DMLC_TASK_ID": INDEX,
            "DMLC_NUM_WORKER": str(role.nodes * self.run.processes),
        }
