"""Runs the stages of a compilation, maps findings to spec lines and sets severities.

`Workspace.open` loads a project. `project.compile_project` turns a project's folder into a `Compilation`, which holds
the rendered tree, the changes to runs and the diagnostics. `run.compile_run` is the part of that for one run.
"""
