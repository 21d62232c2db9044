"""Reads the state and output of runs from a cluster, and never writes to it.

`snapshot.read_namespace` takes a `Kubectl` and returns each run's objects. `state.find_state` reduces those to a state,
with the reasons that `queueing`, `pods` and `failure` find. `logs.read_logs` yields the pods' output.
"""
