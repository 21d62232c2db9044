"""Reads a cluster file. `read.read_cluster` takes its document, and returns the `Cluster` that `model` defines."""
