"""Chooses the backend of a local run, stops a run, and deletes one."""

import os
from collections.abc import Mapping
from pathlib import Path

from traingen.base.data import Data
from traingen.base.request_error import RequestError
from traingen.local.child import end_recorded
from traingen.local.engine.client import ENGINES, Engine
from traingen.local.store import LOST, RunFolder, list_runs
from traingen.local.volumes import remove_folder

_CLEANUP_SECONDS = 120


def choose_engine(wanted: str | None, environ: Mapping[str, str]) -> tuple[Engine | None, str]:
    """Return the engine, or None for processes. If that is a fallback, the second value gives the reason."""
    if wanted == "process":
        return None, ""
    if wanted:
        engine = Engine(wanted, environ)
        if problem := engine.problem():
            raise RequestError(problem, "`--backend process` needs no engine")
        return engine, ""
    installed = [engine for name in ENGINES if (engine := Engine(name, environ)).installed]
    for engine in installed:
        if not engine.problem():
            return engine, ""
    return None, "no container engine answers" if installed else "no container engine is installed"


def stop(run: RunFolder, *, at_once: bool = False) -> None:
    """Stop a run and wait until none of it is running, whether or not its supervisor is alive."""
    if run.alive():
        run.request("kill" if at_once else "stop")
        patience = _CLEANUP_SECONDS + (0 if at_once else run.status().get("gracePeriod", 0))
        if not run.wait(patience):
            hint = f"end its supervisor, process {run.status().get('supervisor')}, and delete it again"
            raise RequestError(f"`{run.name}` has not stopped after {patience} seconds", hint)
    for record in run.records.glob("*"):
        end_recorded(record)
    status = run.status()
    if status.get("backend") in ENGINES and (status["state"] == LOST or status.get("leftovers")):
        engine = _engine_of(status)
        engine.remove_run(run.name)
        engine.remove_folder(run.path / "data", status["image"], run.name)


def delete(run: RunFolder, *, volumes: bool = False) -> None:
    status = run.status()
    kept = [Path(folder) for folder in status.get("kept", {}).values()] if volumes else []
    stop(run)
    for folder in kept:
        if users := users_of(folder):
            raise RequestError(f"`{users[0]}` is still using {folder}", "delete that run first")
    for folder in (*kept, run.path):
        removed = remove_folder(folder)
        if not removed and status.get("backend") in ENGINES:
            removed = _engine_of(status).remove_folder(folder, status["image"], run.name)
        if not removed:
            raise RequestError(f"cannot remove all of {folder}", "it holds files of another user; remove it as root")


def users_of(folder: Path) -> list[str]:
    """Return the runs under way that have this `keep` folder."""
    return [run.name for run, status in list_runs() if str(folder) in status["kept"].values() and run.alive()]


def _engine_of(status: Data) -> Engine:
    """Return the engine that the run was started on, whatever the environment says now."""
    chosen = status["engine"]
    environ = {name: value for name, value in os.environ.items() if name not in chosen}
    return Engine(status["backend"], environ | {name: value for name, value in chosen.items() if value})
