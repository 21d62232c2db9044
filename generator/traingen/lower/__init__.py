"""Turns resolved runs and clusters into Kubernetes objects.

`outputs.run.lower_run` takes a `Run` and returns its `RunObjects`. `platform.cluster.lower_cluster` takes a `Cluster`
and returns its operators, queues, teams and Applications. Only `sync` knows the details of Argo CD.
"""
