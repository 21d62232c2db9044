"""Starts TensorFlow, which has no Trainer policy. Each pod gets a TF_CONFIG in which Kubernetes fills in the index."""

import json

from traingen.language.run import Role
from traingen.lower.pods.framework import INDEX, Framework

PORT = 2222


def _task_type(role: Role) -> str:
    return "worker" if role.part == "training" else role.name


class TensorFlow(Framework):
    def variables(self, role: Role) -> dict[str, str]:
        # An evaluator reads checkpoints and is no member of the cluster.
        members = [it for it in self.run.roles if it.part in ("training", "role") and it.name != "evaluator"]
        cluster = {_task_type(other): [f"{host}:{PORT}" for host in self.run.hosts(other)] for other in members}
        task = f'{{"type": "{_task_type(role)}", "index": {INDEX}}}'
        return super().variables(role) | {"TF_CONFIG": f'{{"cluster": {json.dumps(cluster)}, "task": {task}}}'}

    def ports(self, role: Role) -> dict[int, str | None]:
        return {PORT: "tensorflow", **super().ports(role)}
