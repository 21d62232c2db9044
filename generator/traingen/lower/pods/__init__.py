"""Builds pods. `builder.PodBuilder` takes a `Run` and its `Framework`, and returns the spec of a JobSet."""
