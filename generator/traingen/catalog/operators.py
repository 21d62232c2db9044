"""Lists the operators that traingen can install: by OLM on OpenShift, and by Helm chart elsewhere."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from traingen.base.data import Data
from traingen.catalog.versions import Version, format_version, known_version, load_data

#: The keys of a cluster's `install`.
PARTS = ("nfd", "certManager", "gpuOperator", "jobset", "kueue", "trainer")


class Operator(NamedTuple):
    """An operator, and where it is installed from."""

    part: str
    name: str
    title: str
    namespace: str
    source: str  # an OLM catalogue or a Helm repository
    package: str  # a package or a chart in `source`
    releases: Mapping[str, str]  # the channel or the chart version that installs each minor release
    own_namespace: bool
    monitored: bool

    def pin(self, version: Version | None) -> str | None:
        return self.releases.get("any") or (self.releases.get(format_version(version)) if version else None)


@cache
def operators(openshift: bool) -> dict[str, Operator]:
    """Return the operators by part, in dependency order. Under Helm, the GPU Operator's chart includes NFD."""
    return {
        part: Operator(
            part=part,
            **{field: row[field] for field in ("name", "title", "namespace", "source", "package")},
            releases=_kueue_pins(openshift) if part == "kueue" else row["releases"],
            own_namespace=row.get("ownNamespace", False),
            monitored=row.get("monitored", False),
        )
        for part, row in load_data("operators")["olm" if openshift else "helm"].items()
    }


def _kueue_pins(openshift: bool) -> dict[str, str]:
    field = "channel" if openshift else "chart"
    return {release: row[field] for release, row in load_data("kueue").items() if field in row}


def gpu_operator_releases() -> list[Version]:
    return [known_version(text) for text in load_data("operators")["gpuOperator"]["supported"]]


def default_gpu_operator() -> Version:
    return known_version(load_data("operators")["gpuOperator"]["default"])


def gpu_operand_images(version: Version) -> Data:
    """Return the parts of a ClusterPolicy that the operator's chart fills in. Under OLM the operator does that."""
    images: Data = load_data("gpu-operands")[format_version(version)]
    return images


def gpu_operator_detects_runtime(version: Version) -> bool:
    return version >= known_version(load_data("operators")["defaultRuntimeOptional"])


def kubectl_image(kubernetes: Version) -> str:
    return str(load_data("operators")["kubectlImage"]).format(kubernetes=format_version(kubernetes))


def oldest_jobset(trainer: Version) -> Version:
    """Return the release of JobSet that this Trainer is built against."""
    return known_version(load_data("operators")["oldestJobset"][format_version(trainer)])


def openshift_pods_ready_timeout() -> int:
    """Return the only timeout, in seconds, that Red Hat's build of Kueue accepts."""
    return int(load_data("operators")["openshiftPodsReadyTimeout"])
