"""Models how a manifest changes when Trainer reads it into its Go types and writes it out again."""

from collections.abc import Iterator
from typing import Any

from traingen.base.data import Data, FieldPath
from traingen.base.quantity import canonical

# Fields that are not pointers in Go, so that "", 0 and false cannot be told from absent. `backoffLimit: 0` stays.
_ZERO_IS_ABSENT = frozenset(
    """
    apiVersion audience certificateChainPath chapAuthDiscovery chapAuthSession containerName credentialBundlePath
    datasetName datasetUUID directory dnsPolicy effect failureThreshold fsType group groupName host hostIP hostIPC
    hostname hostNetwork hostPID hostPort image imagePullPolicy initialDelaySeconds iscsiInterface jobIndex keyPath
    keyring keyType level maxRestarts medium nodeName partition periodSeconds podIndex pool prefix priorityClassName
    protectionDomain protocol pullPolicy readOnly reference replicas request restartStrategy revision role schedulerName
    scheme secretFile secretName serviceAccount serviceAccountName sslEnabled stdin stdinOnce storageMode
    storagePolicyID storagePolicyName storagePool subdomain subPath subPathExpr successThreshold tenant
    terminationMessagePath terminationMessagePolicy timeoutSeconds tty user volumeName volumeNamespace workingDir
    """.split()  # noqa: SIM905
)
# The same field name can be a pointer in one type and not in another: (parent, field) -> whether its zero vanishes.
_BY_PARENT = {
    ("azureDisk", "fsType"): False,
    ("azureDisk", "readOnly"): False,
    ("azureFile", "secretName"): False,
    ("cephfs", "path"): True,
    ("csi", "fsType"): False,
    ("csi", "readOnly"): False,
    ("env", "value"): True,
    ("exitCodes", "operator"): True,
    ("fileKeyRef", "volumeName"): False,
    ("httpGet", "path"): True,
    ("metadata", "name"): True,
    ("metadata", "namespace"): True,
    ("onExitCodes", "containerName"): False,
    ("podCertificate", "signerName"): True,
    ("rbd", "image"): False,
    ("restartPolicyRules", "action"): True,
    ("seLinuxOptions", "type"): True,
    ("spec", "restartPolicy"): True,
    ("templates", "kind"): True,
    ("tolerations", "key"): True,
    ("tolerations", "operator"): True,
    ("tolerations", "value"): True,
}
_TEXT_MAPS = frozenset(
    ("annotations", "labels", "matchLabels", "nodeSelector", "options", "userAnnotations", "volumeAttributes")
)
_QUANTITY_MAPS = frozenset(("limits", "overhead", "requests"))
_QUANTITIES = frozenset(("divisor", "sizeLimit"))
# What an object gains, by the field that holds it: fields that Go always writes, and the defaults of the schema.
_GAINED: dict[str, Data] = {
    "azureDisk": {"fsType": "ext4", "readOnly": False},
    "containers": {"resources": {}},
    "fileKeyRef": {"optional": False},
    "grpc": {"service": ""},
    "imagePullSecrets": {"name": ""},
    "initContainers": {"resources": {}},
    "iscsi": {"iscsiInterface": "default"},
    "onPodConditions": {"status": ""},
    "rbd": {"keyring": "/etc/ceph/keyring", "pool": "rbd", "user": "admin"},
    "resourceFieldRef": {"divisor": "0"},
    "scaleIO": {"fsType": "xfs", "storageMode": "ThinProvisioned"},
    "template": {"metadata": {}, "spec": {}},
    "templates": {"metadata": {}, "spec": {}, "status": {}},
    "volumeClaimTemplate": {"metadata": {}},
}


def round_trip(given: Data, parent: str = "") -> Data:
    """Return a deep copy of a JobSet spec, or of the part that the field `parent` holds, as Go would write it."""
    copy: Data = {}
    for field, value in given.items():
        kind = type(value)
        if kind is dict:
            if field in _TEXT_MAPS or field in _QUANTITY_MAPS:
                if entries := text_map(value) if field in _TEXT_MAPS else quantities(value):
                    copy[field] = entries
            else:
                copy[field] = round_trip(value, field)
        elif kind is list:
            if value or field == "nodeSelectorTerms":
                copy[field] = [round_trip(item, field) if type(item) is dict else item for item in value]
        elif field in _QUANTITIES and value is not None:
            copy[field] = _quantity(value)
        elif value or (value is not None and not _BY_PARENT.get((parent, field), field in _ZERO_IS_ABSENT)):
            copy[field] = value
    if parent in _GAINED:
        for field, value in _GAINED[parent].items():
            if field not in copy:
                copy[field] = {} if value == {} else value
    return copy


def rewritten(given: Data, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    """Yield the fields of `given`, at `path`, that `round_trip` changes, with their new values: None if dropped."""
    return _differences(given, round_trip(given), path)


def _differences(given: Any, kept: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    if kept is None or not isinstance(given, dict | list):
        if given != kept:
            yield path, kept
    elif isinstance(given, list):
        for index, item in enumerate(given):
            yield from _differences(item, kept[index], (*path, index))
    else:
        for field, value in given.items():
            yield from _differences(value, kept.get(field), (*path, field))
        if path[-1] == "resourceFieldRef" and given.get("divisor") is None:
            yield (*path, "divisor"), kept["divisor"]


def text_map(given: Data | None) -> Data:
    return {key: value for key, value in given.items() if value is not None} if given else {}


def quantities(given: Data) -> Data:
    return {name: _quantity(value) for name, value in given.items() if value is not None}


def _quantity(value: Any) -> Any:
    """Return a quantity's canonical form. A malformed one is kept, for the checks on the pod to report."""
    try:
        return canonical(value)
    except ValueError:
        return value


def copy_variable(variable: Data) -> Data:
    """Copy a TrainJob's environment variable as Trainer does, which drops the fields that it does not know."""
    given = variable.get("valueFrom")
    if given is None:
        return {"name": variable["name"], "value": variable.get("value") or ""}
    source: Data = {}
    if reference := given.get("fieldRef"):
        source["fieldRef"] = {"fieldPath": reference["fieldPath"]}
    if reference := given.get("resourceFieldRef"):
        source["resourceFieldRef"] = {"containerName": "", **round_trip(reference, "resourceFieldRef")}
    for field in ("configMapKeyRef", "secretKeyRef"):
        if reference := given.get(field):
            source[field] = {"name": "", **round_trip(reference, field)}
    return {"name": variable["name"], "valueFrom": source}
