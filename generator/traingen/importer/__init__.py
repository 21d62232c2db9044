"""Turns existing manifests into specs.

`converter.manifests.import_manifests` takes the texts of manifests and returns specs, runtimes and drafts for the
cluster file. `readers` read each job into a `model.SourceJob`, and `passes` turn its pods into job fields.
"""
