import json

import pytest

from tests.support.projects import CLUSTER, PROJECT, diagnostics, make_project, traingen, write
from traingen.catalog.profiles import default_profile
from traingen.commands.expand import expand_manifests
from traingen.commands.lint import lint

RUNTIME = """\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: plain}
spec:
  mlPolicy: {numNodes: 1}
  template:
    spec:
      replicatedJobs:
      - name: node
        template:
          metadata:
            labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
          spec:
            template:
              spec:
                containers:
                - name: node
                  image: registry.example.com/train:1.0
                  resources:
                    requests: {cpu: 4}
"""
TRAINJOB = """\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: train}
spec:
  runtimeRef: {name: plain}
  trainer:
    numNodes: 2
"""
QUEUED = TRAINJOB.replace("{name: train}", "{name: train, labels: {kueue.x-k8s.io/queue-name: training}}")
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path, {"runtime.yaml": RUNTIME, "job.yaml": TRAINJOB})


def found(*args, stdin=None):
    return [
        f"{it['file']}:{it['line']} {it['severity']} {it['rule']}" for it in diagnostics("lint", *args, stdin=stdin)
    ]


def test_sound_manifests_pass_and_the_summary_names_the_releases():
    result = traingen("lint", ".", "--profile", "trainer-2.1", "--strict")
    assert (result.exit_code, result.stderr) == (0, "")
    assert (
        result.stdout
        == "read 2 objects for profile trainer-2.1 (Kubernetes 1.34, Trainer 2.1, JobSet 0.11, Kueue 0.16)\n"
    )


def test_the_summary_says_what_was_not_checked(folder):
    others = {
        "values.yaml": "replicas: 2\n",
        "ray.yaml": "apiVersion: ray.io/v1\nkind: RayJob\nmetadata: {name: a}\n",
        "argo.yaml": "apiVersion: argoproj.io/v1beta1\nkind: ArgoCD\nmetadata: {name: a}\nspec: {server: {a: 1}}\n",
        "bad.yaml": CONFIG_MAP + "data: {a: 1}\n",
    }
    write(folder, others)
    result = traingen("lint", "job.yaml", *others)
    assert result.exit_code == 1
    assert result.stdout.splitlines()[1:] == [
        "not checked: 1 file or document that is no manifest",
        "not checked: 1 object of a kind with no schema (RayJob.ray.io)",
        "not checked: all but the schema of 1 object that the API server refuses",
        "not checked: the pods of 1 TrainJob (job.yaml:1)",
        "not checked: 1 reference to an object that is not among the manifests",
        "not checked: the inside of `spec.server` in ArgoCD",
    ]


def test_a_missing_object_is_a_note_unless_the_manifests_are_complete():
    assert found("job.yaml") == ["job.yaml:5 note reference-missing"]
    assert found("job.yaml", "--complete") == ["job.yaml:5 error reference-missing"]


def test_an_object_with_a_fault_is_not_also_reported_as_missing(folder):
    write(folder, {"runtime.yaml": RUNTIME.replace("numNodes", "nodes")})
    assert found(".", "--complete") == ["runtime.yaml:5 error manifest-unknown-field"]
    write(folder, {"runtime.yaml": RUNTIME + "kind: ClusterTrainingRuntime\n"})
    assert found(".", "--complete") == ["job.yaml:5 note reference-missing", "runtime.yaml:21 error duplicate-key"]


def test_a_fault_of_the_pods_stands_in_the_trainjob_and_names_the_runtimes_line(folder):
    mount = "                  volumeMounts: [{name: data, mountPath: /data}]\n"
    write(folder, {"runtime.yaml": RUNTIME + mount})
    (error,) = (it for it in diagnostics("lint", ".") if it["severity"] == "error")
    assert (error["file"], error["line"], error["path"]) == ("job.yaml", 5, "spec.runtimeRef")
    assert error["details"][-1] == "from ClusterTrainingRuntime `plain` (runtime.yaml:21)"


PATCH = """\
  runtimePatches:
  - manager: example.com/team
    trainingRuntimeSpec:
      template:
        spec:
          replicatedJobs:
          - name: node
            template: {spec: {template: {spec: {nodeSelector: {a: "b c"}}}}}
"""
OVERRIDE = '  podTemplateOverrides:\n  - targetJobs: [{name: node}]\n    spec: {nodeSelector: {a: "b c"}}\n'


@pytest.mark.parametrize(
    ("fields", "profile", "line"),
    [
        ("    env:\n    - {name: A, value: a}\n    - {name: A=, value: a}\n", "trainer-2.3", 10),
        ("    resourcesPerNode:\n      limits: {nvidia.com/gpu: 500m}\n", "trainer-2.1", 9),
        (PATCH, "trainer-2.3", 15),
        (OVERRIDE, "trainer-2.1", 10),
    ],
)
def test_a_fault_that_the_trainjob_brings_stands_at_its_own_line(folder, fields, profile, line):
    write(folder, {"job.yaml": TRAINJOB + fields})
    errors = [it for it in diagnostics("lint", ".", "--profile", profile) if it["severity"] == "error"]
    assert {(it["file"], it["line"]) for it in errors} == {("job.yaml", line)}


def test_the_same_object_twice_is_a_warning_that_strict_fails():
    twice = f"{CONFIG_MAP}---\n{CONFIG_MAP.replace('name: a', 'name: a, namespace: default')}"
    (warning,) = diagnostics("lint", "-", stdin=twice)
    assert (warning["rule"], warning["line"]) == ("object-repeated", 7)
    assert warning["message"] == "ConfigMap `a` is also defined at <stdin>:1; the last one wins"
    assert [traingen("lint", "-", *flags, stdin=twice).exit_code for flags in ([], ["--strict"])] == [0, 1]
    assert found("-", "-n", "other", stdin=twice) == ["<stdin>:3 note reference-missing"]


def test_standard_input_gets_excerpts_and_may_be_empty():
    assert "4 | data: {a: on}" in traingen("lint", "-", stdin=CONFIG_MAP + "data: {a: on}\n").stderr
    assert found("-", stdin="") == ["<stdin>:1 warning no-manifests"]


def test_previous_judges_the_update_and_says_when_it_cannot(folder):
    write(folder, {"new.yaml": TRAINJOB.replace("numNodes: 2", "numNodes: 3"), "broken.yaml": TRAINJOB + "  a: b\n"})
    old = ("--previous", "runtime.yaml", "--previous")
    assert traingen("lint", "runtime.yaml", "job.yaml", *old, "job.yaml").exit_code == 0
    assert [it.split()[:2] for it in found("runtime.yaml", "new.yaml", *old, "-", stdin=TRAINJOB)] == [
        ["new.yaml:7", "error"]
    ]
    assert found("runtime.yaml", "new.yaml", *old, "broken.yaml") == ["broken.yaml:8 warning previous-unreadable"]


def test_previous_says_when_nothing_was_compared():
    summary = traingen("lint", "runtime.yaml", "--previous", "job.yaml").stdout
    assert "not checked: the update, since no object is among both the old and the new manifests" in summary


def test_a_cluster_of_the_project_brings_its_queues(folder):
    make_project(folder / "project")
    write(folder, {"job.yaml": QUEUED})
    args = ("lint", "runtime.yaml", "job.yaml", "-C", "project", "--cluster", "prod", "-n", "nlp")
    (workload,) = json.loads(traingen(*args, "--format", "json").stdout)["workloads"]
    assert (workload["namespace"], workload["name"], workload["verdict"]) == ("nlp", "train", "fits")
    assert [(it["name"], it["count"], it["usage"]) for it in workload["podSets"]] == [("node", 2, {"cpu": "8"})]
    write(folder, {"job.yaml": QUEUED.replace("numNodes: 2", "numNodes: 2000")})
    result = traingen(*args)
    assert (result.exit_code, result.stdout.splitlines()[0]) == (1, "nlp/train: is never admitted")


def test_a_cluster_of_the_project_brings_its_runtimes(folder):
    runtime = "kind: Runtime\nname: plain\nframework: plain\ndefaults: {image: registry.example.com/train:1.0}\n"
    make_project(folder, {"runtimes/plain.yaml": runtime})
    result = traingen("lint", "job.yaml", "--cluster", "prod", "-n", "lab", "--complete")
    assert (result.exit_code, "not checked" in result.stdout) == (0, False)


def test_the_projects_rule_levels_and_its_faults_count_with_a_cluster(folder):
    make_project(folder, {"traingen.yaml": PROJECT + "rules: {object-repeated: error}\n"})
    twice = f"{CONFIG_MAP}---\n{CONFIG_MAP}"
    assert found("-", "--cluster", "prod", stdin=twice) == ["<stdin>:7 error object-repeated"]
    assert found("-", stdin=twice) == ["<stdin>:7 warning object-repeated"]
    write(folder, {"overlays/prod/cluster.yaml": CLUSTER.replace("trainer-2.3", "trainer-9")})
    assert [it.split()[:2] for it in found("job.yaml", "--cluster", "prod")] == [
        ["overlays/prod/cluster.yaml:2", "error"]
    ]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["absent.yaml"], "there is no file or folder absent.yaml"),
        (["-", "--previous", "-"], "standard input can be read only once"),
        ([".", "--profile", "trainer-2.1", "--cluster", "prod"], "give --profile or --cluster, not both"),
        ([".", "--cluster", "prd"], "there is no cluster `prd`; did you mean `prod`?"),
        ([".", "-n", "Team"], "the namespace `Team` must hold only lower-case letters"),
    ],
)
def test_wrong_usage(folder, args, message):
    make_project(folder)
    result = traingen("lint", *args)
    assert result.exit_code == 2
    assert message in result.stderr


def expanded(*paths):
    objects, report, _ = expand_manifests(paths, default_profile())
    return [it["kind"] for it in objects], [f"{it.file}:{it.line} {it.rule}: {it.message}" for it in report]


def test_expand_gives_the_jobset_or_the_reason(folder):
    assert expanded(".") == (["JobSet"], [])
    assert expanded("job.yaml") == (
        [],
        [
            "job.yaml:5 nothing-to-expand: the runtime `plain` is not among these manifests, "
            "so `train` cannot be expanded"
        ],
    )
    assert expanded("runtime.yaml") == (
        [],
        ["runtime.yaml:1 nothing-to-expand: there is no TrainJob among these manifests"],
    )
    write(folder, {"runtime.yaml": RUNTIME.replace("numNodes", "nodes")})
    assert expanded(".") == ([], ["runtime.yaml:5 manifest-unknown-field: `spec.mlPolicy` has no field `nodes`"])


@pytest.mark.parametrize(
    ("text", "previous", "rules"),
    [
        (f"{TRAINJOB}---\n{RUNTIME}", [], ["runtime-after-trainjob"]),
        (f"{TRAINJOB}---\n{RUNTIME}", ["runtime.yaml"], []),
        (f"{RUNTIME}---\n{TRAINJOB}", [], []),
        (
            f"{TRAINJOB}---\n" + RUNTIME.replace("plain}", "plain, annotations: {argocd.argoproj.io/sync-wave: '-1'}}"),
            [],
            [],
        ),
    ],
)
def test_a_runtime_must_be_applied_before_its_trainjob(text, previous, rules):
    report = lint(["-"], default_profile(), previous=previous, stdin=text.encode()).report
    assert [diagnostic.rule for diagnostic in report] == rules


def test_a_built_in_kind_without_rules_is_not_passed_off_as_checked():
    kinds = {"Ingress": "networking.k8s.io/v1", "ConfigMap": "v1", "ServiceAccount": "v1"}
    text = "---\n".join(f"apiVersion: {api}\nkind: {kind}\nmetadata: {{name: a}}\n" for kind, api in kinds.items())
    result = json.loads(traingen("lint", "--format", "json", "-", stdin=text).stdout)
    assert result["notChecked"] == ["all but the schema and metadata of Ingress"]
