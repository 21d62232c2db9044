"""Validates any object's `metadata`, as `staging/src/k8s.io/apimachinery/pkg/api/validation/objectmeta.go` does."""

from collections.abc import Callable, Iterator

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import dns_label_problem, dns_subdomain_problem, rfc1035_label_problem
from traingen.kube.core.features import enabled_gates
from traingen.kube.core.labels import check_annotations, check_labels
from traingen.kube.core.shapes import (
    DNS_LABEL,
    NOT_NEGATIVE,
    QUALIFIED_NAME,
    Shape,
    add_refusal,
    list_of,
    name_check,
    shown,
)
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding, Resource, prefix_paths

OBJECT_NAME_INVALID = Rule(
    "object-name-invalid",
    ERROR,
    "An object has no name, or one that its kind does not allow",
    "Kubernetes refuses the object. For most kinds, use up to 253 lower-case letters, digits, `-` and `.`. For "
    "Namespaces, Services and StatefulSets, use at most 63 and no dots. Keep a Job's name short enough for a label.",
)
METADATA_INVALID = Rule(
    "metadata-invalid",
    ERROR,
    "An object's finalizers or owner references are malformed",
    "Kubernetes refuses the object. Remove these fields if they are left over from `kubectl get`. Otherwise name each "
    "finalizer like a label key with a domain, give each owner reference `apiVersion`, `kind`, `name` and `uid`, and "
    "make at most one owner the controller.",
)

_BUILT_IN_NAMESPACES = frozenset({"default", "kube-system", "kube-public", "kube-node-lease"})
_PLAIN_FINALIZERS = ("kubernetes", "orphan", "foregroundDeletion")
_CRON_JOB_NAME = 52
_FREELY_NAMED_GROUPS = (
    *("rbac.authorization.k8s.io", "certificates.k8s.io", "policy"),
    *("authorization.openshift.io", "image.openshift.io", "user.openshift.io"),
)


def check_metadata(resource: Resource, model: ClusterModel) -> Iterator[Finding]:
    metadata = resource.data.get("metadata") or {}
    found = [*_check_name(resource, metadata, model), *_METADATA(metadata)]
    if metadata.get("finalizers") and resource.group in ("", "apps", "batch"):
        found += _check_finalizer_domains(metadata["finalizers"])
    namespace = resource.namespace
    if namespace and dns_label_problem(namespace):
        found += DNS_LABEL.findings(OBJECT_NAME_INVALID, "namespace", namespace)
    elif namespace and not model.get("", "Namespace", namespace) and not _is_built_in(namespace, model):
        # Applications are in the namespace that Argo CD is installed in, which a project does not declare.
        has_argo_cd = resource.group == "argoproj.io" or model.all("argoproj.io", "Application", namespace)
        path, consequence = ("metadata", "namespace"), "nothing can be created in it"
        yield model.missing("", "Namespace", namespace, path, consequence, blocks=not has_argo_cd)
    if found:
        yield from prefix_paths(("metadata",), add_refusal(f"the {resource.kind}", found))


def _is_built_in(namespace: str, model: ClusterModel) -> bool:
    return namespace in _BUILT_IN_NAMESPACES or (model.stack.openshift and namespace.split("-")[0] == "openshift")


def _check_name(resource: Resource, metadata: Data, model: ClusterModel) -> list[Finding]:
    """Check `name` and `generateName`. The model has already generated a name where the API server would."""
    problem, prefix = _choose_name_check(resource, model), metadata.get("generateName")
    if not resource.name:
        return [] if prefix else [Finding(OBJECT_NAME_INVALID, ("name",), "`metadata.name` is missing")]
    if not (reason := problem(resource.name)):
        # `generateName` is unused if there is a name, but it is still checked as a name that may end in `-`.
        if prefix and (reason := problem(f"{prefix[:-1]}x" if prefix[1:].endswith("-") else prefix)):
            return [Finding(OBJECT_NAME_INVALID, ("generateName",), f"`generateName: {shown(prefix)}` {reason}")]
        return []
    if prefix and resource.name.startswith(prefix):
        return [Finding(OBJECT_NAME_INVALID, ("generateName",), f"a name made from `{shown(prefix)}` {reason}")]
    return name_check(problem).findings(OBJECT_NAME_INVALID, "name", resource.name)


def generated_name(prefix: str) -> str:
    """Return a name like the one that the API server makes from `generateName`."""
    return f"{prefix[:58]}xxxxx"


def _choose_name_check(resource: Resource, model: ClusterModel) -> Callable[[str], str | None]:
    match resource.group, resource.kind:
        case "", "Service" if "RelaxedServiceNameValidation" not in enabled_gates(model.stack.kubernetes):
            return rfc1035_label_problem
        case ("", "Namespace" | "Service") | ("apps", "StatefulSet"):
            return dns_label_problem
        case "batch", "CronJob":
            return _cron_job_name_problem
    return path_segment_problem if resource.group in _FREELY_NAMED_GROUPS else dns_subdomain_problem


def _cron_job_name_problem(text: str) -> str | None:
    if len(text) > _CRON_JOB_NAME:
        return f"has {len(text)} characters, but the names of its Jobs leave room for {_CRON_JOB_NAME}"
    return dns_subdomain_problem(text)


def path_segment_problem(text: str) -> str | None:
    return "must not be `.` or `..`, or hold `/` or `%`" if text in (".", "..") or "/" in text or "%" in text else None


def check_finalizers(finalizers: list[str]) -> list[Finding]:
    """Check the finalizers that a template gives to each pod. Paths are relative to its metadata."""
    return _METADATA({"finalizers": finalizers}) or list(_check_finalizer_domains(finalizers))


def _check_finalizer_domains(finalizers: list[str]) -> Iterator[Finding]:
    for index, finalizer in enumerate(finalizers):
        if finalizer and "/" not in finalizer and finalizer not in _PLAIN_FINALIZERS:
            message = f"the finalizer `{shown(finalizer)}` needs a domain, as in `example.com/cleanup`"
            yield Finding(METADATA_INVALID, ("finalizers", index), message)


def _check_ownership(metadata: Data) -> Iterator[Finding]:
    if sum(bool(owner.get("controller")) for owner in metadata.get("ownerReferences") or ()) > 1:
        yield Finding(METADATA_INVALID, ("ownerReferences",), "only one owner may have `controller: true`")
    if (finalizers := metadata.get("finalizers")) and {"orphan", "foregroundDeletion"} <= set(finalizers):
        yield Finding(METADATA_INVALID, ("finalizers",), "`orphan` and `foregroundDeletion` exclude each other")


_METADATA = Shape(
    METADATA_INVALID,
    "metadata",
    labels=check_labels,
    annotations=check_annotations,
    generation=NOT_NEGATIVE,
    finalizers=QUALIFIED_NAME,
    ownerReferences=list_of(METADATA_INVALID, "an owner reference", needs=("apiVersion", "kind", "name", "uid")),
    also=_check_ownership,
)
