"""Checks Kueue's labels and annotations on a job itself (Kueue's `pkg/controller/jobframework/validation.go`)."""

from collections.abc import Iterator, Sequence
from itertools import chain

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import dns_subdomain_problem, is_domain_and_path, label_value_problem
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube import names
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.kueue.values import parse_boolean, parse_integer
from traingen.kube.management import read_metadata
from traingen.kube.resource import Finding, Resource

LABEL_INVALID = Rule(
    "kueue-label-invalid",
    ERROR,
    "One of Kueue's labels or annotations on a job has a value that Kueue refuses",
    "Kueue refuses the job, and checks the JobSet and the Jobs that are made for it in the same way. Write the name "
    "of a queue or a prebuilt Workload in lower case and without `_`. Give `max-exec-time-seconds` an integer above "
    "0. Write an admission gate as a domain and a path. Only a plain Job can be elastic or be admitted in part, and "
    "it cannot be both.",
)

_LONGEST_GATE = 63
_Problems = Iterator[tuple[str, str, str]]


def is_elastic(job: Resource, kueue: Version | None) -> bool:
    return read_metadata(job, "annotations").get(names.ELASTIC_JOB) == "true" and Feature.ELASTIC_JOBS.is_in(kueue)


def prebuilt_workload(job: Resource, kueue: Version) -> tuple[FieldPath, str] | None:
    """Return the path and the name of the user's own Workload, if the job names one."""
    for field in ("annotations", "labels") if Feature.PREBUILT_ANNOTATION.is_in(kueue) else ("labels",):
        if name := read_metadata(job, field).get(names.PREBUILT_WORKLOAD):
            return ("metadata", field, names.PREBUILT_WORKLOAD), name
    return None


def admission_gates(job: Resource, kueue: Version) -> list[str]:
    gates = (read_metadata(job, "annotations").get(names.GATED_BY) or "").strip()
    return [gate.strip() for gate in gates.split(",")] if gates and Feature.ADMISSION_GATES.is_in(kueue) else []


def check_labels(job: Resource, pod_sets: Sequence[PodSet], queue: str, kueue: Version) -> Iterator[Finding]:
    """Check a job's labels and annotations. `queue` is the queue that it ends up in, which replaces an empty label."""
    labels = read_metadata(job, "labels")
    if queue:
        labels = {**labels, names.QUEUE_NAME: queue}
    annotations = chain(_references(job, kueue), _annotations(job, pod_sets, kueue))
    for field, problems in (("labels", _labels(labels)), ("annotations", annotations)):
        for key, problem, hint in problems:
            yield Finding(LABEL_INVALID, ("metadata", field, key), f"`{key}` {problem}, so Kueue refuses the job", hint)


def _references(job: Resource, kueue: Version) -> _Problems:
    workload = read_metadata(job, "annotations").get(names.PREBUILT_WORKLOAD)
    if workload and Feature.PREBUILT_ANNOTATION.is_in(kueue) and (problem := dns_subdomain_problem(workload)):
        yield names.PREBUILT_WORKLOAD, f"is `{workload}`", f"the name of a Workload {problem}"
    gates = admission_gates(job, kueue)
    for index, gate in enumerate(gates):
        if len(gate) > _LONGEST_GATE or not is_domain_and_path(gate):
            hint = f"write each as `example.com/gate`, in at most {_LONGEST_GATE} characters"
            yield names.GATED_BY, f"lists `{gate}`" if gate else "lists an empty gate", hint
        elif gate in gates[:index]:
            yield names.GATED_BY, f"lists `{gate}` twice", "keep one"


def _labels(labels: Data) -> _Problems:
    for key, kind in ((names.QUEUE_NAME, "LocalQueue"), (names.PREBUILT_WORKLOAD, "Workload")):
        value = labels.get(key)
        # Kubernetes' own rules report a value that is not a valid label.
        if value is not None and (problem := dns_subdomain_problem(value)) and not label_value_problem(value):
            yield key, f"is `{value}`" if value else "is empty", f"the name of a {kind} {problem}"
    seconds = labels.get(names.MAX_EXEC_TIME)
    if seconds is not None and (parse_integer(seconds) or 0) <= 0:
        yield names.MAX_EXEC_TIME, f"is `{seconds}`", "use an integer of seconds above 0"


def _annotations(job: Resource, pod_sets: Sequence[PodSet], kueue: Version) -> _Problems:
    elastic = is_elastic(job, kueue)
    if job.kind != "Job":
        if elastic:
            yield names.ELASTIC_JOB, f"is set on a {job.kind}", "remove it: only a plain Job can be elastic"
        return
    annotations, pods = read_metadata(job, "annotations"), pod_sets[0]
    least, follow = annotations.get(names.MIN_PARALLELISM), annotations.get(names.COMPLETIONS_FOLLOW)
    if least is not None and not 0 < (parse_integer(least) or 0) < pods.size:
        yield names.MIN_PARALLELISM, f"is `{least}`", f"use an integer above 0 and below the Job's {pods.size} pods"
    exclusive = (
        (names.MIN_PARALLELISM, annotations),
        (names.REQUIRED, pods.annotations),
        (names.PREFERRED, pods.annotations),
    )
    for key, holder in exclusive:
        if elastic and key in holder:
            yield names.ELASTIC_JOB, f"is set together with `{key}`", "keep one of them"
    if follow is not None and parse_boolean(follow) is None:
        yield names.COMPLETIONS_FOLLOW, "is not a boolean", 'write `"true"` or `"false"`'
    elif follow and parse_boolean(follow):
        parallelism, completions = (dig(job.data, "spec", field, default=1) for field in ("parallelism", "completions"))
        if dig(job.data, "spec", "completionMode") != "Indexed" or parallelism != completions:
            hint = "set `completionMode: Indexed`, and `completions` equal to `parallelism`"
            yield names.COMPLETIONS_FOLLOW, "is set on a Job that does not run all its indexes at once", hint
