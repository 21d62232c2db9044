"""Sets up JAX with one process per pod, and the first pod as coordinator (Trainer's `plugins/jax/jax.go`)."""

from traingen.kube.trainer.builder import JobSetBuilder, index_variable, open_rendezvous_port, upsert, variable
from traingen.kube.trainer.names import RENDEZVOUS_PORT

VARIABLES = ("JAX_COORDINATOR_ADDRESS", "JAX_NUM_PROCESSES", "JAX_PROCESS_ID")


def apply(builder: JobSetBuilder) -> None:
    nodes = builder.size_trainer()
    if container := builder.trainer_container():
        variables = (
            variable("JAX_NUM_PROCESSES", nodes),
            index_variable("JAX_PROCESS_ID"),
            variable("JAX_COORDINATOR_ADDRESS", f"{builder.first_host}:{RENDEZVOUS_PORT}"),
        )
        upsert(container, "env", variables)
        open_rendezvous_port(container)
