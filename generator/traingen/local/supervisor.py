"""The background process that runs one plan to its end. Commands start it and read its files."""

import contextlib
import os
import pickle
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import IO

from traingen.base.data import Data
from traingen.base.request_error import RequestError
from traingen.local.backend import Backend
from traingen.local.log import Log
from traingen.local.plan import RunPlan
from traingen.local.scheduler import FAILED, RunOutcome, Scheduler
from traingen.local.store import RunFolder

# Isolated from the working directory, where a file of the user's could have the name of a standard module.
_COMMAND = ("-P", "-c", "from traingen.local.supervisor import main; main()")


def start(
    run: RunFolder, lock: IO[bytes], plan: RunPlan, backend: Backend, masked: set[str], *, detach: bool
) -> "subprocess.Popen[bytes]":
    """Hand the run and its lock to a supervisor. Unless detached, the run stops when the returned pipe closes."""
    with lock, (run.path / "supervisor.log").open("wb") as errors:
        process = subprocess.Popen(
            [sys.executable, *_COMMAND],
            stdin=subprocess.PIPE,
            stdout=errors,
            stderr=errors,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    assert process.stdin
    with contextlib.suppress(BrokenPipeError):  # the run then shows as lost
        pickle.dump((run.path, plan, backend, masked, detach), process.stdin)
        process.stdin.flush()
    return process


class _Supervisor:
    def __init__(self, path: Path, plan: RunPlan, backend: Backend, masked: set[str], detached: bool) -> None:
        self._run = RunFolder(path)
        self._backend, self._detached = backend, detached
        self._log = Log(self._run.log, masked)
        self._status = {**self._run.status(), "supervisor": os.getpid()}
        self._scheduler = Scheduler(plan, backend, self._log, self._tick)

    def supervise(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        try:
            self._backend.open(self._run.path, self._log)
            outcome = self._scheduler.run()
        except (RequestError, OSError) as error:
            outcome = RunOutcome(FAILED, 1, self._log.mask(str(error)))
        try:
            self._backend.close()
        except (RequestError, OSError) as error:
            self._log.say(f"{error}; `traingen local delete {self._run.name}` tries again")
            self._status["leftovers"] = True
        ending: Data = {"state": outcome.state, "exitCode": outcome.code, "summary": outcome.summary}
        if outcome.exit:
            ending["failure"] = {"source": outcome.exit.source, "lastLines": outcome.exit.last_lines}
        self._save(**ending, ended=time.time())

    def _on_signal(self, *_: object) -> None:
        self._scheduler.stop = True

    def _tick(self) -> None:
        abandoned = not self._detached and bool(select.select([0], [], [], 0)[0])
        self._scheduler.stop |= abandoned or self._run.requested("stop")
        self._scheduler.kill |= self._run.requested("kill")
        self._save()

    def _save(self, **fields: object) -> None:
        phases = {pod.plan.name: pod.phase.lower() for pod in self._scheduler.pods}
        status = {**self._status, "restarts": self._scheduler.restarts, "pods": phases, **fields}
        if status != self._status:
            with contextlib.suppress(OSError):  # a full disk must not keep the pods from being stopped
                self._run.write(status)
                self._status = status


def main() -> None:
    _Supervisor(*pickle.load(sys.stdin.buffer)).supervise()
