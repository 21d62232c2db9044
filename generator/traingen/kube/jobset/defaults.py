"""Fills in the defaults of JobSet's schema and of its webhook (`pkg/webhooks/jobset_webhook.go`)."""

from traingen.base.data import Data


def with_defaults(jobset: Data) -> Data:
    """Return the JobSet as it is stored. The input is not changed, and shares its other parts with the result."""
    spec = _fill(jobset.get("spec"))
    if "replicatedJobs" in spec:
        spec["replicatedJobs"] = [_replicated_job(job) for job in spec["replicatedJobs"]]
    spec["network"] = _fill(spec.get("network"), enableDNSHostnames=True, publishNotReadyAddresses=True)
    spec.setdefault("successPolicy", {"operator": "All"})
    spec.setdefault("startupPolicy", {"startupPolicyOrder": "AnyOrder"})
    if "failurePolicy" in spec:
        spec["failurePolicy"] = _failure_policy(spec["failurePolicy"])
    if "volumeClaimPolicies" in spec:
        spec["volumeClaimPolicies"] = [
            {**policy, "retentionPolicy": _fill(policy.get("retentionPolicy"), whenDeleted="Delete")}
            for policy in spec["volumeClaimPolicies"]
        ]
    return {**jobset, "spec": spec}


def _fill(given: Data | None, /, **defaults: object) -> Data:
    """Return a shallow copy with defaults for what is absent. The API server reads a null as absent."""
    fields = dict(given) if given else {}
    if None in fields.values():
        fields = {key: value for key, value in fields.items() if value is not None}
    for key, value in defaults.items():
        fields.setdefault(key, value)
    return fields


def _replicated_job(given: Data) -> Data:
    job = _fill(given, replicas=1, groupName="default")
    template = job["template"] = _fill(job.get("template"))
    spec = template["spec"] = _fill(template.get("spec"), completionMode="Indexed")
    pod_template = spec["template"] = _fill(spec.get("template"))
    pod = pod_template["spec"] = _fill(pod_template.get("spec"))
    pod.setdefault("containers", [])
    if not pod.get("restartPolicy"):
        pod["restartPolicy"] = "OnFailure"
    for field in ("initContainers", "containers"):
        if field in pod:
            pod[field] = [_with_protocols(item) if item.get("ports") else item for item in pod[field]]
    return job


def _with_protocols(container: Data) -> Data:
    return {**container, "ports": [_fill(port, protocol="TCP") for port in container["ports"]]}


def _failure_policy(given: Data) -> Data:
    policy = _fill(given, restartStrategy="Recreate")
    if "rules" in policy:
        policy["rules"] = [
            rule if rule.get("name") else {**rule, "name": f"failurePolicyRule{index}"}
            for index, rule in enumerate(policy["rules"])
        ]
    return policy
