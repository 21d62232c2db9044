kind: Runtime
name: deepspeed-distributed
description: DeepSpeed under Open MPI, with one rank per GPU
extends: mpi-distributed
# The image has the CUDA 13.3 compiler and a PyTorch for 13.0. They are compatible, but DeepSpeed refuses to build its
# operators with such a pair.
env: {DS_SKIP_CUDA_CHECK: "1"}
defaults:
  image: ghcr.io/kubeflow/trainer/deepspeed-runtime:v2.3.0
