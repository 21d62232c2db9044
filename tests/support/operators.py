"""The real controllers and webhooks of Trainer, JobSet and Kueue, run on loopback against a test's API server.

No package holds these programs, so `TRAINGEN_OPERATORS` names a folder with a subfolder for each profile. That holds
the programs `trainer`, `jobset` and `kueue`, and beside each its release manifests, as in `kueue.yaml`.
"""

import base64
import os
import shutil
import socket
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import yaml

from tests.support.apiserver import LOOPBACK, Daemon, free_ports, reference, wait_for

_KUEUE_INTEGRATIONS = ["batch/job", "jobset.x-k8s.io/jobset", "trainer.kubeflow.org/trainjob"]
_CONFIGURATIONS = {
    "jobset": {"apiVersion": "config.jobset.x-k8s.io/v1alpha1", "internalCertManagement": {"enable": False}},
    "trainer": {"apiVersion": "config.trainer.kubeflow.org/v1alpha1", "certManagement": {"enable": False}},
    # Kueue's own certificate management stays on, since without it Kueue reads a fixed path under /etc.
    "kueue": {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "integrations": {"frameworks": _KUEUE_INTEGRATIONS}},
}


def release_folder(profile):
    """Skips the test if there is none."""
    root = os.environ.get("TRAINGEN_OPERATORS")
    if not root or not (Path(root) / profile).is_dir():
        pytest.skip(f"set TRAINGEN_OPERATORS to a folder with Trainer, JobSet and Kueue under {profile}/")
    return Path(root).resolve() / profile


@contextmanager
def running(server, release, folder, kueue=None):
    """Yields the three daemons once their webhooks listen. `kueue` is Kueue's Configuration, or a part of it."""
    certificates = folder / "k8s-webhook-server" / "serving-certs"  # where a webhook server looks, under TMPDIR
    certificates.mkdir(parents=True)
    shutil.copy(server.certificate, certificates / "tls.crt")
    shutil.copy(server.key, certificates / "tls.key")
    ports = dict(zip(_CONFIGURATIONS, free_ports(len(_CONFIGURATIONS)), strict=True))
    server.apply(reference("v1", "Secret", "kueue-webhook-server-cert", server.namespace("kueue-system"))).unwrap()
    for name, port in ports.items():
        _install(server, release / f"{name}.yaml", port)
    with ExitStack() as stack:
        daemons = []
        for name, port in ports.items():
            configuration = _configuration(name, port, certificates, kueue or {})
            path = folder / f"{name}-configuration.yaml"
            path.write_text(yaml.safe_dump(configuration))
            env = {"KUBECONFIG": server.kubeconfig, "TMPDIR": folder}
            daemons.append(stack.enter_context(Daemon(release / name, {"config": path}, folder, env)))
        for daemon, (name, port) in zip(daemons, ports.items(), strict=True):
            wait_for(lambda daemon=daemon, port=port: _is_listening(daemon, port), f"the webhooks of {name}")
        yield daemons


def _configuration(name, port, certificates, kueue):
    """Only the webhook server listens."""
    local = {
        "kind": "Configuration",
        "health": {"healthProbeBindAddress": "0"},
        "metrics": {"bindAddress": "0"},
        "leaderElection": {"leaderElect": False},
        "webhook": {"host": LOOPBACK, "port": port},
    }
    if name != "kueue":
        return _CONFIGURATIONS[name] | local
    local["webhook"]["certDir"] = str(certificates)
    local["featureGates"] = kueue.get("featureGates", {}) | {"VisibilityOnDemand": False}
    return _CONFIGURATIONS[name] | kueue | local


def _install(server, manifests, port):
    """Creates a release's CRDs and webhook configurations, with their Service replaced by the port."""
    authority = base64.b64encode(server.certificate.read_bytes()).decode()

    def redirect(client):
        client.update(url=f"https://{LOOPBACK}:{port}{client.pop('service')['path']}", caBundle=authority)

    crds = []
    for data in filter(None, yaml.load_all(manifests.read_bytes(), yaml.CSafeLoader)):
        if data["kind"] == "CustomResourceDefinition":
            if webhook := data["spec"].get("conversion", {}).get("webhook"):
                # Kueue replaces this authority with its own, so only the version that needs no conversion can work.
                data["spec"]["versions"] = [it for it in data["spec"]["versions"] if it["storage"]]
                redirect(webhook["clientConfig"])
            crds.append(server.create(data).unwrap())
        elif data["kind"].endswith("WebhookConfiguration"):
            data["metadata"] = {"name": manifests.stem}  # under another name, Kueue leaves the authority alone
            for webhook in data["webhooks"]:
                redirect(webhook["clientConfig"])
            server.create(data).unwrap()
    server.wait_until_served(crds)


def _is_listening(daemon, port):
    daemon.check()
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
