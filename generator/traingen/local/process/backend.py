"""Starts each container's command as a process, in the user's own environment."""

import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from traingen.base.data import Data
from traingen.base.names import variable_prefix
from traingen.kube.resource import Finding
from traingen.local.backend import Setup, StartedContainer, source_name
from traingen.local.child import Child
from traingen.local.log import Log
from traingen.local.plan import PodPlan, port_number, service_port
from traingen.local.process import packages
from traingen.local.process.addresses import LOOPBACK, Addresses, answers, is_free
from traingen.local.process.checks import check_programs, mount_paths, python_alias
from traingen.local.process.paths import Paths, is_under
from traingen.local.store import RunFolder, state_folder
from traingen.local.variables import Resolved, resolve
from traingen.local.volumes import LocalMount, make_mounts, pod_folder, remove_folder

_INTERFACE_VARIABLES = ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME", "TP_SOCKET_IFNAME")


class ProcessBackend:
    """The backend that runs containers as processes, without their images."""

    name = "process"

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._leased = False
        self._environments: dict[str, Path] = {}
        # The declared port of each service, if it was free when the service started. The service may use it.
        self._spare: dict[str, int] = {}

    def check(self) -> Iterator[Finding]:
        return check_programs(self._setup)

    def notes(self) -> Iterator[str]:
        for _, container in self._setup.plan.containers():
            folder = container.get("workingDir")
            if folder and not is_under(folder, mount_paths(self._setup, container)):
                yield f"{folder} is in the image, so the job starts where you are; `--mount {folder}=DIR` changes that"

    def open(self, folder: Path, log: Log) -> None:
        self._run, self._log = RunFolder(folder), log
        self._addresses = Addresses(self._setup.plan)
        self._leased = True

    def close(self) -> None:
        if self._leased:
            self._addresses.close()
        remove_folder(self._run.path / "data")

    def release(self, pod: PodPlan) -> None:
        self._environments.pop(pod.name, None)
        remove_folder(pod_folder(self._run.path, pod))

    def start(self, pod: PodPlan, container: Data) -> StartedContainer:
        if container is pod.main and (declared := service_port(pod)):
            self._watch_declared_port(pod, declared)
        resolved, folder = self._localise(pod, container)
        argv = [*resolved.command, *resolved.args]
        if packages.is_installer(pod, container):
            resolved.env.setdefault("UV_CACHE_DIR", str(state_folder("packages") / "uv"))
            argv = self._with_cache(pod, argv, container["command"].index(packages.FOLDER), resolved.env, folder)
        return Child(argv, resolved.env, folder, source_name(pod, container), self._log, self._run.records)

    def _with_cache(self, pod: PodPlan, argv: list[str], place: int, env: dict[str, str], folder: Path) -> list[str]:
        """Point the installer, and the containers after it, at a cached environment if there can be one."""
        cache = packages.cached_folder(argv[:place], argv[place + 1 :], env, folder)
        if cache is None or packages.has_setup(pod):
            return argv
        self._environments[pod.name] = cache
        return packages.install_once(cache, [*argv[:place], str(cache), *argv[place + 1 :]])

    def _localise(self, pod: PodPlan, container: Data) -> tuple[Resolved, Path]:
        """Return the container's command, variables and working directory as they have to be on this machine."""
        setup, addresses = self._setup, self._addresses
        own_port = service_port(pod) if container["name"] == pod.main["name"] else None
        ports = addresses.port_variables(container)
        if own_port:  # a service may have several pods, and each needs a port of its own
            ports[_variable(pod)] = str(addresses.ports[pod.name, own_port])
        given = resolve(setup.plan, pod, container, setup.secrets, ports)
        mounts = make_mounts(setup, self._run.path, pod, container, given.env)
        if pod.name in self._environments:
            mounts.append(LocalMount(packages.FOLDER, self._environments[pod.name], False))
        paths = Paths(mounts, self._run.path / "data" / "links")
        secret = setup.secrets.values()

        def localise(text: str) -> str:
            if text in secret:
                return text
            text = paths.localise(addresses.localise(text))
            return addresses.move_own_port(pod, own_port, text) if own_port else text

        env = self._environment(pod, {name: localise(value) for name, value in given.env.items()})
        folder = setup.folder
        if is_under(container.get("workingDir", ""), mount_paths(setup, container)):
            folder = Path(paths.localise(container["workingDir"]))
            folder.mkdir(parents=True, exist_ok=True)
        return Resolved(env, [*map(localise, given.command)], [*map(localise, given.args)]), folder

    def _environment(self, pod: PodPlan, own: dict[str, str]) -> dict[str, str]:
        user = self._setup.environ
        env = {"PYTHONUNBUFFERED": "1", **user, "HOSTNAME": pod.hostname, **own}
        # The job's PATH describes its image, and must not hide the user's Python.
        env["PATH"] = os.pathsep.join(filter(None, (user.get("PATH", os.defpath), own.get("PATH"), self._aliases())))
        if "PYTHONPATH" in own and "PYTHONPATH" in user:
            env["PYTHONPATH"] += os.pathsep + user["PYTHONPATH"]
        loopback = next((name for _, name in socket.if_nameindex() if name in ("lo", "lo0")), "lo")
        env |= dict.fromkeys(_INTERFACE_VARIABLES, loopback)
        env["CUDA_VISIBLE_DEVICES"] = ",".join(self._setup.devices.get(pod.name, ()))
        return env

    def _aliases(self) -> str | None:
        python3 = python_alias(self._setup)
        if python3 is None:
            return None
        link = self._run.path / "data" / "bin" / "python"
        if not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(python3)
        return str(link.parent)

    def _watch_declared_port(self, pod: PodPlan, declared: int) -> None:
        self._spare.pop(pod.name, None)
        if is_free(declared):
            self._spare[pod.name] = declared
        else:
            self._log.say(f"port {declared} is taken on this machine, so {pod.role} must listen on ${_variable(pod)}")

    def probe(self, pod: PodPlan, container: Data, probe: Data) -> bool:
        if "exec" in probe:
            resolved, folder = self._localise(pod, {**container, "command": probe["exec"]["command"]})
            return _succeeds(resolved.command, resolved.env, folder, probe.get("timeoutSeconds", 1))
        declared = port_number(container, probe)
        port = self._addresses.ports.get((pod.name, declared), declared)
        if _serves(port, probe):
            return True
        if self._spare.get(pod.name) == declared and _serves(declared, probe):
            self._addresses.ports[pod.name, declared] = declared
            self._log.say(
                f"{pod.role} listens on its fixed port {declared}, not on ${_variable(pod)}: "
                "a second run cannot start it meanwhile"
            )
            return True
        return False


def _variable(pod: PodPlan) -> str:
    return f"{variable_prefix(pod.role)}_PORT"


def _succeeds(argv: list[str], env: dict[str, str], folder: Path, timeout: int) -> bool:
    nowhere = subprocess.DEVNULL
    try:
        return not subprocess.call(argv, env=env, cwd=folder, stdout=nowhere, stderr=nowhere, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired):
        return False


def _serves(port: int, probe: Data) -> bool:
    request = probe.get("httpGet")
    if request is None or request.get("scheme") == "HTTPS":
        return answers(LOOPBACK, port)
    import http.client

    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=probe.get("timeoutSeconds", 1))
    try:
        headers = {header["name"]: header["value"] for header in request.get("httpHeaders", ())}
        connection.request("GET", request.get("path", "/"), headers=headers)
        return 200 <= connection.getresponse().status < 400
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
