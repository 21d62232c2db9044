"""jsonschema-rs, which traingen uses for its speed, must give the same verdicts as jsonschema."""

import copy
import random

import jsonschema
import jsonschema_rs
import pytest
import yaml
from referencing import Registry, Resource

from tests.support.tools import ROOT
from traingen.catalog.profiles import default_profile
from traingen.kube.schema.kinds import Kind, find_kind
from traingen.language.syntax.schema import load_schema

LANGUAGE = {load_schema(name)["title"]: name for name in ("cluster", "job", "overlay", "project", "runtime")}
VALUES = [None, True, 0, -1, 1.0, 0.5, 2**31, 2**63, "", "1", "a", "Not a name", "é" * 64, "x" * 300, [], [1, 1], {}]
DOCUMENTS_PER_KIND, MUTANTS_PER_KIND = 3, 24


def read_by_kind(*patterns):
    found = {}
    for file in sorted(file for pattern in patterns for file in ROOT.glob(pattern)):
        for document in yaml.load_all(file.read_text(), yaml.CSafeLoader):
            if isinstance(document, dict) and "kind" in document:
                found.setdefault(document["kind"], []).append(document)
    return found


def find_slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from find_slots(value[key])


def mutate(rng, document):
    mutant = copy.deepcopy(document)
    holder, key = rng.choice(list(find_slots(mutant)))
    roll = rng.random()
    if roll < 0.15:
        del holder[key]
    elif roll < 0.3 and isinstance(holder, dict):
        holder[f"{key}x"] = holder[key]
    elif roll < 0.3:
        holder.append(holder[key])
    else:
        holder[key] = rng.choice(VALUES)
    return mutant


def compare(fast, reference, documents):
    """Assert that both validators find faults at the same paths. Return the verdicts that occurred."""
    rng, verdicts = random.Random(0), set()
    originals = rng.sample(documents, min(len(documents), DOCUMENTS_PER_KIND))
    for document in originals + [mutate(rng, rng.choice(documents)) for _ in range(MUTANTS_PER_KIND)]:
        expected = {tuple(error.absolute_path) for error in reference.iter_errors(document)}
        assert {tuple(error.instance_path) for error in fast.iter_errors(document)} == expected, document
        assert fast.is_valid(document) == (not expected), document
        verdicts.add(not expected)
    return verdicts


@pytest.fixture(scope="module")
def language_documents():
    return read_by_kind(
        "traingen.yaml", "specs/*/*.yaml", "tests/data/examples/*/overlays/**/*.yaml", "runtimes/*.yaml"
    )


@pytest.mark.parametrize("kind", LANGUAGE)
def test_language_documents(kind, language_documents):
    schemas = {f"{name}.schema.json": load_schema(name) for name in LANGUAGE.values()}
    registry = Registry().with_resources((name, Resource.from_contents(it)) for name, it in schemas.items())
    schema = load_schema(LANGUAGE[kind])
    fast = jsonschema_rs.Draft7Validator(schema, retriever=lambda uri: schemas[uri.rpartition("/")[2]])
    reference = jsonschema.Draft7Validator(schema, registry=registry)
    assert compare(fast, reference, language_documents[kind]) == {True, False}


def test_resources():
    """The formats and keywords that Kubernetes adds are traingen's own code, and neither validator gets them here."""
    verdicts = {}
    for name, documents in read_by_kind("rendered/**/*.yaml").items():
        group, _, version = documents[0].get("apiVersion", "").rpartition("/")
        if isinstance(kind := find_kind(group, version, name, default_profile(), None), Kind):
            schema = {**kind.validator.schema.root, "$defs": kind.validator.schema.definitions}
            fast = jsonschema_rs.Draft202012Validator(schema, pattern_options=jsonschema_rs.RegexOptions())
            verdicts[name] = compare(fast, jsonschema.Draft202012Validator(schema), documents)
    for name in ("TrainJob", "JobSet", "ClusterQueue", "ConfigMap", "Application"):
        assert verdicts[name] == {True, False}, name
