"""Checks exclusive placement, which gives each Job a rack or a zone to itself (JobSet's `pod_webhook.go`)."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.names import qualified_name_problem
from traingen.kube.core.classes import priority_class
from traingen.kube.jobset.view import JobSet, ReplicatedJob
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding

PLACEMENT_IMPOSSIBLE = Rule(
    "exclusive-placement-impossible",
    ERROR,
    "JobSet cannot place the pods that ask for a topology domain of their own",
    "JobSet places pod 0 by the node label that the annotation `exclusive-topology` names, and the other pods follow "
    "it. If it cannot, the JobSet is accepted and its pods are refused later. Name a valid label, and make the Job "
    "`Indexed`.",
)
PLACEMENT_ON_ONE_NODE = Rule(
    "exclusive-placement-on-one-node",
    WARNING,
    "Exclusive placement by host name puts all pods of a Job on the same node",
    "It does not mean one pod per node. To spread pods, use pod anti-affinity or a topology spread constraint.",
)
PRIORITY_NEGATIVE = Rule(
    "jobset-priority-negative",
    ERROR,
    "The pods of a JobSet have a negative priority",
    "JobSet writes each pod's priority into a label, whether or not it asks for exclusive placement, and a label "
    "cannot start with `-`. The JobSet and its Jobs are accepted, and every pod is refused. Use a PriorityClass of 0 "
    "or more. A WorkloadPriorityClass may be negative.",
)

_TOPOLOGY = "alpha.jobset.sigs.k8s.io/exclusive-topology"
_BY_NODE_SELECTOR = "alpha.jobset.sigs.k8s.io/node-selector"


def selects_labelled_nodes(jobset: JobSet, job: ReplicatedJob) -> bool:
    """Return whether the pods go to nodes that were labelled for their Job beforehand."""
    path, annotations = _placement_annotations(jobset, job, job.path("template"), job.data["template"])
    return bool(path) and _BY_NODE_SELECTOR in annotations


def check_placement(jobset: JobSet, model: ClusterModel) -> Iterator[Finding]:
    """Check the pods as JobSet's webhook for pods does."""
    for job in jobset.jobs:
        path, annotations = _placement_annotations(
            jobset, job, job.path("template", "spec", "template"), job.spec["template"]
        )
        if _BY_NODE_SELECTOR not in annotations:
            yield from _check_priority(job, model)
            if path:
                yield from _check_topology(job, annotations[_TOPOLOGY] or "", path)


def _check_priority(job: ReplicatedJob, model: ClusterModel) -> Iterator[Finding]:
    known = priority_class(job.pod.get("priorityClassName"), model)
    if known and (value := known.get("value") or 0) < 0:
        message = (
            f"PriorityClass `{known['metadata']['name']}` has the value {value}, which JobSet cannot write into a "
            f"label, so no pod of `{job.name}` is ever created"
        )
        yield Finding(PRIORITY_NEGATIVE, (*job.pod_path, "priorityClassName"), message, "use a class of 0 or more")


def _check_topology(job: ReplicatedJob, key: str, path: FieldPath) -> Iterator[Finding]:
    if problem := qualified_name_problem(key):
        message = f"the node label `{key}` {problem}, so no pod of `{job.name}` is ever created"
        yield Finding(PLACEMENT_IMPOSSIBLE, path, message)
    elif not job.indexed:
        message = f"exclusive placement needs a pod 0, so no pod of `{job.name}` is ever created"
        hint = "set `completionMode: Indexed`"
        yield Finding(PLACEMENT_IMPOSSIBLE, job.path("template", "spec", "completionMode"), message, hint)
    elif key == "kubernetes.io/hostname" and job.pods_per_job > 1:
        message = f"all {job.pods_per_job} pods of each Job of `{job.name}` must fit on a single node"
        yield Finding(PLACEMENT_ON_ONE_NODE, path, message, "for one pod per node, use pod anti-affinity")


def _placement_annotations(jobset: JobSet, job: ReplicatedJob, at: FieldPath, template: Data) -> tuple[FieldPath, Data]:
    """Return the path of the topology annotation, if there is one, and all annotations that a Job or pod gets.

    The JobSet's annotations override the template's own, and the Job template's override both, if they name a topology.
    """
    annotations: Data = dig(template, "metadata", "annotations") or {}
    path = (*at, "metadata", "annotations", _TOPOLOGY) if _TOPOLOGY in annotations else ()
    for place, metadata in (((), jobset.metadata), (job.path("template"), job.data["template"].get("metadata"))):
        if metadata and _TOPOLOGY in (given := metadata.get("annotations") or {}):
            annotations = annotations | {key: given[key] for key in (_TOPOLOGY, _BY_NODE_SELECTOR) if key in given}
            path = (*place, "metadata", "annotations", _TOPOLOGY)
    return path, annotations
