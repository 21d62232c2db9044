"""The model against a real API server's dry run, over seeded mutations.

`TRAINGEN_SEED` and `TRAINGEN_MUTATIONS` choose other and more of them.
"""

import json
import os
from collections import Counter
from http.client import RemoteDisconnected

import pytest

from tests.support.apiserver import reference, wait_for
from tests.support.core_cases import cases
from tests.support.mutation import CLUSTER, NAMESPACES, other_objects, workloads
from traingen.base.diagnostics import Mark
from traingen.catalog.profiles import default_profile
from traingen.kube import checker
from traingen.kube.model import ClusterModel, Settings
from traingen.kube.resource import Resource

SEED = int(os.environ.get("TRAINGEN_SEED", "1"))
MUTATIONS = int(os.environ.get("TRAINGEN_MUTATIONS", "2400"))


def resource(data):
    return Resource(data, lambda path: Mark("mutated.yaml"))


def prepare(server, stack):
    """Puts the same objects on the server and in a world."""
    objects = CLUSTER + [reference("v1", "ServiceAccount", "trainer", namespace) for namespace in NAMESPACES]
    for data in objects:
        if data["kind"] == "Namespace":
            server.namespace(data["metadata"]["name"], data["metadata"].get("labels"))
        elif (stored := server.apply(data).unwrap())["kind"] == "ResourceQuota":
            hard = stored["spec"]["hard"]
            server.patch_status(data, {"hard": hard, "used": dict.fromkeys(hard, "0")}).unwrap()
    # Admission reads from caches, which follow a moment later.
    spec = {"serviceAccountName": "trainer", "containers": [{"name": "a", "image": "a"}]}
    probe = reference("v1", "Pod", "probe", NAMESPACES[-1]) | {"spec": spec}
    wait_for(lambda: "quota" in server.create(probe, dry_run=True).message, "admission to see the quotas")
    return ClusterModel(Settings(stack, complete=True), map(resource, objects))


def refusal(server, data):
    """Why the server refuses the object, or the pod that its controller would make; empty if it takes both."""
    try:
        response = server.apply(data, dry_run=True)
    except RemoteDisconnected:  # 1.34 panics on a success policy in an indexed Job without `completions`
        return "the server gave up on the request"
    if response.ok:  # each way of sending it refuses a few things that the other lets through
        response = server.create(data, dry_run=True)
    if response.ok and data["kind"] in ("Job", "Deployment"):
        template = response.body["spec"]["template"]
        metadata = template.get("metadata", {}) | {"name": "pod", "namespace": data["metadata"]["namespace"]}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
        response = server.create(pod, dry_run=True)
    return response.message


def compare(server, model, mutations):
    """Counts the verdicts, and describes each disagreement."""
    verdicts, disagreements = Counter(), []
    for data, edits in mutations:
        theirs = refusal(server, data)
        found = map(checker.to_diagnostic, checker.check([resource(data)], model).findings)
        ours = [f"{it.rule} at {it.path}: {it.message}" for it in found if it.severity == "error"]
        verdicts["refused" if theirs else "accepted"] += 1
        if bool(theirs) != bool(ours):
            disagreements.append(f"{edits}\n  server: {theirs}\n  model: {ours}\n  {json.dumps(data)}")
    return verdicts, disagreements


@pytest.fixture(scope="module")
def model(apiserver):
    return prepare(apiserver, default_profile())


@pytest.mark.parametrize(("mutations", "number"), [(workloads, MUTATIONS), (other_objects, MUTATIONS // 3)])
def test_the_model_gives_the_servers_verdict(apiserver, model, mutations, number):
    verdicts, disagreements = compare(apiserver, model, mutations(SEED, number))
    print(dict(verdicts))
    assert not disagreements, f"{len(disagreements)} disagreements:\n" + "\n".join(disagreements[:20])
    assert min(verdicts["accepted"], verdicts["refused"]) > number / 4


def test_the_table_of_cases_gives_the_servers_verdict(apiserver):
    for case in cases():
        if case.model is None and case.kubernetes is None and case.data["metadata"]["name"]:
            assert bool(refusal(apiserver, case.data)) == (case.says or "").startswith("error"), case
