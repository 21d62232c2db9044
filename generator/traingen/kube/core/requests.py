"""Adds up a pod's requests, as the scheduler, ResourceQuotas and Kueue do.

The formula is in `staging/src/k8s.io/component-helpers/resource/helpers.go`.
"""

from collections.abc import Mapping
from fractions import Fraction

from traingen.base.data import Data
from traingen.base.quantity import amount, amounts


def pod_requests(pod_spec: Data) -> dict[str, Fraction]:
    """Return the pod's requests plus its overhead. The caller must first default missing requests to limits."""
    total = pod_total(pod_spec, "requests")
    for name, size in (pod_spec.get("overhead") or {}).items():
        _add(total, name, amount(size))
    return total


def pod_total(pod_spec: Data, side: str) -> dict[str, Fraction]:
    """Return the containers' total `requests` or `limits`, or the pod-level amount where the pod sets one."""
    total = containers_total(pod_spec, side)
    total.update((name, size) for name, size in read_amounts(pod_spec, side).items() if is_pod_level(name))
    return total


def containers_total(pod_spec: Data, side: str) -> dict[str, Fraction]:
    """Return the peak total: all containers and sidecars, or one init container and the sidecars before it."""
    total: dict[str, Fraction] = {}
    peak: dict[str, Fraction] = {}
    for container in pod_spec.get("initContainers") or ():
        for name, size in read_amounts(container, side).items():
            if container.get("restartPolicy") == "Always":
                _add(total, name, size)
            else:
                peak[name] = max(peak.get(name, size), size + total.get(name, 0))
    for container in pod_spec.get("containers") or ():
        for name, size in read_amounts(container, side).items():
            _add(total, name, size)
    for name, size in peak.items():
        total[name] = max(total.get(name, size), size)
    return total


def read_amounts(owner: Data, side: str) -> Mapping[str, Fraction]:
    """Return the `requests` or `limits` in the `resources` of a container or a pod."""
    return amounts((owner.get("resources") or {}).get(side))


def is_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


def _add(total: dict[str, Fraction], name: str, size: Fraction) -> None:
    total[name] = total[name] + size if name in total else size
