"""Totals what a pod requests beside its main container: sidecars, other containers and overhead."""

from collections.abc import Iterable
from fractions import Fraction

from traingen.base.data import Data, dig, dig_list
from traingen.base.merge import strategic_merge
from traingen.base.quantity import amount
from traingen.kube.resource import Resource


def added_requests(layers: Iterable[object], main: str, manifests: Iterable[Resource]) -> dict[str, Fraction]:
    """Return the `cpu` and `memory` that these pieces of a pod spec add to the container `main`.

    The layers are merged in order, and need not have passed a schema. `manifests` may hold the pod's RuntimeClass.
    """
    pod: Data = {}
    for layer in layers:
        if isinstance(layer, dict):
            pod = strategic_merge(pod, layer, append=True)
    # An ordinary init container ends before the main one starts.
    containers = [each for each in dig_list(pod, "initContainers") if dig(each, "restartPolicy") == "Always"]
    containers += [each for each in dig_list(pod, "containers") if dig(each, "name") != main]
    overhead = pod.get("overhead")
    for manifest in manifests if pod.get("runtimeClassName") and not overhead else ():
        if (manifest.kind, manifest.name) == ("RuntimeClass", pod["runtimeClassName"]):
            overhead = dig(manifest.data, "overhead", "podFixed")
    return {
        name: sum((_read_request(each, name) for each in containers), amount(dig(overhead, name)))
        for name in ("cpu", "memory")
    }


def _read_request(container: object, resource: str) -> Fraction:
    """Return a container's request. Kubernetes takes its limit where it has none."""
    limit = dig(container, "resources", "limits", resource)
    return amount(dig(container, "resources", "requests", resource, default=limit))
