"""Reads what has been released, decides what may change, and writes `rendered/`.

`open_baseline` reads `rendered/` from git, and `ReleasedRuns` holds its records. `match_runs` pairs today's runs with
those, `freeze` chooses between fresh and released files, and `Endings` explains the runs that leave. `compare` and
`write` bring the work tree in line with the result.
"""
