"""Lays the values of `--set FIELD=VALUE` over a run."""

from collections.abc import Mapping as Map

from traingen.base.diagnostics import ERROR, InputError, Mark, Report, UsageError
from traingen.base.nodes import Mapping, Node, Scalar, Sequence, mapping_of
from traingen.base.yaml_in import parse
from traingen.language.fields import fields_with
from traingen.language.layers import merge
from traingen.language.links import link_runs
from traingen.language.run_spec import RunSpec
from traingen.language.syntax.schema import check_document
from traingen.language.syntax.values import BAD_VALUE

_MARK = Mark("(command line)")
#: These say which runs there are, and are read before a run has fields.
_FIXED = ("kind", "name", "team", "cluster", "extends", *fields_with(sweep=True))
#: A new key of these maps may hold dots, as in `args.optimizer.lr`.
_DOTTED_KEYS = ("args", "env", "secrets", "labels", "annotations", "resources")


def apply_settings(spec: RunSpec, settings: Map[str, str], others: list[RunSpec]) -> RunSpec:
    """Return the run with these values. `others` are its cluster's runs. Raise UsageError if a value is invalid."""
    for name, text in settings.items():
        try:
            layer, report = _build_layer(spec.fields, name, _parse_value(text)), Report()
            check_document(merge([spec.job.document.only("kind", "name"), layer]), "job", report)
            if error := next((it for it in report if it.severity == ERROR), None):
                raise InputError(error)
            spec = spec.with_layer(layer)
        except InputError as raised:
            found = raised.diagnostic
            raise UsageError("; ".join(filter(None, (f"`--set {name}`: {found.message}", found.hint)))) from None
    return link_runs([*(it for it in others if it.key != spec.key), spec])[-1] if settings else spec


def _parse_value(text: str) -> Node:
    """Read a list, a map or quoted text as YAML. Anything else is one value, even with a `:` or `#` in it."""
    if text.startswith(("[", "{", '"', "'")):
        if node := parse(text, _MARK.file)[0].root:
            return node
        raise InputError(BAD_VALUE.at(_MARK, "the value is not valid YAML", hint="close its brackets and quotes"))
    return Scalar(text, bool(text), _MARK)


def _build_layer(fields: Mapping, name: str, value: Node) -> Mapping:
    keys = _split_name(fields, name)
    if keys[0] in _FIXED:
        raise UsageError(f"`--set` cannot change `{keys[0]}`; edit the spec")
    for key in reversed(keys[1:]):
        value = mapping_of({key: value}, _MARK)
    return mapping_of({keys[0]: value}, _MARK)


def _split_name(fields: Mapping, name: str) -> list[str]:
    """Split a dotted name into keys. A key that the job has is taken whole, even if it holds dots."""
    keys: list[str] = []
    node: Node | None = fields
    while name:
        if isinstance(node, Sequence | Scalar):
            # A map would replace it, and the job would lose the rest.
            field, kind = ".".join(keys), "a list" if isinstance(node, Sequence) else "one value"
            raise UsageError(f"`{field}` is {kind}, so it has no `{name}`; set all of it, with `--set '{field}=…'`")
        entries: dict[str, Node] = node.entries if node else {}
        known = [key for key in entries if f"{name}.".startswith(f"{key}.")]
        is_free = keys[:1] != ["vars"] and any(key in _DOTTED_KEYS for key in keys)
        keys.append(max(known, key=len, default=name if is_free else name.partition(".")[0]))
        node, name = entries.get(keys[-1]), name[len(keys[-1]) + 1 :]
    return keys
