"""What Argo CD deletes when objects leave git, and what it must leave on the cluster."""

import re

import pytest

from tests.support.projects import CLUSTER, load_objects
from tests.support.repositories import job

CLUSTER_FILE = "overlays/prod/cluster.yaml"
MANIFEST = "overlays/prod/manifests/object.yaml"
QUOTA = "    quota: {h100: {gpus: 32}, cpu: {cpu: 64, memory: 256Gi}}\n"
CLAIM = """\
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: corpus, namespace: nlp}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Ti}}}
"""


def annotation(item, name):
    return item["metadata"].get("annotations", {}).get(f"argocd.argoproj.io/{name}", "")


def synced(repo):
    """The objects in git, by their Application's folder, kind, namespace and name."""
    found = {}
    for path, content in repo.rendered("prod").items():
        folder = re.match(r"(?:teams|jobs)/[^/]+|queues|runtimes|manifests", path)
        if folder and path.endswith(".yaml"):
            (item,) = load_objects(content.decode())
            found[folder[0], item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]] = item
    return found


def merge(repo, files=None):
    """Releases an edit. Returns what Argo CD prunes, which goes by the live objects, and checks that `plan` said so."""
    live = synced(repo)
    repo.write(files or {})
    planned = {(each["kind"], each["name"]) for each in repo.json("plan")["objects"] if each["action"] == "remove"}
    repo.release()
    assert repo.is_fresh()
    gone = [key for key in live.keys() - synced(repo).keys() if not key[0].startswith("jobs/")]
    pruned = {(key[1], key[3]) for key in gone if "Prune=false" not in annotation(live[key], "sync-options")}
    assert {(kind, name) for kind, name in planned if kind != "Application"} == pruned
    return pruned


def skipped(repo):
    return {(key[1], key[3]) for key, item in synced(repo).items() if annotation(item, "hook") == "Skip"}


def release_unprotected(repo):
    """As the first release of traingen rendered these folders."""
    for folder in ("queues", "runtimes", "manifests"):
        for path in (repo.root / "rendered/prod" / folder).glob("*.yaml"):
            path.write_text(path.read_text().replace("Prune=false", "Validate=true"))
    repo.commit()


@pytest.mark.parametrize(
    ("text", "pruned"),
    [
        (CLAIM, False),
        ("{apiVersion: v1, kind: Namespace, metadata: {name: data}}", False),
        ("{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}}", False),
        ("{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db, namespace: nlp}}", False),
        ("{apiVersion: v1, kind: ConfigMap, metadata: {name: notes, namespace: nlp}}", True),
        (CLAIM.replace("nlp}", "nlp, annotations: {argocd.argoproj.io/sync-options: Prune=true}}"), True),
    ],
)
def test_a_manifest_that_holds_data_is_not_pruned(repo, text, pruned):
    repo.release({MANIFEST: text})
    assert ("Delete=false" in "".join(map(bytes.decode, repo.rendered("prod/manifests").values()))) != pruned
    assert bool(merge(repo, {MANIFEST: ""})) == pruned
    assert skipped(repo) == set()


def test_what_was_released_without_protection_is_not_pruned_by_the_upgrade(repo):
    repo.release({MANIFEST: CLAIM})
    release_unprotected(repo)
    cluster = CLUSTER.replace(", high: 1000", "") + "install: false\n"
    assert merge(repo, {MANIFEST: CLAIM.replace("nlp", "lab"), CLUSTER_FILE: cluster}) == set()
    assert skipped(repo) == {
        ("PersistentVolumeClaim", "corpus"),
        ("WorkloadPriorityClass", "high"),
        ("ClusterTrainingRuntime", "torch-distributed"),
    }


@pytest.mark.parametrize(
    ("team", "queues"),
    [
        (QUOTA + "    manage: {queue: false}\n", {("LocalQueue", "training")}),
        ("    clusterQueue: nlp\n", {("ClusterQueue", "nlp")}),
        ("    queue: training\n    manage: {queue: false}\n", {("LocalQueue", "training"), ("ClusterQueue", "nlp")}),
    ],
)
def test_a_queue_that_is_handed_over_is_neither_pruned_nor_applied(repo, team, queues):
    repo.replace(CLUSTER_FILE, QUOTA, team)
    plan = repo.json("plan")
    assert plan["quotas"] == []
    assert [each["rule"] for each in plan["diagnostics"]] == ["queue-pruned-on-handover"] * len(queues)
    assert merge(repo) == set()
    repo.run("archive", "sft")
    assert merge(repo) == set()
    assert skipped(repo) == queues
    assert merge(repo, {CLUSTER_FILE: CLUSTER}) == set()
    assert skipped(repo) == set()


def test_a_queue_that_moves_to_the_manifests_is_not_pruned_on_the_way(repo):
    queue = repo.read("rendered/prod/queues/clusterqueue-nlp.yaml")
    assert merge(repo, {MANIFEST: queue, CLUSTER_FILE: CLUSTER.replace(QUOTA, "    clusterQueue: nlp\n")}) == set()
    assert annotation(synced(repo)["manifests", "ClusterQueue", None, "nlp"], "hook") == ""


def test_a_queue_is_pruned_only_when_its_runs_have_ended(repo):
    renamed = CLUSTER.replace(QUOTA, QUOTA + "    queue: new\n    clusterQueue: new\n")
    assert merge(repo, {CLUSTER_FILE: renamed.replace("gpu: h100-80gb,", "gpu: h100-80gb, flavor: new,")}) == set()
    assert ("queues", "ResourceFlavor", None, "h100") in synced(repo)
    repo.run("archive", "sft")
    assert merge(repo) == {("LocalQueue", "training"), ("ClusterQueue", "nlp")}


def test_a_config_map_that_a_released_run_mounts_is_not_pruned(repo):
    notes = "{apiVersion: v1, kind: ConfigMap, metadata: {name: notes, namespace: lab}}"
    repo.release({MANIFEST: notes, "specs/read.yaml": job("read", "lab", mounts="{/notes: {configMap: notes}}")})
    assert merge(repo, {MANIFEST: notes.replace("lab", "nlp")}) == set()
    assert {key[2] for key in synced(repo) if key[0] == "manifests"} == {"lab", "nlp"}


def test_the_stock_runtimes_of_another_installation_are_not_overwritten(repo):
    def runtimes():
        return {key[3]: item["spec"] for key, item in synced(repo).items() if key[0] == "runtimes"}

    repo.release({"specs/old.yaml": job("old", "lab", sharedRuntime="true")})
    released = runtimes()["torch-distributed"]
    files = {CLUSTER_FILE: CLUSTER + "install: false\n", "specs/new.yaml": job("new", "lab", sharedRuntime="true")}
    assert merge(repo, files) == set()
    assert runtimes() == {"torch-distributed": released, "traingen-torch-distributed": released}
    assert repo.object("jobs/lab/new/trainjob-new.yaml")["spec"]["runtimeRef"]["name"] == "traingen-torch-distributed"
    repo.run("archive", "old")
    assert merge(repo) == set()
    assert list(runtimes()) == ["traingen-torch-distributed"]
