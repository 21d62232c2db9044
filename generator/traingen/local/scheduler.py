"""Runs a JobSet to its end, as the JobSet controller would: dependencies, success, failure and restarts."""

import re
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from traingen.base.data import Data, dig
from traingen.base.words import count
from traingen.local.backend import Backend
from traingen.local.job import JobFailure, LocalJob
from traingen.local.log import Log
from traingen.local.plan import JobPlan, RunPlan
from traingen.local.pod import Exit, Pod

COMPLETE, FAILED, STOPPED = "complete", "failed", "stopped"
_TICK_SECONDS = 0.02


class RunOutcome(NamedTuple):
    """How a run ended."""

    state: str
    code: int  # the exit code of the container that failed the run, if one did
    summary: str
    exit: Exit | None = None


class Scheduler:
    """Starts, restarts and ends the Jobs of a plan. A signal handler or `on_tick` may set `stop` or `kill`."""

    def __init__(self, plan: RunPlan, backend: Backend, log: Log, on_tick: Callable[[], object] = lambda: None) -> None:
        self.stop = False
        self.kill = False
        self.restarts = 0
        self._plan, self._backend, self._log, self._on_tick = plan, backend, log, on_tick
        self._counted = 0
        self._jobs: dict[int, LocalJob] = {}

    @property
    def pods(self) -> list[Pod]:
        return [pod for job in self._jobs.values() for pod in job.pods.values()]

    def run(self) -> RunOutcome:
        """Run the plan to its end. No pod is left when this returns or raises."""
        try:
            while (outcome := self._step()) is None:
                self._pause()
            return outcome
        finally:
            self._end(self._jobs.values())

    def _pause(self) -> None:
        self._on_tick()
        time.sleep(_TICK_SECONDS)

    def _step(self) -> RunOutcome | None:
        if self.stop or self.kill:
            return RunOutcome(STOPPED, 130, "")
        if self._log.error:
            return RunOutcome(FAILED, 1, f"cannot write the run's log: {self._log.error.strerror}")
        for number, plan in enumerate(self._plan.jobs):
            if number not in self._jobs and self._may_start(plan):
                self._log.say(f"starting {plan.role}" + (f" ({len(plan.pods)} pods)" if len(plan.pods) > 1 else ""))
                self._jobs[number] = LocalJob(plan, self.restarts, self._backend, self._log)
            if job := self._jobs.get(number):
                job.advance()
                if job.failure:
                    return self._after_failure(number, job.failure)
        if self._succeeded():
            return RunOutcome(COMPLETE, 0, f"after {count(self.restarts, 'restart')}" if self.restarts else "")
        return None

    def _of(self, roles: Iterable[str]) -> list[LocalJob | None]:
        """Return the Jobs of these replicated jobs, with None for each that has not been created."""
        return [self._jobs.get(number) for number, plan in enumerate(self._plan.jobs) if plan.role in roles]

    def _may_start(self, plan: JobPlan) -> bool:
        awaited = plan.depends_on
        if dig(self._plan.spec, "startupPolicy", "startupPolicyOrder") == "InOrder":
            roles = [job.role for job in self._plan.jobs]
            awaited = dict.fromkeys(roles[: roles.index(plan.role)], "Ready")
        return all(
            job and (job.ready if status == "Ready" else job.succeeded)
            for role, status in awaited.items()
            for job in self._of([role])
        )

    def _succeeded(self) -> bool:
        policy = self._plan.spec.get("successPolicy", {})
        targets = self._of(policy.get("targetReplicatedJobs") or [job.role for job in self._plan.jobs])
        return (any if policy.get("operator") == "Any" else all)(job and job.succeeded for job in targets)

    def _after_failure(self, number: int, failure: JobFailure) -> RunOutcome | None:
        policy = self._plan.spec.get("failurePolicy", {})
        action = next((rule["action"] for rule in policy.get("rules", ()) if _matches(rule, failure)), "RestartJobSet")
        limit, counted = policy.get("maxRestarts", 0), not action.endswith("IgnoreMaxRestarts")
        if action == "FailJobSet" or (counted and self._counted >= limit):
            summary = failure.summary
            if action == "FailJobSet" and failure.reason == "PodFailurePolicy":
                summary += ", which is fatal"
            elif action != "FailJobSet" and limit:
                summary += f", after {count(self.restarts, 'restart')}"
            return RunOutcome(FAILED, failure.exit.code if failure.exit else 1, summary, failure.exit)
        self._counted += counted
        self.restarts += 1
        self._log.say(f"{failure.summary}; " + (f"restart {self._counted} of {limit}" if counted else "restarting"))
        numbers = list(self._jobs) if action.startswith("RestartJobSet") else [number]
        self._end([self._jobs[number] for number in numbers])
        for ended in numbers:
            del self._jobs[ended]
        return None

    def _end(self, jobs: Iterable[LocalJob]) -> None:
        pods = [pod for job in jobs for pod in job.pods.values()]
        while True:
            for pod in pods:
                pod.stop(at_once=self.kill)
                pod.advance()
            if all(pod.ended for pod in pods):
                return
            self._pause()


def _matches(rule: Data, failure: JobFailure) -> bool:
    patterns = rule.get("onJobFailureMessagePatterns") or [""]
    return (
        failure.reason in (rule.get("onJobFailureReasons") or [failure.reason])
        and failure.role in (rule.get("targetReplicatedJobs") or [failure.role])
        and any(_search(pattern, failure.message) for pattern in patterns)
    )


def _search(pattern: str, text: str) -> bool:
    try:
        return re.search(pattern, text) is not None
    except re.error:  # JobSet accepts a broken pattern, which then never matches
        return False
