"""Validates volumes, PersistentVolumes and StorageClasses. For legacy drivers it checks only required fields."""

from collections.abc import Iterator
from typing import Any

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import dns_subdomain_problem, qualified_name_problem
from traingen.base.quantity import amount
from traingen.kube.core.claim import ACCESS_MODE, check_access_modes, validate_claim_spec
from traingen.kube.core.env import check_volume_field_ref, check_volume_resource_ref
from traingen.kube.core.labels import check_annotations, check_labels
from traingen.kube.core.scheduling import check_required_nodes
from traingen.kube.core.shapes import (
    DNS_LABEL,
    DNS_SUBDOMAIN,
    Shape,
    Value,
    backstep_problem,
    between,
    check_unique,
    choice,
    each,
    list_of,
    path_problem,
    quoted,
    strict,
)
from traingen.kube.resource import Finding

VOLUME_INVALID = Rule(
    "volume-invalid",
    ERROR,
    "A volume has a bad name, more than one source, or a malformed source",
    "Kubernetes refuses the pod, PersistentVolume or StorageClass. Name a volume with up to 63 lower-case letters, "
    "digits and `-`, and use relative paths for its files. Give it one source: a patch that changes the source is "
    "merged with the old one, which leaves two.",
)
FILE_MODE_INVALID = Rule(
    "file-mode-invalid",
    ERROR,
    "A file mode is not from 0 to 0777",
    "Kubernetes refuses the pod. A mode without a leading zero is decimal, so write `0755` or `493` instead of `755`.",
)

PULL_POLICY = choice("Always", "IfNotPresent", "Never")
_HOST_PATH_TYPES = ("DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice")


def _check_mode(mode: int) -> Iterator[Finding]:
    if not 0 <= mode <= 0o777:
        is_octal = len(str(mode)) == 3 and set(str(mode)) <= set("01234567")
        hint = f"write `0{mode}`, or {int(str(mode), 8)} in decimal" if is_octal else ""
        yield Finding(FILE_MODE_INVALID, (), f"the file mode {mode} must be from 0 to 0777, which is 511", hint)


def _file_problem(path: str) -> str | None:
    return path_problem(path) or ("must not start with `..`" if path.startswith("..") else None)


def _driver_problem(driver: str) -> str | None:
    return "must have at most 63 characters" if driver[63:] else dns_subdomain_problem(driver.lower())


def _check_projected_paths(projected: Data) -> Iterator[Finding]:
    paths: list[tuple[FieldPath, str]] = [
        (("sources", index, kind, "items", number, "path"), item["path"])
        for index, source in enumerate(projected.get("sources") or ())
        for kind in ("secret", "configMap", "downwardAPI")
        for number, item in enumerate(dig(source, kind, "items", default=()))
    ]
    return check_unique(paths)


def _check_one_source(entry: Data) -> Iterator[Finding]:
    if len(entry) > 1 + ("name" in entry) and len(given := list_sources(entry)) > 1:
        what = f"volume `{entry['name']}`" if "name" in entry else "a projection"
        message = f"{what} has the sources {quoted(given)}, but may have only one"
        yield Finding(VOLUME_INVALID, (given[1],), message)


def list_sources(volume: Data) -> list[str]:
    """Return the types of source that a volume sets. A volume that sets none is an `emptyDir`."""
    return [key for key, value in volume.items() if key != "name" and value is not None]


def _check_template_metadata(metadata: Data) -> Iterator[Finding]:
    for key, value in metadata.items():
        if value and key not in ("labels", "annotations"):
            yield Finding(VOLUME_INVALID, (key,), f"a claim template may have labels and annotations, but not `{key}`")


def _source(key: str, *needs: str, **fields: Any) -> Shape:
    return Shape(VOLUME_INVALID, f"`{key}`", needs=needs, **fields)


_FILE = Value(_file_problem)
_KEY_ITEMS = list_of(VOLUME_INVALID, "an item", needs=("key", "path"), path=_FILE, mode=_check_mode)
_FIELD_ITEMS = list_of(
    VOLUME_INVALID,
    "an item",
    needs=("path",),
    one_of=("fieldRef", "resourceFieldRef"),
    path=_FILE,
    mode=_check_mode,
    fieldRef=check_volume_field_ref,
    resourceFieldRef=check_volume_resource_ref,
)
_PROJECTION = Shape(
    VOLUME_INVALID,
    "a projection",
    secret=_source("secret", "name", items=_KEY_ITEMS),
    configMap=_source("configMap", "name", items=_KEY_ITEMS),
    downwardAPI=_source("downwardAPI", items=_FIELD_ITEMS),
    serviceAccountToken=_source("serviceAccountToken", "path", path=_FILE, expirationSeconds=between(600, 2**32)),
    also=_check_one_source,
)
_CLAIM_TEMPLATE = _source(
    "volumeClaimTemplate",
    "spec",
    metadata=_source("metadata", labels=check_labels, annotations=check_annotations, also=_check_template_metadata),
    spec=validate_claim_spec,
)
_HOST_PATH = _source("hostPath", "path", path=Value(backstep_problem), type=choice(*_HOST_PATH_TYPES))
_NFS = _source("nfs", "server", "path", path=Value(lambda path: None if path[:1] == "/" else "must start with `/`"))
_OLD_DRIVERS: Data = {
    key: _source(key, *needs.split())
    for key, needs in {
        "awsElasticBlockStore": "volumeID",
        "azureDisk": "diskName diskURI",
        "azureFile": "secretName shareName",
        "cephfs": "monitors",
        "cinder": "volumeID",
        "flexVolume": "driver",
        "gcePersistentDisk": "pdName",
        "glusterfs": "endpoints path",
        "iscsi": "targetPortal iqn",
        "portworxVolume": "volumeID",
        "rbd": "monitors image",
        "vsphereVolume": "volumePath",
    }.items()
}
_UNCHECKED_DRIVERS = ("fc", "flocker", "photonPersistentDisk", "quobyte", "scaleIO", "storageos")

check_volumes = list_of(
    VOLUME_INVALID,
    "a volume",
    unique="name",
    needs=("name",),
    name=DNS_LABEL,
    emptyDir=_source("emptyDir", sizeLimit=Value(lambda size: "must not be negative" if amount(size) < 0 else None)),
    hostPath=_HOST_PATH,
    nfs=_NFS,
    persistentVolumeClaim=_source("persistentVolumeClaim", "claimName"),
    secret=_source("secret", "secretName", defaultMode=_check_mode, items=_KEY_ITEMS),
    configMap=_source("configMap", "name", defaultMode=_check_mode, items=_KEY_ITEMS),
    downwardAPI=_source("downwardAPI", defaultMode=_check_mode, items=_FIELD_ITEMS),
    projected=_source("projected", defaultMode=_check_mode, sources=each(_PROJECTION), also=_check_projected_paths),
    ephemeral=_source("ephemeral", "volumeClaimTemplate", volumeClaimTemplate=_CLAIM_TEMPLATE),
    csi=_source(
        "csi",
        "driver",
        driver=Value(_driver_problem),
        nodePublishSecretRef=_source("nodePublishSecretRef", "name", name=DNS_SUBDOMAIN),
    ),
    image=_source("image", "reference", pullPolicy=PULL_POLICY),
    gitRepo=_source("gitRepo", "repository", directory=Value(path_problem)),
    also=_check_one_source,
    **_OLD_DRIVERS,
)


def _check_persistent_volume(spec: Data) -> Iterator[Finding]:
    yield from (finding._replace(rule=VOLUME_INVALID) for finding in check_access_modes(spec))
    if list(spec["capacity"]) != ["storage"] or amount(spec["capacity"]["storage"]) <= 0:
        yield Finding(VOLUME_INVALID, ("capacity",), "`capacity` must hold only `storage`, of more than 0")
    if "local" in spec and "nodeAffinity" not in spec:
        yield Finding(VOLUME_INVALID, ("local",), "a `local` volume needs `nodeAffinity`")


_DRIVER_SECRETS = {
    key: _source(key, "name", "namespace", name=DNS_SUBDOMAIN, namespace=DNS_LABEL)
    for key in (f"{use}SecretRef" for use in ("controllerPublish", "controllerExpand", "nodePublish", "nodeExpand"))
}
check_persistent_volume_spec = Shape(
    VOLUME_INVALID,
    "a PersistentVolume",
    needs=("capacity", "accessModes"),
    one_of=("csi", "nfs", "local", "hostPath", *_OLD_DRIVERS, *_UNCHECKED_DRIVERS),
    accessModes=ACCESS_MODE,
    persistentVolumeReclaimPolicy=choice("Retain", "Delete", "Recycle"),
    storageClassName=DNS_SUBDOMAIN,
    volumeMode=strict(choice("Filesystem", "Block")),
    csi=_source("csi", "driver", "volumeHandle", driver=Value(_driver_problem), **_DRIVER_SECRETS),
    nodeAffinity=_source("nodeAffinity", "required", required=check_required_nodes),
    nfs=_NFS,
    local=_source("local", "path", path=Value(backstep_problem)),
    hostPath=_HOST_PATH,
    also=_check_persistent_volume,
)
check_storage_class = Shape(
    VOLUME_INVALID,
    "a StorageClass",
    needs=("provisioner",),
    provisioner=Value(lambda text: qualified_name_problem(text.lower())),
    reclaimPolicy=choice("Retain", "Delete"),
    volumeBindingMode=strict(choice("Immediate", "WaitForFirstConsumer")),
)
