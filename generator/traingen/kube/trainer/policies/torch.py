"""Sets the `PET_*` variables, from which `torchrun` takes its options (Trainer's `plugins/torch/torch.go`)."""

from traingen.base.data import Data, dig
from traingen.catalog.features import Feature
from traingen.kube.trainer.builder import JobSetBuilder, index_variable, open_rendezvous_port, upsert, variable
from traingen.kube.trainer.names import RENDEZVOUS_PORT
from traingen.kube.trainer.resources import counted_cpus, counted_gpus, counted_resources

VARIABLES = ("PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT")
PROCESS_WORDS = ("auto", "cpu", "gpu")


def apply(builder: JobSetBuilder) -> None:
    nodes = builder.size_trainer()
    if container := builder.trainer_container():
        upsert(container, "env", builder.trainer_variables() + _variables(builder, nodes))
        open_rendezvous_port(container)
    for job, name in injection_targets(builder):
        if (pods := builder.named(job)) and (container := pods.container(name, or_init=True)):
            upsert(container, "env", _variables(builder, nodes))


def is_torchtune(builder: JobSetBuilder) -> bool:
    return builder.framework == "torch" and builder.trainer.get("command") == ["tune", "run"]


def injection_targets(builder: JobSetBuilder) -> list[tuple[str, str]]:
    """Return the other containers that get the variables, each as its replicated job's name and its own."""
    if not builder.supports(Feature.ENV_INJECTION):
        return []
    targets = dig(builder.ml_policy, "torch", "envInjection", "targets", default=())
    return [(target["jobName"], name) for target in targets for name in target["containerNames"]]


def _processes(builder: JobSetBuilder) -> int | str:
    """Return the processes per node: a number, or a word that `torchrun` resolves."""
    wanted: int | str | None = builder.trainer.get("numProcPerNode")
    if wanted is None:
        policy = None if builder.supports(Feature.TORCH_IGNORES_RUNTIME_PROCESSES) else builder.ml_policy
        wanted = dig(policy, "torch", "numProcPerNode", default="auto")
    if wanted in ("auto", "cpu"):
        resources = counted_resources(builder)
        if wanted == "cpu" or not counted_gpus(resources):
            return max(counted_cpus(resources), 1)
    return wanted


def _variables(builder: JobSetBuilder, nodes: int) -> list[Data]:
    return [
        variable("PET_NNODES", nodes),
        variable("PET_NPROC_PER_NODE", _processes(builder)),
        index_variable("PET_NODE_RANK"),
        variable("PET_MASTER_ADDR", builder.first_host),
        variable("PET_MASTER_PORT", RENDEZVOUS_PORT),
    ]
