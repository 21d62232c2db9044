"""Runs one Job as the Job controller does, with its pods, their retries and its deadline."""

import time
from typing import NamedTuple

from traingen.base.data import Data, dig
from traingen.base.duration import format_duration
from traingen.local.backend import Backend
from traingen.local.log import Log
from traingen.local.plan import JobPlan, with_restarts
from traingen.local.pod import Exit, Pod


class JobFailure(NamedTuple):
    """Why a Job failed."""

    role: str
    reason: str  # matched by JobSet's failure rules, as is `message`
    message: str
    summary: str  # shown to the user
    exit: Exit | None


class LocalJob:
    """A Job that is running on this machine."""

    def __init__(self, plan: JobPlan, restarts: int, backend: Backend, log: Log) -> None:
        self.plan = plan
        self.pods: dict[str, Pod] = {}
        self.failure: JobFailure | None = None
        self._restarts, self._backend, self._log = restarts, backend, log
        self._parallelism: int = plan.spec.get("parallelism", 1)
        self._failed_pods = 0
        self._since = time.monotonic()

    @property
    def succeeded(self) -> bool:
        ranks = {pod.plan.rank for pod in self.pods.values() if pod.phase == "Succeeded"}
        is_first_enough = {"succeededIndexes": "0"} in dig(self.plan.spec, "successPolicy", "rules", default=())
        return len(ranks) == len(self.plan.pods) or (is_first_enough and 0 in ranks)

    @property
    def ready(self) -> bool:
        done_or_ready = sum(pod.ready or pod.phase == "Succeeded" for pod in self.pods.values())
        return done_or_ready >= min(self._parallelism, len(self.plan.pods))

    def advance(self) -> None:
        for plan in self.plan.pods:
            if plan.name not in self.pods and sum(not pod.ended for pod in self.pods.values()) < self._parallelism:
                self.pods[plan.name] = Pod(with_restarts(plan, self._restarts), self._backend, self._log)
        for pod in list(self.pods.values()):
            pod.advance()
            if pod.ended and pod.failure and not self.failure:
                self._count(pod, pod.failure)
        deadline = self.plan.spec.get("activeDeadlineSeconds")
        if deadline and time.monotonic() - self._since > deadline and not (self.failure or self.succeeded):
            summary = f"{self.plan.role} ran past its timeout of {format_duration(deadline)}"
            self.failure = JobFailure(self.plan.role, "DeadlineExceeded", "deadline", summary, None)

    def _count(self, pod: Pod, exit: Exit) -> None:
        summary = f"{exit.source} exited with code {exit.code}"
        action = _action(self.plan.spec, exit)
        self._failed_pods += action != "Ignore"
        if action == "FailJob":
            message = f"{exit.container} failed with exit code {exit.code}"
            self.failure = JobFailure(self.plan.role, "PodFailurePolicy", message, summary, exit)
        elif self._failed_pods > self.plan.spec.get("backoffLimit", 6):
            self.failure = JobFailure(self.plan.role, "BackoffLimitExceeded", "backoff limit", summary, exit)
        else:
            self._log.say(f"{summary}; the pod starts again")
            del self.pods[pod.plan.name]


def _action(job: Data, exit: Exit) -> str:
    """Return the action of the Job's `podFailurePolicy`. No pod is evicted here, so rules on conditions never apply."""
    for rule in dig(job, "podFailurePolicy", "rules", default=()):
        codes = rule.get("onExitCodes")
        applies = codes and codes.get("containerName", exit.container) == exit.container
        if applies and (exit.code in codes["values"]) == (codes["operator"] == "In"):
            return str(rule["action"])
    return "Count"
