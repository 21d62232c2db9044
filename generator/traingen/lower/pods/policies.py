"""Builds the JobSet policies that say when a run's roles start, when it restarts, and when it has succeeded."""

from traingen.base.data import Data, clone, present
from traingen.language.run import TRAINING, Role, Run

_MOST_DEPENDENCIES = 5
_DISRUPTED = "DisruptionTarget"
#: The Job's rule and the JobSet's, which together restart a disrupted run without counting it.
DISRUPTED_POD: Data = {"action": "FailJob", "onPodConditions": [{"type": _DISRUPTED, "status": "True"}]}
DISRUPTED_RULE: Data = {
    "name": "disrupted",
    "action": "RestartJobSetAndIgnoreMaxRestarts",
    "onJobFailureReasons": ["PodFailurePolicy"],
    "onJobFailureMessagePatterns": [_DISRUPTED],
}
#: Kueue fails a pod whose node is cordoned before the pod is bound. It has not started, so it is replaced alone.
MOVED_POD: Data = {"action": "Ignore", "onPodConditions": [{"type": "TerminatedByKueue", "status": "True"}]}
#: In place of `backoffLimit`, this makes a Job wait for all its pods, of which a disrupted one may be the last to end.
PER_INDEX = {"completionMode": "Indexed", "backoffLimitPerIndex": 0}
#: Lets Kueue fail a pod on a lost node. Until that pod has failed, the run cannot restart.
FORCE_DELETE = {"kueue.x-k8s.io/safe-to-forcefully-delete": "true"}


def dependencies(run: Run, role: Role, peers: list[Role]) -> list[Data]:
    """List what a role waits for. Services start first, then downloads and steps one by one, then training."""
    if len(run.roles) == 1:
        return []
    if peers:
        return [{"name": peer.name, "status": "Ready"} for peer in peers]
    earlier = run.roles[: next(index for index, other in enumerate(run.roles) if other is role)]
    steps = [other for other in earlier if other.part in ("initializer", "step")]
    if steps:
        return [{"name": steps[-1].name, "status": "Complete"}]
    services = [other for other in earlier if other.part == "service"]
    # JobSet takes five dependencies, so a sixth service waits for the five before it.
    if role.part == "service" and len(services) < _MOST_DEPENDENCIES:
        return []
    return [{"name": service.name, "status": "Ready"} for service in services[-_MOST_DEPENDENCIES:]]


def job_policies(run: Run, role: Role, container: str) -> Data:
    """Build a Job's policies. It never retries a pod, because a rank that restarts alone cannot rejoin its group."""
    rules: list[Data] = [clone(DISRUPTED_POD)]
    if run.fatal_exit_codes and role.part not in ("service", "initializer"):
        codes = {"containerName": container, "operator": "In", "values": list(run.fatal_exit_codes)}
        rules.append({"action": "FailJob", "onExitCodes": codes})
    rules.append(clone(MOVED_POD))
    timeout = run.timeout if role.finishes or role.part in ("step", "initializer") else None
    success = {"rules": [{"succeededIndexes": "0"}]} if run.success == "first" and role.part == "training" else None
    return present(
        backoffLimit=0, activeDeadlineSeconds=timeout, podFailurePolicy={"rules": rules}, successPolicy=success
    )


def jobset_policies(run: Run) -> Data:
    """Build the JobSet's policies. A disruption and a fatal exit code differ only in the failed Job's message."""
    rules: list[Data] = [clone(DISRUPTED_RULE)]
    if run.fatal_exit_codes:
        rules.append({"name": "fatal", "action": "FailJobSet", "onJobFailureReasons": ["PodFailurePolicy"]})
    return present(
        successPolicy={"operator": "All", "targetReplicatedJobs": [role.name for role in run.roles if role.finishes]},
        failurePolicy=present(maxRestarts=run.restarts or None, rules=rules),
        coordinator={"replicatedJob": TRAINING} if run.coordinator else None,
    )
