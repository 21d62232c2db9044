"""Checks a JobSet's counts: those that it accepts and cannot run as meant, and those that exceed a ResourceQuota."""

from collections.abc import Iterator

from traingen.base.data import FieldPath
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.kube.core.quota import check_counts, find_quotas
from traingen.kube.jobset.view import JobSet, ReplicatedJob
from traingen.kube.model import ClusterModel
from traingen.kube.names import JOBSET_GROUP
from traingen.kube.resource import Finding, prefix_paths

NO_PODS = Rule(
    "jobset-without-pods",
    ERROR,
    "A JobSet, or one of its replicated jobs, never has a pod",
    "JobSet accepts an empty `replicatedJobs`, and 0 for `replicas`, `parallelism` or `completions`, and none of them "
    "can be raised afterwards. A Job with `activeDeadlineSeconds: 0` fails before it has a pod. Use 1 or more. This "
    "is only a warning where the rest of the JobSet still runs to its end.",
)
TOO_MANY_PODS = Rule(
    "jobset-too-many-pods",
    ERROR,
    "A replicated job has more pods than JobSet can count",
    "JobSet refuses the job. Keep `replicas` times `parallelism` within a 32-bit integer.",
)
PODS_TAKE_TURNS = Rule(
    "pods-take-turns",
    WARNING,
    "The pods of a replicated job do not all run at the same time",
    "A Job runs `parallelism` pods at once, by default 1, until `completions` have succeeded. Pods that train "
    "together wait for peers that cannot start until they end. Give both fields the same value.",
)
JOB_RUNS_AGAIN = Rule(
    "job-ttl-in-jobset",
    WARNING,
    "A Job that is deleted by its TTL is run again by its JobSet",
    "While a JobSet is active it creates each Job that is missing, finished or not. Remove "
    "`ttlSecondsAfterFinished` from the Job template; the Jobs are deleted with their JobSet.",
)

_MOST_PODS = 2**31 - 1


def check_sizes(jobset: JobSet) -> Iterator[Finding]:
    if not jobset.jobs:
        message = "the JobSet has no replicated job, so it runs nothing and never ends"
        yield Finding(NO_PODS, ("spec", "replicatedJobs"), message, "add one")
    for job in jobset.jobs:
        if job.replicas < 1 or job.pods_per_job == 0:
            yield _no_pods(jobset, job)
        elif job.spec.get("activeDeadlineSeconds") == 0:
            message = f"`{job.name}` has a deadline of 0 seconds, so its Jobs fail before they have a pod"
            yield Finding(
                NO_PODS, job.path("template", "spec", "activeDeadlineSeconds"), message, "for none, remove it"
            )
        else:
            yield from _check_counts(job)
        if "ttlSecondsAfterFinished" in job.spec and sum(other.replicas for other in jobset.jobs) > 1:
            message = f"a finished Job of `{job.name}` is deleted, and runs again if the JobSet is still active"
            yield Finding(JOB_RUNS_AGAIN, job.path("template", "spec", "ttlSecondsAfterFinished"), message, "remove it")


def _no_pods(jobset: JobSet, job: ReplicatedJob) -> Finding:
    others_run = any(other.replicas > 0 and other.pods_per_job > 0 for other in jobset.jobs)
    if job.replicas < 1:
        path, outcome = job.path("replicas"), f"has {job.replicas} replicas, so no Job is ever created for it"
        if job.replicas < 0 and _is_awaited(jobset, job):
            outcome, others_run = f"{outcome}, or for those that wait for it", False
    elif job.spec.get("completions") == 0:
        path, outcome = job.path("template", "spec", "completions"), "has 0 completions, so it succeeds without a pod"
    else:
        path, outcome = job.path("template", "spec", "parallelism"), "runs 0 pods at a time, so it never ends"
        others_run = False
    return Finding(NO_PODS, path, f"`{job.name}` {outcome}", "use 1 or more", severity=WARNING if others_run else None)


def _is_awaited(jobset: JobSet, job: ReplicatedJob) -> bool:
    in_order = jobset.spec["startupPolicy"]["startupPolicyOrder"] == "InOrder"
    return any(
        in_order or any(item["name"] == job.name for item in later.data.get("dependsOn", ()))
        for later in jobset.jobs[job.position + 1 :]
    )


def _check_counts(job: ReplicatedJob) -> Iterator[Finding]:
    parallelism, completions = job.spec.get("parallelism", 1), job.spec.get("completions", 1)
    if job.replicas * parallelism > _MOST_PODS:
        message = f"`{job.name}` has {job.replicas * parallelism:,} pods; past {_MOST_PODS:,} the JobSet is refused"
        yield Finding(TOO_MANY_PODS, job.path("replicas"), message)
    elif job.indexed and completions > parallelism > 0:
        message = f"`{job.name}` runs its {completions} pods {parallelism} at a time, so they cannot train together"
        hint = f"set `parallelism: {completions}`"
        yield Finding(PODS_TAKE_TURNS, job.path("template", "spec", "completions"), message, hint)


def check_object_quotas(jobset: JobSet, model: ClusterModel) -> Iterator[Finding]:
    """Check the quotas on numbers of objects, since a JobSet needs several before it has a pod."""
    for quota in find_quotas(model, jobset.namespace):
        for path, counts, consequence in _needed_objects(jobset):
            for finding in prefix_paths(path, check_counts(counts, quota, "the JobSet")):
                yield finding._replace(message=f"{finding.message}; {consequence}")


def _needed_objects(jobset: JobSet) -> Iterator[tuple[FieldPath, dict[str, int], str]]:
    yield ("metadata", "name"), {f"count/jobsets.{JOBSET_GROUP}": 1}, "Kubernetes refuses the JobSet"
    # A Job that has ended is kept, and still counts.
    jobs = sum(max(job.replicas, 0) for job in jobset.jobs)
    yield ("spec", "replicatedJobs"), {"count/jobs.batch": jobs}, "it never gets all of its Jobs"
    if jobset.spec["network"]["enableDNSHostnames"]:
        yield ("spec", "network"), {"services": 1, "count/services": 1}, "without its Service it never gets a Job"
