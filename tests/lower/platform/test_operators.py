import pytest
import yaml

from tests.support.clusters import EVERYTHING, lower
from traingen.catalog.operators import operators
from traingen.catalog.profiles import supported

OPENSHIFT = "openshift-ai-3.4"
NODE = "gpus: 1, cpu: 8, memory: 32Gi"
MIG = f"m: {{gpu: a30, {NODE}, mig: 1g.6gb}}"
MPS = f"s: {{gpu: l4, {NODE}, mps: 2}}"


def charts(lowered):
    sources = [app["spec"]["source"] for app in lowered.all("Application").values()]
    return {source["chart"]: source for source in sources if "chart" in source}


def kueue_config(lowered):
    return yaml.safe_load(
        charts(lowered)["kueue"]["helm"]["valuesObject"]["managerConfig"]["controllerManagerConfigYaml"]
    )


def test_openshift_subscribes_to_pinned_channels(tmp_path):
    lowered = lower(tmp_path, "", OPENSHIFT)
    assert {name: it["spec"]["channel"] for name, it in lowered.all("Subscription").items()} == {
        "nfd": "stable",
        "openshift-cert-manager-operator": "stable-v1",
        "gpu-operator-certified": "v26.7",
        "job-set": "stable-v1.0",
        "kueue-operator": "stable-v1.3",
        "rhods-operator": "stable-3.4",
    }
    own = [name for name, it in lowered.all("OperatorGroup").items() if it["spec"] == {"targetNamespaces": [name]}]
    assert own == ["openshift-nfd", "nvidia-gpu-operator", "openshift-jobset-operator"]
    assert charts(lowered) == {}


@pytest.mark.parametrize(("body", "kueue"), [("", {"kueue": "Removed"}), ("install: {kueue: false}", {})])
def test_openshift_ai_gets_trainer_and_loses_nothing_else(tmp_path, body, kueue):
    components = lower(tmp_path, body, OPENSHIFT).spec("DataScienceCluster")["components"]
    states = {name: it["managementState"] for name, it in components.items()}
    assert states == {"trainer": "Managed", "trainingoperator": "Removed", **kueue}


def test_red_hats_kueue_is_configured(tmp_path):
    assert lower(tmp_path, EVERYTHING, OPENSHIFT).spec("Kueue")["config"] == {
        "integrations": {"frameworks": ["BatchJob", "JobSet", "TrainJob"]},
        "preemption": {"preemptionPolicy": "FairSharing"},
        "gangScheduling": {"policy": "ByWorkload", "byWorkload": {"admission": "Parallel"}},
    }
    plain = lower(tmp_path, "versions: {trainer: none}\nkueue: {podsReadyTimeout: 30m}", OPENSHIFT)
    assert plain.spec("Kueue")["config"] == {"integrations": {"frameworks": ["BatchJob", "JobSet"]}}


@pytest.mark.parametrize(
    ("profile", "pins"),
    [
        ("trainer-2.1", ("2.1.0", "0.11.1", "0.16.9")),
        ("trainer-2.2", ("2.2.1", "0.11.1", "0.19.2")),
        ("trainer-2.3", ("2.3.0", "0.12.0", "0.19.2")),
    ],
)
def test_kubernetes_gets_pinned_charts(tmp_path, profile, pins):
    found = charts(lower(tmp_path, "", profile))
    assert tuple(found[chart]["targetRevision"] for chart in ("kubeflow-trainer", "jobset", "kueue")) == pins
    assert found["kubeflow-trainer"]["helm"]["valuesObject"] == {
        "image": {"tag": f"v{pins[0]}"},
        "jobset": {"install": False},
    }
    assert found["gpu-operator"]["helm"]["valuesObject"]["clusterPolicy"] == {"deployCR": False}


@pytest.mark.parametrize("part", ["trainer", "jobset", "kueue"])
def test_every_known_release_has_a_chart(part):
    assert all(operators(False)[part].pin(version) for version in supported(part))


@pytest.mark.parametrize("profile", [OPENSHIFT, "trainer-2.3"])
def test_install_false_leaves_no_operator(tmp_path, profile):
    lowered = lower(tmp_path, "install: false", profile)
    assert [folder for folder, _ in lowered.objects if folder.startswith("platform")] == []
    assert list(lowered.all("Application")) == ["prod-root", "prod-queues", "prod-runtimes", "prod-manifests"]


@pytest.mark.parametrize(
    ("profile", "kueue", "timeout", "expected"),
    [
        ("trainer-2.1", "0.14", "1d", {"enable": True, "timeout": "24h", "recoveryTimeout": "30m"}),
        ("trainer-2.1", "0.16", "90s", {"timeout": "90s", "recoveryTimeout": "90s"}),
        ("trainer-2.1", "0.16", "null", {"timeout": "87600h", "recoveryTimeout": "30m"}),
        ("trainer-2.1", "0.16", "none", None),
        ("trainer-2.3", "0.19", "none", None),
        ("trainer-2.3", "0.19", "null", {"timeout": "24h", "recoveryTimeout": "30m"}),
    ],
)
def test_kueues_chart_gets_the_limit_on_waiting_for_pods(tmp_path, profile, kueue, timeout, expected):
    config = kueue_config(
        lower(tmp_path, f"versions: {{kueue: {kueue}}}\nkueue: {{podsReadyTimeout: {timeout}}}", profile)
    )
    assert config.get("waitForPodsReady") == (expected and {**expected, "blockAdmission": False})
    assert ("DisableWaitForPodsReady" in config["featureGates"]) == ((kueue, timeout) == ("0.19", "none"))
    assert "fairSharing" not in config


@pytest.mark.parametrize(
    ("profile", "kueue", "turned_on"),
    [
        ("trainer-2.1", "0.14", []),
        ("trainer-2.1", "0.15", ["FailureRecoveryPolicy", "TASReplaceNodeOnNodeTaints"]),
        ("trainer-2.1", "0.16", ["FailureRecoveryPolicy", "TASReplaceNodeOnNodeTaints"]),
        ("trainer-2.3", "0.19", ["FailureRecoveryPolicy"]),
    ],
)
def test_kueue_gets_only_gates_that_its_release_knows(tmp_path, profile, kueue, turned_on):
    config = kueue_config(lower(tmp_path, f"versions: {{kueue: {kueue}}}", profile))
    assert config["featureGates"] == {"ReclaimablePods": False, **dict.fromkeys(turned_on, True)}


def test_the_gates_are_listed_for_a_kueue_that_someone_else_installs(tmp_path):
    files = lower(tmp_path, "install: {kueue: false}\nteams: {t: {clusterQueue: theirs}}").files
    assert "ReclaimablePods: false" in files["bootstrap/prerequisites.txt"]


def test_a_weight_turns_fair_sharing_on(tmp_path):
    assert kueue_config(lower(tmp_path, EVERYTHING))["fairSharing"]["preemptionStrategies"]


@pytest.mark.parametrize("profile", [OPENSHIFT, "trainer-2.3"])
def test_the_cluster_policy_has_images_only_where_the_operator_has_none(tmp_path, profile):
    spec = lower(tmp_path, EVERYTHING, profile).spec("ClusterPolicy")
    for operand in ("driver", "toolkit", "devicePlugin", "gfd", "dcgm", "dcgmExporter", "migManager"):
        assert ({"repository", "image", "version"} <= spec[operand].keys()) == (profile != OPENSHIFT)
    assert (spec["driver"]["rdma"], spec["driver"]["kernelModuleType"]) == ({"enabled": True}, "open")
    assert spec["dcgmExporter"]["serviceMonitor"] == {"enabled": True}
    assert [it["key"] for it in spec["daemonsets"]["tolerations"]] == ["nvidia.com/gpu", "dedicated"]


def test_an_older_gpu_operator_is_told_the_container_runtime(tmp_path):
    lowered = lower(tmp_path, "versions: {gpuOperator: 25.10}", OPENSHIFT)
    assert lowered.spec("ClusterPolicy")["operator"]["defaultRuntime"] == "crio"
    assert lowered.spec("Subscription", "gpu-operator-certified")["channel"] == "v25.10"


def test_each_shared_flavor_selects_a_setting_of_the_device_plugin(tmp_path):
    lowered = lower(tmp_path, EVERYTHING)
    reference = lowered.spec("ClusterPolicy")["devicePlugin"]["config"]
    configs = {key: yaml.safe_load(text) for key, text in lowered.all("ConfigMap")[reference["name"]]["data"].items()}
    assert configs[reference["default"]] == {"version": "v1", "flags": {"migStrategy": "mixed"}}
    for flavor, method, replicas in (("turns", "timeSlicing", 4), ("mps", "mps", 2)):
        key = lowered.spec("ResourceFlavor", flavor)["nodeLabels"]["nvidia.com/device-plugin.config"]
        resources = [{"name": "nvidia.com/gpu", "replicas": replicas}]
        assert configs[key] == {
            "version": "v1",
            "flags": {"migStrategy": "none"},
            "sharing": {method: {"renameByDefault": True, "failRequestsGreaterThanOne": True, "resources": resources}},
        }


@pytest.mark.parametrize(
    ("pools", "strategy", "manager"),
    [(MIG, {"strategy": "mixed"}, True), (MPS, {"strategy": "none"}, False), (f"{MIG}, {MPS}", None, True)],
)
def test_mps_never_meets_the_mixed_strategy(tmp_path, pools, strategy, manager):
    spec = lower(tmp_path, f"pools: {{{pools}}}").spec("ClusterPolicy")
    assert (spec.get("mig"), spec["migManager"]["enabled"]) == (strategy, manager)


def test_the_labels_to_set_are_written_out(tmp_path):
    body = f"pools: {{{MIG}, whole: {{gpu: t4, {NODE}}}, r: {{gpu: l4, {NODE}, topology: {{rack: a.io/rack}}}}}}"
    assert lower(tmp_path, body).files["bootstrap/node-labels.txt"] == (
        "\n# The nodes of pool m (they have nvidia.com/gpu.product=NVIDIA-A30) need these labels:\n"
        "kubectl label node <node> --overwrite nvidia.com/mig.config=all-1g.6gb\n"
        "\n# The nodes of pool r (they have nvidia.com/gpu.product=NVIDIA-L4) need these labels:\n"
        "kubectl label node <node> --overwrite a.io/rack=<rack>\n"
    )


def test_what_traingen_cannot_set_up_is_written_out(tmp_path):
    body = f"install: false\npools: {{{MIG}, {MPS}}}\nvolumes: {{data: {{nfs: {{server: nas, path: /}}}}}}"
    text = lower(tmp_path, body, OPENSHIFT).files["bootstrap/prerequisites.txt"]
    assert "the MIG strategy `mixed`" in text
    assert yaml.safe_load(yaml.safe_load(text)["mps-2"])["sharing"]["mps"]["resources"][0]["replicas"] == 2
    assert "allows `nfs` volumes" in text
