"""Starts each container in its image, on a private network where pods have the cluster's host names."""

import json
from collections.abc import Iterator
from pathlib import Path

from traingen.base.data import Data
from traingen.base.request_error import RequestError
from traingen.kube.resource import Finding
from traingen.local.backend import Setup, StartedContainer, source_name
from traingen.local.child import Child
from traingen.local.engine import command
from traingen.local.engine.client import RUN_LABEL, UNLABELLED, Engine, bind
from traingen.local.log import Log
from traingen.local.plan import PodPlan, port_number
from traingen.local.shape import is_clone
from traingen.local.store import RunFolder
from traingen.local.variables import resolve
from traingen.local.volumes import make_mounts, pod_folder

_SOCKET_TABLES = ("/proc/net/tcp", "/proc/net/tcp6")


class _Container:
    """An attached client of the engine. It copies the output, forwards SIGTERM, and exits with the container's code."""

    def __init__(self, engine: Engine, name: str, client: Child) -> None:
        self.name, self.source = name, client.source
        self.terminate, self.last_lines = client.terminate, client.last_lines
        self._engine, self._client = engine, client

    def poll(self) -> int | None:
        return self._client.poll()

    def kill(self) -> None:
        self._client.kill()
        self._engine.remove(self.name)


class EngineBackend:
    """The backend that runs containers in Docker or Podman."""

    def __init__(self, setup: Setup, engine: Engine) -> None:
        self.name = engine.name
        self._setup, self._engine = setup, engine
        self._started: dict[str, dict[str, _Container]] = {}
        self._serial = 0

    def check(self) -> Iterator[Finding]:
        return iter(())

    def notes(self) -> Iterator[str]:
        if self._engine.is_remote:
            yield "the engine is on another machine, which must see this one's folders under the same paths"

    def missing_images(self) -> list[str]:
        images = dict.fromkeys(container["image"] for _, container in self._setup.plan.containers())
        return [image for image in images if self._engine.call("image", "inspect", "--", image).returncode]

    def pull(self, image: str) -> None:
        try:
            self._engine.check_call("pull", "--", image, timeout=None)
        except RequestError as error:
            hint = f"check its name, use `{self.name} login` for a private registry, or try `--backend process`"
            raise RequestError(f"cannot get the image `{image}`: {error}", hint) from None

    def open(self, folder: Path, log: Log) -> None:
        self._run, self._log = RunFolder(folder), log
        self._network, self._label = f"traingen-{folder.name}", f"{RUN_LABEL}={folder.name}"
        self._engine.check_call("network", "create", "--label", self._label, self._network)

    def close(self) -> None:
        self._engine.remove_run(self._run.name)
        self._remove(self._run.path / "data")

    def release(self, pod: PodPlan) -> None:
        if containers := self._started.pop(pod.name, None):
            self._engine.remove(*(container.name for container in containers.values()))
        self._remove(pod_folder(self._run.path, pod))

    def _remove(self, folder: Path) -> None:
        self._engine.remove_folder(folder, toolbox_image(self._setup), self._run.name)

    def start(self, pod: PodPlan, container: Data) -> StartedContainer:
        setup, secrets = self._setup, self._setup.secrets.values()
        env, entrypoint, args = resolve(setup.plan, pod, container, setup.secrets)
        if any(command.is_secret(word, secrets) for word in (*entrypoint, *args)):
            argv, hidden = command.hide_arguments([*(entrypoint or self._entrypoint(container)), *args], secrets)
            env, entrypoint, args = env | hidden, argv, []
        # A secret goes by its name alone, and the client reads it from its own environment.
        by_name = {name: value for name, value in env.items() if command.is_secret(value, secrets)}
        self._serial += 1
        name = f"{self._network}-{pod.name}-{self._serial}"
        options = ["--name", name, "--label", self._label, "--log-driver", "none", *UNLABELLED]
        options += ["--init"] if self.name == "docker" else []
        options += ["--tmpfs", "/tmp"] if is_clone(container) else []  # where it puts the SSH key
        options += self._networking(pod)
        for variable, value in {"PYTHONUNBUFFERED": "1", **env}.items():
            options += ("--env", variable if variable in by_name else f"{variable}={value}")
        for mount in make_mounts(setup, self._run.path, pod, container, env):
            options += ("--mount", bind(mount.folder, mount.path, mount.read_only))
        options += (*command.identity(pod, container), *command.shared_memory(pod, container))
        options += command.gpu_options(self.name, setup.devices.get(pod.name, ()) if container is pod.main else ())
        options += ("--workdir", container["workingDir"]) if "workingDir" in container else ()
        options += ("--entrypoint", entrypoint[0]) if entrypoint else ()
        argv = [self.name, "run", *options, "--", container["image"], *entrypoint[1:], *args]
        source = source_name(pod, container)
        client = Child(argv, {**setup.environ, **by_name}, setup.folder, source, self._log, self._run.records)
        started = self._started.setdefault(pod.name, {})[container["name"]] = _Container(self._engine, name, client)
        return started

    def _entrypoint(self, container: Data) -> list[str]:
        listed = self._engine.check_call(
            "image", "inspect", "--format", "{{json .Config.Entrypoint}}", container["image"]
        )
        return json.loads(listed) or []

    def _networking(self, pod: PodPlan) -> list[str]:
        """Return the network options. A pod's containers share the network of the first of them that is running."""
        for other in self._started.get(pod.name, {}).values():
            while other.poll() is None:
                if self._engine.call("inspect", "--format", "{{.State.Running}}", other.name).stdout.strip() == "true":
                    return ["--network", f"container:{other.name}"]
        aliases = [word for host in (*pod.hosts, pod.hostname) for word in ("--network-alias", host)]
        return ["--network", self._network, "--hostname", pod.hostname, *aliases]

    def probe(self, pod: PodPlan, container: Data, probe: Data) -> bool:
        """Run a probe.

        A port is looked up inside the container, which needs no published port and works on any engine.
        """
        name = self._started[pod.name][container["name"]].name
        if "exec" in probe:
            return not self._engine.call("exec", name, *probe["exec"]["command"], timeout=10).returncode
        done = self._engine.call("exec", name, "cat", *_SOCKET_TABLES, timeout=10)
        if done.returncode in (126, 127):  # an image without `cat`
            options = ("--rm", "--label", self._label, "--network", f"container:{name}", "--entrypoint", "cat")
            done = self._engine.call("run", *options, toolbox_image(self._setup), *_SOCKET_TABLES)
        return command.listens(done.stdout, port_number(container, probe))


def toolbox_image(setup: Setup) -> str:
    """Return the training image, which is the likeliest to have `cat` and `rm`."""
    return str(setup.plan.pods[-1].main["image"])
