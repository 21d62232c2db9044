"""Turns `dataset` and `model` into steps that run Trainer's initializers, and a volume that those fill."""

import re

from traingen.base.diagnostics import Report
from traingen.base.nodes import Mapping, Node, Scalar, mapping_of
from traingen.base.quantity import amount, format_resource
from traingen.catalog.versions import load_data
from traingen.language.mounts import Mount, with_storage_class
from traingen.language.run_spec import RunSpec
from traingen.language.syntax.documents import reporting
from traingen.language.syntax.schema import FIELD_MISSING
from traingen.language.syntax.values import BAD_VALUE, quantity

DOWNLOADS = {"dataset": "dataset-initializer", "model": "model-initializer"}
VOLUME = "initializer"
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
    if uri is None:
        report.add(FIELD_MISSING.at(mark, f"`{field}` needs a `uri`", path=field))
    elif not re.fullmatch(r"(hf|s3)://\S+", options.text("uri") or ""):
        hint = "for data on a volume, use `mounts`; for any other source, a step in `before`"
        report.add(BAD_VALUE.at(uri.mark, f"`{field}` must be `hf://…` or `s3://…`", hint=hint, path=field))

    env = options.mapping("env")
    # The hub's client writes a cache, and the image's home is closed to an arbitrary user.
    cache = Scalar("/tmp/huggingface", False, mark)
    own = mapping_of({"STORAGE_URI": uri or Scalar("", False, mark), "HF_HOME": cache}, mark)
    entries: dict[str, Node] = {
        "image": Scalar(helper_image(f"{field}Initializer", spec), False, mark),
        "env": Mapping({**own.entries, **env.entries}, {**own.keys, **env.keys}, mark),
    }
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
    mounts = [volume._replace(path=f"/workspace/{field}", mark=spec.mark(field), sub_path=field) for field in fields]
    return tuple(with_storage_class(mount, None, spec, report) for mount in mounts)
