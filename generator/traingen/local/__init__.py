"""Runs a JobSet on this machine, as processes or in a container engine.

`plan.make_plan` takes the JobSet and returns its pods. `runs.launch.Launch` checks that plan and hands it to a
supervisor process, which writes the status and the log to a `store.RunFolder`.
"""
