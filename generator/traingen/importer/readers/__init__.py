"""Reads each source API. A job's reader turns a `Source` into a `SourceJob`, and `queues` fills the `Site`."""
