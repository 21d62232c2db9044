"""Provides the schemas of Kubernetes objects by kind and release. `schemas/resources/README.md` describes the files.

`core.built_in_schema`, `custom.custom_schema` and `crds.Crd.schema` each return a `schema.Schema`.
"""
