"""Keeps a project's cluster-wide runtimes apart from those of a Trainer that someone else installed."""

from traingen.catalog.runtimes import STOCK_RUNTIMES
from traingen.language.cluster.model import Cluster
from traingen.language.runtime import Runtime

PREFIX = "traingen-"


def shared_runtime_name(runtime: Runtime, cluster: Cluster) -> str:
    """Return the name of a runtime's cluster-wide form. A manifest in `runtimes/` keeps the name that it states."""
    may_exist = runtime.name in STOCK_RUNTIMES and "trainer" not in cluster.installs and not cluster.stack.openshift
    is_manifest = runtime.native is not None and runtime.native.name == runtime.name
    renamed = may_exist and runtime.kind == "ClusterTrainingRuntime" and not is_manifest
    return PREFIX + runtime.name if renamed else runtime.name


def own_runtime_name(shared_name: str) -> str:
    """Return the name that specs use for the runtime with this cluster-wide name."""
    name = shared_name.removeprefix(PREFIX)
    return name if name in STOCK_RUNTIMES else shared_name
