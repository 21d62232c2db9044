"""Lists and checks the immutable fields of kinds that need no other update check."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from traingen.base.data import dig
from traingen.kube.names import KUEUE
from traingen.kube.resource import Finding, Resource
from traingen.kube.update.compare import change_at
from traingen.kube.update.rules import refuse_immutable


class _Fixed(NamedTuple):
    """An immutable field."""

    path: str
    default: Any = None
    optional: bool = False  # whether it can be added and removed


_RBAC = "rbac.authorization.k8s.io"
_ROLE = (_Fixed("roleRef.kind"), _Fixed("roleRef.name"))
_VOLUME_SOURCES = ("csi", "fc", "hostPath", "iscsi", "local", "nfs")
_FIXED: dict[tuple[str, str], tuple[_Fixed, ...]] = {
    ("", "PersistentVolume"): (
        *(_Fixed(f"spec.{source}") for source in _VOLUME_SOURCES),
        _Fixed("spec.volumeMode", "Filesystem"),
        _Fixed("spec.nodeAffinity", optional=True),
    ),
    ("", "ResourceQuota"): (_Fixed("spec.scopes"),),
    ("", "Secret"): (_Fixed("type", "Opaque"),),
    ("", "Service"): (_Fixed("spec.clusterIP", optional=True),),
    ("apps", "DaemonSet"): (_Fixed("spec.selector"),),
    ("apps", "Deployment"): (_Fixed("spec.selector"),),
    ("apps", "StatefulSet"): (
        _Fixed("spec.selector"),
        _Fixed("spec.serviceName"),
        _Fixed("spec.podManagementPolicy", "OrderedReady"),
    ),
    ("node.k8s.io", "RuntimeClass"): (_Fixed("handler"),),
    ("scheduling.k8s.io", "PriorityClass"): (_Fixed("value", 0), _Fixed("preemptionPolicy", "PreemptLowerPriority")),
    ("storage.k8s.io", "StorageClass"): (
        _Fixed("provisioner"),
        _Fixed("parameters"),
        _Fixed("reclaimPolicy", "Delete"),
        _Fixed("volumeBindingMode", "Immediate"),
    ),
    (_RBAC, "ClusterRoleBinding"): _ROLE,
    (_RBAC, "RoleBinding"): _ROLE,
    (KUEUE, "AdmissionCheck"): (_Fixed("spec.controllerName", optional=True),),
    (KUEUE, "ClusterQueue"): (_Fixed("spec.concurrentAdmissionPolicy"),),
    (KUEUE, "LocalQueue"): (_Fixed("spec.clusterQueue", optional=True),),
    (KUEUE, "Topology"): (_Fixed("spec.levels", optional=True),),
}


def check_fixed_fields(old: Resource, new: Resource) -> Iterator[Finding]:
    for field in _FIXED.get((new.group, new.kind), ()):
        path = tuple(field.path.split("."))
        if field.optional and None in (dig(old.data, *path), dig(new.data, *path)):
            continue
        if change := change_at(old.data, new.data, *path, default=field.default):
            yield refuse_immutable(new, change, path[:1] if path[0] == "roleRef" else path)
