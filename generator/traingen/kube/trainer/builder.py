"""Defines `JobSetBuilder`, the unfinished JobSet that each step of an expansion changes."""

from collections.abc import Iterable

from traingen.base.data import Data, FieldPath, dig
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube.jobset.view import stored_name
from traingen.kube.names import ANCESTOR
from traingen.kube.resource import Finding
from traingen.kube.trainer.go_types import copy_variable, round_trip
from traingen.kube.trainer.names import NODE, POD_INDEX_FIELD, RENDEZVOUS_PORT, TRAINER
from traingen.kube.trainer.overrides import apply_overrides, jobset_metadata

#: Where a finding about a TrainJob goes when its cause lies in the runtime.
RUNTIME_NAME: FieldPath = ("spec", "runtimeRef", "name")
NUM_NODES: FieldPath = ("spec", "trainer", "numNodes")


def policy_names(ml_policy: Data | None, release: Version) -> list[str]:
    """Return the frameworks that an `mlPolicy` turns on. A valid one has at most one."""
    if not ml_policy:
        return []
    newer = ("jax", "xgboost", "flux") if Feature.JAX_XGBOOST_FLUX_POLICIES.is_in(release) else ()
    return [name for name in ("torch", "mpi", *newer) if ml_policy.get(name) is not None]


class ReplicatedJobBuilder:
    """One replicated job. `count` becomes both its `parallelism` and its `completions`."""

    def __init__(self, job: Data, ml_policy: Data | None) -> None:
        job_spec = job["template"]["spec"]
        self.job = job
        self.name: str = job["name"]
        self.ancestor: str | None = dig(job["template"]["metadata"], "labels", ANCESTOR)
        self.pod_template: Data = job_spec.setdefault("template", {"metadata": {}, "spec": {}})
        self.pod: Data = self.pod_template["spec"]
        if self.ancestor == TRAINER and ml_policy is not None:
            self.count: int = max(ml_policy.get("numNodes") or 1, 1)
        else:
            self.count = max(job_spec.get("parallelism", 1), 1)

    def container(self, name: str, *, or_init: bool = False) -> Data | None:
        containers: list[Data] = self.pod.get("containers", [])
        for container in containers + self.pod.get("initContainers", []) if or_init else containers:
            if container["name"] == name:
                return container
        return None


class JobSetBuilder:
    """A private copy of the runtime's JobSet with the TrainJob's overrides merged in, for the policies to change.

    `trainer` is the TrainJob's block of that name, empty where it has none; `has_trainer` tells the two apart, which
    Trainer does. A step that adds to `findings` says that there will be no JobSet.
    """

    def __init__(self, trainjob: Data, runtime: Data, release: Version) -> None:
        spec = trainjob.get("spec") or {}
        template = dig(runtime, "spec", "template", default={})
        self.release = release
        self.name = stored_name(trainjob)
        self.namespace: str = dig(trainjob, "metadata", "namespace", default="")
        self.has_trainer = spec.get("trainer") is not None
        self.trainer: Data = spec.get("trainer") or {}
        self.ml_policy: Data | None = dig(runtime, "spec", "mlPolicy")
        self.framework = next(iter(policy_names(self.ml_policy, release)), "plain")
        self.gang_policy: Data = dig(runtime, "spec", "podGroupPolicy", default={})
        self.labels = jobset_metadata("labels", template, spec, release)
        self.annotations = jobset_metadata("annotations", template, spec, release)
        self.spec = round_trip(template.get("spec") or {})
        jobs = self.spec.get("replicatedJobs", [])
        apply_overrides(jobs, spec, release)
        self.pod_sets = [ReplicatedJobBuilder(job, self.ml_policy) for job in jobs]
        self.others: list[Data] = []
        self.findings: list[Finding] = []

    def supports(self, feature: Feature) -> bool:
        return feature.is_in(self.release)

    def named(self, name: str) -> ReplicatedJobBuilder | None:
        return next((pod_set for pod_set in self.pod_sets if pod_set.name == name), None)

    def trainer_pods(self) -> ReplicatedJobBuilder | None:
        return next((pod_set for pod_set in self.pod_sets if pod_set.ancestor == TRAINER), None)

    def trainer_container(self) -> Data | None:
        """Return the container that a policy sets up. There is none if the TrainJob has no `trainer` block."""
        pods = self.trainer_pods()
        return pods.container(NODE) if pods and self.has_trainer else None

    def size_trainer(self) -> int:
        """Give the trainer's replicated job the TrainJob's `numNodes`, even 0 or less, and return its count."""
        pods = self.trainer_pods()
        if pods and self.trainer.get("numNodes") is not None:
            pods.count = self.trainer["numNodes"]
        return pods.count if pods else 1

    def trainer_variables(self) -> list[Data]:
        return [copy_variable(variable) for variable in self.trainer.get("env") or ()]

    @property
    def launcher_is_node(self) -> bool:
        return bool(dig(self.ml_policy, "mpi", "runLauncherAsNode"))

    @property
    def first_host(self) -> str:
        """The rendezvous address that the policies use, whatever the runtime calls its job and subdomain."""
        return f"{self.name}-{NODE}-0-0.{self.name}"

    def metadata(self, name: str) -> Data:
        return {"name": name, "namespace": self.namespace} if self.namespace else {"name": name}


def upsert(owner: Data, field: str, items: Iterable[Data], key: str = "name") -> None:
    """Replace the items of the list `owner[field]` that have the same key as these, and append the others."""
    merged = {item.get(key): item for item in owner.get(field, ())}
    for item in items:
        merged[item[key]] = item
    if merged:
        owner[field] = list(merged.values())


def variable(name: str, value: object) -> Data:
    return {"name": name, "value": str(value)}


def index_variable(name: str) -> Data:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": POD_INDEX_FIELD}}}


def is_same_port(one: Data, other: Data) -> bool:
    """Compare ports as Trainer does: two without a name have the same name, and the protocol does not count."""
    return one.get("containerPort") == other.get("containerPort") or one.get("name") == other.get("name")


def open_rendezvous_port(container: Data) -> None:
    ports = container.setdefault("ports", [])
    port = {"containerPort": RENDEZVOUS_PORT}
    index = next((index for index, other in enumerate(ports) if is_same_port(other, port)), len(ports))
    ports[index : index + 1] = [port]
