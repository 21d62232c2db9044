"""A cluster file, read and lowered without the rest of the compiler."""

import textwrap
from pathlib import Path
from typing import NamedTuple

from tests.support.projects import PROJECT, write
from traingen.base.diagnostics import Report
from traingen.kube.model import ClusterModel
from traingen.language.cluster.read import read_cluster
from traingen.language.project import load_project
from traingen.language.syntax.documents import parse_documents
from traingen.lower.platform.cluster import check_platform, lower_cluster

#: Every kind of pool, volume and team.
EVERYTHING = """\
gpuOperator: {rdma: true, telemetry: true, patch: {driver: {kernelModuleType: open}}}
kueue: {cohort: research, podsReadyTimeout: 5m}
storageClass: shared
pools:
  h100:
    gpu: h100-80gb
    nodes: 8
    gpus: 8
    cpu: 184
    memory: 1800Gi
    taints: [dedicated=training]
    topology: {block: example.com/block, rack: example.com/rack}
    resources: {ephemeral-storage: 3Ti}
    fabric: {resource: rdma/ib, networks: [ib0]}
  slices: {gpu: a100-80gb, nodes: 2, gpus: 4, cpu: 56, memory: 448Gi, mig: 1g.10gb}
  turns: {gpu: l4, nodes: 2, gpus: 1, cpu: 14, memory: 56Gi, timeSlicing: 4}
  mps: {gpu: l40s, nodes: 2, gpus: 1, cpu: 14, memory: 56Gi, mps: 2, optIn: true}
  amd: {gpu: {vendor: amd, product: AMD_Instinct_MI300X_OAM}, gpus: 8, cpu: 100, memory: 1Ti}
  cpu: {nodes: 6, cpu: 30, memory: 120Gi, nodeLabels: {example.com/pool: cpu}}
volumes:
  models: {size: 1Ti}
priorities: {low: -1, high: 1000}
teams:
  nlp:
    quota: {h100: {gpus: 32, borrow: {gpus: 16}, lend: {gpus: 8}}, cpu: {cpu: 64, memory: 256Gi}}
    weight: 2
    groups: [nlp-researchers]
  vision:
    quota: {slices: {gpus: 56}, turns: {gpus: 8}, mps: {gpus: 4}, amd: {gpus: 8}}
    weight: 0.5
    hold: true
  interns: {namespace: nlp, queue: interns, clusterQueue: nlp}
  lab: {}
"""


def cluster_text(body, profile="trainer-2.3"):
    """`body` starts on line 3."""
    return f"kind: Cluster\nprofile: {profile}\n{textwrap.dedent(body)}\n"


def read(body, profile="trainer-2.3", name="prod"):
    """The cluster and its diagnostics."""
    report = Report()
    [document] = parse_documents(cluster_text(body, profile), f"overlays/{name}/cluster.yaml", report)
    return read_cluster(name, document, Path("/no/such/project"), report), list(report)


class Lowered(NamedTuple):
    objects: list[tuple[str, dict]]
    files: dict[str, str]
    diagnostics: list
    model: ClusterModel

    def all(self, kind, folder=None):
        return {
            it["metadata"]["name"]: it for place, it in self.objects if it["kind"] == kind and folder in (None, place)
        }

    def spec(self, kind, name=None):
        """The spec of the object of that name, or of the only one of its kind."""
        [found] = [it for _, it in self.objects if it["kind"] == kind and name in (None, it["metadata"]["name"])]
        return found["spec"]


def lower(root, body, profile="trainer-2.3", files=None, name="prod"):
    write(
        root, {"traingen.yaml": PROJECT, f"overlays/{name}/cluster.yaml": cluster_text(body, profile), **(files or {})}
    )
    report = Report()
    project = load_project(root, report)
    cluster = project.clusters[name]
    assert not cluster.broken, list(report)
    platform = lower_cluster(project, cluster)
    model = check_platform(cluster, [resource for _, resource in platform.objects], report)
    return Lowered([(folder, it.data) for folder, it in platform.objects], platform.files, list(report), model)
