"""An object of the platform, its folder, and the line of the cluster file that it comes from."""

from typing import NamedTuple

from traingen.base.data import Data, FieldPath
from traingen.base.diagnostics import Mark
from traingen.base.nodes import mark_at
from traingen.kube.resource import Resource
from traingen.language.cluster.model import Cluster
from traingen.lower.metadata import make_object, sync_annotations

RBAC = "rbac.authorization.k8s.io"


class Placed(NamedTuple):
    """`folder` lies under `rendered/<cluster>/`."""

    folder: str
    resource: Resource


def place(folder: str, data: Data, cluster: Cluster, origin: FieldPath, *patches: FieldPath) -> Placed:
    """`origin` is the field behind the object, and `patches` are those that are merged onto its spec, in order."""

    def locate(path: FieldPath) -> Mark:
        for patch in reversed(patches) if path[:1] == ("spec",) else ():
            mark = mark_at(cluster.source, (*patch, *path[1:]))
            if mark != mark_at(cluster.source, patch):
                return mark
        return mark_at(cluster.source, origin)

    return Placed(folder, Resource(data, locate))


def namespace_object(name: str, labels: dict[str, str]) -> Data:
    """It comes first in its Application, and is never pruned: that would delete all that it holds."""
    return make_object("v1", "Namespace", name, labels=labels, annotations=sync_annotations(wave=-1, lasting=True))


def role_binding(role: Data, subjects: list[Data]) -> Data:
    """Binds a Role or a ClusterRole, under its own name."""
    kind, metadata = role["kind"], role["metadata"]
    reference = {"apiGroup": RBAC, "kind": kind, "name": metadata["name"]}
    name, namespace = metadata["name"], metadata.get("namespace")
    return make_object(f"{RBAC}/v1", f"{kind}Binding", name, namespace, roleRef=reference, subjects=subjects)
