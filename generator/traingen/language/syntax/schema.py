"""Checks a document against the language's JSON Schema, and words each error from the schema's titles."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import jsonschema_rs

from traingen.base.data import Data, FieldPath, format_path
from traingen.base.diagnostics import ERROR, Diagnostic, Report, Rule
from traingen.base.files import has_too_many_errors, shipped_data
from traingen.base.nodes import Mapping, Node, Scalar, Sequence, is_null, mark_at
from traingen.base.words import closest, indefinite, suggest
from traingen.base.yaml_out import flow
from traingen.language.syntax.flow_maps import explain_split_entry
from traingen.language.syntax.synonyms import find_synonym
from traingen.language.syntax.values import BAD_VALUE, typed

FIELD_UNKNOWN = Rule(
    "spec-field-unknown",
    ERROR,
    "A document of the project has a field that the language does not know",
    "A misspelt field would otherwise be ignored, and the job would run without it. Correct its name, or put a "
    "Kubernetes setting that has no field of its own under `patch`.",
)
FIELD_MISSING = Rule(
    "spec-field-missing",
    ERROR,
    "A document of the project lacks a field that it needs",
    "Add the field that the message names. A job may also get it from `extends` or from `defaults`.",
)
SECRET_NOT_REFERENCE = Rule(
    "secret-not-reference",
    ERROR,
    "An entry of `secrets` is not of the form `secret-name/key`",
    "`secrets` takes references only, so that no secret is ever committed. The value is not shown, since it "
    "may be the secret itself. Put it in a Secret on the cluster, and write `secret-name/key`.",
)


@cache
def load_schema(name: str) -> Data:
    schema: Data = json.loads((shipped_data("schemas/language") / f"{name}.schema.json").read_bytes())
    return schema


def _schema_name(uri: str) -> str:
    return uri.rpartition("/")[2].removesuffix(".schema.json")


@cache
def _validator(name: str) -> jsonschema_rs.Draft7Validator:
    return jsonschema_rs.Draft7Validator(load_schema(name), retriever=lambda uri: load_schema(_schema_name(uri)))


def check_document(node: Mapping, schema: str, report: Report) -> Mapping:
    """Report every error. Return the document without the invalid fields, so that the rest can be checked."""
    data, validator = typed(node), _validator(schema)
    if validator.is_valid(data):
        return node
    faulty: set[FieldPath] = set()
    for error in validator.iter_errors(data):
        for path, diagnostic in _explain(error, node, schema):
            # What is left of a matrix would give other runs, and errors about those.
            faulty.add(path[:1] if path[:1] == ("matrix",) else path)
            if diagnostic:
                report.add(diagnostic)
            if has_too_many_errors(report, node.mark.file):
                return Mapping({}, node.keys, node.mark)
    pruned = _without(node, (), faulty)
    assert isinstance(pruned, Mapping)
    return pruned


def was_refused(document: Mapping, field: str) -> bool:
    """Return whether `check_document` removed `field`, for a misspelt name or an invalid value."""
    return closest(field, document.keys.keys() - document.entries.keys()) is not None


class Subschema(NamedTuple):
    """A part of a schema, with its references resolved."""

    body: Data
    file: str  # the schema in which its own references are resolved

    def at(self, *keys: str) -> "Subschema":
        body: Any = self.body
        for key in keys:
            body = body.get(key) if isinstance(body, dict) else None
        if not isinstance(body, dict) or "$ref" not in body:
            return Subschema(body if isinstance(body, dict) else {}, self.file)
        uri, _, pointer = body["$ref"].partition("#")
        file = _schema_name(uri) or self.file
        target = Subschema(load_schema(file), file).at(*pointer.split("/")[1:])
        return Subschema({**target.body, **{key: body[key] for key in body if key != "$ref"}}, target.file)

    def child(self, step: str | int) -> "Subschema":
        if isinstance(step, int):
            return self.at("items")
        return self.at("properties", step) if step in self.fields else self.at("additionalProperties")

    @property
    def fields(self) -> list[str]:
        return list(self.body.get("properties", ()))


def _explain(error: Any, root: Mapping, name: str) -> Iterator[tuple[FieldPath, Diagnostic | None]]:
    node: Node = root
    schema = Subschema(load_schema(name), name)
    path: FieldPath = ()
    for step in _steps(error.instance_path, root):
        if isinstance(node, Sequence):
            node = node.items[int(step)]
            path += (int(step),)
        elif isinstance(node, Mapping):
            node = node.entries[str(step)]
            path += (step,)
        schema = schema.child(path[-1])
    while isinstance(node, Mapping) and "" in node.entries and typed(node) != error.instance:
        node, path, schema = node.entries[""], (*path, ""), schema.child("")
    field = format_path(path)
    subject = f"`{field}`" if path else indefinite(schema.body["title"])

    if error.kind.name == "additionalProperties" and isinstance(node, Mapping):
        for key in error.kind.unexpected:
            synonym = find_synonym(key, schema.fields)
            hint = f"did you mean `{synonym}`?" if synonym else suggest(key, schema.fields, "fields")
            if mistake := explain_split_entry(node, key):
                hint = mistake[1]
            message = f"{subject} has no field `{key}`"
            place = format_path((*path, key))
            yield (*path, key), FIELD_UNKNOWN.at(node.keys[key].mark, message, hint=hint, path=place)
    elif error.kind.name == "required" and isinstance(node, Mapping):
        key = error.kind.property
        hint = f"add `{key}`: {schema.child(key).body.get('description', 'it has no default')}".rstrip(".")
        missing = FIELD_MISSING.at(mark_at(root, path), f"{subject} needs `{key}`", hint=hint, path=field)
        misspelt = closest(key, node.entries.keys() - set(schema.fields))
        yield path, None if misspelt and schema.body.get("additionalProperties") is False else missing
    else:
        yield path, _wrong_value(error, node, schema, field)._replace(**mark_at(root, path)._asdict())


def _steps(given: list[str | int], node: Node) -> FieldPath:
    """Find the longest matching path in `node`.

    The validator gives a key of digits as a number and omits an empty one.
    """
    if not given or isinstance(node, Scalar):
        return ()
    step, rest = given[0], given[1:]
    if isinstance(node, Sequence):
        return (step, *_steps(rest, node.items[step])) if isinstance(step, int) and step < len(node.items) else ()
    keys = [str(step)] if str(step) in node.entries else []
    if isinstance(step, int) and not keys:
        keys = [key for key in node.entries if key and key.lstrip("+").lstrip("0") == str(step).lstrip("0")]
    paths = [(key, *_steps(rest, node.entries[key])) for key in keys]
    if "" in node.entries:
        paths.append(("", *_steps(given, node.entries[""])))
    return max(paths, key=len, default=())


def _wrong_value(error: Any, node: Node, schema: Subschema, field: str) -> Diagnostic:
    title = schema.body.get("title", "something else")
    if error.kind.name == "uniqueItems":
        return BAD_VALUE.at(node.mark, f"`{field}` names the same thing twice", hint="keep one", path=field)
    if "secrets" in error.instance_path[-2:-1]:
        hint = "put the value in a Secret on the cluster, and name that here"
        return SECRET_NOT_REFERENCE.at(node.mark, f"`{field}` must be {title}", hint=hint, path=field)
    hint = ""
    if isinstance(node, Scalar) and error.kind.name == "enum":
        likely = closest(node.text, [choice for choice in error.kind.options if isinstance(choice, str)])
        hint = f"did you mean `{likely}`?" if likely else ""
    elif isinstance(node, Mapping) and isinstance(error.instance_path[-1], int):
        hint = "quote an item that holds `: `"
    elif isinstance(node, Scalar) and not node.plain and schema.body.get("type") == "integer" and node.text.isdigit():
        hint = "remove the quotes"
    elif field == "run" and not (isinstance(node, Scalar) and any(map(str.isdigit, node.text[:2]))):
        hint = "`run` numbers a job's runs; write what it starts as `command`"
    if not hint and "examples" in schema.body:
        hint = f"for example `{flow(schema.body['examples'][0])}`"
    hint = hint or schema.body.get("description", "").rstrip(".")
    return BAD_VALUE.at(node.mark, f"`{field}` must be {title}, not {_describe(node)}", hint=hint, path=field)


def _describe(node: Node) -> str:
    if isinstance(node, Scalar):
        if is_null(node) or not node.text:
            return "empty"
        return f"`{node.text}`" if len(node.text) <= 60 else f"`{node.text[:57]}…`"
    if isinstance(node, Mapping):
        return "a map" if node.entries else "an empty map"
    return "a list" if node.items else "an empty list"


def _without(node: Node, path: FieldPath, faulty: set[FieldPath]) -> Node:
    if isinstance(node, Mapping):
        entries = node.entries.items()
        kept = {key: _without(item, (*path, key), faulty) for key, item in entries if (*path, key) not in faulty}
        return Mapping(kept, node.keys, node.mark)
    if isinstance(node, Sequence):
        items = [_without(item, (*path, i), faulty) for i, item in enumerate(node.items) if (*path, i) not in faulty]
        return Sequence(items, node.mark)
    return node
