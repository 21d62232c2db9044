"""Writes the reference pages from the schemas and the rules. Run it with `make docs`."""

from collections.abc import Iterator
from pathlib import Path

from traingen.base.diagnostics import all_rules
from traingen.language.syntax.schema import Subschema, load_schema

NOTICE = "<!-- Generated from {source} by `make docs`. -->"


def schema_page(*names: str) -> str:
    lines = [NOTICE.format(source="schemas/language/")]
    for name in names:
        schema = Subschema(load_schema(name), name)
        lines += ["", f"# {schema.body['title']}", "", schema.body["description"]]
        lines += _tables(schema, "", {})
    return "\n".join(lines) + "\n"


def _members(schema: Subschema, path: str) -> tuple[Subschema, str]:
    """The schema with fields that a value holds, directly or as the members of a list or a map."""
    if not schema.fields and "items" in schema.body:
        return _members(schema.child(0), f"{path}[]")
    if not schema.fields and isinstance(schema.body.get("additionalProperties"), dict):
        return _members(schema.child("*"), f"{path}.*")
    return schema, path


def _tables(schema: Subschema, path: str, shown: dict[tuple[str, ...], str]) -> Iterator[str]:
    """A table of the schema's fields, then one for each field that has fields of its own."""
    job = load_schema("job")["properties"]
    borrowed = [f for f in schema.fields if path and schema.body["properties"][f] == {"$ref": f"#/properties/{f}"}]
    borrowed = [field for field in borrowed if field in job and schema.file == "job"]
    own = [field for field in schema.fields if field not in borrowed]
    if path:
        yield from ("", f"## `{path}`")
    if own:
        yield from ("", "| Field | Takes | Meaning |", "| --- | --- | --- |")
    for field in own:
        body = schema.child(field).body
        required = " (required)" if field in schema.body.get("required", ()) else ""
        yield f"| `{field}`{required} | {_cell(body.get('title', ''))} | {_cell(body.get('description', ''))} |"
    if len(borrowed) > len(job) * 2 / 3:
        yield from ("", "It takes the [fields of a job](job.md), but for those that name one or make a sweep.")
    elif borrowed:
        yield from ("", f"It also takes these [fields of a job](job.md): {', '.join(f'`{f}`' for f in borrowed)}.")
    for field in own:
        inner, inner_path = _members(schema.child(field), f"{path}.{field}".lstrip("."))
        if inner.fields and (first := shown.setdefault(tuple(inner.fields), inner_path)) != inner_path:
            yield from ("", f"## `{inner_path}`", "", f"As `{first}`.")
        elif inner.fields:
            yield from _tables(inner, inner_path, shown)


def _cell(text: str) -> str:
    return text.replace("|", "\\|")


def rules_page() -> str:
    lines = [
        NOTICE.format(source="the rules in the source"),
        "",
        "# Rules",
        "",
        "Every diagnostic names its rule, and `traingen explain RULE` prints its entry. Ids are permanent.",
        "An error stops `render`. A warning or a note can be silenced for one job with `ignore: [RULE]`, and raised,",
        "lowered or turned `off` for the project under `rules` in `traingen.yaml`. `--strict` makes warnings fail.",
    ]
    for rule in all_rules().values():
        lines += ["", f"## {rule.id}", "", f"*{rule.severity.capitalize()}.* {rule.summary}.", "", rule.explanation]
    return "\n".join(lines) + "\n"


def pages() -> dict[str, str]:
    return {
        "job.md": schema_page("job"),
        "runtime.md": schema_page("runtime"),
        "cluster.md": schema_page("cluster"),
        "project.md": schema_page("project", "overlay"),
        "rules.md": rules_page(),
    }


if __name__ == "__main__":
    for file, text in pages().items():
        (Path(__file__).parent / file).write_text(text, encoding="utf-8")
