"""The exported schemas, as an editor reads them: by another validator, from their own folder."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator
from referencing import Registry, Resource

from tests.support.projects import DATA
from tests.support.tools import ROOT
from traingen.commands.init.project import scaffold
from traingen.commands.schemas import export_schemas


@pytest.fixture(scope="module")
def schemas(tmp_path_factory):
    return {path.name: json.loads(path.read_text()) for path in export_schemas(tmp_path_factory.mktemp("schemas"))}


@pytest.fixture(scope="module")
def registry(schemas):
    return Registry().with_resources((name, Resource.from_contents(schema)) for name, schema in schemas.items())


@pytest.fixture(scope="module")
def faults(schemas, registry):
    validators = {schema["title"]: Draft7Validator(schema, registry=registry) for schema in schemas.values()}
    return lambda document: [error.json_path for error in validators[document["kind"]].iter_errors(document)]


def fields(node, path):
    if isinstance(node, dict):
        for key, value in node.items():
            if key == "properties":
                for name, field in value.items():
                    yield f"{path}.{name}", field
                    yield from fields(field, f"{path}.{name}")
            else:
                yield from fields(value, f"{path}.{key}")
    elif isinstance(node, list):
        for item in node:
            yield from fields(item, path)


def hover_text(field, resolver):
    if "description" in field or "$ref" not in field:
        return field.get("description")
    target = resolver.lookup(field["$ref"])
    return hover_text(target.contents, target.resolver)


def test_every_field_has_hover_text(schemas, registry):
    texts = {}
    for name, schema in schemas.items():
        Draft7Validator.check_schema(schema)
        texts |= {path: hover_text(field, registry.resolver(name)) for path, field in fields(schema, name)}
    assert len(texts) > 200
    assert [path for path, text in texts.items() if not text] == []


def test_the_examples_are_valid(faults):
    folders = (DATA / "examples", ROOT / "specs", ROOT / "overlays", ROOT / "runtimes")
    texts = {path: path.read_text() for folder in folders for path in folder.rglob("*.yaml")}
    texts |= {Path(name): text for name, text in scaffold("trainer-2.3").items() if name.endswith(".yaml")}
    documents = [(path, it) for path, text in texts.items() for it in yaml.load_all(text, yaml.CSafeLoader)]
    ours = [(path, it) for path, it in documents if it and "kind" in it and "apiVersion" not in it]
    assert {document["kind"] for _, document in ours} == {"Project", "Cluster", "Overlay", "Runtime", "TrainingJob"}
    assert [(path, faults(document)) for path, document in ours if faults(document)] == []


def test_a_mistake_is_not(faults):
    assert faults({"kind": "Project", "repo": "x", "defaults": {"nodes": "many"}}) == ["$.defaults.nodes"]
    assert faults({"kind": "TrainingJob", "name": "a", "gpu": 1}) == ["$"]
