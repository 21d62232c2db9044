"""The state and reason that `status` gives for what the controllers have written."""

import pytest

from tests.local.observed import (
    EARLY,
    JUST_NOW,
    LATE,
    conditions,
    event,
    exited,
    job,
    jobset,
    pod,
    role,
    seen,
    trainjob,
)
from traingen.base.data import present
from traingen.monitor.queueing import Flavor, Queue
from traingen.monitor.state import find_state

GPU = "nvidia.com/gpu"
QUEUE = Queue(
    {
        "f-h100": Flavor("h100", {"example.com/h100": "yes"}, GPU, True, True),
        "f-a100": Flavor("a100", {"example.com/a100": "yes"}, GPU, False, True),
        "f-cpu": Flavor("cpu", {"example.com/cpu": "yes"}, None, True, True),
    }
)
HELD = trainjob(suspend=True, queue=True)
NO_QUOTA = ("False", "Pending", "insufficient unused quota")
STATES = [
    (seen(), "starting", "no pods yet"),
    (seen(trainjob(jobsStatus=[{"name": "node", "active": 1}])), "running", ""),
    (seen(pods=[pod(), pod(1, phase="Pending")]), "running", "1 of 2 pods running"),
    (seen(trainjob(suspend=True)), "suspended", ""),
    (seen(HELD), "queued", "no Workload from Kueue yet, in queue training"),
    (seen(HELD, events=[event("TrainJob", "demo", "ErrWorkloadCompose")]), "stuck", "ErrWorkloadCompose: why"),
    (seen(HELD, {"status": conditions(QuotaReserved=NO_QUOTA)}), "queued", "insufficient unused quota"),
    (
        seen(HELD, {"status": conditions(QuotaReserved=NO_QUOTA, Evicted=("True", "Preempted", "by a"))}),
        "queued",
        "preempted; insufficient unused quota",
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
        "node-1 ran out of memory",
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


FAILED = trainjob(**conditions(Failed=("True", "ReachedMaxRestarts")))
CRASHED = job("BackoffLimitExceeded", "Job has reached the specified backoff limit")
DISRUPTED = job(
    "PodFailurePolicy", "Pod nlp/demo-node-0-1-x has condition DisruptionTarget matching FailJob rule at index 0"
)
EVICTED = conditions(DisruptionTarget=("True", "EvictionByEvictionAPI"))
SILENT = conditions(Ready=["False"], ContainersReady=["True"])
PEER = pod(0, phase="Failed", state=exited(1, LATE))
AGAIN = "the run will start again, and that uses up no restart"


def sidecar_ended_first():
    ended = [{"name": "proxy", "state": exited(143, EARLY)}]
    spec = {"initContainers": [{"name": "proxy", "restartPolicy": "Always"}]}
    return pod(role="prepare", phase="Succeeded", initContainerStatuses=ended, spec=spec)


@pytest.mark.parametrize(
    ("objects", "word", "detail"),
    [
        (
            seen(FAILED, jobs=[job("DeadlineExceeded", activeDeadlineSeconds=36000)], pods=[PEER]),
            "failed",
            "it reached its `timeout` of 10h",
        ),
        (
            seen(jobs=[job("DeadlineExceeded", role="prepare", activeDeadlineSeconds=60)]),
            "stopping",
            "prepare reached its `timeout` of 1m; its pods are stopping",
        ),
        (seen(FAILED, pods=[sidecar_ended_first(), PEER]), "failed", "node-0 exited with code 1"),
        (
            seen(
                FAILED,
                pods=[pod(phase="Failed", state=exited(137, LATE), reason="Evicted", message="too much storage")],
            ),
            "failed",
            "node-0 was stopped: Evicted: too much storage",
        ),
        (
            seen(pods=[PEER, pod(1, deleted=JUST_NOW, **EVICTED)], jobs=[CRASHED]),
            "stopping",
            "node-0 exited with code 1; its pods are stopping",
        ),
        (
            seen(pods=[pod(0), pod(1, deleted=JUST_NOW, **EVICTED)]),
            "stopping",
            f"node-1 was evicted from node gpu-1; {AGAIN}",
        ),
        (seen(pods=[pod(0, deleted=JUST_NOW)], jobs=[DISRUPTED]), "stopping", f"a pod was disrupted; {AGAIN}"),
        (seen(pods=[PEER, pod(1)], jobset=jobset()), "running", "1 of 2 pods running; node-0 exited with code 1"),
        (
            seen(pods=[PEER, pod(0, attempt=1)], jobs=[CRASHED], jobset=jobset(restarts=1)),
            "running",
            "1 of 2 pods running, after 1 disruption",
        ),
        (
            seen(
                FAILED,
                pods=[pod(phase="Failed", state=exited(2, LATE), attempt=5)],
                jobset=jobset(restarts=5, restartsCountTowardsMax=3),
            ),
            "failed",
            "node-0 exited with code 2, after 3 of 3 restarts and 2 disruptions",
        ),
        (
            seen(pods=[pod(0), pod(1, **SILENT)]),
            "running",
            "1 of 2 pods running; node gpu-1, which has node-1, is not answering",
        ),
        (seen(pods=[pod(**conditions(Ready=["False"], ContainersReady=["False"]))]), "running", "1 of 1 pod running"),
        (
            seen(pods=[pod(1, deleted=LATE, **conditions(Ready=["True"]))]),
            "stuck",
            "node-1 does not stop; ask an administrator to check node gpu-1",
        ),
        (seen(pods=[pod(1, deleted=LATE, **SILENT), pod(1, made=LATE)]), "running", "1 of 1 pod running"),
    ],
)
def test_failures_and_disruptions(objects, word, detail):
    assert find_state(objects) == (word, detail)


@pytest.mark.parametrize("owner", [trainjob(), HELD])
def test_a_lost_node_is_stuck_only_once_its_pod_is_overdue(owner):
    def state(deleted):
        return find_state(seen(owner, pods=[PEER, pod(1, deleted=deleted, **SILENT)], jobs=[CRASHED]))

    assert state(JUST_NOW).word != "stuck"
    assert state(LATE).word == "stuck"
    assert "`kubectl taint node gpu-1 node.kubernetes.io/out-of-service=nodeshutdown:NoExecute`" in state(LATE).detail


def test_pods_are_counted_against_those_of_the_current_step():
    roles = [role("prepare"), role("node", 4, prepare="Complete"), role("launcher", node="Ready")]
    assert find_state(seen(pods=[pod(role="prepare")], jobset=jobset(*roles))).detail == "1 of 1 pod running (prepare)"
    training = jobset(*roles, replicatedJobsStatus=[{"name": "prepare", "succeeded": 1}])
    pods = [pod(role="prepare", phase="Succeeded"), pod(0), pod(1, phase="Succeeded")]
    assert find_state(seen(pods=pods, jobset=training)).detail == "1 of 5 pods running, 1 finished"


def unscheduled(causes, **more):
    message = f"0/4 nodes are available: {causes}. no new claims to deallocate, preemption: 0/4 nodes are available."
    return pod(phase="Pending", **conditions(PodScheduled=("False", "Unschedulable", message)), **more)


def pulling(message, made):
    return pod(phase="Pending", made=made, state={"waiting": {"reason": "ErrImagePull", "message": message}})


def refused(message):
    return seen(events=[event("Job", "demo-node-0", "FailedCreate", message=message)])


def warned(at, message):
    return seen(pods=[pod(phase="Pending")], events=[event("Pod", "demo-node-0-0-x", "FailedMount", at, message)])


NO_MATCH = "4 node(s) didn't match Pod's node affinity/selector"


@pytest.mark.parametrize(
    ("passing", "lasting"),
    [
        (seen(pods=[unscheduled(f"4 Insufficient {GPU}")]), seen(pods=[unscheduled(NO_MATCH)])),
        (seen(pods=[unscheduled(NO_MATCH, made=JUST_NOW)]), seen(pods=[unscheduled(NO_MATCH)])),
        (seen(pods=[pulling("i/o timeout", JUST_NOW)]), seen(pods=[pulling("i/o timeout", EARLY)])),
        (seen(pods=[pulling("429 Too Many Requests", JUST_NOW)]), seen(pods=[pulling("not found", JUST_NOW)])),
        (warned(EARLY, "failed to sync secret cache"), warned(EARLY, 'secret "hf" not found')),
        (
            refused("exceeded quota: q, requested: cpu=4, used: cpu=6, limited: cpu=8"),
            refused("exceeded quota: q, requested: cpu=16, used: cpu=0, limited: cpu=8"),
        ),
        (refused("the object has been modified"), refused("admission webhook denied the request")),
    ],
)
def test_stuck_is_only_for_what_will_not_clear(passing, lasting):
    assert (find_state(passing).word, find_state(lasting).word) == ("starting", "stuck")


def test_a_pod_that_waits_for_room_names_what_it_lacks():
    objects = seen(pods=[unscheduled(f"1 Insufficient cpu, 3 Insufficient {GPU}")], jobset=jobset())
    assert (
        find_state(objects, QUEUE).detail
        == "0 of 2 pods running; node-0 waits for a node with enough free cpu and gpus"
    )


def workload(status, priority=0, selector=None):
    template = {"spec": present(nodeSelector=selector, containers=[{"resources": {"limits": {GPU: "8"}}}])}
    spec = {"priority": priority, "podSets": [{"name": "node", "template": template}]}
    return {"metadata": {"name": "trainjob-x", "ownerReferences": [{"name": "old"}]}, "spec": spec, "status": status}


def admitted(flavor, priority=0, **assignment):
    admission = {"podSetAssignments": [{"name": "node", "flavors": {GPU: flavor}, **assignment}]}
    return workload({**conditions(Admitted=["True"]), "admission": admission}, priority)


def pending(reasons, **more):
    message = f"couldn't assign flavors to pod set node: {reasons}"
    return workload(conditions(QuotaReserved=("False", "Pending", message)), **more)


def short(resource, flavor, amount):
    return f"insufficient unused quota for {resource} in flavor {flavor}, {amount} more needed"


NOT_CPU = "flavor f-cpu doesn't match node affinity"
NOT_A100 = "flavor f-a100 doesn't match node affinity"
TOO_LARGE = (
    f"insufficient quota for {GPU} in flavor f-h100, previously considered podsets requests (0) "
    "+ current podset request (16) > maximum capacity (8)"
)


@pytest.mark.parametrize(
    ("reasons", "word", "detail"),
    [
        (
            f"{NOT_CPU}, {short('cpu', 'f-h100', 192)}, {short(GPU, 'f-h100', 16)}",
            "queued",
            "waits for quota in pool h100 (16 gpus short)",
        ),
        (
            f"{short('memory', 'f-a100', '64Gi')}, {short(GPU, 'f-h100', 1)}",
            "queued",
            "waits for quota in pool a100 (64Gi memory short) or pool h100 (1 gpu short)",
        ),
        (short("cpu", "theirs", 4), "queued", "waits for quota in flavor theirs (4 cpu short)"),
        (
            f"{short(GPU, 'f-h100', 8)}. Pending the preemption of 1 workload(s)",
            "queued",
            "waits for the runs that it preempts to stop",
        ),
        (f"{NOT_A100}, {NOT_CPU}", "queued", "waits for room on the nodes of pool h100"),
        (TOO_LARGE, "queued", "waits for room on the nodes of pool a100"),
        (
            f"{NOT_A100}, {TOO_LARGE}",
            "stuck",
            "it needs more than the 8 gpus that the team can get in pool h100; raise the quota, or ask for less",
        ),
        (
            "resource rdma unavailable in ClusterQueue",
            "queued",
            "couldn't assign flavors to pod set node: resource rdma unavailable in ClusterQueue",
        ),
    ],
)
def test_a_queued_run_names_its_pool_and_resource(reasons, word, detail):
    assert find_state(seen(HELD, pending(reasons)), QUEUE) == (word, detail)


def test_a_team_on_hold_is_named():
    objects = seen(HELD, workload(conditions(QuotaReserved=("False", "Inadmissible", "ClusterQueue nlp is inactive"))))
    assert find_state(objects, QUEUE._replace(hold=True)) == ("queued", "the team has `hold: true`")


@pytest.mark.parametrize("reasons", [NOT_CPU, short(GPU, "f-h100", 16)])
def test_a_run_that_cannot_be_preempted_for_its_nodes_is_named(reasons):
    def is_named(other):
        high = pending(reasons, priority=1000, selector={"example.com/h100": "yes"})
        return "cannot preempt old" in find_state(seen(HELD, high, neighbours=[high, other]), QUEUE).detail

    assert is_named(admitted("f-h100"))
    assert not is_named(admitted("f-h100", priority=1000))
    assert not is_named(admitted("f-h100", topologyAssignment={"levels": ["kubernetes.io/hostname"]}))
    assert not is_named(admitted("f-a100"))


def test_a_pod_that_keeps_an_earlier_pools_selector_is_stuck():
    def state(*pools):
        spec = {"nodeSelector": {f"example.com/{pool}": "yes" for pool in pools}}
        return find_state(
            seen(workload=admitted("f-a100"), pods=[unscheduled(NO_MATCH, made=JUST_NOW, spec=spec)]), QUEUE
        )

    assert state("a100").word == "starting"
    assert state("a100", "h100") == (
        "stuck",
        "node-0 moved to pool a100 but still selects pool h100; "
        "an administrator runs `kubectl delete job demo-node-0 -n nlp`, which uses up no restart",
    )
