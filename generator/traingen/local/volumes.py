"""Creates the local folders that replace a pod's volumes."""

import base64
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.expansion import expand
from traingen.kube.facts import Subjects
from traingen.kube.resource import Finding
from traingen.local.backend import Setup
from traingen.local.plan import PodPlan, RunPlan
from traingen.local.variables import downward_value

MOUNT_MISSING = Rule(
    "local-mount-missing",
    ERROR,
    "A local run lacks the files of a mounted Secret or ConfigMap",
    "A local run reads nothing from a cluster and never saves a secret. Put the files in a folder of your own, "
    "and name it with `--mount PATH=DIR`.",
)

SHARED_MEMORY = "/dev/shm"
_OF_THE_POD = ("emptyDir", "ephemeral", "configMap", "secret", "downwardAPI", "projected")


class LocalMount(NamedTuple):
    """A local folder, and the path at which a container sees it."""

    path: str
    folder: Path
    read_only: bool


def make_mounts(setup: Setup, run: Path, pod: PodPlan, container: Data, env: Mapping[str, str]) -> list[LocalMount]:
    """Create a container's folders and return its mounts, outer ones first. The backend handles shared memory."""
    mounts = {}
    for entry, volume in _mounted(pod, container):
        path = _path(entry)
        read_only = entry.get("readOnly") or dig(volume, _kind(volume), "readOnly") or _kind(volume) == "configMap"
        folder = setup.mounts.get(path)
        if folder is None:
            folder = _make(setup, run, pod, container, volume)
            folder /= entry.get("subPath") or expand(entry.get("subPathExpr", ""), env)
            make_folder(folder)
        mounts[path] = LocalMount(path, folder, bool(read_only))
    for path, folder in setup.mounts.items():
        mounts.setdefault(path, LocalMount(path, folder, False))
    return sorted(mounts.values())


def pod_folder(run: Path, pod: PodPlan) -> Path:
    return run / "data" / "pods" / pod.name


def make_folder(folder: Path) -> None:
    """Create a folder that is open to all, since an image may run as any user. The state folder above is private."""
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o777)


def remove_folder(folder: Path) -> bool:
    """Remove a folder and return whether it is gone. Files that a container wrote as another user may remain."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        _make_writable(folder)
        shutil.rmtree(folder, ignore_errors=True)
    return not folder.exists()


def _make_writable(folder: Path) -> None:
    try:
        folder.chmod(0o700)
        for inner in folder.iterdir():
            if inner.is_dir() and not inner.is_symlink():
                _make_writable(inner)
    except OSError:
        return


def _mounted(pod: PodPlan, container: Data) -> Iterator[tuple[Data, Data]]:
    volumes = {volume["name"]: volume for volume in pod.spec["volumes"]}
    for entry in container.get("volumeMounts", ()):
        if _path(entry) != SHARED_MEMORY:
            yield entry, volumes.get(entry["name"], {"name": entry["name"]})


def _path(entry: Data) -> str:
    return str(PurePosixPath("/", entry["mountPath"]))


def _kind(volume: Data) -> str:
    return next((key for key in volume if key != "name"), "emptyDir")


def _persistent_folder(setup: Setup, volume: Data) -> Path | None:
    """Return the folder of a volume that outlives the run. Jobs that share it on the cluster share it here."""
    if _kind(volume) in (*_OF_THE_POD, "scratch"):
        return None
    if claim := dig(volume, "persistentVolumeClaim", "claimName"):
        return setup.volumes / setup.plan.namespace / str(claim)
    return setup.volumes / "_cluster" / str(volume["name"])


def _make(setup: Setup, run: Path, pod: PodPlan, container: Data, volume: Data) -> Path:
    kind = _kind(volume)
    own = run / "data" / "scratch" / volume[kind] if kind == "scratch" else pod_folder(run, pod) / volume["name"]
    folder = _persistent_folder(setup, volume) or own
    if not folder.exists():
        make_folder(folder)
        for source in dig(volume, "projected", "sources", default=[volume]):
            for item, content in _files(source, setup.plan, pod, container):
                file = folder / item["path"]
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                file.chmod(item.get("mode", dig(volume, kind, "defaultMode", default=0o644)))
    return folder


def _files(source: Data, plan: RunPlan, pod: PodPlan, container: Data) -> Iterator[tuple[Data, bytes]]:
    for item in dig(source, "downwardAPI", "items", default=()):
        yield item, downward_value(item, pod, container).encode()
    if config := plan.config_maps.get(dig(source, "configMap", "name")):
        contents = {key: text.encode() for key, text in config.get("data", {}).items()}
        contents |= {key: base64.b64decode(text) for key, text in config.get("binaryData", {}).items()}
        for item in source["configMap"].get("items") or [{"key": key, "path": key} for key in contents]:
            if item["key"] in contents:
                yield item, contents[item["key"]]


def _mounts_without_folder(setup: Setup) -> Iterator[tuple[str, Data, str]]:
    """Yield the path, volume and first role of each mount, except those for which the user gave a folder."""
    seen = set()
    for pod, container in setup.plan.containers():
        for entry, volume in _mounted(pod, container):
            if (key := (_path(entry), repr(volume))) not in seen and _path(entry) not in setup.mounts:
                seen.add(key)
                yield _path(entry), volume, pod.role


def check_mounts(setup: Setup) -> Iterator[Finding]:
    for path, volume, role in _mounts_without_folder(setup):
        for source in dig(volume, "projected", "sources", default=[volume]):
            for key, kind in (("secret", "Secret"), ("configMap", "ConfigMap")):
                name = dig(source, key, "secretName") or dig(source, key, "name")
                known = key == "configMap" and name in setup.plan.config_maps
                if name and not known and not source[key].get("optional"):
                    message = f"`{path}` holds the {kind} `{name}`, which only the cluster has"
                    hint = f"put its files in a folder, and add `--mount {path}=DIR`"
                    yield Finding(MOUNT_MISSING, ("mounts", path), message, hint, facts=Subjects(names=(role,)))


def kept_folders(setup: Setup) -> dict[str, Path]:
    """Return the folders of the job's own `keep` volumes, by mount path."""
    return {
        path: folder
        for path, volume, _ in _mounts_without_folder(setup)
        if (folder := _persistent_folder(setup, volume)) and folder.name in setup.plan.claims
    }


def mount_notes(setup: Setup) -> Iterator[str]:
    kept = kept_folders(setup)
    for path, volume, _ in _mounts_without_folder(setup):
        folder = _persistent_folder(setup, volume)
        if path in kept:
            yield f"{path} is kept in {kept[path]}"
        elif folder and folder.is_dir() and any(folder.iterdir()):
            yield f"{path} is {folder}, not the cluster's volume"
        elif folder:
            yield f"{path} is an empty folder, not the cluster's volume; `--mount {path}=DIR` gives it data"
    paths = {_path(entry) for pod, container in setup.plan.containers() for entry, _ in _mounted(pod, container)}
    for path in setup.mounts:
        if paths.isdisjoint(map(str, (path, *PurePosixPath(path).parents))):
            yield f"the job mounts nothing at {path}, so on the cluster that must be in its image"
