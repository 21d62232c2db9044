"""What makes a run's outcome true: the wrapper around each program, its Service, and the failure policies."""

import json
import os
import subprocess

import pytest

from tests.support.compiling import Compiled, compile_job
from tests.support.projects import load_objects, make_project, traingen, write
from traingen.base.expansion import expand
from traingen.base.wrapper import is_wrapped, wrap

WEEK = "604800"
SERVICE = "services: {judge: {image: 'example.com/judge:1', command: [serve], port: 80}}"
NATIVE = """\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: native}
spec:
  mlPolicy: {numNodes: 1}
  template:
    spec:
      failurePolicy: {maxRestarts: 4, rules: [{name: always, action: RestartJobSet}]}
      replicatedJobs:
      - name: node
        template:
          metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
          spec: {template: {spec: {containers: [{name: node, image: "example.com/native:1", command: [train]}]}}}
"""


def peer_waits(compiled):
    """The most seconds that each role waits for its peers after a failure, or None if it has no wrapper."""
    commands = {role: compiled.full_argv(role) for role in compiled.jobs()}
    return {role: argv[4] if is_wrapped(argv) else None for role, argv in commands.items()}


@pytest.mark.parametrize("output", ["trainjob", "jobset"])
@pytest.mark.parametrize(
    ("fields", "waits"),
    [
        ("program: /t.py", {"node": "0"}),
        ("program: /t.py\nnodes: 2\nbefore: [{name: prep, command: [prep]}]", {"prep": "0", "node": WEEK}),
        ("program: /t.py\nruntime: mpi-distributed", {"node": "60", "launcher": WEEK}),
        (f"program: /t.py\n{SERVICE}", {"judge": "60", "node": "3600"}),
        ("patch: {container: {command: [train]}}", {"node": "0"}),
        ("nodes: 2", {"node": None}),
        ("command: [/train]\nnodes: 2\nshell: false", {"node": None}),
        ("command: [/train]\nimage: gcr.io/distroless/python3:nonroot", {"node": None}),
        ("command: [/train]\nimage: gcr.io/distroless/python3:debug-nonroot", {"node": "0"}),
        ("command: [/train]\nimage: cgr.dev/chainguard/pytorch:2\nshell: true", {"node": "0"}),
    ],
)
def test_each_program_is_wrapped_and_waits_only_if_it_has_peers(tmp_path, output, fields, waits):
    compiled = compile_job(tmp_path, f"output: {output}\n{fields}")
    assert peer_waits(compiled) == waits
    services = [it["metadata"]["name"] for it in compiled.objects("job") if it["kind"] == "Service"]
    assert services == (["job-ready-pods"] if set(waits.values()) - {None, "0"} else [])


def test_a_job_on_a_shared_runtime_carries_the_wrapper(tmp_path):
    compiled = compile_job(tmp_path, "program: /t.py\nnodes: 2\nsharedRuntime: true\ngpus: 1")
    assert compiled.one("TrainJob")["spec"]["trainer"]["command"][4:] == [WEEK, "job", "torchrun", "/t.py"]
    assert compiled.one("Service")["spec"]["selector"] == {"jobset.sigs.k8s.io/jobset-name": "job"}


def test_a_native_runtimes_command_is_wrapped_and_its_rules_see_no_disruption(tmp_path):
    compiled = compile_job(tmp_path, "runtime: native", {"runtimes/native.yaml": NATIVE})
    assert compiled.full_argv()[4:] == ["0", "job", "train"]
    policy = compiled.jobset()["spec"]["failurePolicy"]
    assert (policy["maxRestarts"], [rule["name"] for rule in policy["rules"]]) == (4, ["disrupted", "always"])


def test_a_local_run_reports_a_crash_without_waiting_for_peers(tmp_path, monkeypatch):
    compile_job(tmp_path, "runtime: plain\nnodes: 2\ncommand: [sh, -c, 'exit 7']")
    monkeypatch.setenv("TRAINGEN_STATE", str(tmp_path / "state"))
    result = traingen("-C", tmp_path, "local", "run", "job", "--backend", "process")
    assert result.exit_code == 7
    assert "checking whether another pod" not in result.output


def test_a_job_without_the_wrapper_waits_for_all_its_pods(tmp_path):
    job = compile_job(tmp_path, "nodes: 2").jobs()["node"]["template"]["spec"]
    assert (job.get("backoffLimit"), job["backoffLimitPerIndex"]) == (None, 0)


@pytest.mark.parametrize(
    ("fields", "rules"),
    [
        ("fatalExitCodes: [42, 143]\nprogram: /t.py", ["exit-code-of-disruption"]),
        ("fatalExitCodes: [137]\nprogram: /t.py", ["exit-code-of-disruption"]),
        ("fatalExitCodes: [1]", ["exit-code-of-disruption"]),
        ("fatalExitCodes: [1]\nprogram: /t.py", []),
        ("command: train\nshell: false", ["field-conflict"]),
        ("setup: [make]\ncommand: [/train]\nshell: false", ["field-conflict"]),
    ],
)
def test_fields_that_would_make_the_outcome_false_are_refused(tmp_path, fields, rules):
    found = compile_job(tmp_path, f"{fields}\nruntime: plain").diagnostics
    assert [(each.rule, each.line) for each in found] == [(rule, 4) for rule in rules]


def test_a_run_cannot_take_the_name_of_anothers_service(tmp_path):
    other = {"specs/other.yaml": "kind: TrainingJob\nname: job-ready-pods\nteam: nlp\n"}
    found = compile_job(tmp_path, "program: /t.py\nnodes: 2", other).diagnostics
    assert [each.rule for each in found] == ["object-rendered-twice"]


@pytest.mark.parametrize("fields", ["command: [/train]\nenv: {a.b: c}", "command: [/train]\nshell: false", "args: [a]"])
def test_import_reads_the_rendered_objects_back(tmp_path, fields):
    before = compile_job(tmp_path / "a", f"runtime: plain\noutput: jobset\nnodes: 2\n{fields}")
    root = make_project(tmp_path / "b", {"old.yaml": "\n---\n".join(map(json.dumps, before.objects("job")))})
    result = traingen("-C", root, "import", root / "old.yaml")
    assert "not imported" not in result.stderr
    [spec] = load_objects(result.stdout)
    assert "safe-to-forcefully-delete" not in result.stdout and "job" not in spec.get("patch", {})
    after = Compiled(write(root, {"specs/job.yaml": result.stdout}))
    assert after.full_argv() == before.full_argv()


def run_wrapped(command, wait=0, env=None, **options):
    env = {"PATH": os.environ["PATH"], **(env or {})}
    argv = [expand(word, env) for word in wrap(command, "job", wait, env)]
    return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60, **options)


def test_the_program_keeps_its_input_variables_and_signals():
    assert run_wrapped(["cat"], input="rows").stdout == "rows"
    assert run_wrapped(["printenv", "a.b", "code"], env={"a.b": "1 2", "code": "3"}).stdout == "1 2\n3\n"
    assert run_wrapped(["sh", "-c", "kill -INT $$$$"]).returncode == 130


@pytest.mark.parametrize(
    ("ready", "wait", "checks"),
    [("2 2", 0, 0), ("2 2", 900, 2), ("0 0", 900, 2), ("2 1 1 2 2", 900, 5), ("1 1 1 1", 90, 3)],
)
def test_a_failed_pod_keeps_its_code_and_stays_while_a_peer_is_not_ready(tmp_path, ready, wait, checks):
    """`ready` is the number of the run's two pods that are ready at each check."""
    programs = {
        "sleep": "#!/bin/sh\necho >>checks\n",
        "getent": f"""#!/bin/sh
            case $2 in job) n=2 ;; job-ready-pods) n=$(echo {ready} | cut -d' ' -f$(wc -l <checks)) ;; esac
            seq $n | sed 's/$/ STREAM/'""",
    }
    write(tmp_path, programs | {"checks": ""})
    for name in programs:
        (tmp_path / name).chmod(0o755)
    result = run_wrapped(["sh", "-c", "exit 7"], wait, {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, cwd=tmp_path)
    assert (result.returncode, len((tmp_path / "checks").read_text())) == (7, checks)
