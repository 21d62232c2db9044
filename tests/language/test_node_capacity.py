"""A pod must fit a node with everything that is added to it, and default sizes leave room for those additions."""

import pytest

from tests.support.compiling import compile_job
from tests.support.projects import CLUSTER

SIDECAR = "{name: net, image: 'net:1', restartPolicy: Always, resources: {requests: {cpu: 4}, limits: {memory: 8Gi}}}"
POD = f"{{initContainers: [{SIDECAR}]}}"
RUNTIME = f"kind: Runtime\nname: own\nframework: torch\ndefaults: {{image: 'a:1', patch: {{pod: {POD}}}}}\n"
NATIVE = f"""\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {{name: own}}
spec:
  mlPolicy: {{numNodes: 1, torch: {{}}}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {{labels: {{trainer.kubeflow.org/trainjob-ancestor-step: trainer}}}}
            spec: {{template: {{spec: {{initContainers: [{SIDECAR}], containers: [{{name: node, image: 'a:1'}}]}}}}}}
"""
SANDBOX = """\
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: kata
overhead: {podFixed: {cpu: 4, memory: 8Gi}}
"""
PLAIN = CLUSTER.replace(", topology: {rack: example.com/rack}", "")
FABRIC = PLAIN.replace("memory: 1800Gi", f"memory: 1800Gi, fabric: {{patch: {{pod: {POD}}}}}")
SOURCES = {
    "fabric": ("", {}, FABRIC),
    "patch": (f"patch: {{pod: {POD}}}", {}, PLAIN),
    "runtime": ("runtime: own", {"runtimes/own.yaml": RUNTIME}, PLAIN),
    "native": ("runtime: own", {"runtimes/own.yaml": NATIVE}, PLAIN),
    "shared": ("runtime: own\nsharedRuntime: true", {"runtimes/own.yaml": RUNTIME}, PLAIN),
    "shared native": ("runtime: own\nsharedRuntime: true", {"runtimes/own.yaml": NATIVE}, PLAIN),
    "jobset": ("output: jobset", {}, FABRIC),
    "overhead": ("patch: {pod: {runtimeClassName: sandbox}}", {"overlays/prod/manifests/a.yaml": SANDBOX}, PLAIN),
}


def compile_with(root, source, sizes, team="nlp"):
    fields, files, cluster = SOURCES[source]
    return compile_job(root, f"program: train.py\n{sizes}\n{fields}\n", files, team, cluster=cluster)


def errors(compiled):
    return [(each.rule, each.message) for each in compiled.diagnostics if each.severity == "error"]


@pytest.mark.parametrize("source", SOURCES)
def test_additions_count_against_the_node(tmp_path, source):
    [(rule, message)] = errors(compile_with(tmp_path, source, "nodes: 2\ngpus: 8\ncpu: 184"))
    assert rule == "pod-too-large"
    assert message.endswith("asks for 188 of cpu; a node of pool h100 has 184")


@pytest.mark.parametrize("source", SOURCES)
def test_default_sizes_leave_room_for_additions(tmp_path, source):
    compiled = compile_with(tmp_path, source, "nodes: 2\ngpus: 8")
    if source.startswith("shared"):
        resources = compiled.one("TrainJob")["spec"]["trainer"]["resourcesPerNode"]
    else:
        resources = compiled.container()["resources"]
    assert (str(resources["requests"]["cpu"]), resources["requests"]["memory"]) == ("180", "1792Gi")


def test_two_half_node_pods_with_sidecars_share_a_node(tmp_path):
    compiled = compile_with(tmp_path, "fabric", "nodes: 16\ngpus: 4", team="lab")
    assert str(compiled.container()["resources"]["requests"]["cpu"]) == "88"


def test_sidecars_can_leave_too_few_nodes(tmp_path):
    compiled = compile_with(tmp_path, "fabric", "nodes: 9\ngpus: 4\ncpu: 92", team="lab")
    assert errors(compiled) == [("pool-too-small", "`node` needs 9 pods with 96 of cpu each, and pool h100 can hold 8")]
