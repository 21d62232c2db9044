"""Checks a JobSet against ResourceQuotas on the number of objects, since it needs several before it has a pod."""

from collections.abc import Iterator

from traingen.base.data import FieldPath
from traingen.kube.core.quota import check_counts, find_quotas
from traingen.kube.jobset.view import JobSet
from traingen.kube.model import ClusterModel
from traingen.kube.names import JOBSET_GROUP
from traingen.kube.resource import Finding, prefix_paths


def check_object_quotas(jobset: JobSet, model: ClusterModel) -> Iterator[Finding]:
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
