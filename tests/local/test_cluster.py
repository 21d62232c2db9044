"""`status` and `logs`, over a stand-in for kubectl. tests/e2e reads a real API server."""

import json

import pytest

from tests.support.projects import CLUSTER, make_project, traingen
from traingen.monitor import logs
from traingen.monitor.snapshot import ObservedRun
from traingen.monitor.state import find_state

TRAINJOBS = "trainjobs.trainer.kubeflow.org"
JOB = "kind: TrainingJob\nteam: nlp\nimage: example.com/app:1\nname: "
EARLY, LATE = "2026-01-01T00:00:00Z", "2026-01-01T00:10:00Z"


def conditions(**types):
    """Each value is a status, a reason and a message."""
    fields = ("status", "reason", "message")
    return {"conditions": [{"type": type, **dict(zip(fields, rest, strict=False))} for type, rest in types.items()]}


def trainjob(name="demo", *, suspend=False, queue=False, **status):
    labels = {"kueue.x-k8s.io/queue-name": "training"} if queue else {}
    metadata = {"name": name, "uid": "1", "labels": labels, "creationTimestamp": EARLY}
    return {"kind": "TrainJob", "metadata": metadata, "spec": {"suspend": suspend}, "status": status}


def pod(index=0, role="node", phase="Running", state=None, made=EARLY, **status):
    labels = {"jobset.sigs.k8s.io/jobset-name": "demo", "jobset.sigs.k8s.io/replicatedjob-name": role}
    labels["batch.kubernetes.io/job-completion-index"] = str(index)
    status |= {"containerStatuses": [{"name": "node", "state": state}]} if state else {}
    metadata = {"name": f"demo-{role}-0-{index}-x", "labels": labels, "creationTimestamp": made}
    return {
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": [{"name": "node"}]},
        "status": {"phase": phase, **status},
    }


def event(kind, name, reason, at=LATE):
    return {"involvedObject": {"kind": kind, "name": name}, "reason": reason, "message": "why", "lastTimestamp": at}


def seen(owner=None, workload=None, pods=(), events=(), jobset=None):
    return ObservedRun(owner or trainjob(), jobset, workload, list(pods), list(events))


def exited(code, at, reason="Error"):
    return {"terminated": {"exitCode": code, "finishedAt": at, "reason": reason}}


HELD = trainjob(suspend=True, queue=True)
NO_QUOTA = ("False", "Pending", "insufficient unused quota")
STATES = [
    (seen(), "starting", "no pods yet"),
    (seen(trainjob(jobsStatus=[{"name": "node", "active": 1}])), "running", ""),
    (
        seen(pods=[pod(), pod(1, phase="Pending")], jobset={"kind": "JobSet", "status": {"restarts": 1}}),
        "running",
        "1 of 2 pods running, after 1 restart",
    ),
    (seen(trainjob(suspend=True)), "suspended", ""),
    (seen(HELD), "queued", "no Workload from Kueue yet, in queue training"),
    (seen(HELD, events=[event("TrainJob", "demo", "ErrWorkloadCompose")]), "stuck", "ErrWorkloadCompose: why"),
    (seen(HELD, {"status": conditions(QuotaReserved=NO_QUOTA)}), "queued", "insufficient unused quota"),
    (
        seen(HELD, {"status": conditions(QuotaReserved=NO_QUOTA, Evicted=("True", "Preempted", "by a"))}),
        "queued",
        "insufficient unused quota; evicted: Preempted: by a",
    ),
    (
        seen(
            HELD,
            {"status": {**conditions(QuotaReserved=["True"]), "admissionChecks": [{"name": "c", "state": "Pending"}]}},
        ),
        "queued",
        "it has quota, and waits for the check c",
    ),
    (seen(HELD, {"spec": {"active": False}}), "suspended", "deactivated in Kueue"),
    (
        seen(
            HELD, {"spec": {"active": False}, "status": conditions(Admitted=["True"], Evicted=("True", "Deactivated"))}
        ),
        "suspended",
        "deactivated in Kueue: Deactivated",
    ),
    (seen(HELD, {"status": conditions(Admitted=["True"])}), "starting", "admitted by Kueue"),
    (seen(trainjob(**conditions(Complete=["True"], Failed=["False"]))), "complete", ""),
    (
        seen(
            trainjob(**conditions(Failed=("True", "FailedJobs"))),
            pods=[pod(0, state=exited(1, LATE)), pod(1, state=exited(137, EARLY, "OOMKilled"))],
        ),
        "failed",
        "node-1 ran out of memory; FailedJobs",
    ),
    (
        seen(pods=[pod(phase="Pending", state={"waiting": {"reason": "ImagePullBackOff", "message": "no image"}})]),
        "stuck",
        "node-0: ImagePullBackOff: no image",
    ),
    (
        seen(pods=[pod(phase="Pending", **conditions(PodScheduled=("False", "Unschedulable", "0/3 nodes")))]),
        "stuck",
        "node-0: Unschedulable: 0/3 nodes",
    ),
    (
        seen(pods=[pod(phase="Pending")], events=[event("Pod", "demo-node-0-0-x", "FailedMount")]),
        "stuck",
        "node-0: FailedMount: why",
    ),
    (seen(pods=[pod()], events=[event("Pod", "demo-node-0-0-x", "FailedMount")]), "running", "1 of 1 pod running"),
    (
        seen(pods=[pod(role="store")], events=[event("Job", "demo-node-0", "FailedCreate")]),
        "stuck",
        "FailedCreate: why",
    ),
    (
        seen(pods=[pod(made=LATE)], events=[event("Job", "demo-node-0", "FailedCreate", EARLY)]),
        "running",
        "1 of 1 pod running",
    ),
    (seen(events=[event("JobSet", "demo", "RestartJobSetFailurePolicyAction")]), "starting", "no pods yet"),
]


@pytest.mark.parametrize(("objects", "word", "detail"), STATES)
def test_states(objects, word, detail):
    assert find_state(objects) == (word, detail)


@pytest.fixture
def project(tmp_path):
    names = ("demo", "next\nrun: 2", "paused\nstate: suspended", "old\nstate: archived", "sweep\nmatrix: {n: [1, 2]}")
    return make_project(tmp_path, {"specs/jobs.yaml": "\n---\n".join(JOB + name for name in names)})


def runs(*args):
    return {
        run["run"]: (run["state"], run["detail"])
        for run in json.loads(traingen("status", *args, "--format", "json").stdout)["runs"]
    }


def test_status_sets_the_project_against_the_cluster(project, kubectl):
    done = conditions(Complete=["True"])
    kubectl.holds(TRAINJOBS, trainjob(**done), trainjob("next"), trainjob("sweep-1", **done))
    kubectl.fails("workloads.kueue.x-k8s.io", 'error: the server doesn\'t have a resource type "workloads"')
    assert runs() == {
        "demo": ("complete", ""),
        "next-r2": ("not synced", "the cluster still has next"),
        "paused": ("suspended", "held back from the queue"),
        "sweep-1": ("complete", ""),
        "sweep-2": ("not synced", ""),
    }
    assert runs("old") == {"old": ("archived", "")}
    assert traingen("status", "--context", "other").stdout.endswith("\n  traingen archive nlp/demo\n")
    assert kubectl.calls()[-1][1:3] == ["--context=other", "--namespace=nlp"]
    assert {call[0] for call in kubectl.calls()} == {"config", "get"}


def test_a_closed_namespace_is_not_mistaken_for_an_empty_one(project, kubectl):
    kubectl.fails(TRAINJOBS, "Error from server (Forbidden): trainjobs is forbidden")
    assert runs("demo") == {"demo": ("unknown", "you may not list trainjobs in namespace nlp")}
    assert traingen("status").exit_code == 1


def test_what_keeps_the_cluster_from_being_read_is_named(project, kubectl, monkeypatch):
    def error(*args):
        result = traingen("status", *args)
        assert result.exit_code == 1
        return result.stderr.splitlines()

    assert error("--context", "prd") == ["error: the kubeconfig has no context `prd`", "  hint: did you mean `prod`?"]
    kubectl.configure("")
    assert error()[0] == "error: there is no kubeconfig with a context"
    assert kubectl.calls("get") == []
    kubectl.configure("prod", "prod")
    kubectl.fails(TRAINJOBS, "E0101 retrying\nerror: You must be logged in to the server (Unauthorized)\n")
    assert error() == ["error: cannot read from context `prod`: You must be logged in to the server (Unauthorized)"]
    monkeypatch.setenv("PATH", str(project))
    assert error()[0] == "error: neither `kubectl` nor `oc` is on your PATH"


def test_json_is_one_object_with_diagnostics_whatever_goes_wrong(project, kubectl):
    def rules():
        return [each["rule"] for each in json.loads(traingen("status", "--format", "json").stdout)["diagnostics"]]

    assert rules() == []
    kubectl.configure("")
    assert rules() == ["request-failed"]
    (project / "traingen.yaml").write_text("kind: [")
    assert rules() == ["yaml-syntax"]


def test_the_context_tells_which_of_several_clusters_is_meant(tmp_path, kubectl):
    make_project(tmp_path, {"overlays/dev/cluster.yaml": CLUSTER, "specs/a.yaml": JOB + "demo\ncluster: [dev, prod]"})
    assert runs() == runs("--context", "other", "--cluster", "dev") == {"demo": ("not synced", "")}
    assert "`--cluster` dev or prod" in traingen("status", "--context", "other").stderr


def test_logs_reads_the_container_that_each_pod_has_got_to(project, kubectl):
    kubectl.holds(TRAINJOBS, trainjob())
    cloning = pod(1, state={"waiting": {}}, initContainerStatuses=[{"name": "clone", "state": exited(1, LATE)}])
    kubectl.holds("pods", cloning, pod(0))
    assert traingen("logs", "demo").stdout.splitlines() == [
        "[node-0] output of demo-node-0-0-x --container=node",
        "[node-1/clone] output of demo-node-0-1-x --container=clone",
    ]
    assert traingen("logs", "demo", "--node", "0").stdout.count("\n") == 1
    assert "`demo` has no pod `node-2`; pods: node-0 and node-1" in traingen("logs", "demo", "--node", "2").stderr


@pytest.mark.parametrize(("replicas", "sources"), [(1, ["[node-0]"]), (2, ["[node-0-0]", "[node-1-0]"])])
def test_logs_tells_the_jobs_of_one_role_apart(project, kubectl, replicas, sources):
    pods = [pod() for _ in range(replicas)]
    for replica, each in enumerate(pods):
        each["metadata"]["name"] = f"demo-node-{replica}-0-x"
        each["metadata"]["labels"] |= {
            "jobset.sigs.k8s.io/replicatedjob-replicas": str(replicas),
            "jobset.sigs.k8s.io/job-index": str(replica),
        }
    kubectl.holds(TRAINJOBS, trainjob())
    kubectl.holds("pods", *pods)
    assert [line.split()[0] for line in traingen("logs", "demo").stdout.splitlines()] == sources


def test_logs_says_why_there_is_no_output(project, kubectl):
    assert traingen("logs", "demo").stderr == "error: `demo` has no output in context `prod`: it is not synced\n"
    kubectl.holds(TRAINJOBS, trainjob(suspend=True))
    assert traingen("logs", "demo").stderr == "error: `demo` has no output: it is suspended\n"


def test_following_takes_up_new_pods_until_the_run_ends(kubectl, monkeypatch):
    monkeypatch.setattr(logs, "_LOOK_AGAIN_SECONDS", 0.01)
    step = pod(role="prepare")
    later = iter([seen(pods=[step]), seen(trainjob(**conditions(Complete=["True"])), pods=[step, pod()])])
    lines = logs.read_logs(logs.Kubectl.find(), "nlp", seen(), None, lambda: next(later))
    assert sorted(line.source for line in lines) == ["node-0", "prepare-0"]
    assert [call[-1] for call in kubectl.calls("logs")] == ["--follow"] * 2
