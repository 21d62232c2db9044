"""Compiles a schema for jsonschema-rs, with the keywords that Kubernetes adds to JSON Schema."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jsonschema_rs

from traingen.base import names
from traingen.base.data import Data, FieldPath
from traingen.base.quantity import parse_quantity
from traingen.catalog.schemas.schema import Schema

SYNTAXES: dict[str, Callable[[str], str | None]] = {
    "dns-label": names.dns_label_problem,
    "dns-subdomain": names.dns_subdomain_problem,
    "qualified-name": names.qualified_name_problem,
}
_FORMATS: dict[str, Callable[[str], bool]] = {
    "quantity": lambda text: parse_quantity(text) is not None,
    "byte": lambda text: bool(re.fullmatch(_BASE64, text.replace("\n", "").replace("\r", ""))),
}
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"


class Violation(NamedTuple):
    """A value that breaks one keyword of its schema."""

    keyword: str
    path: FieldPath
    value: Any
    node: Data  # the schema of the value


class Validator:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        keywords: dict[str, Any] = {name: _build_keyword(schema, broken) for name, broken in _KEYWORDS.items()}
        self._compiled = jsonschema_rs.Draft202012Validator(
            {**schema.root, "$defs": schema.definitions},
            formats=_FORMATS,
            validate_formats=True,
            keywords=keywords,
            pattern_options=jsonschema_rs.RegexOptions(),  # linear time, like Go's
            offline=True,
        )
        self.accepts = self._compiled.is_valid

    def violations(self, data: Data) -> list[Violation]:
        """Return at most one violation for each keyword of each value."""
        found: dict[tuple[FieldPath, str], Violation] = {}
        for error in self._compiled.iter_errors(data):
            path, value = _follow_path(data, error.instance_path)
            keyword = str(error.schema_path[-1])
            found[path, keyword] = Violation(keyword, path, value, self.schema.at(path))
        return list(found.values())


def _follow_path(value: Any, steps: list[str | int]) -> tuple[FieldPath, Any]:
    """Follow an error's path, and return it with its value. Restore keys of digits, which arrive as integers."""
    path: list[str | int] = []
    for step in steps:
        if isinstance(value, dict) and step not in value:
            numeric = (key for key in value if key.isascii() and key.isdigit())
            step = next((key for key in numeric if key.lstrip("0") == str(step).lstrip("0")), "")
            if step not in value:
                break
        path.append(step)
        value = value[step]
    return tuple(path), value


def find_repeated_items(schema: Schema, node: Data, items: Any) -> Iterator[tuple[int, int, Data]]:
    """Yield the index, the first index and the key of each item that repeats a key in a keyed list."""
    if type(items) is not list or len(items) < 2:
        return
    keys = node["listKeys"]
    if len(keys) == 1 and _has_distinct_keys(items, keys[0]):
        return
    fields = schema.child(node, 0).get("properties", {})
    seen: dict[str, int] = {}
    for index, item in enumerate(items):
        if isinstance(item, dict):
            key = {name: fields.get(name, {}).get("default") if item.get(name) is None else item[name] for name in keys}
            if None not in key.values() and (first := seen.setdefault(repr(key), index)) != index:
                yield index, first, key


def _has_distinct_keys(items: list[Any], key: str) -> bool:
    try:
        return len({item[key] for item in items}) == len(items)
    except (KeyError, TypeError):
        return False


def find_union_mismatch(node: Data, value: Any) -> tuple[str, str] | None:
    """Return the choice and the field of a `union` if only one of the two is given."""
    if isinstance(value, dict):
        for choice, field in node["union"]["members"].items():
            if (value.get(node["union"]["by"]) == choice) != (field in value):
                return choice, field
    return None


# Each function returns a true value if the value breaks the keyword.
_KEYWORDS: dict[str, Callable[[Schema, Data, Any], object]] = {
    "listKeys": lambda schema, node, value: next(find_repeated_items(schema, node, value), None),
    "union": lambda _, node, value: find_union_mismatch(node, value),
    "conflicts": lambda _, node, value: isinstance(value, dict) and all(map(value.get, node["conflicts"])),
    "syntax": lambda _, node, value: isinstance(value, str) and SYNTAXES[node["syntax"]](value),
    "startsWithNumber": lambda _, __, value: isinstance(value, str) and not _starts_with_number(value),
}


def _starts_with_number(text: str) -> bool:
    return text.lstrip("+-.")[:1].isdigit() and not text[-1].isspace()


def _build_keyword(schema: Schema, broken: Callable[[Schema, Data, Any], object]) -> type:
    class Keyword:
        def __init__(self, node: Data, *_: object) -> None:
            self.node = node

        def validate(self, value: Any) -> None:
            if broken(schema, self.node, value):
                raise ValueError

    return Keyword
