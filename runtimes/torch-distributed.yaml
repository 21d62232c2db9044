kind: Runtime
name: torch-distributed
description: PyTorch under torchrun, with one process per GPU
framework: torch
launcher: [torchrun]
defaults:
  image: docker.io/pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime
