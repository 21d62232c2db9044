"""The labels and annotations that traingen puts on its objects."""

from traingen.base.data import Data

TEAM_LABEL = "traingen.dev/team"
JOB_LABEL = "traingen.dev/job"

SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
SYNC_WAVE = "argocd.argoproj.io/sync-wave"
COMPARE_OPTIONS = "argocd.argoproj.io/compare-options"
SERVER_SIDE = "ServerSideApply=true"


def sync_annotations(
    *, wave: int = 0, lasting: bool = False, custom: bool = False, server_side: bool = False
) -> dict[str, str]:
    """How Argo CD treats an object.

    `lasting`: never pruned or deleted. `custom`: its CRD may arrive later. `server_side`: too large for the copy that
    a client-side apply keeps in an annotation, or changed by a controller in ways that such an apply would undo.
    """
    annotations = {SYNC_WAVE: str(wave)} if wave else {}
    options = ["Prune=false", "Delete=false"] if lasting else []
    if custom:
        options.append("SkipDryRunOnMissingResource=true")
    if server_side:
        options.append(SERVER_SIDE)
    if options:
        annotations[SYNC_OPTIONS] = ",".join(options)
    if lasting:
        annotations[COMPARE_OPTIONS] = "IgnoreExtraneous"
    return annotations


def make_object(
    api_version: str,
    kind: str,
    name: str,
    namespace: str | None = None,
    *,
    labels: dict[str, str] | None = None,
    annotations: dict[str, str] | None = None,
    **body: object,
) -> Data:
    metadata: Data = {"name": name}
    if namespace:
        metadata["namespace"] = namespace
    if labels:
        metadata["labels"] = labels
    if annotations:
        metadata["annotations"] = annotations
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}
