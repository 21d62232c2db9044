"""Explains kinds that have no schema: the cluster refuses them, they are obsolete, or traingen does not know them."""

from traingen.base.diagnostics import ERROR, NOTE, WARNING, Rule
from traingen.base.words import closest, indefinite, listing
from traingen.catalog.profiles import Stack, supported
from traingen.catalog.schemas.core import built_in_kinds, built_in_schema, is_built_in
from traingen.catalog.schemas.custom import custom_kinds, release_of
from traingen.catalog.schemas.schema import resource_file
from traingen.catalog.versions import format_version
from traingen.kube.resource import Finding

KIND_NOT_CHECKED = Rule(
    "kind-not-checked",
    NOTE,
    "traingen has no schema for a kind",
    "The object is not checked, so it may still be wrong. To have its fields checked, add the kind's "
    "CustomResourceDefinition to the project with `traingen schemas add`.",
)
KIND_NOT_SERVED = Rule(
    "kind-not-served",
    ERROR,
    "The cluster has no such kind in that API version",
    "The API server refuses the object. The kind or the `apiVersion` is misspelt, or belongs to another release than "
    "the cluster's. Use the one that the hint names.",
)
KIND_OBSOLETE = Rule(
    "kind-obsolete",
    WARNING,
    "A job is written for the operators that Kubeflow Trainer replaces",
    "PyTorchJob, TFJob, MPIJob and similar kinds run only where the older Training Operator or the MPI Operator is "
    "also installed, and traingen does not check them. Convert the job to a spec with `traingen import`.",
)

_OLD_GROUP = "kubeflow.org"
_OLD_KINDS = ("PyTorchJob", "TFJob", "MPIJob", "XGBoostJob", "JAXJob", "PaddleJob", "MXJob")
_IMPORTED_KINDS = _OLD_KINDS[:3]
# Files that say `apiVersion: v1` and are read by a client: kubeconfigs, and OpenShift's templates.
_CLIENT_KINDS = ("Config", "Template")


def explain_unknown_kind(group: str, version: str, kind: str, stack: Stack) -> Finding:
    api_version = f"{group}/{version}" if group else version
    if group == _OLD_GROUP and kind in _OLD_KINDS:
        message = f"Kubeflow Trainer does not run {indefinite(kind)}, and traingen does not check it"
        hint = "`traingen import` turns it into a spec" if kind in _IMPORTED_KINDS else "write it as a TrainingJob"
        return Finding(KIND_OBSOLETE, ("kind",), message, hint)
    if group == _OLD_GROUP and kind in custom_kinds()["trainer.kubeflow.org"]:
        message = f"no release of Trainer serves {kind} as `{api_version}`"
        hint = "use `trainer.kubeflow.org/v1alpha1`, or turn it into a spec with `traingen import`"
        return Finding(KIND_NOT_SERVED, ("apiVersion",), message, hint)
    served = _list_served_kinds(stack)
    versions = served.get(kind, [])
    likely = closest(kind, [name for name, its in served.items() if api_version in its])
    # The group of a CRD has a dot, so one without is Kubernetes' own, or belongs to some program's settings file.
    refused = _knows_every_kind(group, version, stack) or ("." not in group and (versions or likely))
    if refused and not (api_version == "v1" and kind in _CLIENT_KINDS):
        return _explain_not_served(api_version, kind, versions, likely, stack)
    if near := next((it for it in versions if _is_similar(it.rpartition("/")[0], group)), None):
        message = f"there is no {kind} in `{api_version}`, unless the cluster has a CRD that traingen does not know"
        return Finding(KIND_NOT_CHECKED, ("apiVersion",), message, f"did you mean `{near}`?", severity=WARNING)
    message = f"{kind} of `{api_version}` is not checked: it has no schema here"
    hint = "give a project its CRD with `traingen schemas add`" if "." in group else ""
    return Finding(KIND_NOT_CHECKED, ("kind",), message, hint)


def _knows_every_kind(group: str, version: str, stack: Stack) -> bool:
    if not group:
        return version == "v1" and not stack.openshift  # `oc` still reads OpenShift's kinds as plain `v1`
    files = (resource_file(entry["file"]) for entry in custom_kinds().get(group, {}).values())
    return is_built_in(group) or any(file.get("component") for file in files)


def _explain_not_served(api_version: str, kind: str, versions: list[str], likely: str | None, stack: Stack) -> Finding:
    message = f"the cluster has no kind `{kind}` in `{api_version}`"
    group, _, version = api_version.rpartition("/")
    later = (it for it in supported("kubernetes") if it > stack.kubernetes and is_built_in(group))
    if since := next((it for it in later if built_in_schema(it, group, version, kind)), None):
        return Finding(KIND_NOT_SERVED, ("apiVersion",), f"{message}; it came with Kubernetes {format_version(since)}")
    if versions:
        hint = f"use {listing((f'`{it}`' for it in versions), 'or')}"
        return Finding(KIND_NOT_SERVED, ("apiVersion",), message, hint)
    return Finding(KIND_NOT_SERVED, ("kind",), message, f"did you mean `{likely}`?" if likely else "")


def _is_similar(group: str, other: str) -> bool:
    import difflib

    return difflib.SequenceMatcher(None, group, other[:253]).ratio() >= 0.85


def _list_served_kinds(stack: Stack) -> dict[str, list[str]]:
    served = {kind: list(versions) for kind, versions in built_in_kinds(stack.kubernetes).items()}
    for group, kinds in custom_kinds().items():
        for kind, entry in kinds.items():
            release = release_of(entry, stack, "")
            versions = [version for version, span in entry["versions"].items() if release.spans(span)]
            served.setdefault(kind, []).extend(f"{group}/{version}" for version in reversed(versions))
    return served
