"""Builds the namespaces and the chart values for the operators on plain Kubernetes."""

from collections.abc import Callable, Iterator

from traingen.base.data import Data
from traingen.base.yaml_out import dump
from traingen.catalog.features import Feature
from traingen.catalog.kueue import kueue_release
from traingen.catalog.profiles import Stack
from traingen.language.cluster.model import Cluster
from traingen.lower.platform.gpu import gpu_node_tolerations, lower_gpu_policy
from traingen.lower.platform.placed import Placed, namespace_object, place

NAMESPACES_FOLDER = "platform/namespaces"
_RECOVERY_SECONDS = 30 * 60


def lower_chart_companions(cluster: Cluster) -> Iterator[Placed]:
    """Yield the objects that are synced before and after the charts."""
    for part, installed in cluster.installs.items():
        labels = {"pod-security.kubernetes.io/enforce": "privileged"} if part == "gpuOperator" else {}
        namespace = namespace_object(installed.operator.namespace, labels)
        yield place(NAMESPACES_FOLDER, namespace, cluster, ("install", part))
    if "gpuOperator" in cluster.installs:
        yield from lower_gpu_policy(cluster, wave=1)


def chart_values(cluster: Cluster, part: str) -> Data | None:
    return _VALUES[part](cluster) if part in _VALUES else None


def _gpu_operator(cluster: Cluster) -> Data:
    values: Data = {
        "clusterPolicy": {"deployCR": False},
        # Argo CD applies the CRDs itself, and would run this upgrade hook at every sync.
        "operator": {"upgradeCRD": False},
        "nfd": {"enabled": cluster.gpu_operator.nfd},
    }
    if cluster.gpu_operator.nfd:
        control_plane = {"key": "node-role.kubernetes.io/control-plane", "operator": "Exists", "effect": "NoSchedule"}
        values["node-feature-discovery"] = {
            # This hook would strip the nodes of their labels when the Application is only renamed.
            "postDeleteCleanup": False,
            "worker": {"tolerations": [control_plane, *gpu_node_tolerations(cluster)]},
        }
    return values


def _trainer(cluster: Cluster) -> Data:
    """Return Trainer's chart values. The chart of 2.1 has no default for its image's tag."""
    return {"image": {"tag": f"v{cluster.installs['trainer'].pin}"}, "jobset": {"install": False}}


def _kueue(cluster: Cluster) -> Data:
    """Return Kueue's chart values. The chart takes its configuration as one text, so all of it is given here."""
    assert cluster.stack.kueue
    api, timeout = kueue_release(cluster.stack.kueue).api, cluster.settings.pods_ready_timeout
    switch = {"enable": True} if api == "v1beta1" else {}
    trainjob = ["trainer.kubeflow.org/trainjob"] if cluster.stack.trainer else []
    config: Data = {
        "apiVersion": f"config.kueue.x-k8s.io/{api}",
        "kind": "Configuration",
        "health": {"healthProbeBindAddress": ":8081"},
        "metrics": {"bindAddress": ":8443"},
        "webhook": {"port": 9443},
        "leaderElection": {"leaderElect": True},
        "controller": {"groupKindConcurrency": {"Job.batch": 5, "Pod": 5, "Workload.kueue.x-k8s.io": 5}},
        "clientConnection": {"qps": 50, "burst": 100},
        "integrations": {"frameworks": ["batch/job", "jobset.x-k8s.io/jobset", *trainjob]},
    }
    if cluster.fair_sharing:
        strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
        config["fairSharing"] = {**switch, "preemptionStrategies": strategies}
    if timeout:
        config["waitForPodsReady"] = {**switch, "timeout": _go_duration(timeout), "blockAdmission": False}
        # A pod is tied to the node that Kueue picked. If something else takes that node, only this moves the job.
        config["waitForPodsReady"]["recoveryTimeout"] = _go_duration(min(timeout, _RECOVERY_SECONDS))
    config["featureGates"] = kueue_gates(cluster.stack)
    if timeout == 0 and kueue_release(cluster.stack.kueue).pods_ready_timeout:
        config["featureGates"]["DisableWaitForPodsReady"] = True
    return {"managerConfig": {"controllerManagerConfigYaml": dump(config)}}


def kueue_gates(stack: Stack) -> dict[str, bool]:
    """Return the feature gates that training needs. Kueue does not start with one that its release lacks."""
    # A restart repeats completed steps. If their quota was given back, they run outside it and cannot be preempted.
    gates = {"ReclaimablePods": False}
    if stack.supports(Feature.FAILURE_RECOVERY_GATE):
        gates["FailureRecoveryPolicy"] = True  # ends the pods of a lost node, so that their run can restart
    if stack.supports(Feature.TAINTED_NODE_GATE_OFF):
        gates["TASReplaceNodeOnNodeTaints"] = True  # moves a run off a drained node
    return gates


def _go_duration(seconds: int) -> str:
    """Format a duration for Go, which has no unit for days."""
    if seconds % 3600 == 0:
        return f"{seconds // 3600}h"
    return f"{seconds}s" if seconds % 60 else f"{seconds // 60}m"


_VALUES: dict[str, Callable[[Cluster], Data]] = {
    "certManager": lambda _: {"crds": {"enabled": True}, "startupapicheck": {"enabled": False}},
    "gpuOperator": _gpu_operator,
    "kueue": _kueue,
    "trainer": _trainer,
}
