"""Turns `dataset` and `model` into steps that download them, and a volume that those fill."""

from traingen.base.credentials import find_in_data
from traingen.base.diagnostics import Report
from traingen.base.nodes import Mapping, Scalar, Sequence, mapping_of
from traingen.base.quantity import amount, format_resource
from traingen.catalog.versions import load_data
from traingen.language.download_address import parse_address
from traingen.language.mounts import Mount, with_storage_class
from traingen.language.run_spec import RunSpec
from traingen.language.syntax.documents import reporting
from traingen.language.syntax.schema import FIELD_MISSING
from traingen.language.syntax.values import quantity

DOWNLOADS = {"dataset": "dataset-initializer", "model": "model-initializer"}
VOLUME = "initializer"
WORKSPACE = "/workspace"
DEFAULT_SIZE = "50Gi"


def helper_image(name: str, spec: RunSpec) -> str:
    return spec.cluster.images.get(name) or str(load_data("images")[name])


def _options(field: str, spec: RunSpec) -> Mapping:
    node = spec.fields.entries[field]
    return node if isinstance(node, Mapping) else Mapping({"uri": node}, {"uri": spec.fields.keys[field]}, node.mark)


def download_fields(field: str, spec: RunSpec, report: Report) -> Mapping:
    """Describe the initializer for `dataset` or `model` as the fields of a step."""
    options = _options(field, spec)
    mark, uri = options.mark, options.entries.get("uri")
    entries = options.only("env", "cpu", "memory").entries
    entries["image"] = Scalar(helper_image(f"{field}Initializer", spec), False, mark)
    if not isinstance(uri, Scalar):
        report.add(FIELD_MISSING.at(mark, f"`{field}` needs a `uri`", path=field))
    elif not any(find_in_data(uri.text)):  # a credential has an error of its own
        with reporting(report):
            entries["args"] = Sequence([Scalar(word, False, uri.mark) for word in parse_address(uri, field)], uri.mark)
    if "secret" in options.entries:
        entries["envFrom"] = options.entries["secret"]
    return mapping_of(entries, mark)


def download_mounts(spec: RunSpec, report: Report) -> tuple[Mount, ...]:
    """Return the mounts where other pods find the downloads, which are folders of one scratch volume."""
    fields = [field for field in DOWNLOADS if field in spec.fields.entries]
    if not fields:
        return ()
    total = 0
    for field in fields:
        size = _options(field, spec).entries.get("size")
        with reporting(report, f"{field}.size"):
            total += int(amount(quantity(size, "storage") if size else DEFAULT_SIZE))
    volume = Mount("", "scratch", VOLUME, spec.mark(), size=format_resource("storage", total))
    mounts = [volume._replace(path=f"{WORKSPACE}/{field}", mark=spec.mark(field), sub_path=field) for field in fields]
    return tuple(with_storage_class(mount, None, spec, report) for mount in mounts)
