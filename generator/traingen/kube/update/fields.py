"""Fields of other kinds that never change."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from traingen.base.data import dig
from traingen.kube.names import KUEUE
from traingen.kube.resource import Finding, Resource
from traingen.kube.update.compare import change_at
from traingen.kube.update.rules import fixed


class _Field(NamedTuple):
    """An `optional` one can be added and removed."""

    path: str
    default: Any = None
    optional: bool = False


_RBAC = "rbac.authorization.k8s.io"
_ROLE = (_Field("roleRef.kind"), _Field("roleRef.name"))
_VOLUME_SOURCES = ("csi", "fc", "hostPath", "iscsi", "local", "nfs")
_FIXED: dict[tuple[str, str], tuple[_Field, ...]] = {
    ("", "PersistentVolume"): (
        *(_Field(f"spec.{source}") for source in _VOLUME_SOURCES),
        _Field("spec.volumeMode", "Filesystem"),
        _Field("spec.nodeAffinity", optional=True),
    ),
    ("", "ResourceQuota"): (_Field("spec.scopes"),),
    ("", "Secret"): (_Field("type", "Opaque"),),
    ("", "Service"): (_Field("spec.clusterIP", optional=True),),
    ("apps", "DaemonSet"): (_Field("spec.selector"),),
    ("apps", "Deployment"): (_Field("spec.selector"),),
    ("apps", "StatefulSet"): (
        _Field("spec.selector"),
        _Field("spec.serviceName"),
        _Field("spec.podManagementPolicy", "OrderedReady"),
    ),
    ("node.k8s.io", "RuntimeClass"): (_Field("handler"),),
    ("scheduling.k8s.io", "PriorityClass"): (_Field("value", 0), _Field("preemptionPolicy", "PreemptLowerPriority")),
    ("storage.k8s.io", "StorageClass"): (
        _Field("provisioner"),
        _Field("parameters"),
        _Field("reclaimPolicy", "Delete"),
        _Field("volumeBindingMode", "Immediate"),
    ),
    (_RBAC, "ClusterRoleBinding"): _ROLE,
    (_RBAC, "RoleBinding"): _ROLE,
    (KUEUE, "AdmissionCheck"): (_Field("spec.controllerName", optional=True),),
    (KUEUE, "ClusterQueue"): (_Field("spec.concurrentAdmissionPolicy"),),
    (KUEUE, "LocalQueue"): (_Field("spec.clusterQueue", optional=True),),
    (KUEUE, "Topology"): (_Field("spec.levels", optional=True),),
}


def check_fixed_fields(old: Resource, new: Resource) -> Iterator[Finding]:
    for field in _FIXED.get((new.group, new.kind), ()):
        path = tuple(field.path.split("."))
        if field.optional and None in (dig(old.data, *path), dig(new.data, *path)):
            continue
        if change := change_at(old.data, new.data, *path, default=field.default):
            yield fixed(new, change, path[:1] if path[0] == "roleRef" else path)
