"""Sets up XGBoost with a worker per GPU or pod, and the tracker on pod 0 (Trainer's `plugins/xgboost/xgboost.go`)."""

from traingen.kube.trainer.builder import JobSetBuilder, index_variable, open_rendezvous_port, upsert, variable
from traingen.kube.trainer.names import RENDEZVOUS_PORT
from traingen.kube.trainer.resources import counted_gpus, counted_resources

VARIABLES = ("DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID", "DMLC_NUM_WORKER")


def apply(builder: JobSetBuilder) -> None:
    nodes = builder.size_trainer()
    if container := builder.trainer_container():
        # Whether the TrainJob's own variables come before or after these changes each time the controller starts.
        variables = (
            variable("DMLC_TRACKER_URI", builder.first_host),
            variable("DMLC_TRACKER_PORT", RENDEZVOUS_PORT),
            index_variable("DMLC_TASK_ID"),
            variable("DMLC_NUM_WORKER", nodes * max(counted_gpus(counted_resources(builder)), 1)),
        )
        upsert(container, "env", variables)
        open_rendezvous_port(container)
