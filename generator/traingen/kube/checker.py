"""Checks a set of objects as the API server, the webhooks and the controllers of a cluster would."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from traingen.base.data import Data, format_path
from traingen.base.diagnostics import WARNING, Diagnostic, Rule
from traingen.kube.advice.check import advise
from traingen.kube.core import objects as core_objects
from traingen.kube.core.metadata import check_metadata, generated_name
from traingen.kube.facts import MissingObject
from traingen.kube.jobset.check import check_jobset
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.kinds.registry import JOB_KINDS, JOBSET
from traingen.kube.kueue import objects as kueue_objects
from traingen.kube.kueue.queue import check_queueing
from traingen.kube.kueue.workload import Workload
from traingen.kube.model import REFERENCE_MISSING, ClusterModel
from traingen.kube.names import KUEUE, TRAINER_GROUP
from traingen.kube.origin import Origin
from traingen.kube.resource import Finding, Resource, attach_resource, is_error
from traingen.kube.schema.check import SchemaResult, read_object
from traingen.kube.trainer.check import check_runtime, find_builder
from traingen.kube.trainer.expand import outline
from traingen.kube.trainer.expansion_errors import OVERRIDE_TARGET_UNKNOWN
from traingen.kube.trainer.job_rules import ENV_SOURCE_LOST
from traingen.kube.trainer.lookup import find_runtime
from traingen.kube.trainer.names import HOSTFILE_VOLUME, SSH_VOLUME
from traingen.kube.trainer.policy_rules import NODES_INVALID
from traingen.kube.trainer.resuming import NEVER_RESUMED, RETENTION_UNWRITTEN

OBJECT_REPEATED = Rule(
    "object-repeated",
    WARNING,
    "Two manifests describe the same object",
    "The two have the same kind, namespace and name, so the one that is applied last wins, and Argo CD reports a "
    "repeated resource. Both are checked, and other objects are checked against the last. Rename or remove one of "
    "them.",
)

#: Trainer makes the JobSet despite these errors. It is not checked, because that would find the same fault again.
ERRORS_THAT_STILL_EXPAND = frozenset(
    (ENV_SOURCE_LOST, NEVER_RESUMED, NODES_INVALID, OVERRIDE_TARGET_UNKNOWN, RETENTION_UNWRITTEN)
)


class Admitted(NamedTuple):
    """An object that matches its schema."""

    given: Resource
    stored: Resource  # as the API server would store it
    reading: SchemaResult


class Expanded(NamedTuple):
    """The objects that Trainer makes for a TrainJob."""

    trainjob: Resource
    jobset: Resource | None  # None if the model cannot build it; a finding then says why
    others: list[Data]
    pods_checked: bool  # a torchtune job's are, even without a `jobset`


class Verdict(NamedTuple):
    """The result of checking a set of objects."""

    findings: list[Finding]  # each is on a given object, or on an expansion whose `owner` is one
    workloads: list[Workload]
    model: ClusterModel  # with the objects that match their schema
    admitted: list[Admitted]
    expansions: list[Expanded]
    pod_sets: dict[Resource, tuple[PodSet, ...]]  # the finished pods of each job


def check(resources: Iterable[Resource], model: ClusterModel, namespace: str = "default") -> Verdict:
    """Check `resources` as if they were applied together to `model`. `namespace` is for those that name none."""
    admitted, findings, refused = admit(resources, model, namespace)
    verdict = Verdict(findings, [], model.plus(it.stored for it in admitted), admitted, [], {})
    # Runtimes come first: the faults of one are not repeated for each TrainJob that uses it.
    faulty: set[Resource] = set()
    for it in sorted(admitted, key=lambda it: it.stored.kind == "TrainJob"):
        found = list(attach_resource(it.stored, _check_object(it, verdict, faulty)))
        if any(map(is_error, found)):
            faulty.add(it.stored)
        findings += found
    if findings:
        given: dict[Resource | None, Resource] = {it.stored: it.given for it in admitted}
        kept = (it for it in findings if not _is_caused_by_refusal(it, refused))
        findings[:] = [it._replace(resource=given.get(it.resource, it.resource)) for it in kept]
    return verdict


def admit(
    resources: Iterable[Resource], model: ClusterModel, namespace: str = "default"
) -> tuple[list[Admitted], list[Finding], list[Resource]]:
    """Check only the schemas. Return the objects that pass, the findings, and the objects that are refused."""
    admitted: list[Admitted] = []
    findings: list[Finding] = []
    refused: list[Resource] = []
    seen: dict[tuple[str, str, str, str], Resource] = {}
    for resource in resources:
        reading = read_object(resource, model.settings)
        if reading.findings:
            findings += attach_resource(resource, reading.findings)
            if any(map(is_error, reading.findings)):
                refused.append(resource)
                continue
        if reading.kind is None:
            continue
        stored = _as_stored(resource, reading.data, namespace if reading.kind.namespaced else "")
        admitted.append(Admitted(resource, stored, reading))
        first = seen.setdefault((stored.group, stored.kind, stored.namespace, stored.name), resource)
        if first is not resource and resource.name:
            message = f"{stored.kind} `{stored.name}` is also defined at {first.locate(()).where}; the last one wins"
            findings.append(Finding(OBJECT_REPEATED, ("metadata", "name"), message, resource=resource))
    return admitted, findings, refused


def to_diagnostic(finding: Finding) -> Diagnostic:
    """Place a finding at its line. One in an expansion goes to the TrainJob, and names the runtime's line."""
    resource, path, details = finding.resource, finding.path, finding.details
    assert resource is not None, "the model sets `resource` on every finding"
    mark = resource.locate(path)
    if isinstance(origin := resource.locate, Origin):
        if (own := origin.in_trainjob(path)) is None:
            runtime, source = origin.runtime, origin.in_runtime(path)
            details = (*details, f"from {runtime.kind} `{runtime.name}` ({runtime.locate(source).where})")
        path = own or ("spec", "runtimeRef")
    diagnostic = finding.rule.at(mark, finding.message, hint=finding.hint, path=format_path(path), details=details)
    return diagnostic._replace(severity=finding.severity or finding.rule.severity)


def _as_stored(resource: Resource, data: Data, default_namespace: str) -> Resource:
    """Fill in the object's namespace and name. `default_namespace` is empty for a cluster-wide kind."""
    if data is resource.data and resource.name and bool(resource.namespace) == bool(default_namespace):
        return resource
    metadata = dict(data.get("metadata", {}))
    if default_namespace:
        metadata["namespace"] = resource.namespace or default_namespace
    else:
        metadata.pop("namespace", None)
    if not resource.name and metadata.get("generateName"):
        metadata["name"] = generated_name(metadata["generateName"])
    return Resource({**data, "metadata": metadata}, resource.locate, resource.owner)


def _check_object(it: Admitted, verdict: Verdict, faulty: set[Resource]) -> Iterator[Finding]:
    resource, model = it.stored, verdict.model
    yield from check_metadata(resource, model)
    if kind := JOB_KINDS.get((resource.group, resource.kind)):
        findings = list(kind.check(resource, model))
        yield from findings
        if kind.expands:
            yield from _check_expansion(it, findings, verdict, faulty)
        else:
            yield from _check_workload(resource, resource if kind is JOBSET else None, verdict)
        return
    if resource.group == TRAINER_GROUP and resource.kind.endswith("TrainingRuntime"):
        yield from check_runtime(resource, model)
    elif resource.group == KUEUE:
        yield from kueue_objects.check_object(resource, model)
    elif it.reading.kind and not it.reading.kind.custom:
        yield from core_objects.check_object(resource, model)
    yield from advise(resource, None, model)


def _check_expansion(
    it: Admitted, findings: list[Finding], verdict: Verdict, faulty: set[Resource]
) -> Iterator[Finding]:
    trainjob, model = it.stored, verdict.model
    errors = {finding.rule for finding in findings if is_error(finding)}
    runtime, jobset, expanded = find_runtime(trainjob, model), None, Expanded(it.given, None, [], pods_checked=False)
    if runtime and model.stack.trainer and runtime not in faulty and errors <= ERRORS_THAT_STILL_EXPAND:
        builder = find_builder(trainjob, runtime, model, model.stack.trainer)
        made, others, problems = outline(trainjob.data, runtime.data, model.stack.trainer, builder)
        yield from problems
        if made is not None:
            jobset = Resource(made, Origin(made, trainjob, runtime), it.given)
            expanded = Expanded(it.given, None if problems else jobset, [] if problems else others, pods_checked=True)
    verdict.expansions.append(expanded)
    if jobset and not errors:
        mpi_objects = [f"{jobset.name}-{volume}" for volume in (SSH_VOLUME, HOSTFILE_VOLUME)]
        yield from attach_resource(jobset, check_jobset(jobset, model, mpi_objects))
    yield from _check_workload(trainjob, None if errors else jobset, verdict)


def _check_workload(resource: Resource, jobset: Resource | None, verdict: Verdict) -> Iterator[Finding]:
    kind = JOB_KINDS[resource.group, resource.kind]
    verdict.pod_sets[resource] = kind.pod_sets(resource.data, jobset.data if jobset else None)
    workload, findings = check_queueing(resource, jobset, verdict.model)
    if workload is not None:
        verdict.workloads.append(workload)
    yield from findings
    yield from advise(resource, jobset, verdict.model)


def _is_caused_by_refusal(finding: Finding, refused: list[Resource]) -> bool:
    """Return whether the finding reports as missing an object that was given, but was refused."""
    if finding.rule is not REFERENCE_MISSING:
        return False
    missing = finding.facts_as(MissingObject)
    return any((it.kind, it.name) == (missing.kind, missing.name) for it in refused)
