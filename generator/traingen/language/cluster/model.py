"""A cluster, as its file states it. `source` is the node behind a value, for marks."""

from collections.abc import Mapping as Map
from fractions import Fraction
from types import MappingProxyType
from typing import Any, NamedTuple

from traingen.base.data import Data
from traingen.base.nodes import Mapping
from traingen.catalog.gpus import Card
from traingen.catalog.operators import Operator
from traingen.catalog.profiles import Stack
from traingen.catalog.versions import Version
from traingen.kube.model import Settings
from traingen.kube.names import OPT_IN_TAINT
from traingen.kube.resource import Resource

IN_CLUSTER = "https://kubernetes.default.svc"
#: What a pod without GPUs asks for by default. A quota's `spare` is counted in such pods.
SMALL_POD: Map[str, str] = {"cpu": "1", "memory": "2Gi"}


class Fabric(NamedTuple):
    """What the pods of a multi-node job get on a pool. `patch` has the keys `container` and `pod`."""

    resource: str | None
    count: int  # type: ignore[assignment]  # hides the method of a tuple
    networks: tuple[str, ...]
    env: Map[str, str]
    patch: Data


class Gpus(NamedTuple):
    """The cards of one node. `mig` is the profile that they are cut to, and `shares` the pods on a card or slice."""

    card: Card
    cards: int
    mig: str | None
    shares: int


class Pool(NamedTuple):
    """Nodes that are alike.

    `capacity` is what one node offers, by resource name: cpu, memory, its GPUs or slices under `gpu_resource`, and
    `resources`. `selector` and `tolerations` put a pod on them, and are the flavor's own. `topology` maps the names
    of levels to node labels, widest first.
    """

    name: str
    flavor: str
    nodes: int | None
    capacity: Map[str, Fraction]
    gpu_resource: str | None
    product_label: str | None
    sharing: str | None  # mig, timeSlicing or mps; timeSlicing for MIG slices that are time-sliced
    selector: Map[str, str]
    tolerations: tuple[Data, ...]
    topology: Map[str, str]
    fabric: Fabric | None
    opt_in: bool
    source: Mapping
    gpus: Gpus | None = None

    @property
    def opt_in_taint(self) -> Data:
        """On the flavor of an `optIn` pool, and on no node: Kueue then gives it only to pods that ask for it."""
        return {"key": OPT_IN_TAINT, "value": self.name, "effect": "NoSchedule"}

    def field_of(self, resource: str) -> str:
        """The field in which a job or a quota gives an amount of `resource`."""
        if resource == self.gpu_resource:
            return "gpus"
        return resource if resource in ("cpu", "memory") else "resources"


class Quota(NamedTuple):
    """A team's share of one pool, by resource name, with what a GPU quota implies. An absent limit is no limit.

    `spare` is what the cohort holds on top for the team's pods without GPUs, when it has no other pool for them.
    """

    nominal: Map[str, Fraction]
    borrow: Map[str, Fraction]
    lend: Map[str, Fraction]
    source: Mapping
    spare: Map[str, Fraction] = MappingProxyType({})


class Volume(NamedTuple):
    """`pod_source` is what a pod's volume holds beside its name; for `size`, it refers to the team's claim,
    whose spec is `claim`.
    """

    name: str
    pod_source: Data
    read_only: bool
    source: Mapping
    claim: Data | None = None


class Team(NamedTuple):
    """`queue` is the LocalQueue that its jobs go to, or None if they start at once. `quota` is by pool name.

    `shared_quota` is that of another team, whose ClusterQueue this one uses.
    """

    name: str
    namespace: str
    queue: str | None
    cluster_queue: str | None
    quota: Map[str, Quota]
    defaults: Mapping
    source: Mapping
    manages_namespace: bool = True
    manages_queue: bool = True
    groups: tuple[str, ...] = ()
    weight: str | None = None
    hold: bool = False
    queueing: Map[str, Any] = MappingProxyType({})
    shared_quota: Map[str, Quota] = MappingProxyType({})

    @property
    def usable_quota(self) -> Map[str, Quota]:
        """What its jobs draw on. It is empty if they are not queued, or someone else manages the ClusterQueue."""
        return self.quota or self.shared_quota


class Installed(NamedTuple):
    """An operator that traingen installs. `pin` is its OLM channel or its chart's version."""

    operator: Operator
    pin: str


class GpuOperator(NamedTuple):
    """`nfd`: Node Feature Discovery is to be installed too. `patch` goes onto the ClusterPolicy's spec."""

    version: Version | None
    nfd: bool
    rdma: bool
    telemetry: bool
    patch: Data


class ArgoCd(NamedTuple):
    """`server` is this cluster as Argo CD knows it. `instance` is the ArgoCD object, where an operator runs Argo CD."""

    server: str
    namespace: str
    project: str | None
    instance: str | None
    health_checks: bool
    max_manifests_size: int  # bytes, for one Application

    @property
    def runs_here(self) -> bool:
        return self.server == IN_CLUSTER


class Cluster(NamedTuple):
    """A `broken` cluster had errors: its names are good enough to check jobs against, and nothing is made of it."""

    name: str
    stack: Stack
    settings: Settings
    pools: Map[str, Pool]
    volumes: Map[str, Volume]
    priorities: Map[str, int]
    teams: Map[str, Team]
    storage_class: str | None
    images: Map[str, str]  # the overrides among git, datasetInitializer, modelInitializer and kubectl
    defaults: Mapping
    broken: bool
    source: Mapping
    installs: Map[str, Installed]  # by the keys of `install`, each after those that it needs
    gpu_operator: GpuOperator
    argocd: ArgoCd
    cohort: str | None
    queueing: Data
    manifests: tuple[Resource, ...]

    @property
    def fair_sharing(self) -> bool:
        """Whether any queue has a weight, which Kueue heeds only with fair sharing on."""
        queued = [team for team in self.teams.values() if team.quota]
        return any(team.weight or "fairSharing" in {**self.queueing, **team.queueing} for team in queued)

    def is_gpu(self, resource: str) -> bool:
        return any(resource == pool.gpu_resource for pool in self.pools.values())
