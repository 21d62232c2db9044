"""Checks a runtime (Trainer's `trainingruntime_webhook.go`). Its pods are checked with each TrainJob that uses it."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.words import listing
from traingen.catalog.versions import Version
from traingen.kube.names import ANCESTOR
from traingen.kube.resource import Finding
from traingen.kube.trainer.builder import policy_names
from traingen.kube.trainer.names import INITIALIZERS, LAUNCHER, NODE, TRAINER
from traingen.kube.trainer.policies.torch import PROCESS_WORDS

POLICY_INVALID = Rule(
    "ml-policy-invalid",
    ERROR,
    "A runtime's `mlPolicy` breaks a rule of its schema",
    "The API server refuses the runtime. Turn on at most one framework. Do not combine `numNodes` with "
    "`elasticPolicy`. Use 1 or more for a number of processes. List only containers other than `node` in "
    "`envInjection`.",
)
ANCESTOR_JOB_INVALID = Rule(
    "ancestor-job-invalid",
    ERROR,
    "A replicated job that a TrainJob configures lacks the shape that Trainer expects",
    "Trainer refuses the runtime. Give a job that is labelled as the trainer or as an initializer one replica, since "
    "Trainer sizes it by `parallelism`. Call the trainer's container `node`, and name an initializer's container "
    "after its label.",
)
POLICY_INEFFECTIVE = Rule(
    "runtime-policy-ineffective",
    WARNING,
    "A runtime's policy does not do what it says",
    "No release of Trainer reads `elasticPolicy`, so remove it. Under MPI, `mlPolicy.numNodes` counts launchers and "
    "not workers, so keep it at 1. With two gang policies Trainer makes two PodGroups, of which a pod's scheduler "
    "reads one, so keep one.",
)

_CONTAINERS = {TRAINER: NODE, **{name: name for name in INITIALIZERS.values()}}
_POLICY: FieldPath = ("spec", "mlPolicy")
_REFUSED = "the API server refuses the runtime"


def check_ml_policy(policy: Data, release: Version) -> Iterator[Finding]:
    names = policy_names(policy, release)
    if len(names) > 1:
        message = f"`mlPolicy` has {listing(f'`{name}`' for name in names)}, so {_REFUSED}"
        yield Finding(POLICY_INVALID, (*_POLICY, names[1]), message, "keep one")
    for framework in ("torch", "flux"):
        processes = dig(policy, framework, "numProcPerNode", default=1)
        if processes not in PROCESS_WORDS and (isinstance(processes, str) or processes < 1):
            hint = "use 1 or more" + (", unquoted, or `auto`, `cpu` or `gpu`" if framework == "torch" else "")
            shown = f"the text `{processes}`" if isinstance(processes, str) else f"`{processes}`"
            message = f"{shown} is not a number of processes, so {_REFUSED}"
            yield Finding(POLICY_INVALID, (*_POLICY, framework, "numProcPerNode"), message, hint)
    if torch := policy.get("torch"):
        yield from _check_torch(torch, policy)


def _check_torch(torch: Data, policy: Data) -> Iterator[Finding]:
    if torch.get("elasticPolicy") is not None:
        path = (*_POLICY, "torch", "elasticPolicy")
        if policy.get("numNodes") is not None:
            message = f"`elasticPolicy` cannot be combined with `numNodes`, so {_REFUSED}"
            yield Finding(POLICY_INVALID, path, message, "remove `elasticPolicy`, which has no effect")
        else:
            message = "Trainer accepts `elasticPolicy` and never reads it, so jobs keep a fixed size"
            yield Finding(POLICY_INEFFECTIVE, path, message, "remove it")
    for index, target in enumerate(dig(torch, "envInjection", "targets", default=())):
        if NODE in target["containerNames"]:
            path = (*_POLICY, "torch", "envInjection", "targets", index, "containerNames")
            message = f"`envInjection` lists container `{NODE}`, so {_REFUSED}"
            yield Finding(POLICY_INVALID, path, message, "remove it: the trainer's container gets the variables anyway")


def check_ancestor_jobs(spec: Data) -> Iterator[Finding]:
    for index, job in enumerate(dig(spec, "template", "spec", "replicatedJobs", default=())):
        ancestor = dig(job, "template", "metadata", "labels", ANCESTOR)
        if ancestor not in _CONTAINERS:
            continue
        path: FieldPath = ("spec", "template", "spec", "replicatedJobs", index)
        subject = f"`{job['name']}` is labelled as the {ancestor} and"
        if (replicas := dig(job, "replicas", default=1)) != 1:
            message = f"{subject} has {replicas} replicas, so Trainer refuses the runtime"
            hint = "use 1" + ("; `numNodes` sets the number of pods" if ancestor == TRAINER else "")
            yield Finding(ANCESTOR_JOB_INVALID, (*path, "replicas"), message, hint)
        containers: FieldPath = ("template", "spec", "template", "spec", "containers")
        if all(container["name"] != _CONTAINERS[ancestor] for container in dig(job, *containers, default=())):
            message = f"{subject} has no container `{_CONTAINERS[ancestor]}`, so Trainer refuses the runtime"
            yield Finding(ANCESTOR_JOB_INVALID, (*path, *containers), message, "give its main container that name")
        nodes = dig(spec, "mlPolicy", "numNodes", default=1)
        if nodes > 1 and ancestor == TRAINER and job["name"] == LAUNCHER and dig(spec, "mlPolicy", "mpi") is not None:
            message = f"under MPI this gives {nodes} launchers, each of which starts the whole job"
            hint = "use 1, and set the number of workers with the TrainJob's `numNodes`"
            yield Finding(POLICY_INEFFECTIVE, (*_POLICY, "numNodes"), message, hint)


def check_gang_policy(policy: Data) -> Iterator[Finding]:
    if policy.get("coscheduling") is not None and policy.get("volcano") is not None:
        message = "Trainer makes a PodGroup for both `coscheduling` and `volcano`, but a pod has one scheduler"
        yield Finding(POLICY_INEFFECTIVE, ("spec", "podGroupPolicy", "volcano"), message, "keep one")
