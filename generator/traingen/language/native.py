"""Reads a native (Cluster)TrainingRuntime as a Runtime: its framework, and the defaults that it implies."""

from functools import partial
from typing import NamedTuple

from traingen.base.data import Data, format_path
from traingen.base.diagnostics import ERROR, InputError, Report
from traingen.base.go_yaml import to_data
from traingen.base.nodes import Mapping, Node, Scalar, mapping_of, mark_at
from traingen.catalog.profiles import supported
from traingen.kube.kinds.registry import read_pod_sets
from traingen.kube.model import Settings
from traingen.kube.resource import Resource, is_error
from traingen.kube.schema.check import read_object
from traingen.language.syntax.schema import FIELD_MISSING

NATIVE_KINDS = ("ClusterTrainingRuntime", "TrainingRuntime")
_POLICIES = ("torch", "mpi", "jax", "xgboost")


class Native(NamedTuple):
    """A (Cluster)TrainingRuntime manifest that matches its schema."""

    resource: Resource
    name: str
    kind: str
    spec: Data

    def pod_spec(self, role: str) -> Data | None:
        """Return the pod spec of the replicated job with this name."""
        return next((pods.spec for pods in read_pod_sets(self.resource.data) if pods.name == role), None)


def read_native(manifest: Mapping, settings: Settings) -> Native:
    """Check a manifest against its schema. Raise InputError for the first error."""
    resource = Resource(to_data(manifest), partial(mark_at, manifest))
    stack = settings.stack._replace(trainer=settings.stack.trainer or supported("trainer")[-1])
    reading = read_object(resource, settings._replace(stack=stack))
    for finding in reading.findings:
        if is_error(finding) or reading.kind is None:
            mark, path = resource.locate(finding.path), format_path(finding.path)
            diagnostic = finding.rule.at(mark, finding.message, hint=finding.hint, path=path)
            raise InputError(diagnostic._replace(severity=ERROR))
    return Native(resource, resource.name, resource.kind, reading.data.get("spec", {}))


def describe_native(manifest: Mapping, report: Report) -> Mapping | None:
    """Describe a manifest as a Runtime document, whose values keep their positions in the manifest."""
    metadata, spec = manifest.mapping("metadata"), manifest.mapping("spec")
    if metadata.text("name") is None or "/" not in (manifest.text("apiVersion") or ""):
        report.add(FIELD_MISSING.at(manifest.mark, "a native runtime needs `apiVersion` and `metadata.name`"))
        return None
    policy = spec.mapping("mlPolicy")
    framework = next((name for name in _POLICIES if name in policy.entries), "plain")

    jobs = spec.mapping("template").mapping("spec").sequence("replicatedJobs")
    pod = _named(jobs, "node", spec).mapping("template").mapping("spec").mapping("template").mapping("spec")
    container = _named(pod.sequence("containers"), "node", pod)
    requests, limits = (container.mapping("resources").mapping(side).entries for side in ("requests", "limits"))
    sizes = {**limits, **requests}
    defaults = {
        "image": container.entries.get("image"),
        "nodes": None if framework == "mpi" else _number(policy.entries.get("numNodes")),
        "processes": _number(policy.mapping(framework).entries.get("numProcPerNode")),
        "gpus": _number(next((size for name, size in sizes.items() if name.endswith("/gpu")), None)),
        "cpu": sizes.get("cpu"),
        "memory": limits.get("memory") or sizes.get("memory"),
    }
    fields = {
        "name": metadata.entries["name"],
        "framework": Scalar(framework, True, policy.mark),
        "description": Scalar(f"a native {manifest.text('kind')}", False, manifest.mark),
        "defaults": mapping_of({key: it for key, it in defaults.items() if isinstance(it, Scalar)}, manifest.mark),
    }
    return mapping_of(fields, manifest.mark)


def _named(items: list[Node], name: str, parent: Mapping) -> Mapping:
    found = (item for item in items if isinstance(item, Mapping) and item.text("name") == name)
    return next(found, Mapping({}, {}, parent.mark))


def _number(node: Node | None) -> Node | None:
    is_number = isinstance(node, Scalar) and node.text.isascii() and node.text.isdigit() and node.text.strip("0")
    return node if is_number else None
