"""Runs the readers and passes. `manifests.import_manifests` takes the texts of manifests and returns specs."""
