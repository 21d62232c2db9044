"""Expands a JobSet into the Jobs and pods that the controllers would create."""

import uuid
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from traingen.base.data import Data, dig
from traingen.base.names import pod_name, variable_prefix
from traingen.kube.names import COMPLETION_INDEX, JOBSET_PREFIX


class PodPlan(NamedTuple):
    """A pod to run."""

    name: str  # the short name that users see, such as `node-0`
    role: str  # the name of its replicated job
    rank: int  # its completion index
    hostname: str
    subdomain: str
    metadata: Data
    spec: Data

    @property
    def main(self) -> Data:
        container: Data = self.spec["containers"][0]
        return container

    @property
    def containers(self) -> list[Data]:
        """The init containers and the regular containers."""
        return [*self.spec.get("initContainers", ()), *self.spec["containers"]]

    @property
    def host(self) -> str:
        return f"{self.hostname}.{self.subdomain}"

    @property
    def hosts(self) -> tuple[str, ...]:
        """Every name by which other pods can reach this one."""
        qualified = f"{self.host}.{self.metadata['namespace']}"
        return (self.host, qualified, f"{qualified}.svc", f"{qualified}.svc.cluster.local")

    @property
    def ports(self) -> list[int]:
        return [port["containerPort"] for container in self.containers for port in container.get("ports", ())]

    @property
    def grace_period(self) -> int:
        return int(self.spec.get("terminationGracePeriodSeconds", 30))


class JobPlan(NamedTuple):
    """A Job to run."""

    role: str
    spec: Data
    depends_on: dict[str, str]  # the status, `Ready` or `Complete`, that each of these replicated jobs must reach first
    pods: tuple[PodPlan, ...]


class RunPlan(NamedTuple):
    """A JobSet to run."""

    name: str
    namespace: str
    spec: Data  # the JobSet's spec
    jobs: tuple[JobPlan, ...]
    config_maps: dict[str, Data]  # by name
    claims: frozenset[str]  # the names of the job's own `keep` claims

    @property
    def pods(self) -> list[PodPlan]:
        return [pod for job in self.jobs for pod in job.pods]

    def containers(self) -> Iterator[tuple[PodPlan, Data]]:
        """Yield each container once, with the first pod that has it."""
        first: dict[str, PodPlan] = {}
        for pod in self.pods:
            first.setdefault(pod.role, pod)
        return ((pod, container) for pod in first.values() for container in pod.containers)


def make_plan(objects: Sequence[Data], kept_claims: Sequence[str] = ()) -> RunPlan:
    """RunPlan a run. `objects` are the run's own ConfigMaps and claims, and last its JobSet."""
    jobset = {**objects[-1], "metadata": {**objects[-1]["metadata"], "uid": str(uuid.uuid4())}}
    name, namespace = jobset["metadata"]["name"], dig(jobset, "metadata", "namespace", default="default")
    scratch = [data["metadata"]["name"] for data in objects if data["kind"] == "PersistentVolumeClaim"]
    jobs = [
        _job(jobset, namespace, replicated, replica, scratch)
        for replicated in jobset["spec"]["replicatedJobs"]
        for replica in range(replicated.get("replicas", 1))
    ]
    config_maps = {data["metadata"]["name"]: data for data in objects if data["kind"] == "ConfigMap"}
    return RunPlan(name, namespace, jobset["spec"], tuple(jobs), config_maps, frozenset(kept_claims))


def _job(jobset: Data, namespace: str, replicated: Data, replica: int, scratch: list[str]) -> JobPlan:
    name, role, job = jobset["metadata"]["name"], replicated["name"], replicated["template"]["spec"]
    subdomain = dig(jobset, "spec", "network", "subdomain", default=name)
    replicas = replicated.get("replicas", 1)
    common = {
        f"{JOBSET_PREFIX}jobset-name": name,
        f"{JOBSET_PREFIX}jobset-uid": jobset["metadata"]["uid"],
        f"{JOBSET_PREFIX}replicatedjob-name": role,
        f"{JOBSET_PREFIX}replicatedjob-replicas": str(replicas),
        f"{JOBSET_PREFIX}job-index": str(replica),
    }
    if leader := jobset["spec"].get("coordinator"):
        place = f"{leader['replicatedJob']}-{leader.get('jobIndex', 0)}-{leader.get('podIndex', 0)}"
        common[f"{JOBSET_PREFIX}coordinator"] = f"{name}-{place}.{subdomain}"
    spec = _with_scratch(job["template"]["spec"], jobset, scratch)
    pods = []
    for index in range(job.get("completions", job.get("parallelism", 1))):
        hostname = f"{name}-{role}-{replica}-{index}"
        metadata: Data = {"name": hostname, "namespace": namespace}
        for part in ("labels", "annotations"):
            own = dig(job, "template", "metadata", part, default={})
            metadata[part] = {**own, **common, COMPLETION_INDEX: str(index)}
        short = pod_name(role, replica if replicas > 1 else None, index)
        pods.append(PodPlan(short, role, index, hostname, subdomain, metadata, spec))
    depends_on = {entry["name"]: entry["status"] for entry in replicated.get("dependsOn", ())}
    return JobPlan(role, job, depends_on, tuple(pods))


def _with_scratch(spec: Data, jobset: Data, scratch: list[str]) -> Data:
    """Turn both kinds of claim that end with the run into volumes with the source `scratch`."""
    volumes = []
    for volume in spec.get("volumes", ()):
        claim = dig(volume, "persistentVolumeClaim", "claimName")
        volumes.append({"name": volume["name"], "scratch": claim} if claim in scratch else volume)
    for policy in jobset["spec"].get("volumeClaimPolicies", ()):
        names = [template["metadata"]["name"] for template in policy.get("templates", ())]
        volumes += [{"name": name, "scratch": name} for name in names]
    return {**spec, "volumes": volumes}


def with_restarts(pod: PodPlan, restarts: int) -> PodPlan:
    """Return the pod as JobSet labels it after that many restarts."""
    attempt = {f"{JOBSET_PREFIX}restart-attempt": str(restarts)}
    parts = {part: {**pod.metadata[part], **attempt} for part in ("labels", "annotations")}
    return pod._replace(metadata={**pod.metadata, **parts})


def is_sidecar(container: Data) -> bool:
    return container.get("restartPolicy") == "Always"


def port_number(container: Data, probe: Data) -> int:
    """Return the port of a network probe, which may be given by the name of one of the container's."""
    port = next((probe[kind]["port"] for kind in ("tcpSocket", "httpGet", "grpc") if kind in probe), 0)
    named = (entry["containerPort"] for entry in container.get("ports", ()) if entry.get("name") == port)
    return port if isinstance(port, int) else next(named, 0)


def service_port(pod: PodPlan) -> int | None:
    """Return the `port` of a service; None for a pod that is no service."""
    given = {entry["name"]: entry.get("value", "") for entry in pod.main.get("env", ())}
    named = (str(entry["containerPort"]) for entry in pod.main.get("ports", ()) if entry.get("name") == "service")
    prefix = variable_prefix(pod.role)
    port = given.get(f"{prefix}_PORT") or (next(named, "") if f"{prefix}_HOST" in given else "")
    is_service = "readinessProbe" in pod.main and port.isdecimal() and int(port) in pod.ports
    return int(port) if is_service else None
