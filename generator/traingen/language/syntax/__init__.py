"""Reads the YAML files of a project, for the modules that give them a meaning.

`documents.read_documents` parses a file into nodes, `schema.check_document` checks a document against its JSON Schema,
and `values` converts the checked nodes to Python values.
"""
