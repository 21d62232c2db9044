"""A JobSet with its defaults, in the terms that the checks use."""

from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.data import Data, FieldPath, dig
from traingen.kube.core.metadata import generated_name
from traingen.kube.jobset.defaults import with_defaults
from traingen.kube.resource import Resource


class ReplicatedJob(NamedTuple):
    """`spec` is the spec of its Jobs and `pod` that of their pods."""

    position: int
    name: str
    replicas: int
    data: Data
    spec: Data
    pod: Data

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
        """How many run at one time."""
        parallelism: int = self.spec.get("parallelism", 1)
        completions: int = self.spec.get("completions", parallelism)
        return min(parallelism, completions)

    def waits_for(self) -> list[str]:
        """The replicated jobs that must complete before this one starts."""
        return [item["name"] for item in self.data.get("dependsOn", ()) if item["status"] == "Complete"]

    def mounts(self, volume: str) -> bool:
        return any(mount["name"] == volume for item in self.containers() for mount in item.get("volumeMounts") or ())

    def containers(self) -> Iterator[Data]:
        yield from self.pod.get("initContainers", ())
        yield from self.pod["containers"]


class JobSet:
    __slots__ = ("jobs", "metadata", "name", "namespace", "spec")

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
    """An object's name. For `generateName`, `xxxxx` stands for the characters that the API server draws."""
    name: str = dig(data, "metadata", "name", default="")
    if not name and (prefix := dig(data, "metadata", "generateName")):
        return generated_name(prefix)
    return name
