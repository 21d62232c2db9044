"""Describes the supported releases of Kueue. Each is one row in `data/kueue.json`."""

from functools import cache
from typing import NamedTuple

from traingen.catalog.versions import Version, format_version, known_version, load_data


class KueueRelease(NamedTuple):
    """The API version and the limits of one release. Its row also has a Helm `chart`, and may have an OLM `channel`."""

    api: str  # the newest version of Kueue's objects and configuration that it reads
    trainer: Version  # the release of Trainer whose code it uses to build a TrainJob's pods
    max_pod_sets: int
    pods_ready_timeout: int  # the default, in seconds; 0 for none


@cache
def kueue_release(kueue: Version) -> KueueRelease:
    row = load_data("kueue")[format_version(kueue)]
    return KueueRelease(row["api"], known_version(row["trainer"]), row["podSets"], row["podsReadyTimeout"])
