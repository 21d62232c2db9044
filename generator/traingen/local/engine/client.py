"""Calls the `docker` or `podman` command, on the engine that the user's environment selects."""

import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from traingen.base.request_error import RequestError
from traingen.local.volumes import remove_folder

ENGINES = ("docker", "podman")
RUN_LABEL = "traingen.dev/local-run"
# SELinux would otherwise refuse every bind mount that has not been relabelled, and the user's folders must not be.
UNLABELLED = ("--security-opt", "label=disable")
# The variables by which each client chooses its engine. The first gives an address.
_SELECTORS = {"docker": ("DOCKER_HOST", "DOCKER_CONTEXT"), "podman": ("CONTAINER_HOST", "CONTAINER_CONNECTION")}


class Engine(NamedTuple):
    """A container engine's client program, and the environment that it runs in."""

    name: str
    environ: Mapping[str, str]

    def call(self, *args: str, timeout: float | None = 60) -> "subprocess.CompletedProcess[str]":
        argv = [self.name, *args]
        try:
            return subprocess.run(
                argv,
                env=self.environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(argv, 124, "", f"no answer within {timeout} seconds")
        except OSError as error:
            return subprocess.CompletedProcess(argv, 125, "", error.strerror)

    def check_call(self, *args: str, timeout: float | None = 60) -> str:
        done = self.call(*args, timeout=timeout)
        if done.returncode:
            raise RequestError(f"`{self.name} {args[0]}` failed: {_reason(done)}")
        return done.stdout

    @property
    def installed(self) -> bool:
        return shutil.which(self.name, path=self.environ.get("PATH")) is not None

    @property
    def address(self) -> str:
        return self.environ.get(_SELECTORS[self.name][0], "")

    @property
    def is_remote(self) -> bool:
        return urlsplit(self.address).hostname not in (None, "localhost", "127.0.0.1", "::1")

    def problem(self) -> str | None:
        """Return the reason why the engine cannot be used, or None if it can."""
        if not self.installed:
            return f"`{self.name}` is not on your PATH"
        done = self.call("ps", "--quiet", timeout=10)
        return f"the {self.name} engine does not answer: {_reason(done)}" if done.returncode else None

    def selection(self) -> dict[str, str]:
        """Return the variables that a later command needs to reach this engine, unless its address has a password."""
        chosen = {name: self.environ.get(name, "") for name in _SELECTORS[self.name]}
        return {} if urlsplit(self.address).password else chosen

    def remove_run(self, run: str) -> None:
        """Remove the containers and the network of a run."""
        mine = ("--quiet", "--filter", f"label={RUN_LABEL}={run}")
        if containers := self.check_call("ps", "--all", *mine).split():
            self.remove(*containers)
        if networks := self.check_call("network", "ls", *mine).split():
            self.check_call("network", "rm", *networks)

    def remove(self, *containers: str) -> None:
        at_once = ["--time", "0"] if self.name == "podman" else []
        self.call("rm", "--force", "--volumes", *at_once, *containers)

    def remove_folder(self, folder: Path, image: str, run: str) -> bool:
        """Remove a folder. A container removes the files that a container wrote under another user id."""
        if not remove_folder(folder):
            options = ("--rm", "--label", f"{RUN_LABEL}={run}", "--network", "none", "--user", "0", *UNLABELLED)
            script = ("--entrypoint", "rm", image, "-rf", f"/parent/{folder.name}")
            self.call("run", *options, "--mount", bind(folder.parent, "/parent"), *script)
        return remove_folder(folder)


def bind(folder: Path, path: str, read_only: bool = False) -> str:
    """Return the value of `--mount`, which is a line of CSV."""
    fields = ["type=bind", f"source={folder}", f"target={path}", *["readonly"] * read_only]
    return ",".join('"' + field.replace('"', '""') + '"' if {",", '"'} & set(field) else field for field in fields)


def _reason(done: "subprocess.CompletedProcess[str]") -> str:
    lines = [line.strip() for line in done.stderr.splitlines() if line.strip()]
    errors = [line for line in lines if line.lower().startswith("error")]
    return (errors or lines or [f"exit code {done.returncode}"])[-1]
