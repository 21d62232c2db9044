"""Reduces what the controllers have written about a run to one state and its reason."""

import re
from typing import NamedTuple

from traingen.base.data import Data, dig
from traingen.base.words import count
from traingen.kube.kinds.base import JobState
from traingen.kube.kinds.registry import JOBSET, find_job_kind
from traingen.kube.names import QUEUE_NAME
from traingen.monitor.snapshot import ObservedRun, created, last_seen, name_of, short_name

FINISHED = ("complete", "failed")
# A container that waits for any other reason will not start without help.
_PASSING_WAITS = (None, "ContainerCreating", "PodInitializing")
# Controllers also warn about things that they then handle, such as a restart.
_BLOCKING_EVENT = re.compile(r"^Failed|^Err|CreationFailed$")


class State(NamedTuple):
    """A run's state as one word, with the reason or the progress."""

    word: str
    detail: str = ""


def find_state(seen: ObservedRun) -> State:
    if seen.owner["metadata"].get("deletionTimestamp"):
        return State("stopping", "it is being deleted")
    return _finished(seen) or _waiting(seen) or _stuck(seen) or _running_state(seen)


def _condition(data: Data | None, *types: str, status: str = "True") -> Data | None:
    conditions = dig(data, "status", "conditions", default=())
    return next((it for it in conditions if it.get("type") in types and it.get("status") == status), None)


def _describe(source: Data) -> str:
    """Return the reason and message of a condition, an event or a container's state."""
    return ": ".join(filter(None, (source.get("reason"), " ".join((source.get("message") or "").split()))))


def _job_state(job: Data) -> JobState:
    return (find_job_kind(job) or JOBSET).state(job)


def _finished(seen: ObservedRun) -> State | None:
    for data in filter(None, (seen.owner, seen.jobset)):
        if (state := _job_state(data)) == "failed":
            failed = _condition(data, "Failed")
            return State("failed", "; ".join(filter(None, (_first_exit(seen.pods), _describe(failed or {})))))
        if state == "complete":
            return State("complete")
    return None


def container_statuses(pod: Data) -> list[Data]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def _first_exit(pods: list[Data]) -> str:
    """Describe the first container that failed. It is the cause, and its peers fail after it."""
    exits = [
        (ended.get("finishedAt") or "", short_name(pod), ended["exitCode"], ended.get("reason"))
        for pod in pods
        for status in container_statuses(pod)
        if (ended := dig(status, "state", "terminated")) and ended.get("exitCode")
    ]
    if not exits:
        return ""
    _, pod, code, reason = min(exits, key=lambda exit: exit[:2])
    return f"{pod} ran out of memory" if reason == "OOMKilled" else f"{pod} exited with code {code}"


def _waiting(seen: ObservedRun) -> State | None:
    suspended = _job_state(seen.owner) == "suspended"
    queue = dig(seen.owner, "metadata", "labels", QUEUE_NAME)
    # A deactivated Workload stays admitted until its pods have gone.
    if seen.workload and (not _condition(seen.workload, "Admitted") or dig(seen.workload, "spec", "active") is False):
        return _not_admitted(seen.workload)
    if not suspended:
        return None
    if seen.workload and (evicted := _condition(seen.workload, "Evicted")):
        return State("queued", f"evicted: {_describe(evicted)}")
    if seen.workload:
        return _blocked(seen) or State("starting", "admitted by Kueue")
    if queue:
        return _blocked(seen) or State("queued", f"no Workload from Kueue yet, in queue {queue}")
    return State("suspended")


def _not_admitted(workload: Data) -> State:
    evicted = _condition(workload, "Evicted")
    if finished := _condition(workload, "Finished"):
        return State("stuck", f"Kueue has stopped trying to admit it: {_describe(finished)}")
    if dig(workload, "spec", "active") is False:
        return State("suspended", "deactivated in Kueue" + (f": {_describe(evicted)}" if evicted else ""))
    if _condition(workload, "QuotaReserved"):
        checks = [it["name"] for it in dig(workload, "status", "admissionChecks", default=()) if it["state"] != "Ready"]
        return State(
            "queued", "it has quota, and waits for " + (f"the check {', '.join(checks)}" if checks else "nodes")
        )
    pending = _condition(workload, "QuotaReserved", status="False") or {}
    reasons = [" ".join((pending.get("message") or pending.get("reason") or "Kueue has not evaluated it yet").split())]
    if evicted and evicted.get("message") != pending.get("message"):
        reasons.append(f"evicted: {_describe(evicted)}")
    return State("queued", "; ".join(reasons))


def _live_pods(seen: ObservedRun) -> list[Data]:
    return [
        pod
        for pod in seen.pods
        if dig(pod, "status", "phase") not in ("Succeeded", "Failed") and not pod["metadata"].get("deletionTimestamp")
    ]


def _job_counts(seen: ObservedRun) -> list[Data]:
    counts = dig(seen.owner, "status", "jobsStatus") or dig(seen.jobset, "status", "replicatedJobsStatus")
    return list(counts or ())


def _stuck(seen: ObservedRun) -> State | None:
    for pod in _live_pods(seen):
        if reason := _pod_trouble(pod, seen.events):
            return State("stuck", f"{short_name(pod)}: {reason}")
    counts = _job_counts(seen)
    all_up = counts and all(job.get("ready") or job.get("succeeded") for job in counts)
    return None if all_up else _blocked(seen)


def _pod_trouble(pod: Data, events: list[Data]) -> str | None:
    for status in container_statuses(pod):
        waiting = dig(status, "state", "waiting", default={})
        if waiting.get("reason") not in _PASSING_WAITS:
            return _describe(waiting)
    unscheduled = _condition(pod, "PodScheduled", status="False")
    if unscheduled and unscheduled.get("reason") != "SchedulingGated":
        return _describe(unscheduled)
    begun = any("waiting" not in status.get("state", {}) for status in container_statuses(pod))
    if begun or dig(pod, "status", "phase") == "Running":
        return None
    for event in reversed(events):
        outdated = event.get("reason") == "FailedScheduling" and dig(pod, "spec", "nodeName")
        if event["involvedObject"].get("name") == name_of(pod) and not outdated:
            return _describe(event)
    return None


def _blocked(seen: ObservedRun) -> State | None:
    """Return `stuck` if a controller cannot create an object. Only events show that, and a newer pod cancels it."""
    newest_pod = max(map(created, seen.pods), default="")
    for event in reversed(seen.events):
        about_pod = event["involvedObject"].get("kind") == "Pod"
        if not about_pod and _BLOCKING_EVENT.search(event.get("reason") or "") and last_seen(event) > newest_pod:
            return State("stuck", _describe(event))
    return None


def _running_state(seen: ObservedRun) -> State:
    pods = _live_pods(seen)
    restarts = dig(seen.jobset, "status", "restarts", default=0)
    since = [f"after {count(restarts, 'restart')}"] if restarts else []
    if pods:
        running = sum(dig(pod, "status", "phase") == "Running" for pod in pods)
        detail = ", ".join([f"{running} of {count(len(pods), 'pod')} running", *since])
        return State("running" if running else "starting", detail)
    if any(job.get("active") or job.get("ready") for job in _job_counts(seen)):
        return State("running", "".join(since))
    return State("starting", ", ".join(["no pods yet", *since]))
