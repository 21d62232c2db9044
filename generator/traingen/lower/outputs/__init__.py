"""Turns a run's pods into a TrainJob and its runtime, or into a JobSet."""
