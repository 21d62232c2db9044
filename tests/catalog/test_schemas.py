"""The schemas that ship with traingen, against the real CRDs: every field, type, choice, limit and list key."""

import re

import pytest
import yaml

from tests.support.tools import upstream_crds
from traingen.catalog.profiles import default_profile, supported
from traingen.catalog.schemas.core import built_in_kinds, built_in_schema, has_field
from traingen.catalog.schemas.crds import read_crd
from traingen.catalog.schemas.custom import custom_kinds, release_of
from traingen.catalog.schemas.schema import resource_file
from traingen.catalog.versions import parse_version
from traingen.kube.schema.kinds import Kind, find_kind

COMPARED = (
    *("type", "format", "enum", "default", "nullable", "pattern", "minimum", "maximum", "exclusiveMinimum", "listKeys"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "uniqueItems", "open"),
)
OPERATOR_KUEUE = {"kueue-operator-1.3": (0, 16), "kueue-operator-1.4": (0, 18)}
MAY_BE_OPEN = {"Application", "ApplicationSet", "ArgoCD", "ClusterPolicy", "DataScienceCluster", "NVIDIADriver"}
# OLM's CRD leaves out the metadata of a claim template, which every other CRD has.
NO_FIELDS_UPSTREAM = ".spec.config.volumes[].ephemeral.volumeClaimTemplate.metadata"
KUBERNETES = supported("kubernetes")


def stack_for(folder):
    """A cluster with the release that the folder holds; None for one that is not supported."""
    if folder in OPERATOR_KUEUE:
        return default_profile()._replace(kueue=OPERATOR_KUEUE[folder])
    if match := re.fullmatch(r"(trainer|jobset|kueue)-(v[\d.]+)", folder):
        release = parse_version(match[2])
        return default_profile()._replace(**{match[1]: release}) if release in supported(match[1]) else None
    return default_profile()


def crd_files():
    files = sorted(upstream_crds().glob("*/*.yaml")) if upstream_crds() else []
    cases = [pytest.param(file, id=f"{file.parent.name}/{file.stem}") for file in files if stack_for(file.parent.name)]
    return cases or [pytest.param(None, marks=pytest.mark.skip(reason="no folder of real CRDs: set TRAINGEN_CRDS"))]


def load(file):
    """The file without its descriptions, which are most of it and slow to parse."""
    text = re.sub(r"^( +)description: (?:.*\n)(?:(?:\1 .*)?\n)*", r"\1description: x\n", file.read_text(), flags=re.M)
    return next(filter(None, yaml.load_all(text, yaml.CSafeLoader)))


class Comparison:
    def __init__(self, ours, theirs, may_be_open, pinned):
        self.ours, self.theirs, self.may_be_open, self.pinned = ours, theirs, may_be_open, pinned

    def differences(self, our, their, path, in_core=False):
        if our.get("open") and self.may_be_open:
            their = {"type": their["type"], "open": True, "nullable": their.get("nullable")}
        for keyword in COMPARED:
            mine, real = our.get(keyword), their.get(keyword)
            if mine != real and not self.excused(keyword, path, mine, real, in_core):
                yield f"{path}: {keyword} is {mine}, and {real} in the CRD"
        if our.get("open") or path in (".metadata", ".status", NO_FIELDS_UPSTREAM):
            return
        core_type = our.get("coreType")
        if set(our.get("required", ())) != set(their.get("required", ())):
            yield f"{path}: required is {our.get('required')}, and {their.get('required')} in the CRD"
        mine, real = our.get("properties", {}), their.get("properties", {})
        for field in mine.keys() ^ real.keys():
            # Core types follow the cluster's Kubernetes, unless the schema says which one its CRD was built with.
            if not core_type or self.pinned or all(has_field(version, core_type, field) for version in KUBERNETES):
                yield f"{path}.{field}: only in {'the schema' if field in mine else 'the CRD'}"
        steps = [(f"{path}.{field}", field) for field in mine.keys() & real.keys() - {"status" if core_type else ""}]
        steps += [(f"{path}[]", 0)] if "items" in their else []
        steps += [(f"{path}.*", "*")] if their.get("additionalProperties") else []
        for where, step in steps:
            children = self.ours.child(our, step), self.theirs.child(their, step)
            yield from self.differences(*children, where, in_core or bool(core_type))

    @staticmethod
    def excused(keyword, path, mine, real, in_core):
        if keyword == "default":  # of a core type: Kubernetes' published schemas have none, and none is required
            return in_core and mine is None
        return keyword == "uniqueItems" and path.endswith(".integrations.frameworks")  # the CRD says so in CEL


@pytest.mark.parametrize("file", crd_files())
def test_the_schema_matches_the_real_crd(file):
    crd, stack = read_crd(load(file)), stack_for(file.parent.name)
    entry = custom_kinds()[crd.group][crd.kind]
    assert entry["namespaced"] == crd.namespaced
    served = {version for version, span in entry["versions"].items() if release_of(entry, stack, version).spans(span)}
    assert served == set(crd.versions)
    for version in served:
        latest = stack._replace(kubernetes=KUBERNETES[-1])
        ours = find_kind(crd.group, version, crd.kind, latest, None).validator.schema
        theirs = crd.schema(version, KUBERNETES[-1])
        comparison = Comparison(ours, theirs, crd.kind in MAY_BE_OPEN, "embeds" in resource_file(entry["file"]))
        assert sorted(comparison.differences(ours.root, theirs.root, "")) == []


def test_every_custom_kind_compiles_for_every_release():
    for group, kinds in custom_kinds().items():
        for kind, entry in kinds.items():
            component = resource_file(entry["file"]).get("component")
            releases = supported(component) if component else []
            for stack in [default_profile()._replace(**{component: it}) for it in releases] or [default_profile()]:
                found = [find_kind(group, version, kind, stack, None) for version in entry["versions"]]
                assert isinstance(found[0], Kind), (kind, stack)


@pytest.mark.parametrize("kubernetes", [KUBERNETES[0], KUBERNETES[-1]])
def test_every_built_in_kind_has_all_its_types(kubernetes):
    left_open = set()
    for kind, api_versions in built_in_kinds(kubernetes).items():
        group, _, version = api_versions[0].rpartition("/")
        if group in resource_file("kubernetes.json")["groups"]:
            schema = built_in_schema(kubernetes, group, version, kind)
            left_open |= {name for name, node in schema.definitions.items() if node.get("open")}
    assert left_open == {"apiextensions.v1.JSONSchemaProps", "pkg.runtime.RawExtension"}
