"""A run to its TrainJob and runtime, or to its JobSet."""
