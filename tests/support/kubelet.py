"""A stand-in for the kubelets of all nodes. It starts no program: it only writes the status that a kubelet would."""

from datetime import UTC, datetime
from ipaddress import ip_network

from tests.support.apiserver import reference

HOSTNAME = "kubernetes.io/hostname"
SIGKILL, SIGTERM = 137, 143


class Kubelet:
    """By default a bound pod starts at once and runs for ever, and a deleted one exits with 143.

    It acts only in `sync`, so a test decides the order of events. Pods whose names start with an entry of `pulling`
    stay Pending, and those that start with an entry of `slow_to_stop` outlive their deletion until `exit` is called.
    """

    def __init__(self, server):
        self._server = server
        self._addresses = ip_network("10.244.0.0/16").hosts()  # for EndpointSlices; nothing connects to them
        self.pulling, self.slow_to_stop, self.lost_nodes = set(), set(), set()

    def register(self, name, labels, taints, capacity):
        """Adds a Ready node."""
        node = reference("v1", "Node", name)
        node["metadata"]["labels"] = {HOSTNAME: name, "kubernetes.io/os": "linux", **labels}
        node["spec"] = {"taints": taints}
        node["status"] = {"capacity": {"pods": "110", **capacity}, "conditions": [_condition("Ready", "True")]}
        self._server.create(node).unwrap()
        self.lost_nodes.discard(name)

    def sync(self):
        for pod in self._server.list("v1", "Pod", fieldSelector="spec.nodeName!="):
            name, deleted = pod["metadata"]["name"], "deletionTimestamp" in pod["metadata"]
            if pod["spec"]["nodeName"] in self.lost_nodes:
                continue
            if not deleted:
                if pod["status"]["phase"] == "Pending" and not name.startswith(tuple(self.pulling)):
                    self._report(pod, "Running", {"running": {"startedAt": _now()}})
            elif has_ended(pod):
                self._server.delete(pod, gracePeriodSeconds=0)
            elif not name.startswith(tuple(self.slow_to_stop)):
                self.exit(pod, SIGTERM)

    def exit(self, pod, code, reason=None, message=None):
        """Ends all of a pod's containers with this exit code."""
        ending = {"exitCode": code, "reason": reason or ("Error" if code else "Completed"), "message": message}
        self._report(pod, "Failed" if code else "Succeeded", {"terminated": ending | {"finishedAt": _now()}})

    def run_out_of_memory(self, pod):
        self.exit(pod, SIGKILL, "OOMKilled")

    def stop_answering(self, node):
        """Also writes what the node controller would after 50 seconds of silence, so that no test waits for that."""
        self.lost_nodes.add(node)
        unknown = _condition("Ready", "Unknown") | {"reason": "NodeStatusUnknown"}
        self._patch_status(reference("v1", "Node", node), {"conditions": [unknown]})
        for pod in self._server.list("v1", "Pod", fieldSelector=f"spec.nodeName={node}"):
            self._patch_status(pod, {"conditions": [_condition("Ready", "False")]})

    def _report(self, pod, phase, state):
        running = phase == "Running"
        containers = [
            {"name": it["name"], "image": it["image"], "ready": running, "started": running, "state": state}
            for it in pod["spec"]["containers"]
        ]
        conditions = [_condition(kind, str(running)) for kind in ("ContainersReady", "Ready")]
        status = {"phase": phase, "conditions": conditions, "containerStatuses": containers}
        if running:
            status |= {"startTime": _now(), "podIP": str(next(self._addresses))}
        self._patch_status(pod, status)

    def _patch_status(self, data, status):
        """A strategic merge keeps the conditions that others have set, such as DisruptionTarget."""
        response = self._server.patch_status(data, status, "application/strategic-merge-patch+json")
        assert response.ok or response.status == 404, response.message


def has_ended(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def _condition(kind, status):
    return {"type": kind, "status": status, "lastTransitionTime": _now()}


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
