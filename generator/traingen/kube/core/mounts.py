"""Validates a container's volume mounts and block devices."""

from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.words import suggest
from traingen.kube.core.shapes import INNER_PATH, Value, backstep_problem, choice, list_of, shown, strict
from traingen.kube.core.volumes import list_sources
from traingen.kube.resource import Finding

MOUNT_INVALID = Rule(
    "mount-invalid",
    ERROR,
    "A volume mount or device is malformed",
    "Kubernetes refuses the pod. Give each mount its own `mountPath`, and a `subPath` that is relative and stays "
    "inside the volume. Attach only claims as block devices, and do not mount them as well.",
)
MOUNT_WITHOUT_VOLUME = Rule(
    "mount-without-volume",
    ERROR,
    "A container mounts a volume that the pod does not have",
    "Kubernetes refuses the pod. Add the volume to the pod's `volumes`, or correct the name in the mount or device.",
)


def _check_options(mount: Data) -> Iterator[Finding]:
    if mount.get("subPath") and mount.get("subPathExpr"):
        message = "a mount has `subPath` and `subPathExpr`, but may have only one of them"
        yield Finding(MOUNT_INVALID, ("subPathExpr",), message)
    recursive = mount.get("recursiveReadOnly") in ("Enabled", "IfPossible")
    if recursive and (not mount.get("readOnly") or mount.get("mountPropagation") not in (None, "None")):
        message = "`recursiveReadOnly` needs `readOnly: true` and no `mountPropagation`"
        yield Finding(MOUNT_INVALID, ("recursiveReadOnly",), message)


check_mounts = list_of(
    MOUNT_INVALID,
    "a mount",
    unique="mountPath",
    needs=("name", "mountPath"),
    subPath=INNER_PATH,
    subPathExpr=INNER_PATH,
    mountPropagation=strict(choice("None", "HostToContainer", "Bidirectional")),
    recursiveReadOnly=strict(choice("Disabled", "IfPossible", "Enabled")),
    also=_check_options,
)
check_devices = list_of(
    MOUNT_INVALID, "a device", unique="devicePath", needs=("name", "devicePath"), devicePath=Value(backstep_problem)
)


def check_volume_use(container: Data, volumes: dict[str, Data]) -> Iterator[Finding]:
    for key in ("volumeMounts", "volumeDevices"):
        for index, use in enumerate(container.get(key) or ()):
            if (name := use.get("name")) and name not in volumes:
                hint = suggest(name, volumes, "volumes") if volumes else "add it to the pod's `volumes`"
                message = f"the pod has no volume `{shown(name)}`"
                yield Finding(MOUNT_WITHOUT_VOLUME, (key, index, "name"), message, hint)
            if use.get("mountPropagation") == "Bidirectional" and not dig(container, "securityContext", "privileged"):
                message = "`mountPropagation: Bidirectional` needs a privileged container"
                yield Finding(MOUNT_INVALID, (key, index, "mountPropagation"), message)
    if container.get("volumeDevices"):
        yield from _check_device_use(container, volumes)


def _check_device_use(container: Data, volumes: dict[str, Data]) -> Iterator[Finding]:
    mounts = container.get("volumeMounts") or ()
    names, paths = {mount.get("name") for mount in mounts}, {mount.get("mountPath") for mount in mounts}
    for index, device in enumerate(container["volumeDevices"]):
        name, path = device.get("name"), device.get("devicePath")
        if name not in volumes:
            continue
        if not {"persistentVolumeClaim", "ephemeral"} & set(list_sources(volumes[name])):
            message = f"volume `{name}` is not a claim, so it cannot be a block device"
            yield Finding(MOUNT_INVALID, ("volumeDevices", index, "name"), message)
        elif name in names:
            message = f"volume `{name}` is a block device, so the container cannot use it a second time"
            yield Finding(MOUNT_INVALID, ("volumeDevices", index, "name"), message)
        elif path in paths:
            message = f"`{shown(path)}` is the path of both a device and a mount"
            yield Finding(MOUNT_INVALID, ("volumeDevices", index, "devicePath"), message)
        names.add(name)
