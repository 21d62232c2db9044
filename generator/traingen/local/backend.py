"""The interface between the scheduler and a backend, which starts containers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from traingen.base.data import Data
from traingen.kube.resource import Finding
from traingen.local.log import Log
from traingen.local.plan import PodPlan, RunPlan
from traingen.local.secrets import Secrets


@dataclass(frozen=True, kw_only=True, slots=True)
class Setup:
    """A run and the user's choices for it. It holds secrets, so it is never saved."""

    plan: RunPlan
    secrets: Secrets
    environ: Mapping[str, str]
    mounts: Mapping[str, Path]  # the folders given with `--mount`, by mount path
    volumes: Path  # the folder of the project's persistent volumes
    devices: Mapping[str, tuple[str, ...]]  # the GPUs of each pod that has any
    folder: Path  # the user's working directory


class StartedContainer(Protocol):
    """A container that a backend has started."""

    source: str

    def poll(self) -> int | None:
        """Return the exit code, or None while the container runs."""

    def terminate(self) -> None:
        """Send SIGTERM to its first process."""

    def kill(self) -> None: ...

    def last_lines(self) -> list[str]: ...


class Backend(Protocol):
    """Starts the containers of one run, and holds what they need."""

    name: str

    def check(self) -> Iterator[Finding]:
        """Yield what would keep the run from starting. Each finding is at a field of the role that it names."""

    def notes(self) -> Iterator[str]:
        """Yield the ways in which the run will differ from one on the cluster."""

    def open(self, folder: Path, log: Log) -> None:
        """Acquire what the run needs. `folder` is the run's own folder."""

    def close(self) -> None:
        """Release everything, even if `open` failed halfway."""

    def start(self, pod: PodPlan, container: Data) -> StartedContainer: ...

    def probe(self, pod: PodPlan, container: Data, probe: Data) -> bool: ...

    def release(self, pod: PodPlan) -> None:
        """Clean up after a pod that has ended, so that the next of that name starts with empty folders."""


def source_name(pod: PodPlan, container: Data) -> str:
    """Return the prefix of a container's output."""
    return pod.name if container["name"] == pod.main["name"] else f"{pod.name}/{container['name']}"
