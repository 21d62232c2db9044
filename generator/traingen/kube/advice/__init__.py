"""Warns of jobs that the cluster accepts but that run badly.

`check.advise` takes one object, and the JobSet of a TrainJob if it is known, and yields findings.
"""
