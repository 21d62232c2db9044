"""Presents a JobSet, with its defaults filled in, to the checks of this package."""

from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.data import Data, FieldPath, dig
from traingen.kube.core.metadata import generated_name
from traingen.kube.jobset.defaults import with_defaults
from traingen.kube.resource import Resource


class ReplicatedJob(NamedTuple):
    """One entry of a JobSet's `replicatedJobs`."""

    position: int
    name: str
    replicas: int
    data: Data
    spec: Data  # the spec of its Jobs
    pod: Data  # the spec of their pods

    def path(self, *steps: str | int) -> FieldPath:
        return ("spec", "replicatedJobs", self.position, *steps)

    @property
    def pod_path(self) -> FieldPath:
        return self.path("template", "spec", "template", "spec")

    @property
    def indexed(self) -> bool:
        return bool(self.spec["completionMode"] == "Indexed")

    @property
    def pods_per_job(self) -> int:
        """The number of pods that each Job runs at one time."""
        parallelism: int = self.spec.get("parallelism", 1)
        completions: int = self.spec.get("completions", parallelism)
        return min(parallelism, completions)

    def waits_for(self) -> list[str]:
        """Return the replicated jobs that must complete before this one starts."""
        return [item["name"] for item in self.data.get("dependsOn", ()) if item["status"] == "Complete"]

    def mounts(self, volume: str) -> bool:
        return any(mount["name"] == volume for item in self.containers() for mount in item.get("volumeMounts") or ())

    def containers(self) -> Iterator[Data]:
        yield from self.pod.get("initContainers", ())
        yield from self.pod["containers"]


class JobSet:
    def __init__(self, resource: Resource) -> None:
        # What a controller makes has its defaults already.
        data = resource.data if resource.owner else with_defaults(resource.data)
        self.metadata: Data = data.get("metadata") or {}
        self.name = stored_name(data)
        self.namespace = resource.namespace
        self.spec: Data = data["spec"]
        self.jobs: list[ReplicatedJob] = []
        for position, job in enumerate(self.spec.get("replicatedJobs", ())):
            spec = job["template"]["spec"]
            self.jobs.append(ReplicatedJob(position, job["name"], job["replicas"], job, spec, spec["template"]["spec"]))

    def named(self, name: str) -> ReplicatedJob | None:
        return next((job for job in self.jobs if job.name == name), None)

    @property
    def subdomain(self) -> str:
        return self.spec["network"].get("subdomain") or self.name


def stored_name(data: Data) -> str:
    """Return an object's name. With `generateName`, `xxxxx` stands for the API server's random characters."""
    name: str = dig(data, "metadata", "name", default="")
    if not name and (prefix := dig(data, "metadata", "generateName")):
        return generated_name(prefix)
    return name
