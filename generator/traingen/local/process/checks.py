"""Finds what keeps a job from running outside its image, before anything starts."""

import shutil
from collections.abc import Iterator

from traingen.base.command_string import without_wrapper
from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, Rule
from traingen.kube.facts import Subjects
from traingen.kube.resource import Finding
from traingen.local.backend import Setup
from traingen.local.plan import PodPlan, service_port
from traingen.local.process import packages
from traingen.local.process.paths import is_under
from traingen.local.shape import DOWNLOAD_PATHS, is_clone

NEEDS_IMAGE = Rule(
    "local-needs-image",
    ERROR,
    "The process backend cannot run an image's entrypoint",
    "With no `script`, `function`, `program` or `command`, only the image knows what to start. Use a container "
    "engine. For a service, `--service NAME=COMMAND` or `--service NAME=HOST:PORT` supplies a local one; for a "
    "`dataset` or `model`, `--mount` supplies a folder that holds it already.",
)
PROGRAM_MISSING = Rule(
    "local-program-missing",
    ERROR,
    "A program that the job starts is not on this machine",
    "The process backend starts launchers and programs from your PATH, not from the job's image. Activate the "
    "environment that has the program, or use a container engine.",
)

_ENGINE = "use `--backend docker` or `podman`"
_PROVIDERS = {"torchrun": "`torch` (or add it to `packages`)", "mpirun": "Open MPI", "python": "Python", "git": "git"}


def check_programs(setup: Setup) -> Iterator[Finding]:
    reported = set()
    for pod, container in setup.plan.containers():
        if not container.get("command"):
            yield _needs_image(pod, container)
        for program in _programs(setup, pod, container):
            if program not in reported and not shutil.which(program, path=setup.environ.get("PATH")):
                reported.add(program)
                yield _missing(pod, program)


def mount_paths(setup: Setup, container: Data) -> list[str]:
    return [*setup.mounts, *(entry["mountPath"] for entry in container.get("volumeMounts", ()))]


def _programs(setup: Setup, pod: PodPlan, container: Data) -> Iterator[str]:
    """Yield the programs that must exist here, which excludes those that are shipped, cloned, mounted or installed."""
    if is_clone(container):
        yield "git"
    command = without_wrapper(container.get("command") or [""])
    wrapped = command[0] == packages.WRAPPER
    program, *rest = command[wrapped:] or [""]
    first = "".join(rest[1:2]).removeprefix("exec ").partition(" ")[0]
    if program == "sh" and rest[:1] == ["-c"] and first in _PROVIDERS:
        program = first
    if wrapped and "/" not in program and packages.may_provide(pod, program):
        return
    if program.startswith("/"):
        if not is_under(program, mount_paths(setup, container)):
            yield program
    elif program and "/" not in program and "$(" not in program:
        yield "python3" if program == "python" and python_alias(setup) else program


def python_alias(setup: Setup) -> str | None:
    """Return the program that stands for `python` on a machine that only has `python3`."""
    path = setup.environ.get("PATH")
    return None if shutil.which("python", path=path) else shutil.which("python3", path=path)


def _stand_in(pod: PodPlan) -> str:
    return (
        f"start a local one with `--service {pod.role}='COMMAND'`, name one that is running with "
        f"`--service {pod.role}=HOST:PORT`, or {_ENGINE}"
    )


def _needs_image(pod: PodPlan, container: Data) -> Finding:
    what, hint = f"`{pod.role}`", f"give it a `script`, `function`, `program` or `command`, or {_ENGINE}"
    if container is not pod.main:
        what, hint = f"the container `{container['name']}` of `{pod.role}`", f"give it a `command`, or {_ENGINE}"
    elif pod.role in DOWNLOAD_PATHS:
        hint = f"download it yourself and add `--mount {DOWNLOAD_PATHS[pod.role]}=DIR`, or {_ENGINE}"
    elif service_port(pod):
        what, hint = f"the service `{pod.role}`", _stand_in(pod)
    message = f"{what} starts the entrypoint of the image `{container.get('image')}`, but processes use no image"
    return Finding(NEEDS_IMAGE, ("image",), message, hint, facts=Subjects(names=(pod.role,)))


def _missing(pod: PodPlan, program: str) -> Finding:
    problem = "is not on your PATH"
    hint = f"install {_PROVIDERS.get(program, 'it')}, activate an environment that has it, or {_ENGINE}"
    if program.startswith("/"):
        problem, hint = "is not on this machine", f"mount a folder over its path with `--mount PATH=DIR`, or {_ENGINE}"
    message = f"`{pod.role}` needs `{program}`, which {problem}"
    path = ("git",) if program == "git" else ()
    return Finding(
        PROGRAM_MISSING, path, message, _stand_in(pod) if service_port(pod) else hint, facts=Subjects(names=(pod.role,))
    )
