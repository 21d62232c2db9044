"""How a run ends after each disturbance, by runtime and by the order in which its pods exit.

No run has `restarts`, so one that restarts was not counted. The rows `jobs` need only Kubernetes, and judge the Jobs
by the JobSet's rules. The others run under the real Trainer, JobSet and Kueue.
"""

from contextlib import closing
from functools import partial

import pytest

from tests.support import control_plane
from tests.support.clusters import cluster_text, read
from tests.support.disturbances import COMPLETE, FAILED, RESTARTED, ProcessKubelet, Run, Table
from tests.support.kubelet import HOSTNAME, has_ended
from tests.support.projects import load_objects, make_project, traingen
from traingen.catalog.profiles import profiles
from traingen.kube.trainer.expand import expand

NATIVE = """\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: native}
spec:
  mlPolicy: {numNodes: 1}
  template:
    spec:
      failurePolicy: {rules: [{name: always, action: FailJobSet}]}
      replicatedJobs:
      - name: node
        template:
          metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
          spec: {template: {spec: {containers: [{name: node, image: "example.com/native:1"}]}}}
"""
RUNTIMES = {
    "torch": "runtime: torch-distributed",
    "mpi": "runtime: mpi-distributed",
    "jobset": "runtime: plain, output: jobset, fatalExitCodes: [1]",
    "jax": "runtime: jax-distributed",
    "tf": "runtime: tensorflow-distributed",
    "ps": "runtime: tensorflow-ps",
    "xgboost": "runtime: xgboost-distributed",
    "ray": "runtime: ray",
    "native": "runtime: native",
    "shared": "sharedRuntime: true",
    "no-shell": "shell: false",
}


def finish(run):
    victim, peers = yield from run.start()
    yield from run.exit([victim, *peers], 0)


def cordon(run):
    victim, peers = yield from run.start()
    run.plane.cordon(victim["spec"]["nodeName"])
    yield from run.exit([victim, *peers], 0)


def evict(run, how, peer_code=None, killed=False):
    """The evicted program saves and exits with 0, or is killed. With `peer_code`, its peers exit before it does."""
    victim, peers = yield from run.start()
    container = run.container(victim)
    container.is_saving = True
    preemptor = run.plane.preempt(victim) if how == "preempt" else run.plane.drain(victim["spec"]["nodeName"])
    yield lambda: container.has("signalled") and run.table.addresses[f"{run.name}-ready-pods"] < run.size
    if peer_code is not None:
        # An MPI worker runs sshd, which outlives the ranks.
        yield from run.exit([pod for pod in peers if "readinessProbe" not in pod["spec"]["containers"][0]], peer_code)
    container.is_saving = False
    if killed:
        container.kill()
    if preemptor:
        yield lambda: container.process.poll() is not None
        run.plane.server.delete(preemptor, gracePeriodSeconds=0)


def lose_node(run, peers_fail):
    """The peers fail even before Kubernetes notices that the node is silent."""
    victim, peers = yield from run.start()
    peers = [pod for pod in peers if peers_fail and "readinessProbe" not in pod["spec"]["containers"][0]]
    run.is_paused = True
    for pod in peers:
        run.container(pod).exit(1)
    run.plane.lose_node(victim["spec"]["nodeName"])
    yield lambda: run.table.addresses[f"{run.name}-ready-pods"] < run.size
    run.is_paused = False
    yield from run.exit(peers, 1)
    run.plane.mark_out_of_service(victim["spec"]["nodeName"])


def suspend(run):
    """A queue takes the run's place away and gives it back. Its programs exit with 1 meanwhile."""
    victim, peers = yield from run.start()
    containers = [run.container(pod) for pod in (victim, *peers)]
    for container in containers:
        container.is_saving = True
    if run.table.has_operators:
        rival = run.table.rival
        rival.create()
    for job in () if run.table.has_operators else run.jobs:
        run.plane.server.patch(job, {"spec": {"suspend": True}}).unwrap()
    yield lambda: all(container.has("signalled") for container in containers)
    yield from run.exit([victim, *peers], 1)
    yield lambda: not run.pods
    if run.table.has_operators:
        yield lambda: len(rival.new_pods()) == rival.size
        yield from rival.exit(rival.new_pods(), 0)
    for job in () if run.table.has_operators else run.jobs:
        run.plane.server.patch(job, {"spec": {"suspend": False}}).unwrap()


def cordon_before_binding(run):
    """Kueue has chosen a node for a pod that a gate of its own still holds."""
    run.create()

    def placed():
        return [pod for pod in run.pods if pod["spec"].get("schedulingGates") == [GATE] and not has_ended(pod)]

    yield lambda: len(placed()) == run.size
    node = placed()[0]["spec"]["nodeSelector"][HOSTNAME]
    run.plane.cordon(node)
    yield lambda: sum(pod["spec"]["nodeSelector"][HOSTNAME] != node for pod in placed()) == run.size
    for pod in placed():
        run.plane.server.patch(pod, {"spec": {"schedulingGates": None}}).unwrap()


def crash(run, everywhere=False):
    victim, peers = yield from run.start()
    yield from run.exit([victim, *peers] if everywhere else peers[:1], 7)
    if not run.container(victim).is_wrapped:
        yield from run.exit([victim], 1)


def run_out_of_memory(run):
    victim, _ = yield from run.start()
    run.container(victim).kill("OOMKilled")


def time_out(run):
    run.create()
    yield run.outcome
    yield lambda: any("DeadlineExceeded" in str(job["status"]) for job in run.jobs)


SCENARIOS = {
    "drain": (partial(evict, how="drain"), RESTARTED),
    "drain-peer-fails": (partial(evict, how="drain", peer_code=1), RESTARTED),
    "crash": (crash, FAILED),
    "finish": (finish, COMPLETE),
    "cordon": (cordon, COMPLETE),
    "drain-peer-ends": (partial(evict, how="drain", peer_code=0), RESTARTED),
    "drain-killed": (partial(evict, how="drain", peer_code=1, killed=True), RESTARTED),
    "preempt": (partial(evict, how="preempt"), RESTARTED),
    "preempt-peer-fails": (partial(evict, how="preempt", peer_code=1), RESTARTED),
    "lost": (partial(lose_node, peers_fail=False), RESTARTED),
    "lost-peer-fails": (partial(lose_node, peers_fail=True), RESTARTED),
    "all-crash": (partial(crash, everywhere=True), FAILED),
    "memory": (run_out_of_memory, FAILED),
    "timeout": (time_out, FAILED),
    "suspend": (suspend, RESTARTED),
    "cordon-early": (cordon_before_binding, RESTARTED),
}
# torch has one Job and MPI has two. The other runtimes are like one of them, and get the first three scenarios.
ROWS = {
    f"{runtime}-{scenario}": (runtime, scenario)
    for runtime in RUNTIMES
    for scenario in list(SCENARIOS)[: -2 if runtime in ("torch", "mpi") else 3]
} | {"jobset-suspend": ("jobset", "suspend"), "torch-cordon-early": ("torch", "cordon-early")}
# An MPI launcher exits with 0 only if every rank has, and then the training has finished.
del ROWS["mpi-drain-peer-ends"]
CLUSTER = f"""\
priorities: {{low: 100, high: 1000}}
pools:
  h100: {{gpu: h100-80gb, nodes: {3 * len(ROWS)}, gpus: 8, cpu: 96, memory: 960Gi}}
  cpu: {{nodes: 2, cpu: 60, memory: 240Gi, nodeLabels: {{example.com/pool: cpu}}}}
  small: {{gpu: a100-80gb, nodes: 2, gpus: 8, cpu: 96, memory: 960Gi}}
teams:
  lab: {{quota: {{h100: {{gpus: {24 * len(ROWS)}}}, cpu: {{cpu: 120, memory: 480Gi}}}}}}
  crowded: {{quota: {{small: {{gpus: 16}}}}}}
"""
KUEUE = {"featureGates": {"TASReplaceNodeOnNodeTaints": True, "FailureRecoveryPolicy": True, "ReclaimablePods": False}}
GATE = {"name": "example.com/hold"}
NEEDS_KUEUE = "torch-cordon-early"


def spec(name, fields):
    common = "kind: TrainingJob, image: 'example.com/a:1', program: /a.py, nodes: 2, gpus: 8"
    return f"--- {{{common}, name: {name}, {fields}}}\n"


def render(folder, profile):
    extra = {"timeout": "team: lab, timeout: 5s", "suspend": "team: crowded, priority: low"}
    extra["cordon-early"] = f"team: lab, patch: {{pod: {{schedulingGates: [{GATE}]}}}}"
    specs = [
        spec(name, f"{RUNTIMES[runtime]}, {extra.get(scenario, 'team: lab')}")
        for name, (runtime, scenario) in ROWS.items()
    ]
    specs.append(spec("rival", "team: crowded, priority: high"))
    files = {"overlays/prod/cluster.yaml": cluster_text(CLUSTER, profile), "runtimes/native.yaml": NATIVE}
    root = make_project(folder, files | {"specs/runs.yaml": "".join(specs)})
    result = traingen("-C", root, "render", "--base", "none")
    assert result.exit_code == 0, result.output
    return root / "rendered/prod"


def until_outcome(run, scenario):
    yield from scenario(run) or ()
    yield run.outcome


@pytest.fixture(scope="module", params=["jobs", "trainer-2.1", "trainer-2.3"])
def outcomes(request, tmp_path_factory):
    folder, real = tmp_path_factory.mktemp("table"), None if request.param == "jobs" else request.param
    profile = real or "trainer-2.3"

    def objects(pattern):
        return [it for path in rendered.glob(f"{pattern}/*.yaml") for it in load_objects(path.read_text())]

    def make_run(name):
        found = {it["kind"]: it for it in objects(f"jobs/*/{name}")}
        if "JobSet" in found:
            return Run(table, name, found["JobSet"])
        runtimes = [it for it in objects("runtimes") if it["metadata"]["name"] == "torch-distributed"]
        runtime = found.get("TrainingRuntime") or runtimes[0]
        return Run(table, name, expand(found["TrainJob"], runtime, profiles()[profile].trainer).jobset)

    with control_plane.running(folder / "plane", read(CLUSTER)[0].pools.values(), profile=real, kueue=KUEUE) as plane:
        rendered = render(folder / "project", profile)
        for part in ("queues", "teams", "runtimes") if real else ():
            plane.sync(rendered / part)
        for team in () if real else ("lab", "crowded"):
            plane.server.namespace(team)
        table = Table(plane, rendered, objects, has_operators=bool(real))
        table.rival = make_run("rival")
        runs = {
            make_run(name): SCENARIOS[scenario][0]
            for name, (_, scenario) in ROWS.items()
            if real or name != NEEDS_KUEUE
        }
        with closing(ProcessKubelet(plane.server, folder / "pods")) as plane.kubelet:
            return table.play({run: until_outcome(run, scenario) for run, scenario in runs.items()})


@pytest.mark.parametrize("row", ROWS)
def test_the_outcome_is_true(request, outcomes, row):
    if (request.node.callspec.params["outcomes"], row) == ("jobs", NEEDS_KUEUE):
        pytest.skip("only Kueue chooses a node before the scheduler does")
    assert outcomes.get(row) == SCENARIOS[ROWS[row][1]][1]
