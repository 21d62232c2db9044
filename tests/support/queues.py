"""Small queues and jobs, for the tests of Kueue's model and of updates."""

from traingen.base.data import clone
from traingen.base.diagnostics import Mark
from traingen.catalog.profiles import default_profile
from traingen.catalog.versions import parse_version
from traingen.kube.kueue.queue import check_queueing
from traingen.kube.model import ClusterModel, Settings
from traingen.kube.resource import Resource
from traingen.kube.trainer.expand import expand
from traingen.kube.trainer.lookup import find_runtime

K = "kueue.x-k8s.io/"
GPU = "nvidia.com/gpu"
QUEUED = {K + "queue-name": "training"}
OLD = {"trainer": "2.1", "jobset": "0.11", "kueue": "0.16"}
REMOVE = object()


def manifest(api_version, kind, name, namespace=None, labels=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def edit(data, path, value):
    """A copy with the field at a path set, or removed. A path is a tuple, or text such as `spec.items.0.name`."""
    steps = [int(step) if step.isdigit() else step for step in path.split(".")] if isinstance(path, str) else path
    holder = copy = clone(data)
    for step in steps[:-1]:
        holder = holder[step] if isinstance(step, int) else holder.setdefault(step, {})
    if value is REMOVE:
        del holder[steps[-1]]
    else:
        holder[steps[-1]] = value
    return copy


def kueue(kind, name, namespace=None, **spec):
    return manifest(K + "v1beta2", kind, name, namespace, spec=spec)


def flavor(name="a", **spec):
    return kueue("ResourceFlavor", name, **spec)


def topology(*levels):
    return kueue("Topology", "racks", levels=[{"nodeLabel": level} for level in levels])


def quota(nominal, borrow=None, lend=None):
    fields = {"nominalQuota": nominal, "borrowingLimit": borrow, "lendingLimit": lend}
    return {key: str(value) for key, value in fields.items() if value is not None}


def group(*covered, **flavors):
    """Each flavor gets one quota, a number or a `quota`, for all the resources: by default only GPUs."""
    covered = list(covered or [GPU])
    quotas = {name: size if isinstance(size, dict) else quota(size) for name, size in flavors.items()}
    listed = [
        {"name": name, "resources": [{"name": each, **size} for each in covered]} for name, size in quotas.items()
    ]
    return {"coveredResources": covered, "flavors": listed}


def cluster_queue(*groups, name="main", **spec):
    return kueue("ClusterQueue", name, **{"namespaceSelector": {}, "resourceGroups": list(groups), **spec})


def local_queue(name="training", target="main", **spec):
    return kueue("LocalQueue", name, "team", clusterQueue=target, **spec)


def queues(*groups, **spec):
    """A ClusterQueue with plain flavors, and the LocalQueue that leads to it. Objects listed later replace these."""
    groups = groups or [group(a=8)]
    flavors = [flavor(each["name"]) for one in groups for each in one["flavors"]]
    return [manifest("v1", "Namespace", "team"), *flavors, cluster_queue(*groups, **spec), local_queue()]


def job_spec(count=1, gpus=1, resources=None, annotations=None, **pod):
    resources = {"limits": {GPU: str(gpus)}} if resources is None else resources
    container = {"name": "node", "image": "registry.example.com/train:1", "resources": resources}
    template = {"spec": {"restartPolicy": "Never", "containers": [container], **pod}}
    if annotations:
        template["metadata"] = {"annotations": {K + "podset-" + key: value for key, value in annotations.items()}}
    return {"parallelism": count, "completions": count, "template": template}


def jobset(*specs, name="train", labels=QUEUED, annotations=None, **spec):
    names = ["node", *(f"role{index}" for index in range(1, len(specs)))]
    jobs = [{"name": name, "template": {"spec": each}} for name, each in zip(names, specs or [job_spec()], strict=True)]
    spec = {"replicatedJobs": jobs, **spec}
    return manifest("jobset.x-k8s.io/v1alpha2", "JobSet", name, "team", labels, annotations, spec=spec)


def job(spec=None, labels=QUEUED, annotations=None):
    return manifest("batch/v1", "Job", "train", "team", labels, annotations, spec=spec or job_spec())


def runtime(spec=None):
    template = {"metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}}}
    jobs = [{"name": "node", "template": {**template, "spec": spec or job_spec()}}]
    spec = {"mlPolicy": {"numNodes": 1}, "template": {"spec": {"replicatedJobs": jobs}}}
    return manifest("trainer.kubeflow.org/v1alpha1", "TrainingRuntime", "runtime", "team", spec=spec)


def trainjob(name="train", labels=QUEUED, **spec):
    spec = {"runtimeRef": {"kind": "TrainingRuntime", "name": "runtime"}, "trainer": {"numNodes": 2}, **spec}
    return manifest("trainer.kubeflow.org/v1alpha1", "TrainJob", name, "team", labels, spec=spec)


def resource(data):
    return Resource(data, lambda path: Mark(f"{data['metadata']['name']}.yaml", len(path) + 1))


def model(objects, complete=True, openshift=False, pods_ready_timeout=None, **versions):
    releases = {name: parse_version(text) for name, text in versions.items()}
    stack = default_profile()._replace(openshift=openshift, **releases)
    return ClusterModel(Settings(stack, complete, pods_ready_timeout=pods_ready_timeout), map(resource, objects))


def judged_in(known, data):
    one = resource(data)
    found = find_runtime(one, known) if one.kind == "TrainJob" else None
    made = expand(data, found.data, known.stack.trainer).jobset if found else None
    return check_queueing(one, made and Resource(made, one.locate, one), known)


def judged(data, objects, **settings):
    return judged_in(model(objects, **settings), data)


def ids(findings):
    return [finding.rule.id for finding in findings]
