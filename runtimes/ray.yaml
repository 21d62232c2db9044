kind: Runtime
name: ray
description: A Ray cluster on the run's pods; the entry runs on the first node, and the run ends with it
framework: ray
launcher: [python]
defaults:
  image: docker.io/rayproject/ray:2.61.0-py312-cu130
  success: first
