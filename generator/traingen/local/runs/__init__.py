"""Starts and stops local runs on either backend. `launch.Launch` runs a `Plan`, and `control` stops or deletes it."""
