"""Implements Kubernetes' strategic merge for pod, Job and JobSet specs."""

from typing import Any

from traingen.base.data import Data, clone

# Lists whose items are matched by a field. Every other list is replaced whole.
MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "ephemeralContainers", "env", "volumes"), "name"),
    **dict.fromkeys(("imagePullSecrets", "schedulingGates", "resourceClaims", "replicatedJobs"), "name"),
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "ports": "containerPort",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}


def strategic_merge(base: Data, patch: Data, *, append: bool = False) -> Data:
    """Return `base` with `patch` applied. Neither input is changed.

    `null` deletes a key, and `$patch: delete` and `$patch: replace` are supported. Kubernetes puts a list's new items
    first. `append` puts them last instead, so that a patched variable can refer to the existing ones and a patched init
    container runs after them.
    """
    merged = {} if patch.get("$patch") == "replace" else dict(base)
    for field, value in patch.items():
        old = merged.get(field)
        if field == "$patch":
            continue
        if value is None or (isinstance(value, dict) and value.get("$patch") == "delete"):
            merged.pop(field, None)
        elif isinstance(value, dict):
            merged[field] = strategic_merge(old if isinstance(old, dict) else {}, value, append=append)
        elif field in MERGE_KEYS and _keyed(value, MERGE_KEYS[field]) and _keyed(old or [], MERGE_KEYS[field]):
            merged[field] = _merge_items(old or [], value, MERGE_KEYS[field], append)
        else:
            merged[field] = clone(value)
    return merged


def _keyed(items: Any, key: str) -> bool:
    return isinstance(items, list) and all(
        isinstance(item, dict) and isinstance(item.get(key), str | int) for item in items
    )


def _merge_items(base: list[Data], patch: list[Data], key: str, append: bool) -> list[Data]:
    position = {item[key]: index for index, item in reversed(list(enumerate(base)))}
    patched: dict[str | int, Data] = {}
    for item in patch:
        old = patched.get(item[key]) or (base[position[item[key]]] if item[key] in position else {})
        patched[item[key]] = strategic_merge(old, item, append=append)

    if append:
        merged = [patched.get(item[key], item) for item in base]
        merged += [item for name, item in patched.items() if name not in position]
    else:
        untouched = [item for item in base if item[key] not in patched]
        merged = []
        for name, item in patched.items():
            while untouched and position[untouched[0][key]] < position.get(name, -1):
                merged.append(untouched.pop(0))
            merged.append(item)
        merged += untouched
    deleted = {item[key] for item in patch if item.get("$patch") == "delete"}
    return [item for item in merged if item.get(key) not in deleted]
