"""Turns a project's YAML documents into typed values.

`project.load_project` reads a folder into a `Project`. `run_spec.expand_jobs` merges the layers of each job into one
`RunSpec` per run, `links.link_runs` adds what each takes from other runs, and `resolve.resolve_run` makes a `Run` of
it.
"""
