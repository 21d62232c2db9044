"""Shared building blocks, which import no other package.

`yaml_in.parse` turns text into nodes with source marks, and `yaml_out.dump` turns plain data into YAML. A `Rule` makes
a `Diagnostic`, and a `Report` collects them. `files`, `atomic` and `git` read and write on disk.
"""
