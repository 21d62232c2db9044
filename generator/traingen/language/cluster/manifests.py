"""Reads a cluster's `manifests/` folder, whose objects are synced as they are."""

import json
from collections.abc import Iterator
from pathlib import Path

from traingen.base.diagnostics import ERROR, Diagnostic, Mark, Report, Rule
from traingen.kube.manifests import SUFFIXES, read_manifests
from traingen.kube.resource import Resource
from traingen.language.syntax.documents import read_project_text, reporting, yaml_files

MANIFEST_UNFIT = Rule(
    "manifest-not-syncable",
    ERROR,
    "A document in a cluster's `manifests/` cannot be synced as it is",
    "Each document there is copied to `rendered/` as one finished object, so it needs a name, and a namespace if its "
    "kind has one. Nothing runs Helm or kustomize on the folder: put their output there.",
)
SECRET_IN_MANIFESTS = Rule(
    "secret-in-manifests",
    ERROR,
    "A Secret in a cluster's `manifests/` holds values",
    "Everything in `rendered/` is committed, and base64 hides nothing. Create the Secret on the cluster, or commit a "
    "SealedSecret or an ExternalSecret in its place.",
)

_ETCD_BYTES = 1536 * 1024  # a ConfigMap has a lower limit of its own, which is checked with its fields


def read_cluster_manifests(root: Path, folder: str, report: Report) -> tuple[Resource, ...]:
    """Return the objects that can be written out. Their fields are checked later, with the rest of the platform."""
    resources: list[Resource] = []
    for name in yaml_files(root, folder, report, recursive=True, suffixes=SUFFIXES):
        with reporting(report):
            resources += read_manifests(read_project_text(root, name), name, report, _refuse_document)
    faults = {resource: list(_find_errors(resource)) for resource in resources}
    report.extend(fault for each in faults.values() for fault in each)
    return tuple(resource for resource in resources if not faults[resource])


def _refuse_document(mark: Mark, what: str, _: str) -> Diagnostic:
    """Report a document that is not a manifest. Skipping it, as `lint` does, would leave it off the cluster."""
    message = f"this is {what}, so it cannot be synced"
    return MANIFEST_UNFIT.at(mark, message, hint="keep only finished Kubernetes objects in this folder")


def _find_errors(resource: Resource) -> Iterator[Diagnostic]:
    if not resource.name:
        message = f"this {resource.kind} has no name, so Argo CD cannot keep track of it"
        yield MANIFEST_UNFIT.at(resource.locate(("metadata",)), message, hint="set `metadata.name`", path="metadata")
    elif not isinstance(resource.data["metadata"].get("namespace") or "", str):
        mark, path = resource.locate(("metadata", "namespace")), "metadata.namespace"
        yield MANIFEST_UNFIT.at(mark, f"`{path}` must be a string", hint="quote it", path=path)
    if resource.kind != "ConfigMap" and len(json.dumps(resource.data, separators=(",", ":"))) > _ETCD_BYTES:
        message = f"this {resource.kind} is larger than the 1.5 MiB that etcd stores"
        yield MANIFEST_UNFIT.at(resource.locate(("kind",)), message, hint="split it, or keep its data elsewhere")
    if (resource.group, resource.kind) == ("", "Secret") and any(map(resource.data.get, ("data", "stringData"))):
        message = f"Secret `{resource.name}` holds values, which would be committed with `rendered/`"
        hint = "create it on the cluster, or commit a SealedSecret or an ExternalSecret"
        yield SECRET_IN_MANIFESTS.at(resource.locate(("kind",)), message, hint=hint, path="kind")
