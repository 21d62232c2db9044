"""Reads the conditions, container states and times that controllers write into objects."""

import math
import time
from datetime import datetime

from traingen.base.data import Data, dig


def find_condition(data: Data | None, *types: str, status: str = "True") -> Data | None:
    conditions = dig(data, "status", "conditions", default=())
    return next((it for it in conditions if it.get("type") in types and it.get("status") == status), None)


def message_of(source: Data) -> str:
    """Return the message of a condition, an event or a container's state, on one line."""
    return " ".join((source.get("message") or "").split())


def describe(source: Data) -> str:
    """Return a reason and its message in the controller's own words."""
    return ": ".join(filter(None, (source.get("reason"), message_of(source))))


def container_statuses(pod: Data) -> list[Data]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def has_ended(pod: Data) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def is_deleted(data: Data) -> bool:
    return bool(data["metadata"].get("deletionTimestamp"))


def seconds_since(stamp: str) -> float:
    """Return the age of a time stamp. A missing one counts as very old."""
    return time.time() - datetime.fromisoformat(stamp).timestamp() if stamp else math.inf
