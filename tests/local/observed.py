"""Builds objects as the controllers leave them. Reasons and messages are those of Kueue 0.16 and 0.19."""

from datetime import UTC, datetime, timedelta

from traingen.monitor.snapshot import ObservedRun

EARLY, LATE = "2026-01-01T00:00:00Z", "2026-01-01T00:10:00Z"
# No test runs for so long that this time passes.
JUST_NOW = (datetime.now(UTC) + timedelta(days=1)).strftime("%Y-%m-%dT%H:%M:%SZ")


def conditions(**types):
    """Each value is a status, a reason and a message."""
    fields = ("status", "reason", "message")
    return {"conditions": [{"type": type, **dict(zip(fields, rest, strict=False))} for type, rest in types.items()]}


def trainjob(name="demo", *, suspend=False, queue=False, **status):
    labels = {"kueue.x-k8s.io/queue-name": "training"} if queue else {}
    metadata = {"name": name, "uid": "1", "labels": labels, "creationTimestamp": EARLY}
    return {"kind": "TrainJob", "metadata": metadata, "spec": {"suspend": suspend}, "status": status}


def pod(index=0, role="node", phase="Running", state=None, made=EARLY, deleted=None, attempt=0, spec=(), **status):
    labels = {"jobset.sigs.k8s.io/jobset-name": "demo", "jobset.sigs.k8s.io/replicatedjob-name": role}
    labels["batch.kubernetes.io/job-completion-index"] = str(index)
    labels |= {"batch.kubernetes.io/job-name": f"demo-{role}-0", "jobset.sigs.k8s.io/restart-attempt": str(attempt)}
    status |= {"containerStatuses": [{"name": "node", "state": state}]} if state else {}
    metadata = {"name": f"demo-{role}-0-{index}-x", "labels": labels, "creationTimestamp": made}
    metadata |= {"namespace": "nlp", "deletionTimestamp": deleted}
    return {
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": [{"name": "node"}], "nodeName": f"gpu-{index}", **dict(spec)},
        "status": {"phase": phase, **status},
    }


def event(kind, name, reason, at=LATE, message="why"):
    return {"involvedObject": {"kind": kind, "name": name}, "reason": reason, "message": message, "lastTimestamp": at}


def seen(owner=None, workload=None, pods=(), events=(), jobset=None, jobs=(), neighbours=()):
    return ObservedRun(owner or trainjob(), jobset, workload, list(pods), list(events), jobs, neighbours)


def exited(code, at, reason="Error"):
    return {"terminated": {"exitCode": code, "finishedAt": at, "reason": reason}}


def job(reason, message="", role="node", attempt=0, **spec):
    labels = {"jobset.sigs.k8s.io/replicatedjob-name": role, "jobset.sigs.k8s.io/restart-attempt": str(attempt)}
    metadata = {"name": f"demo-{role}-0", "labels": labels}
    return {
        "kind": "Job",
        "metadata": metadata,
        "spec": spec,
        "status": conditions(FailureTarget=("True", reason, message)),
    }


def role(name, pods=1, **depends_on):
    awaited = [{"name": other, "status": status} for other, status in depends_on.items()]
    return {"name": name, "replicas": 1, "dependsOn": awaited, "template": {"spec": {"parallelism": pods}}}


def jobset(*roles, **status):
    spec = {"replicatedJobs": list(roles or [role("node", 2)]), "failurePolicy": {"maxRestarts": 3}}
    return {"kind": "JobSet", "metadata": {"name": "demo"}, "spec": spec, "status": status}
