"""Supports frameworks that have a Trainer policy only from 2.2, by setting that policy's variables directly."""

from abc import ABC, abstractmethod

from traingen.base.data import Data
from traingen.catalog.features import Feature
from traingen.language.run import Role
from traingen.lower.pods.framework import Framework


class OptionalPolicy(Framework, ABC):
    #: Its key in a runtime's `mlPolicy`.
    policy: str

    @abstractmethod
    def policy_variables(self, role: Role) -> dict[str, str]:
        """Return the variables that the policy would give the training pods."""

    def ml_policy(self) -> Data:
        # A shared runtime does not know the size of its jobs, so there Trainer does it where it can.
        is_supported = self.run.spec.cluster.stack.supports(Feature.JAX_XGBOOST_FLUX_POLICIES)
        return {self.policy: {}} if self.shared and is_supported else {}

    def variables(self, role: Role) -> dict[str, str]:
        if self.ml_policy() or role.part != "training":
            return super().variables(role)
        return super().variables(role) | self.policy_variables(role)
