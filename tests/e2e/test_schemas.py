"""The schema check against a real API server with the real CRDs, and `lint` on what that server prints."""

import random

import pytest

from tests.support.projects import DATA, diagnostics, load_objects
from traingen.base.data import clone, format_path
from traingen.base.diagnostics import Mark
from traingen.catalog.profiles import profiles
from traingen.kube.model import Settings
from traingen.kube.resource import Resource
from traingen.kube.schema.check import check_schema

MUTATIONS = 600
# No webhook runs here, so these are kinds that no webhook rewrites on a real cluster either.
KINDS = ("TrainingRuntime", "ClusterTrainingRuntime", "LocalQueue", "Topology", "Cohort", "Application", "Subscription")
VALUES = (None, "", "Text_", "x" * 300, "16GB", "Gi", 0, -1, 0.5, True, [], {}, ["a"], [None], [{}], {"a": "b"})
# How the server words a refusal by the structure of a schema, as opposed to one by a CEL rule.
STRUCTURAL = (
    *("typed patch", "in body", "Required value", "Unsupported value", "Too long", "Too many", "Duplicate value"),
    *("not declared in schema", "expected ", "duplicate entries", "associative list"),
)


def samples():
    objects = (it for file in sorted(DATA.glob("conformance/[aqe]*/**/*.yaml")) for it in read(file))
    return {kind: list(group.values()) for kind, group in by_kind(objects).items()}


def read(file):
    return [] if file.stem.startswith("yaml-") else load_objects(file.read_text())


def by_kind(objects):
    kinds = {}
    for it in objects:
        if it["kind"] in KINDS and "spec" in it:
            kinds.setdefault(it["kind"], {})[repr(it["spec"])] = it
    return kinds


def places(value, path):
    for step, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, (*path, step)
        yield from places(item, (*path, step))


def mutate(data, chance):
    holder, path = chance.choice([(data, ("spec",)), *places(data["spec"], ("spec",))])
    action = chance.choice(("set", "set", "set", "remove", "add"))
    if action == "set":
        holder[path[-1]] = value = clone(chance.choice(VALUES))
        action = f"set to {value!r:.20}"
    elif action == "remove":
        del holder[path[-1]]
    elif isinstance(holder, list):
        holder.append(clone(holder[path[-1]]))
    else:
        holder[f"{path[-1]}x"] = clone(holder[path[-1]])
    return f"{data['kind']} {format_path(path)}: {action}"


@pytest.mark.parametrize("profile", ["trainer-2.1", "trainer-2.3"])
def test_the_schema_check_refuses_what_the_server_refuses(apiserver_for, profile):
    server, chance, kinds = apiserver_for(profile), random.Random(profile), samples()
    namespace, settings = server.namespace(), Settings(profiles()[profile])
    weighted = [*kinds, *["TrainingRuntime"] * len(kinds)]
    disagreements, refusals = [], 0
    for _ in range(MUTATIONS):
        data = clone(chance.choice(kinds[chance.choice(weighted)]))
        data["metadata"] = {"name": "mutated", **({"namespace": namespace} if "namespace" in data["metadata"] else {})}
        change = mutate(data, chance)
        findings = check_schema(Resource(data, lambda path: Mark("mutated")), settings)
        response = server.apply(data, dry_run=True)
        refusals += not response.ok
        missed = not findings and any(words in response.message for words in STRUCTURAL)
        if missed or (findings and response.ok):
            disagreements.append((change, response.message, [it.message for it in findings]))
    assert disagreements == []
    assert MUTATIONS // 4 < refusals < MUTATIONS * 9 // 10


@pytest.mark.parametrize("output", ["yaml", "json"])
def test_what_kubectl_get_prints_has_no_errors(apiserver_for, output):
    server = apiserver_for("trainer-2.3")
    namespace = server.namespace()
    pod = {"restartPolicy": "Never", "containers": [{"name": "node", "image": "registry.example.com/train:1.0"}]}
    job = {"template": {"spec": pod}}
    jobs = {"replicatedJobs": [{"name": "node", "template": {"spec": job}}]}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    specs = {
        "v1 Pod": pod,
        "v1 PersistentVolumeClaim": claim,
        "v1 Service": {"ports": [{"port": 80}]},
        "batch/v1 Job": job,
        "jobset.x-k8s.io/v1alpha2 JobSet": jobs,
        "trainer.kubeflow.org/v1alpha1 TrainingRuntime": {"mlPolicy": {"numNodes": 1}, "template": {"spec": jobs}},
        "trainer.kubeflow.org/v1alpha1 TrainJob": {"runtimeRef": {"kind": "TrainingRuntime", "name": "dumped"}},
        "kueue.x-k8s.io/v1beta2 LocalQueue": {"clusterQueue": "shared"},
    }
    for (api_version, kind), spec in ((key.split(), spec) for key, spec in specs.items()):
        metadata = {"name": "dumped", "namespace": namespace}
        server.apply({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}).unwrap()
    kinds = ",".join(key.split()[1] for key in specs)
    dump = server.kubectl("get", kinds, "-n", namespace, "-o", output, "--show-managed-fields").stdout
    dump += (
        "" if output == "json" else "---\n" + server.kubectl("get", "ns,clusterrole,flowschema", "-o", output).stdout
    )
    assert [it for it in diagnostics("lint", "-", stdin=dump) if it["severity"] == "error"] == []
