kind: Runtime
name: mpi-distributed
description: Open MPI, with a launcher that reaches the workers over SSH
framework: mpi
launcher: [mpirun]
mpi: {sshHome: /home/mpiuser/.ssh}
roles:
  launcher: {}
defaults:
  image: ghcr.io/kubeflow/trainer/deepspeed-runtime:v2.3.0
