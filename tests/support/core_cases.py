"""The table of cases for Kubernetes' own rules, as whole objects."""

import re
from typing import NamedTuple

import yaml

from tests.support.tools import ROOT

_FOLDER = ROOT / "tests" / "kube" / "core"
_WORLDS = yaml.load((_FOLDER / "worlds.yaml").read_bytes(), yaml.CSafeLoader)


class Case(NamedTuple):
    """`says` is None for a good case. `model` and `kubernetes` are None where the case does not depend on them."""

    rule: str
    data: dict
    says: str | None
    model: list | None
    kubernetes: tuple | None


def cases():
    for group in yaml.load((_FOLDER / "cases.yaml").read_bytes(), yaml.CSafeLoader):
        setting = _WORLDS.get(group.get("world")), (1, group["kubernetes"]) if "kubernetes" in group else None
        for given in group.get("good", ()):
            yield Case(group["rule"], build(group["in"], given), None, *setting)
        for bad in group.get("bad", ()):
            yield Case(group["rule"], build(group["in"], bad["given"]), bad["says"], *setting)


def build(level, given):
    """A sound Job with `given` laid over one of its levels, or else the `object` that is given."""
    metadata = {"name": "train", "namespace": "default"}
    container = {"name": "main", "image": "train:1"}
    pod = {"restartPolicy": "Never", "containers": [container], "volumes": [{"name": "data", "emptyDir": {}}]}
    template = {"spec": pod}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template}}
    levels = {"container": container, "pod": pod, "template": template, "job": job, "object": {"metadata": metadata}}
    _lay_over(levels[level], given)
    return levels["object" if level == "object" else "job"]


def _lay_over(base, given):
    for key, value in given.items():
        if isinstance(value, dict):
            _lay_over(base.setdefault(key, {}), value)
        elif isinstance(value, str) and (match := re.fullmatch(r"(.)\*([0-9]+)", value)):
            base[key] = match[1] * int(match[2])
        else:
            base[key] = value
