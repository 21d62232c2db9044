"""Disturbs many rendered runs at once on one control plane. Each pod runs its wrapper, around a small program."""

import os
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress

from tests.support.apiserver import reference
from tests.support.control_plane import JOBSET_LABEL, true_condition
from tests.support.kubelet import SIGKILL, SIGTERM, Kubelet, has_ended
from tests.support.projects import write
from traingen.base.expansion import expand
from traingen.base.wrapper import is_wrapped, unwrap

COMPLETE, FAILED, RESTARTED = "complete", "failed", "restarted uncounted"
JOBSET_API = "jobset.x-k8s.io/v1alpha2"
# It exits with the code that it reads. SIGTERM interrupts the first read.
_PROGRAM = ["sh", "-c", "trap ': >signalled' TERM; : >started; read code || read code; exit ${code:-9}"]
# A pause between two of the wrapper's checks lasts until the test writes to `clock`. DNS answers come from files.
_TOOLS = {
    "bin/sleep": '#!/bin/sh\n[ "$1" = 30 ] || exec /bin/sleep "$1"\nread tick <clock\n',
    "bin/getent": '#!/bin/sh\nexec cat "../dns/$2"\n',
}


class Container:
    """The main container of a pod, as a process."""

    def __init__(self, folder, pod):
        command = pod["spec"]["containers"][0].get("command", [])
        self.is_wrapped = is_wrapped(command)
        wrapper = [expand(word, {}) for word in command[: len(command) - len(unwrap(command))]]
        self.folder = folder / pod["metadata"]["uid"]
        self.folder.mkdir()
        os.mkfifo(self.folder / "clock")
        self.process = subprocess.Popen(
            [*wrapper, *_PROGRAM],
            cwd=self.folder,
            env={"PATH": f"{folder}/bin:{os.defpath}"},
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.is_terminating = self.is_saving = False
        self.reason = None
        self.checks = 0

    def has(self, mark):
        return (self.folder / mark).exists()

    def exit(self, code):
        """Ends the program, and leaves it to the wrapper when and how the container ends."""
        with suppress(BrokenPipeError):
            self.process.stdin.write(b"%d\n" % code)

    def kill(self, reason=None):
        self.reason = reason
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)

    def let_time_pass(self):
        with suppress(OSError):  # nothing reads the clock
            clock = os.open(self.folder / "clock", os.O_WRONLY | os.O_NONBLOCK)
            os.write(clock, b"\n")
            os.close(clock)
            self.checks += 1


class ProcessKubelet(Kubelet):
    """After SIGTERM a program exits with 0, or with 143 if it has no wrapper, unless its container `is_saving`."""

    def __init__(self, server, folder):
        super().__init__(server)
        self._folder, self.containers, self.pods = write(folder, _TOOLS), {}, []
        (folder / "dns").mkdir()
        for name in _TOOLS:
            (folder / name).chmod(0o755)

    def sync(self):
        self.pods = self._server.list("v1", "Pod", labelSelector=JOBSET_LABEL)
        for pod in self.pods:
            if pod["spec"].get("nodeName") not in (None, *self.lost_nodes):
                self._sync_pod(pod, self.containers.get(pod["metadata"]["uid"]))

    def _sync_pod(self, pod, container):
        deleted = "deletionTimestamp" in pod["metadata"]
        if has_ended(pod):
            if deleted:
                self._server.delete(pod, gracePeriodSeconds=0)
        elif not container:
            if deleted:
                self.exit(pod, SIGKILL)
            else:
                self.containers[pod["metadata"]["uid"]] = Container(self._folder, pod)
        elif (code := container.process.poll()) is not None:
            self.exit(pod, SIGKILL if code < 0 else code, container.reason)
        elif not container.has("started"):
            pass
        elif deleted and not container.is_terminating:
            container.is_terminating = True
            container.process.terminate()
        elif deleted and container.has("signalled") and not container.is_saving:
            container.exit(0 if container.is_wrapped else SIGTERM)
        elif pod["status"]["phase"] == "Pending":
            self._report(pod, "Running", {"running": {}})

    def publish_addresses(self):
        """Writes what the cluster's DNS would answer for each Service, and returns the numbers of addresses."""
        counts = Counter()
        for each in self._server.list("discovery.k8s.io/v1", "EndpointSlice"):
            ready = sum(endpoint["conditions"]["ready"] for endpoint in each["endpoints"] or ())
            counts[each["metadata"]["labels"]["kubernetes.io/service-name"]] += ready
        for service, count in counts.items():
            (self._folder / "answer").write_text("address STREAM\n" * count)
            (self._folder / "answer").rename(self._folder / "dns" / service)
        return counts

    def close(self):
        for container in self.containers.values():
            container.kill()
            container.process.communicate()


class Run:
    """One run. Its methods that wait are generators of conditions, for `yield from` in a scenario."""

    def __init__(self, table, name, jobset):
        self.table, self.plane, self.name, self.jobset = table, table.plane, name, jobset
        self.namespace = jobset["metadata"]["namespace"]
        self.size = sum(job["template"]["spec"]["parallelism"] for job in jobset["spec"]["replicatedJobs"])
        self.first_pods = []
        self.is_paused = False

    @property
    def pods(self):
        return [pod for pod in self.plane.kubelet.pods if pod["metadata"]["labels"][JOBSET_LABEL] == self.name]

    @property
    def jobs(self):
        return [
            job for job in self.table.jobs if job["spec"]["template"]["metadata"]["labels"][JOBSET_LABEL] == self.name
        ]

    def container(self, pod):
        return self.plane.kubelet.containers[pod["metadata"]["uid"]]

    def new_pods(self):
        old = {pod["metadata"]["uid"] for pod in self.first_pods}
        return [pod for pod in self.pods if pod["status"]["phase"] == "Running" and pod["metadata"]["uid"] not in old]

    def create(self):
        if self.table.has_operators:
            [folder] = self.table.rendered.glob(f"jobs/*/{self.name}")
            self.plane.sync(folder)
            return
        service = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {JOBSET_LABEL: self.name}}
        for data in (reference("v1", "Service", self.name, self.namespace) | {"spec": service}, *self._services()):
            self.plane.server.create(data).unwrap()
        for job in self.jobset["spec"]["replicatedJobs"]:
            self.plane.create_job(self.jobset, job["name"])

    def _services(self):
        return [it for it in self.table.objects(f"jobs/*/{self.name}") if it["kind"] == "Service"]

    def start(self):
        """Returns the pod to disturb, which is the last one on a GPU node, and its peers."""
        self.create()
        yield lambda: len(self.new_pods()) == self.size == self.table.addresses[self.name]
        self.first_pods = self.new_pods()
        victim = [pod for pod in self.first_pods if pod["metadata"]["name"].startswith(f"{self.name}-node-")][-1]
        return victim, [pod for pod in self.first_pods if pod is not victim]

    def exit(self, pods, code):
        """Ends the programs, and waits until each container has ended or has checked its peers three times."""
        containers = [self.container(pod) for pod in pods]
        for container in containers:
            container.exit(code)
        yield lambda: all(each.process.poll() is not None or each.checks >= 3 for each in containers)

    def let_time_pass(self):
        """The controllers act in much less time than lies between two checks, so no check is made while they do."""
        if not self.is_paused and not any(true_condition(job, "FailureTarget") for job in self.jobs):
            for pod in self.first_pods:
                self.container(pod).let_time_pass()

    def outcome(self):
        """Without JobSet's controller, this applies the JobSet's rules to the Jobs."""
        if self.table.has_operators:
            state = self.table.states.get(self.name)
            return {"Completed": COMPLETE, "Failed": FAILED}.get(state) or (
                len(self.new_pods()) == self.size and RESTARTED
            )
        if failures := [found for job in self.jobs if (found := true_condition(job, "Failed"))]:
            rule = self.jobset["spec"]["failurePolicy"]["rules"][0]
            assert rule["action"] == "RestartJobSetAndIgnoreMaxRestarts"
            [reason], [pattern] = rule["onJobFailureReasons"], rule["onJobFailureMessagePatterns"]
            return RESTARTED if all(it["reason"] == reason and pattern in it["message"] for it in failures) else FAILED
        done = {job["metadata"]["name"] for job in self.jobs if true_condition(job, "Complete")}
        targets = {f"{self.name}-{role}-0" for role in self.jobset["spec"]["successPolicy"]["targetReplicatedJobs"]}
        return COMPLETE if targets <= done else len(self.new_pods()) == self.size and RESTARTED


class Table:
    """Plays scenarios side by side. A scenario is a generator that yields each condition that it waits for."""

    def __init__(self, plane, rendered, objects, has_operators):
        self.plane, self.rendered, self.objects, self.has_operators = plane, rendered, objects, has_operators
        self.jobs, self.states, self.addresses = [], {}, Counter()

    def play(self, scenarios, patience=180):
        """Returns each run's outcome. A run that is stuck when nothing else has moved for a while has none."""
        waiting = {run: (steps, lambda: True) for run, steps in scenarios.items()}
        outcomes, moved = {}, time.monotonic()
        while waiting and time.monotonic() - moved < patience:
            self._observe()
            for run, (steps, condition) in list(waiting.items()):
                run.let_time_pass()
                if condition():
                    waiting[run], moved = (steps, next(steps, None)), time.monotonic()
                    if waiting[run][1] is None:
                        outcomes[run.name] = run.outcome()
                        del waiting[run]
            time.sleep(0.5)
        return outcomes

    def _observe(self):
        self.plane.wait_for(lambda: True, "the pods' status")
        self.addresses = self.plane.kubelet.publish_addresses()
        self.jobs = self.plane.server.list("batch/v1", "Job")
        if self.has_operators:
            jobsets = self.plane.server.list(JOBSET_API, "JobSet")
            self.states = {it["metadata"]["name"]: it.get("status", {}).get("terminalState") for it in jobsets}
