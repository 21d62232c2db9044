"""Defines profiles, which name the releases of Kubernetes, Trainer, JobSet and Kueue that a cluster runs."""

from functools import cache
from typing import NamedTuple

from traingen.catalog.features import Feature
from traingen.catalog.versions import Version, known_version, load_data


class Stack(NamedTuple):
    """The minor release of each component of a cluster. None means that the component is absent."""

    profile: str
    openshift: bool
    kubernetes: Version
    trainer: Version | None
    jobset: Version | None
    kueue: Version | None

    def supports(self, feature: Feature) -> bool:
        """Return whether the feature's component is installed, in a release that has the feature."""
        return feature.is_in(getattr(self, feature.component))


def supported(component: str) -> list[Version]:
    """Return the releases of `kubernetes`, `trainer`, `jobset` or `kueue` that the model knows, oldest first."""
    releases = load_data("kueue") if component == "kueue" else load_data("profiles")["supported"][component]
    return sorted(map(known_version, releases))


@cache
def profiles() -> dict[str, Stack]:
    return {
        name: Stack(name, row["openshift"], *(known_version(row[part]) for part in Stack._fields[2:]))
        for name, row in load_data("profiles")["profiles"].items()
    }


def default_profile() -> Stack:
    return profiles()[load_data("profiles")["default"]]
