"""Validates a Job as `pkg/apis/batch/validation/validation.go` does, then checks the creation of its pods."""

from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import dns_subdomain_problem, is_domain_and_path
from traingen.catalog.versions import Version
from traingen.kube.core.admission import admit_pods
from traingen.kube.core.job_policies import JOB_SUCCESS_POLICY_INVALID, check_failure_policy, check_success_policy
from traingen.kube.core.labels import check_selector, matches_labels
from traingen.kube.core.metadata import OBJECT_NAME_INVALID, check_finalizers
from traingen.kube.core.pod import check_template_metadata, validate_pod
from traingen.kube.core.shapes import NOT_NEGATIVE, Shape, Value, add_refusal, choice, prefix_path, shown, strict
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, is_error, prefix_paths

JOB_INVALID = Rule(
    "job-field-invalid",
    ERROR,
    "A Job has a negative count, or a setting that Kubernetes does not know",
    "Kubernetes refuses the Job. Use 0 or more for counts, limits and times, and spell modes and policies exactly.",
)
JOB_INDEXING_INVALID = Rule(
    "job-indexing-invalid",
    ERROR,
    "A Job's counts and limits do not fit its completion mode",
    "Kubernetes refuses the Job. Set `completions` on an indexed Job (a JobSet's default) that sets `parallelism`. "
    "Use limits per index only on indexed Jobs, and `maxFailedIndexes` only with `backoffLimitPerIndex`.",
)
JOB_RESTART_POLICY = Rule(
    "job-restart-policy",
    ERROR,
    "A Job's pods would restart forever",
    "Kubernetes refuses the Job. Set `restartPolicy: Never` or `OnFailure` on its pods, whose default is `Always`.",
)
JOB_SELECTOR_INVALID = Rule(
    "job-selector-invalid",
    ERROR,
    "A Job sets the selector or the pod labels that Kubernetes generates",
    "Kubernetes refuses the Job. Remove `selector` and the labels `job-name` and `controller-uid`, which are often "
    "left over from `kubectl get`. With `manualSelector: true`, make the selector match the pods.",
)

_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")
_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_LONGEST_NAME = 63
_MOST_INDEXES = 100_000
_MOST_WITH_MANY_INDEXES = 10_000


def _manager_problem(text: str) -> str | None:
    if len(text) <= 63 and is_domain_and_path(text):
        return None
    return "must be up to 63 characters like `example.com/controller`"


_SPEC = Shape(
    JOB_INVALID,
    "a Job",
    parallelism=NOT_NEGATIVE,
    completions=NOT_NEGATIVE,
    activeDeadlineSeconds=NOT_NEGATIVE,
    backoffLimit=NOT_NEGATIVE,
    backoffLimitPerIndex=NOT_NEGATIVE,
    maxFailedIndexes=NOT_NEGATIVE,
    ttlSecondsAfterFinished=NOT_NEGATIVE,
    completionMode=strict(choice("NonIndexed", "Indexed")),
    podReplacementPolicy=strict(choice("Failed", "TerminatingOrFailed")),
    managedBy=Value(_manager_problem, strict=True),
    selector=check_selector,
)


def check_job(
    job: Data, name: str, namespace: str, model: ClusterModel, pod_labels: Data | None = None
) -> Iterator[Finding]:
    """Check a Job, given as `{metadata?, spec}`, and its pods. `check_metadata` checks its labels and annotations.

    `pod_labels` are the labels that the Job's owner sets on top of the template's.
    """
    spec = job.get("spec") or {}
    pod, found = validate_job_spec(spec, model.stack.kubernetes)
    labels = (pod["metadata"].get("labels") or {}) | (pod_labels or {})
    generated = _generate_labels(spec, name, dig(job, "metadata", "uid"))
    if not any(finding.path[:1] == ("selector",) for finding in found):
        found += _check_selector(spec, labels, generated)
    found = list(prefix_paths(("spec",), found))
    found += _check_name(name, spec)
    if found:
        yield from add_refusal("the Job", found)
    at_once = min(dig(spec, "parallelism", default=1), dig(spec, "completions", default=_MOST_INDEXES))
    is_valid = not any(map(is_error, found))
    if finalizers := pod["metadata"].get("finalizers"):
        yield from prefix_paths(("spec", "template", "metadata"), add_refusal("the pod", check_finalizers(finalizers)))
    pod["metadata"] = {**pod["metadata"], "labels": labels | generated}
    yield from prefix_paths(("spec", "template"), admit_pods(pod, namespace, model, at_once, is_valid=is_valid))


def validate_job_spec(spec: Data, kubernetes: Version) -> tuple[Data, list[Finding]]:
    """Validate the spec of a Job or of a CronJob's template. Return the stored pod and the findings."""
    found = _SPEC(spec) or list(_check_indexing(spec))
    if spec.get("podFailurePolicy") is not None:
        found += check_failure_policy(spec)
    pod, faults = validate_pod(spec.get("template") or {}, kubernetes)
    faults += prefix_paths(("metadata",), check_template_metadata(pod["metadata"]))
    if (policy := pod["spec"].get("restartPolicy")) not in ("Never", "OnFailure"):
        path = ("spec", "restartPolicy")
        given = f"not `{shown(policy)}`" if policy else "and the default is `Always`"
        message = f"a Job's pods need `restartPolicy: Never` or `OnFailure`, {given}"
        faults = [fault for fault in faults if fault.path != path] + [Finding(JOB_RESTART_POLICY, path, message)]
    return pod, found + [prefix_path(("template",), fault) for fault in faults]


def read_completions(spec: Data) -> int | None:
    completions: int | None = spec.get("completions")
    return 1 if completions is None and spec.get("parallelism") is None else completions


def _check_indexing(spec: Data) -> Iterator[Finding]:
    if spec.get("completionMode") != "Indexed":
        for key in ("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"):
            if spec.get(key) is not None:
                rule = JOB_SUCCESS_POLICY_INVALID if key == "successPolicy" else JOB_INDEXING_INVALID
                yield Finding(rule, (key,), f"`{key}` needs `completionMode: Indexed`")
    elif (completions := read_completions(spec)) is None:
        message = "an indexed Job that sets `parallelism` needs `completions` too"
        yield Finding(JOB_INDEXING_INVALID, ("parallelism",), message, f"add `completions: {spec['parallelism']}`")
    else:
        yield from _check_index_limits(spec, completions)
        if spec.get("successPolicy") is not None:
            yield from prefix_paths(("successPolicy",), check_success_policy(spec["successPolicy"], completions))


def _check_index_limits(spec: Data, completions: int) -> Iterator[Finding]:
    per_index, may_fail = spec.get("backoffLimitPerIndex") is not None, spec.get("maxFailedIndexes")
    is_large = per_index and completions > _MOST_INDEXES
    most = _MOST_WITH_MANY_INDEXES if is_large else _MOST_INDEXES
    for key in ("parallelism", "maxFailedIndexes"):
        if (spec.get(key) or 0) > most:
            message = f"`{key}: {spec[key]}` may be at most {most} in this indexed Job"
            yield Finding(JOB_INDEXING_INVALID, (key,), message)
    if may_fail is None:
        if is_large:
            message = f"`backoffLimitPerIndex` with more than {_MOST_INDEXES} completions needs `maxFailedIndexes`"
            yield Finding(JOB_INDEXING_INVALID, ("backoffLimitPerIndex",), message)
    elif not per_index:
        yield Finding(JOB_INDEXING_INVALID, ("maxFailedIndexes",), "`maxFailedIndexes` needs `backoffLimitPerIndex`")
    elif may_fail > completions:
        message = f"`maxFailedIndexes: {may_fail}` is more than the Job's {completions} completions"
        yield Finding(JOB_INDEXING_INVALID, ("maxFailedIndexes",), message)


def _check_name(name: str, spec: Data) -> Iterator[Finding]:
    """Check that the name fits in the pods' labels and host names. `check_metadata` reports malformed names."""
    completions = read_completions(spec) if spec.get("completionMode") == "Indexed" else None
    if completions and completions > 0:
        longest, use = f"{name}-{completions - 1}", f"the host name `NAME-{completions - 1}` of its last pod"
    else:
        longest, use = "" if spec.get("manualSelector") else name, "the label `job-name` of its pods"
    if len(longest) > _LONGEST_NAME:
        problem = f"is too long for {use}, which may have {_LONGEST_NAME} characters"
        hint = f"shorten it by {len(longest) - _LONGEST_NAME}"
    elif "." in name and longest not in ("", name):
        problem, hint = f"has a dot, which {use} may not have", "write `-` instead"
    else:
        return
    if not dns_subdomain_problem(name):
        yield Finding(OBJECT_NAME_INVALID, ("metadata", "name"), f"the Job's name `{name}` {problem}", hint)


def _generate_labels(spec: Data, name: str, uid: str | None) -> dict[str, str]:
    """Return the labels that Kubernetes adds to the pods. Only a Job that was read from a cluster has a `uid`."""
    if spec.get("manualSelector"):
        return {}
    return dict.fromkeys(_NAME_LABELS, name) | dict.fromkeys(_UID_LABELS, uid or "a new uid")


def _check_selector(spec: Data, labels: Data, generated: dict[str, str]) -> Iterator[Finding]:
    selector = spec.get("selector")
    if spec.get("manualSelector"):
        if selector is None or not matches_labels(selector, labels):
            message = "`manualSelector: true` needs a `selector` that matches the labels of the pods"
            yield Finding(JOB_SELECTOR_INVALID, ("selector",), message)
        return
    if key := next((key for key, value in generated.items() if labels.get(key, value) != value), None):
        message = f"Kubernetes sets the pod label `{key}` itself, so it cannot be `{shown(labels[key] or '')}`"
        yield Finding(JOB_SELECTOR_INVALID, ("template", "metadata", "labels", key), message, "remove the label")
    elif selector and not (matches_labels(selector, generated) and matches_labels(selector, labels | generated)):
        message = "Kubernetes generates a Job's `selector`, and this one differs from it"
        yield Finding(JOB_SELECTOR_INVALID, ("selector",), message, "remove `selector`")
