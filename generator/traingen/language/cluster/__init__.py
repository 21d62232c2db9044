"""A cluster file to a typed `Cluster`."""
