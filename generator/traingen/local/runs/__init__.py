"""Starts and stops local runs. `launch.Launch` starts a `RunPlan`, and `control` stops or deletes a run."""
