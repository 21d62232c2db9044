"""The operators that traingen can install: by OLM on OpenShift, and by Helm chart elsewhere."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from traingen.base.data import Data
from traingen.catalog.versions import Version, format_version, known_version, load_data

#: The keys of a cluster's `install`.
PARTS = ("nfd", "certManager", "gpuOperator", "jobset", "kueue", "trainer")


class Operator(NamedTuple):
    """`source` and `package` are an OLM catalogue and a package in it, or a Helm repository and a chart.

    `releases` maps minor releases to the channel or the chart version that installs them.
    """

    part: str
    name: str
    title: str
    namespace: str
    source: str
    package: str
    releases: Mapping[str, str]
    own_namespace: bool
    monitored: bool

    def pin(self, version: Version | None) -> str | None:
        return self.releases.get("any") or (self.releases.get(format_version(version)) if version else None)


@cache
def operators(openshift: bool) -> dict[str, Operator]:
    """By part, each after those that it needs. Under Helm, Node Feature Discovery is in the GPU operator's chart."""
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
    """The parts of a ClusterPolicy that the operator's chart fills in. Under OLM the operator knows them itself."""
    images: Data = load_data("gpu-operands")[format_version(version)]
    return images


def gpu_operator_detects_runtime(version: Version) -> bool:
    return version >= known_version(load_data("operators")["defaultRuntimeOptional"])


def kubectl_image(kubernetes: Version) -> str:
    return str(load_data("operators")["kubectlImage"]).format(kubernetes=format_version(kubernetes))


def oldest_jobset(trainer: Version) -> Version:
    """The release of JobSet that this Trainer is built against."""
    return known_version(load_data("operators")["oldestJobset"][format_version(trainer)])


def openshift_pods_ready_timeout() -> int:
    """The one limit, in seconds, that Red Hat's build of Kueue can be given."""
    return int(load_data("operators")["openshiftPodsReadyTimeout"])
