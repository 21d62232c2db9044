"""Explains why a value does not fit its schema, and how to write it."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from traingen.base.data import FieldPath, format_path
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.base.quantity import canonical, parse_quantity, respell
from traingen.base.words import closest, count, did_you_mean, listing
from traingen.kube.resource import Finding
from traingen.kube.schema.fields import FIELD_OF_OTHER_RELEASE, describe_absence, short_path
from traingen.kube.schema.kinds import Kind
from traingen.kube.schema.validator import SYNTAXES, Violation, find_repeated_items, find_union_mismatch

FIELD_MISSING = Rule(
    "manifest-missing-field",
    ERROR,
    "A manifest lacks a field that its kind requires",
    "The API server refuses the object. Add the field; if it is there, check its indentation.",
)
WRONG_TYPE = Rule(
    "manifest-wrong-type",
    ERROR,
    "A value in a manifest is of the wrong type",
    "The API server refuses the object. kubectl reads an unquoted `on`, `no`, `1.10` or `1e-4` as a boolean or a "
    "number. Put such a value in quotes where a string is required, as in labels and `env`.",
)
VALUE_INVALID = Rule(
    "manifest-invalid-value",
    ERROR,
    "A value in a manifest is outside what its field allows",
    "The API server refuses the object. The value is not one of the field's choices, is too long or too large, or has "
    "the wrong form. Use a value that the message allows.",
)
ITEM_REPEATED = Rule(
    "manifest-repeated-item",
    ERROR,
    "Two items of a list have the same key",
    "Server-side apply refuses the object, and a custom resource is refused however it is applied. Kubernetes treats "
    "lists such as `env`, `volumes` and `ports` as maps, keyed by a field of each item. Remove one of the two items.",
)
QUANTITY_UNQUOTED = Rule(
    "quantity-unquoted-fraction",
    WARNING,
    "A custom resource has a fractional quantity without quotes",
    "In a custom resource a quantity must be a string or an integer. `cpu: 0.5` passes the first apply of a JobSet, "
    "TrainJob or ClusterQueue, because a webhook rewrites it, but fails the second. Other kinds are refused at once, "
    "which is an error. Write `500m`.",
)

_TYPES = {
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "`true` or `false`",
    "object": "a map",
    "array": "a list",
}
_BOUNDS = {"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "above", "exclusiveMaximum": "below"}
_SIZES = {"Length": "character", "Items": "item", "Properties": "field"}
_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_KNOWN_PATTERNS = {
    f"^{_LABEL}$": "dns-label",
    f"^{_SUBDOMAIN}$": "dns-subdomain",
    f"^({_SUBDOMAIN}/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$": "qualified-name",
}
_LONGEST_SHOWN = 60


def explain_violation(violation: Violation, kind: Kind) -> Iterator[Finding]:
    return _EXPLAINERS.get(violation.keyword, _explain_other)(violation, kind)


def field_name(path: FieldPath) -> str:
    """Name the last field of a path for a message, with any indexes after it, as in `args[2]`."""
    start = max((index for index, step in enumerate(path) if isinstance(step, str)), default=0)
    return f"`{path[start]}{format_path(path[start + 1 :])}`" if path else "the object"


def _invalid(it: Violation, problem: str, hint: str = "") -> Finding:
    return Finding(VALUE_INVALID, it.path, f"{field_name(it.path)} {problem}", hint)


def _quote(value: Any) -> str:
    text = value if isinstance(value, str) and value else json.dumps(value)
    return f"`{text[:_LONGEST_SHOWN]}…`" if text[_LONGEST_SHOWN:] else f"`{text}`"


def _explain_required(it: Violation, kind: Kind) -> Iterator[Finding]:
    unknown = [field for field in it.value if field not in it.node.get("properties", ())]
    # A misspelt field is reported as unknown, and not also as missing.
    missing = [
        f"`{name}`" for name in it.node.get("required", ()) if name not in it.value and not closest(name, unknown)
    ]
    if missing:
        place = f"`{short_path(it.path)}`" if it.path else "this object"
        message = f"{place} needs the {'fields' if missing[1:] else 'field'} {listing(missing)}"
        yield Finding(FIELD_MISSING, it.path, message)


def _explain_type(it: Violation, kind: Kind) -> Iterator[Finding]:
    name, value, wanted = field_name(it.path), it.value, it.node["type"]
    if it.node.get("format") == "quantity":
        yield _explain_fraction(it, kind) if type(value) is float else _explain_quantity(it)
        return
    types = [wanted] if isinstance(wanted, str) else wanted
    expected = f"{name} must be {listing((_TYPES[each] for each in types), 'or')}"
    if "string" in types and isinstance(value, bool | int | float):
        read = f"the {'boolean' if isinstance(value, bool) else 'number'} {json.dumps(value)}"
        yield Finding(WRONG_TYPE, it.path, f"{expected}, but YAML reads this as {read}", "put it in quotes")
        return
    actual = "a map" if isinstance(value, dict) else "a list" if isinstance(value, list) else _quote(value)
    actual = f"the string {actual}" if isinstance(value, str) else actual
    yield Finding(WRONG_TYPE, it.path, f"{expected}, not {actual}", _type_hint(it, types, kind))


def _type_hint(it: Violation, types: list[str], kind: Kind) -> str:
    value = it.value
    if isinstance(value, str):
        is_integer = "integer" in types and re.fullmatch("-?[0-9]+", value)
        if is_integer or ("boolean" in types and value in ("true", "false")):
            return "remove the quotes"
        if other := next((each for each in it.node.get("variants", ()) if "IntOrString" in each.get("$ref", "")), None):
            return f"write a number, or leave it out: {describe_absence('the string form', other, it.node, kind)}"
    if "array" in types:
        return "start each item with `- `"
    if "string" in types and isinstance(value, dict):
        return "quote a value that holds `: ` or starts with `{`"
    if "object" in types and isinstance(value, list):
        return "write `key: value` lines, without `- `"
    return ""


def _explain_fraction(it: Violation, kind: Kind) -> Finding:
    name = field_name(it.path)
    if parse_quantity(it.value) is None:
        return _explain_quantity(it)
    hint = f"write `{canonical(it.value)}`"
    if kind.rewritten:
        message = f"{name} is an unquoted fraction, which passes the first apply and fails the second"
        return Finding(QUANTITY_UNQUOTED, it.path, message, hint)
    message = f"{name} is an unquoted fraction, which the API server refuses in this kind"
    return Finding(QUANTITY_UNQUOTED, it.path, message, hint, severity=ERROR)


def _explain_quantity(it: Violation) -> Finding:
    likely = respell(it.value) if isinstance(it.value, str) else None
    hint = f"write `{likely}`" if likely else "write a number with an optional suffix, such as `2`, `500m` or `16Gi`"
    return _invalid(it, f"must be a quantity, not {_quote(it.value)}", hint)


def _explain_quantity_start(it: Violation, kind: Kind) -> Iterator[Finding]:
    if not kind.rewritten:
        yield _explain_quantity(it)


def _explain_format(it: Violation, kind: Kind) -> Iterator[Finding]:
    if it.node.get("format") == "quantity":
        yield _explain_quantity(it)
    elif it.node.get("format") == "byte":
        hint = "encode it with `base64`; a Secret takes plain text under `stringData`"
        yield _invalid(it, "must be in base64", hint)
    else:
        yield _invalid(it, f"must be a time such as `2026-01-31T12:00:00Z`, not {_quote(it.value)}")


def _explain_enum(it: Violation, kind: Kind) -> Iterator[Finding]:
    choices = [choice for choice in it.node.get("enum", ()) if choice != ""]
    allowed = listing(map(_quote, choices), "or") or "empty"
    if other := next((each for each in it.node.get("variants", ())[::-1] if it.value in each.get("enum", ())), None):
        message = describe_absence(_quote(it.value), other, it.node, kind)
        yield Finding(FIELD_OF_OTHER_RELEASE, it.path, message, f"use {allowed}")
        return
    yield _invalid(it, f"must be {allowed}, not {_quote(it.value)}", did_you_mean(str(it.value), map(str, choices)))


def _explain_bound(it: Violation, kind: Kind) -> Iterator[Finding]:
    yield _invalid(it, f"must be {_BOUNDS[it.keyword]} {it.node.get(it.keyword)}, not {it.value}")


def _explain_size(it: Violation, kind: Kind) -> Iterator[Finding]:
    limit, size = it.node.get(it.keyword), count(len(it.value), _SIZES[it.keyword[3:]])
    if it.keyword.startswith("max"):
        yield _invalid(it, f"has {size}; the API server allows at most {limit:,}")
    else:
        yield _invalid(it, "must not be empty" if limit == 1 else f"has {size}; it needs at least {limit}")


def _explain_pattern(it: Violation, kind: Kind) -> Iterator[Finding]:
    pattern = it.node.get("pattern", "")
    syntax = SYNTAXES.get(it.node.get("syntax") or _KNOWN_PATTERNS.get(pattern, ""))
    problem = (syntax and syntax(it.value)) or f"must match `{pattern}`"
    yield _invalid(it, f"is {_quote(it.value)}, which {problem}")


def _explain_list_keys(it: Violation, kind: Kind) -> Iterator[Finding]:
    for index, first, key in find_repeated_items(kind.validator.schema, it.node, it.value):
        which = listing(f"{field} {_quote(value)}" for field, value in key.items())
        yield _report_repeat(it.path, index, first, f"an item with {which}", kind)


def _explain_unique_items(it: Violation, kind: Kind) -> Iterator[Finding]:
    seen: dict[str, int] = {}
    for index, item in enumerate(it.value):
        if (first := seen.setdefault(json.dumps(item, sort_keys=True), index)) != index:
            yield _report_repeat(it.path, index, first, _quote(item), kind)


def _report_repeat(path: FieldPath, index: int, first: int, what: str, kind: Kind) -> Finding:
    refuser = "the API server" if kind.custom else "server-side apply"
    message = f"{field_name(path)} already has {what}, and {refuser} refuses a second"
    return Finding(ITEM_REPEATED, (*path, index), message, f"keep this one or {field_name((*path, first))}")


def _explain_union(it: Violation, kind: Kind) -> Iterator[Finding]:
    if mismatch := find_union_mismatch(it.node, it.value):
        choice, field = f"`{it.node['union']['by']}: {mismatch[0]}`", mismatch[1]
        if field in it.value:
            yield Finding(VALUE_INVALID, (*it.path, field), f"`{field}` is allowed only with {choice}")
        else:
            yield Finding(FIELD_MISSING, it.path, f"{choice} needs the field `{field}`")


def _explain_conflicts(it: Violation, kind: Kind) -> Iterator[Finding]:
    first, second = it.node["conflicts"]
    yield Finding(VALUE_INVALID, (*it.path, second), f"`{second}` cannot be set together with `{first}`", "keep one")


def _explain_other(it: Violation, kind: Kind) -> Iterator[Finding]:
    yield _invalid(it, f"breaks the `{it.keyword}` rule of {kind.crd}")


_EXPLAINERS: dict[str, Callable[[Violation, Kind], Iterator[Finding]]] = {
    "required": _explain_required,
    "type": _explain_type,
    "format": _explain_format,
    "startsWithNumber": _explain_quantity_start,
    "enum": _explain_enum,
    "pattern": _explain_pattern,
    "syntax": _explain_pattern,
    "listKeys": _explain_list_keys,
    "uniqueItems": _explain_unique_items,
    "union": _explain_union,
    "conflicts": _explain_conflicts,
    **dict.fromkeys(_BOUNDS, _explain_bound),
    **{end + size: _explain_size for end in ("min", "max") for size in _SIZES},
}
