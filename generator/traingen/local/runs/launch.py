"""Checks a plan against the user's choices, and starts it."""

import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from traingen.base.data import Data
from traingen.base.request_error import RequestError
from traingen.kube.resource import Finding
from traingen.local import gpus, shape, supervisor
from traingen.local.backend import Backend, Setup
from traingen.local.engine.backend import EngineBackend, toolbox_image
from traingen.local.engine.client import Engine
from traingen.local.plan import RunPlan
from traingen.local.process.addresses import answers
from traingen.local.process.backend import ProcessBackend
from traingen.local.runs.control import users_of
from traingen.local.secrets import Secrets
from traingen.local.store import RunFolder, volumes_folder
from traingen.local.volumes import check_mounts, kept_folders, mount_notes


class Choices(NamedTuple):
    """The user's options for a local run."""

    engine: Engine | None  # None for the process backend
    environ: Mapping[str, str]
    mounts: Mapping[str, Path] = {}
    services: Mapping[str, str] = {}
    secrets: Sequence[str] = ()
    gpus: Sequence[str] = ()  # the GPUs that the run may use
    processes: int | None = None  # the most GPUs that one pod gets


class Launch:
    """A plan that is adapted to this machine and ready to start. Raises UsageError for choices that do not fit it."""

    def __init__(self, plan: RunPlan, project: Path, choices: Choices) -> None:
        plan = shape.without_downloads(shape.with_stand_ins(plan, choices.services), choices.mounts)
        plan = plan if choices.engine else shape.with_own_git(plan)
        devices = gpus.assign(gpus.gpu_numbers(plan, choices.processes), choices.gpus)
        self._workers = shape.mpi_workers(plan)
        if self._workers:
            plan = shape.with_mpi_in_launcher(plan)
            devices["launcher-0"] = tuple(device for pod in self._workers for device in devices.get(pod, ()))
        self._project, self._choices = project, choices
        self.setup = Setup(
            plan=plan,
            secrets=Secrets(plan, choices.environ, choices.secrets),
            environ=choices.environ,
            mounts=choices.mounts,
            volumes=volumes_folder(project),
            devices=devices,
            folder=Path.cwd(),
        )
        self.backend: Backend = (
            EngineBackend(self.setup, choices.engine) if choices.engine else ProcessBackend(self.setup)
        )

    def check(self) -> list[Finding]:
        return [*self.backend.check(), *self.setup.secrets.check(), *check_mounts(self.setup)]

    def notes(self) -> Iterator[str]:
        if self._workers:
            yield "all MPI ranks run beside the launcher, with no SSH"
        yield from self.backend.notes()
        yield from self.setup.secrets.notes()
        yield from mount_notes(self.setup)
        for path, folder in kept_folders(self.setup).items():
            for other in users_of(folder):
                yield f"{other} is running with the same {path}; `--mount {path}=DIR` gives a run its own"

    def fetch(self, say: Callable[[str], object]) -> None:
        """Pull the run's missing images, or check that the services which it is pointed at answer."""
        if isinstance(self.backend, EngineBackend):
            for image in self.backend.missing_images():
                say(f"pulling {image}")
                self.backend.pull(image)
            return
        for name, stand_in in self._choices.services.items():
            if (address := shape.service_address(stand_in)) and not answers(*address, timeout=5):
                raise RequestError(f"nothing answers at {stand_in}, which was given for the service `{name}`")

    def start(self, job: Data, *, detach: bool) -> "tuple[RunFolder, subprocess.Popen[bytes]]":
        """Start the run. `job` holds `team` and `job`, the names by which it can be found later."""
        plan, engine = self.setup.plan, self._choices.engine
        facts = {
            **job,
            "id": plan.name,
            "project": str(self._project),
            "backend": self.backend.name,
            "roles": {pod.name: pod.role for pod in plan.pods},
            "gracePeriod": max(pod.grace_period for pod in plan.pods),
            "kept": {path: str(folder) for path, folder in kept_folders(self.setup).items()},
            **({"engine": engine.selection(), "image": toolbox_image(self.setup)} if engine else {}),
        }
        run, lock = RunFolder.create(plan.name, facts)
        return run, supervisor.start(run, lock, plan, self.backend, self.setup.secrets.to_mask(), detach=detach)
