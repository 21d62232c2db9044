"""Checks updates to claims, ConfigMaps and Secrets."""

import base64
from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import NOTE
from traingen.base.quantity import amount
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource
from traingen.kube.update.compare import FieldChange, change_at
from traingen.kube.update.rules import refuse_change, refuse_immutable

_STORAGE = "storage.k8s.io"
_SIZE = ("spec", "resources", "requests", "storage")
_DEFAULT_CLASS = ("metadata", "annotations", "storageclass.kubernetes.io/is-default-class")
_FIXED = ("accessModes", "selector", "volumeMode", "volumeName", "storageClassName", "dataSource", "dataSourceRef")
# The cluster fills these in, so a newly written value may just repeat what the claim already has.
_FILLED_IN = ("volumeName", "storageClassName", "dataSource", "dataSourceRef")
_NOT_SHOWN = ["a value"]
_NEW_CLAIM = "put it back; a claim with a new name can differ, but starts empty"


def check_claim_update(old: Resource, new: Resource, before: ClusterModel, after: ClusterModel) -> Iterator[Finding]:
    """Check an update to a PersistentVolumeClaim, which is assumed to be bound."""
    defaults = _find_default_classes(before)
    filled = {"volumeMode": "Filesystem", "storageClassName": defaults[0] if len(defaults) == 1 else None}
    for field in _FIXED:
        change = change_at(old.data, new.data, "spec", field, default=filled.get(field))
        if change and (field not in _FILLED_IN or dig(old.data, "spec", field, default=filled.get(field)) is not None):
            yield refuse_immutable(new, change, ("spec", field), _NEW_CLAIM)
    if change := change_at(old.data, new.data, "spec", "resources", "limits"):
        yield refuse_immutable(new, change, change.path[:3], _NEW_CLAIM)
    storage_class = dig(old.data, "spec", "storageClassName", default=filled["storageClassName"])
    if size := change_at(old.data, new.data, *_SIZE):
        if amount(size.new) < amount(size.old):
            yield refuse_change(new, size, "a claim cannot shrink", _NEW_CLAIM)
        elif storage_class is not None:
            yield from _check_growth(new, size, storage_class, after)
        elif not defaults and before.knows_all("StorageClass"):
            hint = "put it back, or add the cluster's default StorageClass to the old manifests"
            yield refuse_change(new, size, "the claim names no StorageClass and none is the default", hint)


def _find_default_classes(model: ClusterModel) -> list[str]:
    return [each.name for each in model.all(_STORAGE, "StorageClass") if dig(each.data, *_DEFAULT_CLASS) == "true"]


def _check_growth(claim: Resource, size: FieldChange, name: str, model: ClusterModel) -> Iterator[Finding]:
    storage_class = model.get(_STORAGE, "StorageClass", name)
    if not name:
        yield refuse_change(claim, size, "a claim without a StorageClass cannot grow", _NEW_CLAIM)
    elif storage_class is None:
        missing = model.missing(_STORAGE, "StorageClass", name, _SIZE, "the claim cannot grow")
        if missing.severity == NOTE:
            message = f"the claim can grow only if StorageClass `{name}`, which is not among these manifests, allows it"
            missing = missing._replace(message=message, hint="check that it has `allowVolumeExpansion: true`")
        yield missing
    elif not storage_class.data.get("allowVolumeExpansion"):
        hint = "put it back, or set `allowVolumeExpansion: true` on the class if its driver can do that"
        yield refuse_change(claim, size, f"StorageClass `{name}` does not let its volumes grow", hint)


def check_immutable_update(old: Resource, new: Resource) -> Iterator[Finding]:
    """Check an update to an immutable ConfigMap or Secret. Messages name keys and never show values."""
    if not old.data.get("immutable"):
        return
    why = f"the {new.kind} is immutable"
    if change := change_at(old.data, new.data, "immutable"):
        yield refuse_change(new, change, why)
    before, after = _read_entries(old.data), _read_entries(new.data)
    for key, (field, _) in {**before, **after}.items():
        if key not in before or key not in after or before[key][1] != after[key][1]:
            hidden = (_NOT_SHOWN if key in entries else None for entries in (before, after))
            yield refuse_change(new, FieldChange((field, key), *hidden), why)


def _read_entries(holder: Data) -> dict[str, tuple[str, str]]:
    """Map each key to the field that holds it and its stored value."""
    entries = {}
    for field in ("data", "binaryData", "stringData"):
        for key, value in (holder.get(field) or {}).items():
            text = value or ""
            stored = base64.b64encode(text.encode(errors="replace")).decode() if field == "stringData" else text
            entries[key] = (field, stored)
    return entries
