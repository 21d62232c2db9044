"""Validates CronJobs, and the long-running controllers of `pkg/apis/apps/validation/validation.go`."""

from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.kube.core.admission import admit_pods
from traingen.kube.core.job import validate_job_spec
from traingen.kube.core.labels import check_selector, matches_labels
from traingen.kube.core.pod import check_template_metadata, validate_pod
from traingen.kube.core.shapes import NOT_NEGATIVE, Shape, Value, add_refusal, choice
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource, is_error, prefix_paths

CONTROLLER_INVALID = Rule(
    "controller-invalid",
    ERROR,
    "A Deployment, StatefulSet, DaemonSet, ReplicaSet or CronJob does not fit its template",
    "Kubernetes refuses the object. Give a CronJob a schedule of five fields, or one like `@daily`. Give the other "
    "kinds a selector that matches their pods' labels, and pods with `restartPolicy: Always` and no deadline.",
)

_ANY_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}}
_CONTROLLER = Shape(
    CONTROLLER_INVALID,
    "a controller",
    needs=("selector",),
    selector=check_selector,
    replicas=NOT_NEGATIVE,
    minReadySeconds=NOT_NEGATIVE,
    revisionHistoryLimit=NOT_NEGATIVE,
    strategy=Shape(CONTROLLER_INVALID, "`strategy`", type=choice("RollingUpdate", "Recreate")),
    updateStrategy=Shape(CONTROLLER_INVALID, "`updateStrategy`", type=choice("RollingUpdate", "OnDelete")),
)
_LONG_RUNNING = Shape(
    CONTROLLER_INVALID,
    "a pod",
    restartPolicy=Value(lambda policy: "must be `Always` here" if policy in ("Never", "OnFailure") else None),
    activeDeadlineSeconds=Value(lambda _: "is only for pods that end, such as a Job's"),
)
_CRON_JOB = Shape(
    CONTROLLER_INVALID,
    "a CronJob",
    needs=("schedule",),
    schedule=Value(lambda text: None if text[:1] == "@" or len(text.split()) == 5 else "must have five fields"),
    concurrencyPolicy=choice("Allow", "Forbid", "Replace"),
    startingDeadlineSeconds=NOT_NEGATIVE,
    successfulJobsHistoryLimit=NOT_NEGATIVE,
    failedJobsHistoryLimit=NOT_NEGATIVE,
)


def check_controller(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    spec = resource.data.get("spec") or {}
    pod, faults = validate_pod(_build_template(spec), model.stack.kubernetes)
    faults += prefix_paths(("metadata",), check_template_metadata(pod["metadata"]))
    faults += prefix_paths(("spec",), _LONG_RUNNING(pod["spec"]))
    found = _CONTROLLER(spec) or list(_check_selection(spec["selector"], pod["metadata"].get("labels") or {}))
    found += prefix_paths(("template",), faults)
    yield from prefix_paths(("spec",), add_refusal(f"the {resource.kind}", found))
    admission = admit_pods(pod, resource.namespace, model, 1, is_valid=not any(map(is_error, found)))
    yield from prefix_paths(("spec", "template"), admission)


def _build_template(spec: Data) -> Data:
    """Return the pod template, with the volumes that a StatefulSet adds from its claim templates."""
    template: Data = spec.get("template") or {}
    pod = template.get("spec") or {}
    volumes = pod.get("volumes") or []
    claims = {dig(claim, "metadata", "name") for claim in spec.get("volumeClaimTemplates") or ()}
    names = sorted(claims - {None} - {volume.get("name") for volume in volumes})
    added = [{"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": _ANY_CLAIM}}} for name in names]
    return template | {"spec": pod | {"volumes": volumes + added}}


def _check_selection(selector: Data, labels: Data) -> Iterator[Finding]:
    if not any(selector.values()):
        yield Finding(CONTROLLER_INVALID, ("selector",), "`selector` is empty, so it would select every pod")
    elif not matches_labels(selector, labels):
        yield Finding(CONTROLLER_INVALID, ("selector",), "`selector` does not match the labels of the pod template")


def check_cron_job(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    spec = resource.data.get("spec") or {}
    job = dig(spec, "jobTemplate", "spec", default={})
    pod, faults = validate_job_spec(job, model.stack.kubernetes)
    if job.get("selector") is not None or job.get("manualSelector"):
        key = "manualSelector" if job.get("manualSelector") else "selector"
        faults.append(Finding(CONTROLLER_INVALID, (key,), f"a CronJob's Jobs cannot have `{key}`"))
    found = [*_CRON_JOB(spec), *prefix_paths(("jobTemplate", "spec"), faults)]
    yield from prefix_paths(("spec",), add_refusal("the CronJob", found))
    admission = admit_pods(pod, resource.namespace, model, 1, is_valid=not any(map(is_error, found)))
    yield from prefix_paths(("spec", "jobTemplate", "spec", "template"), admission)
