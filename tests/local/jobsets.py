"""JobSets written by hand, and a run of one in this process."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from traingen.base.log_line import RUNNER
from traingen.local import keeper
from traingen.local.log import Log, read_log
from traingen.local.plan import make_plan
from traingen.local.runs.launch import Choices, Launch
from traingen.local.scheduler import RunOutcome, Scheduler
from traingen.local.store import RunFolder

RANK = {"fieldRef": {"fieldPath": "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}


def container(name, script=None, env=None, **fields):
    """`script` goes to the shell as it is. A dict in `env` is a `valueFrom`."""
    command = {"command": ["sh", "-c", script.replace("$", "$$")]} if script else {}
    entries = [{"name": k, "valueFrom" if isinstance(v, dict) else "value": v} for k, v in (env or {}).items()]
    return {"name": name, "image": "example.com/app:1", **command, "env": entries, **fields}


def role(name, script=None, *, pods=1, after=None, job=None, pod=None, env=None, **fields):
    main = container(name, script, {"RANK": RANK, **(env or {})}, **fields)
    spec = {"parallelism": pods, "completions": pods, "backoffLimit": 0, **(job or {})}
    spec["template"] = {"spec": {"restartPolicy": "Never", "containers": [main], **(pod or {})}}
    depends = [{"name": other, "status": status} for other, status in (after or {}).items()]
    return {"name": name, "replicas": 1, "dependsOn": depends, "template": {"spec": spec}}


def service_env(name, port):
    return {f"{name.upper()}_HOST": f"demo-{name}-0-0.demo", f"{name.upper()}_PORT": str(port)}


def service(name, port, script=None, **fields):
    probe = {"tcpSocket": {"port": port}}
    return role(
        name, script, env=service_env(name, port), ports=[{"containerPort": port}], readinessProbe=probe, **fields
    )


def jobset(*roles, **spec):
    success = {"operator": "All", "targetReplicatedJobs": [roles[-1]["name"]]}
    spec = {"replicatedJobs": list(roles), "successPolicy": success, **spec}
    return {"kind": "JobSet", "metadata": {"name": "demo", "namespace": "lab"}, "spec": spec}


def config_map(name, **fields):
    return {"kind": "ConfigMap", "metadata": {"name": name}, **fields}


def launch(*objects, engine=None, environ=None, kept=(), **choices):
    return Launch(make_plan(objects, kept), Path.cwd(), Choices(engine, {**os.environ, **(environ or {})}, **choices))


class Ran(NamedTuple):
    outcome: RunOutcome
    lines: list
    folder: Path

    def of(self, source):
        return [text for name, text in self.lines if name == source]

    @property
    def said(self):
        return self.of(RUNNER)


def run(*objects, stop_at=None, **choices):
    """Runs to the end, or until the log holds `stop_at`."""
    launched = launch(*objects, **choices)
    assert launched.check() == []
    folder, lock = RunFolder.create("demo", {"project": "", "kept": {}})
    log, deadline = Log(folder.log, launched.setup.secrets.to_mask()), time.monotonic() + 60

    def watch():
        scheduler.stop |= bool(stop_at) and stop_at in folder.log.read_text()
        scheduler.kill |= time.monotonic() > deadline

    scheduler = Scheduler(launched.setup.plan, launched.backend, log, watch)
    with lock:
        launched.backend.open(folder.path, log)
        try:
            outcome = scheduler.run()
        finally:
            launched.backend.close()
            log.close()
    assert not scheduler.kill, folder.log.read_text()
    return Ran(outcome, [line for lines in read_log(folder.log) for line in lines], folder.path)


def alive(pid):
    return int(pid) in keeper.processes(int(pid))


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result
