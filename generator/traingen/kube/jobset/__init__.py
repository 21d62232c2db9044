"""A model of JobSet: its defaults, what its webhook refuses, and what it accepts and then cannot run.

The entry point is `check.check_jobset`, which takes a JobSet and the cluster's model, and yields findings.
"""
