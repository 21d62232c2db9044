"""A model of Kubeflow Trainer: what its webhooks refuse, and which objects its controller makes.

`check.check_trainjob` and `check.check_runtime` yield findings. `expand.expand` takes a TrainJob and its runtime, and
returns the JobSet.
"""
