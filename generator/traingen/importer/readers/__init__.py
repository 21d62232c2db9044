"""One reader for each source API. A job's reader takes a `Source` and returns a `Workload`; `queues` fills the `Site`."""
