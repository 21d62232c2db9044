"""Validates the spec of a PersistentVolumeClaim or of a claim template."""

from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.quantity import amount
from traingen.kube.core.labels import check_selector
from traingen.kube.core.shapes import DNS_LABEL, DNS_SUBDOMAIN, Shape, add_refusal, choice, strict
from traingen.kube.resource import Finding

CLAIM_INVALID = Rule(
    "claim-invalid",
    ERROR,
    "A PersistentVolumeClaim, or a template for one, is malformed",
    "Kubernetes refuses the claim. Give it a size above zero in `resources.requests.storage`. Write access modes in "
    "full: `ReadWriteMany`, not the `RWX` that `kubectl get` prints.",
)

_OLD_SOURCES = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))
_MODES = {"RWO": "ReadWriteOnce", "ROX": "ReadOnlyMany", "RWX": "ReadWriteMany", "RWOP": "ReadWriteOncePod"}
_MODE = choice(*_MODES.values())
ACCESS_MODE = _MODE._replace(hint=lambda mode: f"write `{_MODES[mode]}`" if mode in _MODES else _MODE.hint(mode))


def check_claim_spec(spec: Data) -> Iterator[Finding]:
    source = spec.get("dataSource")
    is_dropped = source and (source.get("apiGroup") or "", source.get("kind")) not in _OLD_SOURCES
    if is_dropped and "dataSourceRef" not in spec:
        message = "Kubernetes drops a `dataSource` that is not a claim or a VolumeSnapshot, so the volume starts empty"
        hint = "check its `apiGroup` and `kind`, or use `dataSourceRef`"
        yield Finding(CLAIM_INVALID, ("dataSource",), message, hint, severity=WARNING)
        spec = spec | {"dataSource": None}
    yield from add_refusal("the claim", validate_claim_spec(spec))


def validate_claim_spec(spec: Data) -> Iterator[Finding]:
    yield from _SPEC(spec)
    size, path = dig(spec, "resources", "requests", "storage"), ("resources", "requests", "storage")
    if size is None:
        yield Finding(CLAIM_INVALID, path, "a claim needs a size in `resources.requests.storage`")
    elif amount(size) <= 0:
        yield Finding(CLAIM_INVALID, path, f"`storage: {size}` must be more than 0")


def check_access_modes(spec: Data) -> Iterator[Finding]:
    if "ReadWriteOncePod" in spec["accessModes"] and len(set(spec["accessModes"])) > 1:
        yield Finding(CLAIM_INVALID, ("accessModes",), "`ReadWriteOncePod` must be the only access mode")


def _check_across_fields(spec: Data) -> Iterator[Finding]:
    yield from check_access_modes(spec)
    source, reference = spec.get("dataSource"), spec.get("dataSourceRef")
    if source and reference and any(source.get(key) != reference.get(key) for key in ("apiGroup", "kind", "name")):
        yield Finding(CLAIM_INVALID, ("dataSource",), "`dataSource` and `dataSourceRef` must name the same object")


def _check_source_group(source: Data) -> Iterator[Finding]:
    if not source.get("apiGroup") and source["kind"] != "PersistentVolumeClaim":
        yield Finding(CLAIM_INVALID, ("kind",), f"a data source of kind `{source['kind']}` needs `apiGroup`")


_SOURCE = Shape(
    CLAIM_INVALID,
    "a data source",
    needs=("kind", "name"),
    apiGroup=DNS_SUBDOMAIN,
    namespace=DNS_LABEL,
    also=_check_source_group,
)
_SPEC = Shape(
    CLAIM_INVALID,
    "a claim",
    needs=("accessModes",),
    accessModes=ACCESS_MODE,
    selector=check_selector,
    storageClassName=DNS_SUBDOMAIN,
    volumeAttributesClassName=DNS_SUBDOMAIN,
    volumeMode=strict(choice("Filesystem", "Block")),
    dataSource=_SOURCE,
    dataSourceRef=_SOURCE,
    also=_check_across_fields,
)
