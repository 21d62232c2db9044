"""Maps a field of a rendered object back to the field of the spec that caused it."""

from typing import Any

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import Mark
from traingen.base.merge import MERGE_KEYS
from traingen.base.nodes import Mapping, Node, Sequence
from traingen.language.downloads import DOWNLOADS
from traingen.language.fields import ENTRY_FIELDS, SIZE_FIELDS
from traingen.language.mounts import parts
from traingen.language.run_spec import RunSpec

_JOBSET_FIELDS = {"coordinator": "coordinator", "failurePolicy": "restarts", "volumeClaimPolicies": "mounts"}
_JOB_FIELDS = {
    "parallelism": "nodes",
    "completions": "nodes",
    "activeDeadlineSeconds": "timeout",
    "podFailurePolicy": "fatalExitCodes",
}
_POD_FIELDS = {
    "serviceAccountName": "serviceAccount",
    "imagePullSecrets": "pullSecrets",
    "terminationGracePeriodSeconds": "gracePeriod",
    "nodeSelector": "pool",
    "affinity": "pool",
    "tolerations": "pool",
    "volumes": "mounts",
    "initContainers": "image",
}
_CONTAINER_FIELDS = {"imagePullPolicy": "pullPolicy", "workingDir": "workdir", "volumeMounts": "mounts"}
_NEVER_INHERITED = SIZE_FIELDS | {"nodes", "pool"}


class Locator:
    """Finds the spec fields behind one object of a run, or behind the JobSet that Trainer makes of it."""

    def __init__(self, run_spec: RunSpec, data: Data) -> None:
        self._spec = run_spec
        self._data = data

    def mark(self, path: FieldPath) -> Mark:
        return self.place(path)[1]

    def place(self, path: FieldPath) -> tuple[FieldPath, Mark]:
        """Return the spec's field and where it was set. A field that a step or role inherits is found on the job."""
        part, field = self._field(path)
        fields = self._spec.fields
        if part and field and not _holds(fields, part + field[:2]) and _holds(fields, field[:2]):
            inherited = part[0] != "services" and field[0] not in _NEVER_INHERITED
            part = () if inherited else part
        found = part + field
        return found, self._spec.mark(*found)

    def role(self, name: object) -> FieldPath:
        """Return the part of the spec that a replicated job comes from."""
        for path, fields in parts(self._spec.fields):
            if path and name == (fields.text("name") if path[0] == "before" else path[1]):
                return path
        return next(((field,) for field, job in DOWNLOADS.items() if job == name), ())

    def _field(self, path: FieldPath) -> tuple[FieldPath, FieldPath]:
        data, kind = self._data, self._data["kind"]
        if path[:1] == ("metadata",):
            return (), path[1:3] if path[1:2] in (("labels",), ("annotations",)) else ("name",)
        if kind == "ConfigMap":
            return (), self._first("files", "script", "function")
        if kind == "PersistentVolumeClaim":
            return (), self._first("mounts", *DOWNLOADS)
        if kind == "TrainJob":
            if path[1:2] != ("trainer",):
                return (), ("runtime",)
            step = {"numNodes": "nodes", "numProcPerNode": "processes", "resourcesPerNode": "resources"}
            return (), self._container(data["spec"]["trainer"], tuple(step.get(str(s), s) for s in path[2:]), ())
        if kind != "JobSet":
            if path[1:2] != ("template",):
                return (), ("runtime",)
            data, path = data["spec"]["template"], path[2:]
        return self._in_jobset(dig(data, "spec"), path[1:])

    def _in_jobset(self, spec: Data, path: FieldPath) -> tuple[FieldPath, FieldPath]:
        if patched := self._patched((), "jobSet", spec, path):
            return (), patched
        if path[:1] != ("replicatedJobs",) or len(path) < 2:
            return (), (_JOBSET_FIELDS.get(str(path[0]), "name"),) if path else ("name",)
        part = self.role(dig(spec, *path[:2], "name"))
        job, path = dig(spec, *path[:2], "template", "spec"), path[4:]
        if patched := self._patched(part, "job", job, path):
            return part, patched
        if path[:1] != ("template",):
            field = _JOB_FIELDS.get(str(path[0])) if path else None
            if field is None:
                return part, ()
            return part if field == "nodes" else (), (field,)
        if path[1:2] == ("metadata",):
            return (), ("topology",) if "topology" in str(path[3:4]) else path[2:4]
        pod, path = dig(job, "template", "spec"), path[2:]
        if patched := self._patched(part, "pod", pod, path):
            return part, patched
        if path[:1] == ("initContainers",) and str(dig(pod, *path[:4], "name")).startswith("GIT_"):
            return ((), ("ship", "secret")) if dig(pod, *path[:2], "name") == "fetch" else (part, ("git", "secret"))
        if path[:1] == ("containers",) or (path[:1] == ("initContainers",) and path[2:3] != ("image",)):
            container, path = dig(pod, *path[:2]), path[2:]
            return part, self._patched(part, "container", container, path) or self._container(container, path, part)
        if path[:1] == ("volumes",):
            mounts = dig(pod, "containers", 0, "volumeMounts", default=())
            name = dig(pod, *path[:2], "name")
            mounts = mounts if isinstance(mounts, list) else []
            paths = (("mounts", str(dig(mount, "mountPath"))) for mount in mounts if dig(mount, "name") == name)
            return part, next(paths, ("mounts",))
        field = _POD_FIELDS.get(str(path[0])) if path else None
        return part, (field,) if field else ()

    def _container(self, container: Data, path: FieldPath, part: FieldPath) -> FieldPath:
        field = str(path[0]) if path else ""
        if field == "env" and (name := dig(container, *path[:2], "name")):
            secret = dig(container, *path[:2], "valueFrom", "secretKeyRef")
            return ("secrets" if secret else "env", str(name))
        if field == "resources" and len(path) > 2:
            return self.resource_field(str(path[2]))
        if field == "volumeMounts" and (mount := dig(container, *path[:2], "mountPath")):
            return ("mounts", str(mount))
        if field == "command":
            return next(((name,) for name in ENTRY_FIELDS if _holds(self._spec.fields, (*part, name))), ())
        return (_CONTAINER_FIELDS.get(field, field),) if field else ()

    def resource_field(self, resource: str) -> FieldPath:
        if resource in ("cpu", "memory"):
            return (resource,)
        return ("gpus",) if self._spec.cluster.is_gpu(resource) else ("resources", resource)

    def _first(self, *fields: str) -> FieldPath:
        return next(((field,) for field in fields if field in self._spec.fields.entries), ("name",))

    def _patched(self, part: FieldPath, target: str, value: Any, path: FieldPath) -> FieldPath:
        """Return the field of a patch that sets `path`, if any. Items are matched by key, since merging moves them."""
        node = _node_at(self._spec.fields, (*part, "patch", target))
        found: FieldPath = ()
        for step in path:
            key = MERGE_KEYS.get(str(found[-1])) if found else None
            value = dig(value, step)
            if isinstance(node, Sequence) and key:
                keys = [item.text(key) if isinstance(item, Mapping) else None for item in node.items]
                wanted = str(dig(value, key))
                step = keys.index(wanted) if wanted in keys else keys.index(None) if None in keys else len(keys)
            child = _node_at(node, (step,))
            if child is None:
                # What a new item or a replaced list lacks is the patch's fault; what a merged map lacks is not in it.
                lacking = value is None and bool(found)
                return ("patch", target, *found) if lacking else ()
            node, found = child, (*found, step)
        return ("patch", target, *found) if found else ()


def _node_at(node: Node | None, path: FieldPath) -> Node | None:
    for step in path:
        if isinstance(node, Mapping):
            node = node.entries.get(str(step))
        elif isinstance(node, Sequence) and isinstance(step, int) and step < len(node.items):
            node = node.items[step]
        else:
            return None
    return node


def _holds(fields: Mapping, path: FieldPath) -> bool:
    return _node_at(fields, path) is not None
