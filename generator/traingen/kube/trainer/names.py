"""The fixed names by which Trainer finds the parts of a runtime."""

from traingen.kube.names import TRAINER_GROUP

CLUSTER_RUNTIME = "ClusterTrainingRuntime"
NAMESPACED_RUNTIME = "TrainingRuntime"
CONTROLLER = f"{TRAINER_GROUP}/trainjob-controller"

#: The value of the ancestor label on the replicated job that trains.
TRAINER = "trainer"
#: By field of `spec.initializer`: the name of the ancestor, of its replicated job and of its container.
INITIALIZERS = {"dataset": "dataset-initializer", "model": "model-initializer"}

#: The container that trains, and by convention its replicated job too.
NODE = "node"
LAUNCHER = "launcher"
FLUX_INSTALLER = "flux-installer"

#: MPI's two volumes. Their Secret and ConfigMap have the TrainJob's name and `-` in front.
SSH_VOLUME = "mpi-ssh-auth"
HOSTFILE_VOLUME = "mpi-hostfile"

RENDEZVOUS_PORT = 29500
POD_INDEX_FIELD = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
