"""Names the behaviours in which releases differ. `data/features.json` says which releases have each.

That file gives a behaviour's first release, or a list of its first and last. Each release is taken at its last patch
release, with its default feature gates.
"""

from enum import Enum, auto
from functools import cache

from traingen.catalog.versions import Version, known_version, load_data


class Feature(Enum):
    """A behaviour that only some releases of one component have. Test for it with `stack.supports(feature)`."""

    # Trainer
    POD_TEMPLATE_OVERRIDES = auto()
    MPI_WORKERS_GET_TRAINER_BLOCK = auto()
    RUNTIME_PATCHES = auto()
    RUNTIME_CLAIM_POLICIES = auto()
    IMMUTABLE_TRAINER_BLOCK = auto()
    JAX_XGBOOST_FLUX_POLICIES = auto()
    TORCH_ALWAYS_VALIDATED = auto()
    TORCH_IGNORES_RUNTIME_PROCESSES = auto()
    TORCHTUNE_NODES_OPTIONAL = auto()
    GANG_COUNTS_ONLY_TRAINER_RESOURCES = auto()
    JAX_NEEDS_TRAINER_LABEL = auto()
    RUNTIME_SNAPSHOT = auto()
    RESOURCES_ARE_MERGED = auto()
    GANG_COUNTS_MERGED_RESOURCES = auto()
    UNKNOWN_PATCH_TARGET_ADMITTED = auto()
    INIT_CONTAINER_PORTS_MERGED = auto()
    MULTIKUEUE_DELEGATION = auto()
    INITIALIZER_VOLUME_REQUIRED = auto()
    STORAGE_URI_VALIDATED = auto()
    ENV_INJECTION = auto()
    FLUX_SHARED_MEMORY = auto()
    FLUX_PROCESSES_VALIDATED = auto()
    MPI_KEY_FILE_MODES = auto()
    MPI_HOSTFILE_LISTS_REPLICAS = auto()
    MPI_VARIABLES_RESERVED = auto()
    TORCHTUNE_ARGS_VALIDATED = auto()

    # JobSet
    VOLUME_CLAIM_POLICIES = auto()

    # Kueue
    BOTH_CHECK_FIELDS_ALLOWED = auto()
    PRIORITY_CHANGES_WHILE_RUNNING = auto()
    TOPOLOGY_ONLY_WHERE_REQUESTED = auto()
    FAILURE_RECOVERY_GATE = auto()
    TAINTED_NODE_GATE_OFF = auto()
    CHECK_FLAVORS_VALIDATED = auto()
    ZERO_REQUESTS_NEED_NO_QUOTA = auto()
    FLAVOR_MATCHED_BY_OWN_LABELS = auto()
    JOBSET_KEEPS_QUEUE_LABEL = auto()
    POD_LIMITS_IMPLY_REQUESTS = auto()
    QUEUE_LABELS_ON_PODS = auto()
    SLICE_LAYERS_KNOWN = auto()
    TOPOLOGY_FLAVOR_NEEDED = auto()
    TOPOLOGY_FLAVOR_TAINTS_CHANGE = auto()
    CLAIMS_ARE_CHARGED = auto()
    ELASTIC_JOBS = auto()
    GROUP_SHARES_TOPOLOGY_FLAVOR = auto()
    PREBUILT_ANNOTATION = auto()
    ADMISSION_GATES = auto()
    SLICE_LAYERS = auto()

    # Kubernetes
    GATED_RESTART_POLICY_DROPPED = auto()
    SUSPENDED_JOBS_RESIZABLE = auto()

    @property
    def component(self) -> str:
        """The field of a `Stack` that holds the release of this feature's component."""
        return _load_table()[self.name][0]

    def is_in(self, release: Version | None) -> bool:
        """Return whether this release of the component has the feature. None is an absent component."""
        _, first, last = _load_table()[self._name_]  # `name` is a slow descriptor
        return release is not None and first <= release <= (last or release)


@cache
def _load_table() -> dict[str, tuple[str, Version, Version | None]]:
    table = {}
    for component, rows in load_data("features").items():
        for name, releases in rows.items():
            first, last = (releases, None) if isinstance(releases, str) else releases
            table[name] = component, known_version(first), known_version(last) if last else None
    return table
