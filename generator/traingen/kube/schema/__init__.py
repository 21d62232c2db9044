"""Checks whether the API server can read an object: its kind, its fields, and their types and limits.

`check.read_object` takes a `Resource` and the cluster's `Settings`. It returns findings and the data as stored.
"""
