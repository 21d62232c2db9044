kind: Runtime
name: plain
description: Any program, with the ranks and addresses of its peers in the environment
framework: plain
launcher: [python]
defaults:
  image: docker.io/library/python:3.12.13-slim
