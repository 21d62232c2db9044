"""A model of Kueue: which objects it refuses, and whether a queue can ever admit a job.

`queue.check_queueing` takes a job and returns its `Workload` and the findings. `objects.check_object` checks Kueue's
own objects, and `simulate.simulate` admits many Workloads in turn.
"""
