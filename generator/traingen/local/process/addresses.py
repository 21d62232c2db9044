"""Maps each pod's host name to the loopback address, and its ports to free ones."""

import random
import re
import socket

from traingen.base.data import Data
from traingen.base.request_error import RequestError
from traingen.local.plan import PodPlan, RunPlan
from traingen.local.store import state_folder, try_lock

LOOPBACK = "127.0.0.1"
# Below the ranges from which Linux and macOS take the ports of outgoing connections.
_PORTS = range(20000, 29400)
_HOST_SUFFIXES = ("_HOST", "_ADDR", "_URI")


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


def answers(host: str, port: int, timeout: float = 0.5) -> bool:
    try:
        socket.create_connection((host, port), timeout).close()
    except OSError:
        return False
    return True


class Addresses:
    """The local addresses of a run's pods. `ports` maps a pod's name and a declared port to the port in use."""

    def __init__(self, plan: RunPlan) -> None:
        self._pods = {host: pod for pod in plan.pods for host in (*pod.hosts, pod.hostname)}
        names = "|".join(map(re.escape, sorted(self._pods, key=len, reverse=True)))
        self._address = re.compile(rf"(?<![\w.-])({names})(?::(\d+))?(?![\w-]|\.\w)")
        self._leases = (state_folder("ports") / "leases").open("ab")
        self._candidates = iter(random.sample(_PORTS, len(_PORTS)))
        self.ports = {(pod.name, port): self._lease() for pod in plan.pods for port in pod.ports}

    def close(self) -> None:
        self._leases.close()

    def _lease(self) -> int:
        """Reserve a free port. It stays unbound until its pod starts, so a lock keeps other runs from choosing it."""
        for port in self._candidates:
            if is_free(port) and try_lock(self._leases, port):
                return port
        raise RequestError(f"found no free port between {_PORTS.start} and {_PORTS.stop}")

    def port_variables(self, container: Data) -> dict[str, str]:
        """Return a new value for each `X_PORT` whose `X_HOST`, `X_ADDR` or `X_URI` names a pod."""
        given = {entry["name"]: entry.get("value", "") for entry in container.get("env", ())}
        moved = {}
        for name, value in given.items():
            if name.endswith("_PORT") and value.isdecimal():
                for suffix in _HOST_SUFFIXES:
                    pod = self._pods.get(given.get(name.removesuffix("_PORT") + suffix, ""))
                    if pod and (pod.name, int(value)) in self.ports:
                        moved[name] = str(self.ports[pod.name, int(value)])
        return moved

    def localise(self, text: str) -> str:
        def replace(match: re.Match[str]) -> str:
            pod = self._pods[match[1]]
            if match[2]:
                return f"{LOOPBACK}:{self.ports.get((pod.name, int(match[2])), match[2])}"
            return match[0] if match[1] == pod.hostname else LOOPBACK  # alone, that is the pod's name

        return self._address.sub(replace, text)

    def move_own_port(self, pod: PodPlan, port: int, text: str) -> str:
        """Replace a service's port where it is given as a number, as in `--port 9000` or `--listen=:9000`."""
        return re.sub(rf"(?<![\w./-]){port}(?![\w.-])", str(self.ports[pod.name, port]), text)
