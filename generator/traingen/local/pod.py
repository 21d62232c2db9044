"""Runs one pod as the kubelet does: init containers in order, sidecars, probes, and the grace period."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.data import Data
from traingen.base.duration import format_duration
from traingen.local.backend import Backend, StartedContainer
from traingen.local.log import Log
from traingen.local.plan import PodPlan, is_sidecar

_PROBE_SECONDS = 0.1
_SIDECAR_PAUSE_SECONDS = 1
_NOT_READY_NOTICE_SECONDS = 20


class Exit(NamedTuple):
    """A container that failed."""

    source: str
    container: str
    code: int
    last_lines: list[str]


class _Running:
    def __init__(self, spec: Data, process: StartedContainer) -> None:
        self.spec = spec
        self.process = process
        self.since = time.monotonic()
        self.probed = 0.0
        self.passed: set[str] = set()


class Pod:
    """A pod that is running on this machine. `phase` is as in Kubernetes, plus `Stopped`.

    No method blocks: `advance` does what can be done now.
    """

    def __init__(self, plan: PodPlan, backend: Backend, log: Log) -> None:
        self.plan = plan
        self.phase = "Pending"
        self.ready = False
        self.failure: Exit | None = None
        self._backend, self._log = backend, log
        self._containers: list[_Running] = []
        self._sidecars: list[_Running] = []
        self._kill_at: float | None = None
        self._life = self._live()

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed", "Stopped")

    def advance(self) -> None:
        next(self._life, None)

    def stop(self, *, at_once: bool = False) -> None:
        if not self.ended and self._kill_at is None:
            self._life = self._end("Stopped")
            self._kill_at = time.monotonic() + self.plan.grace_period
        if at_once:
            self._kill_at = 0

    def _live(self) -> Iterator[None]:
        for spec in self.plan.spec.get("initContainers", ()):
            yield from self._start_sidecar(spec) if is_sidecar(spec) else self._run([spec])
            if self.failure:
                break
        else:
            self.phase = "Running"
            yield from self._run(self.plan.spec["containers"])
        self._kill_at = time.monotonic() + self.plan.grace_period
        yield from self._end("Failed" if self.failure else "Succeeded")

    def _start(self, spec: Data) -> _Running:
        return _Running(spec, self._backend.start(self.plan, spec))

    def _start_sidecar(self, spec: Data) -> Iterator[None]:
        self._sidecars.append(self._start(spec))
        while not self._passes(self._sidecars[-1], "startupProbe"):
            yield
            self._restart_sidecars()

    def _run(self, specs: list[Data]) -> Iterator[None]:
        """Run containers until all have ended. As on the cluster, one that fails does not end the others."""
        self._containers = []
        for spec in specs:
            self._containers.append(self._start(spec))
        notice_at = time.monotonic() + _NOT_READY_NOTICE_SECONDS
        while None in [running.process.poll() for running in self._containers]:
            self._restart_sidecars()
            if self.phase == "Running" and not self.ready:
                self.ready = all(self._is_ready(running) for running in self._containers + self._sidecars)
                if not self.ready and time.monotonic() > notice_at:
                    self._log.say(f"{self.plan.name} is not ready yet: {_awaited(self.plan)}")
                    notice_at = float("inf")
            yield
        for running in self._containers:
            if code := running.process.poll():
                self.failure = Exit(running.process.source, running.spec["name"], code, running.process.last_lines())
                return

    def _restart_sidecars(self) -> None:
        for number, running in enumerate(self._sidecars):
            code = running.process.poll()
            if code is not None and time.monotonic() - running.since > _SIDECAR_PAUSE_SECONDS:
                self._log.say(f"{running.process.source} exited with code {code}; a sidecar is started again")
                self._sidecars[number] = self._start(running.spec)

    def _is_ready(self, running: _Running) -> bool:
        return self._passes(running, "startupProbe") and self._passes(running, "readinessProbe")

    def _passes(self, running: _Running, kind: str) -> bool:
        probe, now = running.spec.get(kind), time.monotonic()
        if probe is None or kind in running.passed:
            return True
        if now - running.since >= probe.get("initialDelaySeconds", 0) and now - running.probed >= _PROBE_SECONDS:
            if self._backend.probe(self.plan, running.spec, probe):
                running.passed.add(kind)
            running.probed = time.monotonic()
        return kind in running.passed

    def _end(self, phase: str) -> Iterator[None]:
        """Stop the containers and then the sidecars in reverse order, all within one grace period."""
        self.ready = False
        for group in (self._containers, *([sidecar] for sidecar in reversed(self._sidecars))):
            yield from self._stop_all([running.process for running in group])
        self._backend.release(self.plan)
        self.phase = phase

    def _stop_all(self, processes: list[StartedContainer]) -> Iterator[None]:
        for process in processes:
            if process.poll() is None:
                process.terminate()
        killed = False
        while alive := [process for process in processes if process.poll() is None]:
            if not killed and time.monotonic() >= (self._kill_at or 0):
                killed = True
                if self._kill_at:
                    grace = format_duration(self.plan.grace_period)
                    self._log.say(f"{self.plan.name} is killed: it did not end within its grace period of {grace}")
                for process in alive:
                    process.kill()
            yield


def _awaited(pod: PodPlan) -> str:
    if "tcpSocket" in pod.main.get("readinessProbe", {}):
        return "nothing listens on its `port`"
    return "its probe does not pass"
