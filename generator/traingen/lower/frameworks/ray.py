"""Starts a Ray cluster on the run's own pods. The first node is the head, and runs the entry."""

import math

from traingen.base.data import Data, clone
from traingen.base.expansion import literal
from traingen.base.quantity import amount
from traingen.language.run import Role
from traingen.lower.pods.framework import Framework
from traingen.lower.pods.pod_scripts import script

PORT = 6379
SETTINGS = {"RAY_AUTH_MODE": "token", "RAY_USAGE_STATS_ENABLED": "0"}
# Ray runs the code of anyone who has the token. This one is random, the same in all pods, and never in git.
TOKEN = {
    "name": "RAY_AUTH_TOKEN",
    "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['jobset.sigs.k8s.io/jobset-uid']"}},
}
# By itself Ray picks the address that has a route to the internet, which a pod may lack.
NODE_IP = {"name": "RAY_NODE_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}


class Ray(Framework):
    joins_launchers = False

    def variables(self, role: Role) -> dict[str, str]:
        # The entry is a driver and no rank. Ray's libraries give ranks to the workers that they start.
        return {**self.sizes(), "RAY_ADDRESS": f"{self.run.first_host()}:{PORT}", **SETTINGS}

    def ports(self, role: Role) -> dict[int, str | None]:
        return {PORT: "ray"} if role.part == "training" else {}

    def command(self, role: Role) -> tuple[list[str], list[str]]:
        command, args = super().command(role)
        if role.part != "training" or not command:
            return command, args
        # A pod has no CPU limit, so Ray would count all the cores of its machine.
        cpus = math.ceil(amount(role.placement.requests.get("cpu", "1")))
        return ["python", "-c", literal(script("ray_node.py")), str(cpus), *command], args

    def finish_container(self, role: Role, container: Data) -> None:
        for variable in (TOKEN, NODE_IP) if role.trains else ():
            if not any(name.startswith(str(variable["name"])) for name in role.env):  # or `RAY_AUTH_TOKEN_PATH`
                container["env"].append(clone(variable))
