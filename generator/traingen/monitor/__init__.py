"""Reading the state and output of runs from a cluster. Nothing here writes to one."""
