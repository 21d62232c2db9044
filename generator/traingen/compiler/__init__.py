"""Runs the stages of a compilation, maps findings to spec lines and sets severities."""
