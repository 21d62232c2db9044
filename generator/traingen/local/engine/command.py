"""Builds the parts of a `run` command line that come from a container's spec."""

from collections.abc import Collection, Iterator, Sequence

from traingen.base.data import Data, dig
from traingen.base.quantity import amount
from traingen.local.plan import PodPlan
from traingen.local.volumes import SHARED_MEMORY

_HIDDEN_ARGUMENT = "TRAINGEN_ARGUMENT_"


def is_secret(text: str, secrets: Collection[str]) -> bool:
    return any(secret in text for secret in secrets)


def hide_arguments(argv: Sequence[str], secrets: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """Move secret arguments into variables. Return a command in which a shell puts them back, and the variables."""
    hidden = {f"{_HIDDEN_ARGUMENT}{n}": word for n, word in enumerate(argv) if is_secret(word, secrets)}
    words = [f'"${name}"' if (name := f"{_HIDDEN_ARGUMENT}{n}") in hidden else f'"${{{n}}}"' for n in range(len(argv))]
    plain = ["" if is_secret(word, secrets) else word for word in argv]
    return ["sh", "-c", f"exec {' '.join(words)}", *plain], hidden


def identity(pod: PodPlan, container: Data) -> Iterator[str]:
    """Yield the options for the container's user. Privileges are dropped, since a job may come from a pull request."""
    context = {**pod.spec.get("securityContext", {}), **container.get("securityContext", {})}
    if (user := context.get("runAsUser")) is not None:
        yield from ("--user", f"{user}:{context.get('runAsGroup', 0)}")
    if context.get("readOnlyRootFilesystem"):
        yield "--read-only"


def shared_memory(pod: PodPlan, container: Data) -> Iterator[str]:
    names = [entry["name"] for entry in container.get("volumeMounts", ()) if entry["mountPath"] == SHARED_MEMORY]
    for volume in pod.spec["volumes"]:
        size = dig(volume, "emptyDir", "sizeLimit") or dig(container, "resources", "limits", "memory")
        if volume["name"] in names and size:
            yield from ("--shm-size", str(int(amount(size))))


def gpu_options(engine: str, devices: Sequence[str]) -> Iterator[str]:
    if engine == "podman":
        for device in devices:
            yield from ("--device", f"nvidia.com/gpu={device}")
    elif devices:
        yield from ("--gpus", f'"device={",".join(devices)}"')


def listens(sockets: str, port: int) -> bool:
    """Return whether the text of /proc/net/tcp and tcp6 shows a listener that other pods could reach."""
    loopback = ("0100007F", "00000000000000000000000001000000", "0000000000000000FFFF00000100007F")
    for fields in map(str.split, sockets.splitlines()):
        if fields[3:4] == ["0A"] and fields[1].endswith(f":{port:04X}") and not fields[1].startswith(loopback):
            return True
    return False
