"""Builds a cluster's operators, queues, teams and Applications. The entry point is `cluster.lower_cluster`."""
