"""An offline model of a cluster: what the API server, the webhooks and the controllers do with plain objects.

The entry point is `checker.check`. It takes `Resource`s and a `ClusterModel`, and returns a `Verdict` with the
`Finding`s and with Kueue's decision on each queued job.
"""
