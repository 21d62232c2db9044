"""Reads the objects of runs from a namespace, with a fixed number of requests however many runs there are."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from traingen.base.data import Data, dig
from traingen.base.names import pod_name
from traingen.kube.names import COMPLETION_INDEX, JOBSET_PREFIX
from traingen.monitor.kubectl import Forbidden, Kubectl

NAME_LABEL = f"{JOBSET_PREFIX}jobset-name"
_ATTEMPT_LABEL = f"{JOBSET_PREFIX}restart-attempt"


class State(NamedTuple):
    """A run's state as one word, with the reason or the progress."""

    word: str
    detail: str = ""


class ObservedRun(NamedTuple):
    """The objects that the cluster holds for one run."""

    owner: Data  # the TrainJob, or else the JobSet
    jobset: Data | None
    workload: Data | None
    pods: list[Data]
    events: list[Data]  # the warnings about any of these objects
    jobs: Sequence[Data] = ()
    neighbours: Sequence[Data] = ()  # all Workloads in the namespace

    @property
    def attempt_pods(self) -> list[Data]:
        """The pods, except those that are left from before the latest restart."""
        return self._of_attempt(self.pods)

    @property
    def attempt_jobs(self) -> list[Data]:
        return self._of_attempt(self.jobs)

    def _of_attempt(self, objects: Sequence[Data]) -> list[Data]:
        attempt = dig(self.jobset, "status", "restarts", default=0)
        return [it for it in objects if int(dig(it, "metadata", "labels", _ATTEMPT_LABEL, default=attempt)) >= attempt]


class Snapshot(NamedTuple):
    """The runs that were read from one namespace."""

    runs: dict[str, ObservedRun]  # by run id
    denied: dict[str, str]  # by resource, a message for each kind that the user may not list
    runs_denied: str | None  # the message if the user may not list the runs themselves


def read_namespace(kubectl: Kubectl, namespace: str, ids: Collection[str]) -> Snapshot:
    selector = f"--selector={NAME_LABEL}" + (f"={next(iter(ids))}" if len(ids) == 1 else "")
    requests = (
        ("trainjobs.trainer.kubeflow.org",),
        ("jobsets.jobset.x-k8s.io",),
        ("workloads.kueue.x-k8s.io",),
        ("jobs.batch", selector),
        ("pods", selector),
        ("events", "--field-selector=type=Warning"),
    )
    refusals: dict[str, str] = {}

    def fetch(request: tuple[str, ...]) -> list[Data]:
        try:
            return kubectl.get(request[0], namespace, *request[1:])
        except Forbidden as error:
            refusals[request[0]] = str(error)
            return []

    first = fetch(requests[0])  # alone, so that a login prompt or a failure comes once
    with ThreadPoolExecutor() as pool:
        jobsets, workloads, jobs, pods, events = pool.map(fetch, requests[1:])
    jobset_of = {name_of(jobset): jobset for jobset in jobsets}
    runs = {}
    for id, owner in (jobset_of | {name_of(trainjob): trainjob for trainjob in first}).items():
        own_jobs, own_pods = (
            [it for it in each if dig(it, "metadata", "labels", NAME_LABEL) == id] for each in (jobs, pods)
        )
        workload = max((it for it in workloads if _belongs(it, owner)), key=created, default=None)
        seen = ObservedRun(owner, jobset_of.get(id), workload, own_pods, [], own_jobs, workloads)
        runs[id] = seen._replace(events=_events_of(seen, events) if id in ids else [])
    runs_denied = refusals.get(requests[0][0]) or refusals.get(requests[1][0])
    denied = {request[0]: refusals[request[0]] for request in requests[2:] if request[0] in refusals}
    return Snapshot(runs, denied, runs_denied)


def name_of(data: Data) -> str:
    return str(data["metadata"]["name"])


def created(data: Data) -> str:
    """Return an object's creation time. Kubernetes' time stamps sort as text."""
    return str(data["metadata"].get("creationTimestamp") or "")


def last_seen(event: Data) -> str:
    stamp = dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime")
    return f"{(stamp or created(event))[:19]}Z"


def role_of(data: Data) -> str:
    """Return the role of a pod or a Job."""
    return str(dig(data, "metadata", "labels", f"{JOBSET_PREFIX}replicatedjob-name", default=""))


def short_name(pod: Data) -> str:
    """Return a pod's name in the form that local runs use, such as `node-0`."""
    metadata = pod["metadata"]
    index = dig(metadata, "labels", COMPLETION_INDEX) or dig(metadata, "annotations", COMPLETION_INDEX)
    if index is None or not role_of(pod):
        return name_of(pod)
    labels = metadata["labels"]
    several = labels.get(f"{JOBSET_PREFIX}replicatedjob-replicas", "1") != "1"
    return pod_name(role_of(pod), labels.get(f"{JOBSET_PREFIX}job-index") if several else None, index)


def _belongs(workload: Data, owner: Data) -> bool:
    uid, metadata = owner["metadata"].get("uid"), workload["metadata"]
    if any(_refers_to(reference, owner) for reference in metadata.get("ownerReferences", ())):
        return True
    return uid is not None and dig(metadata, "labels", "kueue.x-k8s.io/job-uid") == uid


def _refers_to(reference: Data, data: Data) -> bool:
    """Return whether a reference names this object. A recreated object has the same name but another uid."""
    same_name = reference.get("kind") == data["kind"] and reference.get("name") == name_of(data)
    return same_name and reference.get("uid") in (None, data["metadata"].get("uid"))


def _events_of(seen: ObservedRun, events: list[Data]) -> list[Data]:
    """Return the events about a run's objects, oldest first."""
    objects = [seen.owner, *filter(None, [seen.jobset]), *seen.pods]
    roles = [job["name"] for job in dig(seen.jobset, "spec", "replicatedJobs", default=())]
    roles += [status["name"] for status in dig(seen.owner, "status", "jobsStatus", default=())]
    jobs = {f"{name_of(seen.owner)}-{role}" for role in roles or ["node"]}

    def concerns(event: Data) -> bool:
        about = event.get("involvedObject", {})
        if about.get("kind") == "Job":
            return about.get("name", "").rpartition("-")[0] in jobs and last_seen(event) >= created(seen.owner)
        return any(_refers_to(about, data) for data in objects)

    return sorted(filter(concerns, events), key=last_seen)
