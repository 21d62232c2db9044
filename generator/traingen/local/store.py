"""Stores each local run in its own folder, under the user's state folder and outside any project.

A run's supervisor holds a lock for as long as it lives, and is asked to stop through a file. So no other process has to
trust or signal a recorded process id.
"""

import contextlib
import json
import os
import re
import sys
import time
from pathlib import Path
from typing import IO

from traingen.base.atomic import write_atomically
from traingen.base.data import Data
from traingen.base.diagnostics import UsageError
from traingen.base.names import short_hash, slug
from traingen.base.request_error import RequestError
from traingen.base.words import listing, suggest

if sys.platform != "win32":  # the other commands work there, and import this module
    import fcntl

RUNNING, LOST = "running", "lost"


def state_home() -> Path:
    if sys.platform == "win32":
        raise RequestError("local runs need Linux or macOS", "on Windows, use WSL")
    if chosen := os.environ.get("TRAINGEN_STATE"):
        return Path(chosen).absolute()
    base = os.environ.get("XDG_STATE_HOME", "")
    return (Path(base) if Path(base).is_absolute() else Path.home() / ".local" / "state") / "traingen"


def state_folder(*parts: str) -> Path:
    """Return a folder under the state home, made if need be, that only this user can enter and that git ignores."""
    home = state_home()
    try:
        home.mkdir(parents=True, exist_ok=True)
        (top := home / parts[0]).mkdir(0o700, exist_ok=True)
        if not (ignore := top / ".gitignore").exists():
            ignore.write_text("*\n")
        (folder := home.joinpath(*parts)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"cannot keep the state of local runs in {home}: {error.strerror}"
        raise RequestError(message, "set TRAINGEN_STATE to a folder that you can write to") from None
    return folder


def volumes_folder(project: Path) -> Path:
    return state_folder("volumes") / f"{slug(project.name)}-{short_hash(str(project))}"


def try_lock(file: IO[bytes], place: int) -> bool:
    """Lock one byte of the file against other processes, until the file is closed."""
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
    except OSError:
        return False
    return True


class RunFolder:
    """The folder that holds one run's status, log and lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        self.log = path / "log"
        self.records = path / "processes"

    @staticmethod
    def create(run_id: str, facts: Data) -> "tuple[RunFolder, IO[bytes]]":
        """Create the folder of a new run, and return it with its lock."""
        while True:
            run = RunFolder(state_folder("runs") / f"{run_id}-{os.urandom(2).hex()}")
            try:
                run.path.mkdir()
            except FileExistsError:
                continue
            lock = (run.path / "lock").open("wb")
            fcntl.flock(lock, fcntl.LOCK_EX)
            run.records.mkdir()
            run.log.touch()
            run.write({"name": run.name, **facts, "state": RUNNING, "started": time.time(), "restarts": 0, "pods": {}})
            return run, lock

    def write(self, status: Data) -> None:
        write_atomically({self.path / "status.json": json.dumps(status).encode()}, make_folders=False)

    def status(self) -> Data:
        """Return the run's status, which is empty if the run has been deleted."""
        alive = self.alive()
        try:
            status: Data = json.loads((self.path / "status.json").read_text())
        except (OSError, ValueError):
            return {}
        if status["state"] == RUNNING and not alive:
            summary = f"its supervisor has gone; `traingen local delete {self.name}` removes what is left"
            status.update(state=LOST, exitCode=1, summary=summary, pods={})
        return status

    def alive(self) -> bool:
        try:
            with (self.path / "lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def wait(self, seconds: float | None = None) -> bool:
        """Wait up to `seconds` for the run to end, and return whether it has."""
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        while self.alive():
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.03)
        return True

    def request(self, what: str) -> None:
        """Ask the supervisor to `stop` the run, or to `kill` it with no grace period."""
        with contextlib.suppress(FileNotFoundError):
            (self.path / what).touch()

    def requested(self, what: str) -> bool:
        return (self.path / what).exists() or not self.path.exists()


def list_runs(project: Path | None = None) -> list[tuple[RunFolder, Data]]:
    """Return the runs of one project or of all, with their status, oldest first."""
    folders = map(RunFolder, (state_home() / "runs").glob("*/"))
    runs = [(run, status) for run in folders if (status := run.status())]
    return sorted(
        (it for it in runs if not project or it[1]["project"] == str(project)), key=lambda it: it[1]["started"]
    )


def find_runs(name: str, project: Path | None) -> list[RunFolder]:
    """Return the run of that name, or else the runs of that job, oldest first."""
    runs = list_runs()
    if exact := [run for run, _ in runs if run.name == name]:
        return exact
    runs = [(run, status) for run, status in runs if not project or status["project"] == str(project)]
    found = [(run, status) for run, status in runs if _is_named(name, status, status["job"])]
    found = found or [(run, status) for run, status in runs if _is_named(name, status, *_run_names(status["id"]))]
    if not found:
        known = {run.name for run, _ in runs} | {status["job"] for _, status in runs}
        raise UsageError(f"there is no local run `{name}`; {suggest(name, known, 'local runs')}")
    if len({(status["project"], status["team"]) for _, status in found}) > 1:
        raise UsageError(f"`{name}` names several jobs; choose among the runs {listing(run.name for run, _ in found)}")
    return [run for run, _ in found]


def _is_named(name: str, status: Data, *names: str) -> bool:
    return name.removeprefix(f"{status['team']}/") in names


def _run_names(run_id: str) -> tuple[str, str]:
    """Return the run's id, and its name in its matrix, by which it was started."""
    return run_id, re.sub(r"-r[0-9]+$", "", run_id)
