"""Reads the shipped files back out of a run's objects, to say which of them an edit has changed."""

from collections.abc import Iterator

from traingen.base.data import Data, dig, dig_list
from traingen.kube.kinds.registry import read_pod_sets
from traingen.lower.pods.code import CALL


def shipped_files(objects: list[Data]) -> dict[str, object]:
    """The content of each of the user's files, as its ConfigMap holds it, by its path in the pod."""
    maps = (item.get(field) for item in objects if item["kind"] == "ConfigMap" for field in ("data", "binaryData"))
    contents = {key: value for each in maps if isinstance(each, dict) for key, value in each.items()}
    files = {str(dig(item, "path")).removeprefix("src/"): str(dig(item, "key")) for item in _items(objects)}
    return {path: contents[key] for path, key in files.items() if key in contents and not path.endswith(CALL)}


def _items(objects: list[Data]) -> Iterator[object]:
    for item in objects:
        for pods in read_pod_sets(item):
            for volume in dig_list(pods.spec, "volumes"):
                if dig(volume, "name") == "files":
                    yield from dig_list(volume, "configMap", "items")
