"""Reads the output of a run's pods from the cluster."""

import queue
import subprocess
import threading
import time
from collections.abc import Callable, Generator

from traingen.base.data import Data, dig
from traingen.base.log_line import Line
from traingen.base.request_error import RequestError
from traingen.monitor.conditions import container_statuses
from traingen.monitor.kubectl import Kubectl, last_line
from traingen.monitor.snapshot import ObservedRun, created, name_of, role_of, short_name
from traingen.monitor.state import FINISHED, find_state

_LOOK_AGAIN_SECONDS = 3
_LOOK_AGAIN_WHILE_TRAINING_SECONDS = 30


def chosen_pods(seen: ObservedRun, wanted: str | None) -> list[Data]:
    """Return the newest pod of each short name, oldest first. `wanted` selects a short name or a role."""
    newest = {short_name(pod): pod for pod in sorted(seen.pods, key=created)}
    pods = [pod for name, pod in newest.items() if wanted in (None, name, role_of(pod))]
    return sorted(pods, key=lambda pod: (created(pod), len(short_name(pod)), short_name(pod)))


def current_container(pod: Data) -> str | None:
    """Return the container to read: the main one once it has started, or else the latest init container."""
    begun = [
        status["name"]
        for status in container_statuses(pod)
        if "waiting" not in status.get("state", {}) or status.get("lastState")
    ]
    main = dig(pod, "spec", "containers", 0, "name")
    if main in begun or (not container_statuses(pod) and dig(pod, "status", "phase", default="Pending") != "Pending"):
        return str(main)
    return begun[-1] if begun else None


class _Readers:
    """Runs one `kubectl logs` for each container. All feed one queue, in which None means that one has ended."""

    def __init__(self, kubectl: Kubectl, namespace: str, follow: bool) -> None:
        self.errors: list[str] = []
        self._kubectl, self._namespace, self._follow = kubectl, namespace, follow
        self._processes: dict[tuple[str, str], subprocess.Popen[bytes]] = {}
        self._lines: queue.Queue[Line | None] = queue.Queue(10_000)
        self.active = 0

    def add(self, pod: Data) -> None:
        container = current_container(pod)
        if container and (name_of(pod), container) not in self._processes:
            process = self._kubectl.logs(self._namespace, name_of(pod), container, follow=self._follow)
            self._processes[name_of(pod), container] = process
            is_main = container == dig(pod, "spec", "containers", 0, "name")
            source = short_name(pod) if is_main else f"{short_name(pod)}/{container}"
            self.active += 1
            threading.Thread(target=self._read, args=(process, source), daemon=True).start()

    def _read(self, process: "subprocess.Popen[bytes]", source: str) -> None:
        assert process.stdout and process.stderr
        with process:
            for line in process.stdout:
                self._lines.put(Line(source, line.decode(errors="replace").rstrip("\r\n")))
            errors = process.stderr.read().decode(errors="replace")
        if process.returncode:
            self.errors.append(f"cannot read the output of {source}: {last_line(errors)}")
        self._lines.put(None)

    def lines(self, seconds: float | None = None) -> Generator[Line, None, None]:
        """Yield lines for `seconds`, or less once a container has ended. With no limit, yield until all have ended."""
        deadline = time.monotonic() + (seconds or 0)
        while time.monotonic() < deadline if seconds else self.active:
            try:
                line = self._lines.get(timeout=0.2)
            except queue.Empty:
                continue
            if line is None:
                self.active -= 1
                deadline = min(deadline, time.monotonic() + _LOOK_AGAIN_SECONDS)
            else:
                yield line

    def close(self) -> None:
        for process in self._processes.values():
            process.kill()


def read_logs(
    kubectl: Kubectl,
    namespace: str,
    seen: ObservedRun,
    wanted: str | None,
    look_again: Callable[[], ObservedRun | None] | None,
) -> Generator[Line, None, None]:
    """Yield the output pod by pod. With `look_again`, follow it through steps and restarts until the run ends."""
    following = look_again is not None and find_state(seen).word not in FINISHED
    readers = _Readers(kubectl, namespace, following)
    try:
        now: ObservedRun | None = seen
        while now:
            for pod in chosen_pods(now, wanted):
                readers.add(pod)
                if not following:
                    yield from readers.lines()
            if look_again is None or find_state(now).word in FINISHED:
                break
            phases = {dig(pod, "status", "phase") for pod in chosen_pods(now, "node")}
            training = phases == {"Running"} and readers.active >= len(chosen_pods(now, wanted or "node")) > 0
            yield from readers.lines(_LOOK_AGAIN_WHILE_TRAINING_SECONDS if training else _LOOK_AGAIN_SECONDS)
            now = look_again()
        yield from readers.lines()
    finally:
        readers.close()
    if readers.errors:
        raise RequestError(readers.errors[0])
