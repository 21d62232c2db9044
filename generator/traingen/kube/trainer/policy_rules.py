"""Checks a TrainJob's `trainer` block against its runtime's ML policy."""

from collections.abc import Iterator

from traingen.base.data import FieldPath
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.catalog.features import Feature
from traingen.catalog.pairings import built_in_trainer
from traingen.catalog.versions import Version
from traingen.kube.names import ANCESTOR
from traingen.kube.resource import Finding
from traingen.kube.trainer.builder import NUM_NODES, RUNTIME_NAME, JobSetBuilder
from traingen.kube.trainer.names import FLUX_INSTALLER, LAUNCHER, NODE
from traingen.kube.trainer.policies import mpi, torch, xgboost

ENV_RESERVED = Rule(
    "trainer-env-reserved",
    ERROR,
    "A TrainJob sets a variable that Trainer computes itself",
    "Trainer derives the `PET_*`, `OMPI_MCA_*` and `DMLC_*` variables that describe the job's shape from `numNodes` "
    "and `numProcPerNode`, and refuses them in `trainer.env`. Where an older release accepts one, it replaces "
    "Trainer's own value, which is a warning. Remove the variable.",
)
PROCESSES_INVALID = Rule(
    "processes-invalid",
    ERROR,
    "A TrainJob's `numProcPerNode` is not a number of processes",
    "Trainer refuses text here. Except for Flux, it accepts 0 and less, and the launcher fails once the pods have "
    "started, which is a warning. Use an unquoted integer of 1 or more. In Trainer 2.1 a torch job may also say "
    "`auto`, `cpu` or `gpu`.",
)
NODES_INVALID = Rule(
    "trainjob-without-nodes",
    ERROR,
    "A TrainJob has fewer than one node",
    "The schema has no minimum for `numNodes`. With 0 the job reports success without having run, and with less its "
    "Job is never created. With 0 the runtime's other replicated jobs still run, so this is a warning if it has any. "
    "Use 1 or more. To keep a job from starting, suspend it.",
)
RUNTIME_UNFIT = Rule(
    "runtime-unfit-for-policy",
    ERROR,
    "A TrainJob and its runtime lack something that their ML policy relies on",
    "The job is refused or never starts. For MPI with `runLauncherAsNode` on more than one node, call the replicated "
    "jobs `launcher` and `node`. For Flux, set `trainer.numNodes`, and leave the name `flux-installer` to the init "
    "container that Trainer adds. For JAX in Trainer 2.2, or in Kueue's copy of it, label a replicated job as the "
    "trainer.",
)

_RESERVED = {"torch": torch.VARIABLES, "mpi": mpi.VARIABLES, "xgboost": xgboost.VARIABLES}
_PROCESSES: FieldPath = ("spec", "trainer", "numProcPerNode")


def torch_is_validated(builder: JobSetBuilder) -> bool:
    """Return whether the torch policy's rules apply. Trainer 2.1 skips them unless `numProcPerNode` is set."""
    return builder.supports(Feature.TORCH_ALWAYS_VALIDATED) or builder.trainer.get("numProcPerNode") is not None


def check_reserved_variables(builder: JobSetBuilder) -> Iterator[Finding]:
    for index, variable in enumerate(builder.trainer.get("env") or ()):
        if variable["name"] in _RESERVED.get(builder.framework, ()):
            is_mpi = builder.framework == "mpi"
            refused = builder.supports(Feature.MPI_VARIABLES_RESERVED) if is_mpi else torch_is_validated(builder)
            outcome = "so it refuses the TrainJob" if refused else "and this value replaces the one that fits the job"
            message = f"Trainer sets `{variable['name']}` itself, {outcome}"
            path = ("spec", "trainer", "env", index, "name")
            yield Finding(ENV_RESERVED, path, message, "remove it", severity=None if refused else WARNING)


def check_processes(builder: JobSetBuilder) -> Iterator[Finding]:
    processes = builder.trainer.get("numProcPerNode")
    if processes is None or builder.framework not in ("torch", "mpi", "flux"):
        return
    if isinstance(processes, str):
        if builder.framework != "torch" or processes not in torch.PROCESS_WORDS:
            words = ", or `auto`, `cpu` or `gpu`" if builder.framework == "torch" else ""
            message = f"`numProcPerNode` is the text `{processes}`, so Trainer refuses the TrainJob"
            yield Finding(PROCESSES_INVALID, _PROCESSES, message, f"use an integer, unquoted{words}")
    elif processes < 1:
        refused = builder.framework == "flux" and builder.supports(Feature.FLUX_PROCESSES_VALIDATED)
        outcome = "Trainer refuses the TrainJob" if refused else "nothing trains"
        message = f"`numProcPerNode` is {processes}, so {outcome}"
        yield Finding(PROCESSES_INVALID, _PROCESSES, message, "use 1 or more", severity=None if refused else WARNING)


def check_nodes(builder: JobSetBuilder) -> Iterator[Finding]:
    nodes = builder.trainer.get("numNodes")
    if nodes is None or nodes > 0 or builder.launcher_is_node:
        return
    sized = builder.named(NODE) if builder.framework == "mpi" else builder.trainer_pods()
    if sized:
        outcome = "its Job is never created" if nodes else "no pod ever trains"
        others_run = nodes == 0 and len(builder.pod_sets) > 1
        message = f"the job has {nodes} nodes, so {outcome}"
        yield Finding(NODES_INVALID, NUM_NODES, message, "use 1 or more", severity=WARNING if others_run else None)


def check_shape(builder: JobSetBuilder, kueue: Version | None) -> Iterator[Finding]:
    nodes = builder.trainer.get("numNodes")
    if builder.launcher_is_node and (nodes or 1) > 1:
        if lacking := next((name for name in (LAUNCHER, NODE) if not builder.named(name)), None):
            message = f"the runtime has no replicated job `{lacking}`, so Trainer refuses an MPI job of {nodes} nodes"
            hint = f"call the runtime's replicated jobs `{LAUNCHER}` and `{NODE}`"
            yield Finding(RUNTIME_UNFIT, NUM_NODES, message, hint)
    elif builder.framework == "flux":
        if nodes is None:
            message = "Trainer never starts a Flux job without `trainer.numNodes`"
            yield Finding(RUNTIME_UNFIT, NUM_NODES, message, "set it")
        pods = builder.named(NODE)
        if pods and any(item["name"] == FLUX_INSTALLER for item in pods.pod.get("initContainers", ())):
            message = f"the runtime has an init container `{FLUX_INSTALLER}`, so Trainer refuses the TrainJob"
            yield Finding(RUNTIME_UNFIT, RUNTIME_NAME, message, "rename it: Trainer adds one of that name")
    elif builder.framework == "jax" and not builder.trainer_pods():
        in_kueue = kueue is not None and Feature.JAX_NEEDS_TRAINER_LABEL.is_in(built_in_trainer(kueue))
        if in_kueue or builder.supports(Feature.JAX_NEEDS_TRAINER_LABEL):
            outcome = "Kueue refuses" if in_kueue else "Trainer never starts"
            message = f"no replicated job of the runtime is labelled as the trainer, so {outcome} this JAX job"
            yield Finding(RUNTIME_UNFIT, RUNTIME_NAME, message, f"label its Job template `{ANCESTOR}: trainer`")
