"""Models what the cluster does when a manifest is applied over an earlier one.

`check.check_update` takes the `ClusterModel` before and after the apply, and returns findings.
`severity.adjust_severities` adapts the findings of the ordinary checks to objects that already exist.
"""
