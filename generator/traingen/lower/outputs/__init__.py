"""Wraps pods in workloads. `run.lower_run` turns a `Run` into a TrainJob with its runtime, or into a JobSet."""
