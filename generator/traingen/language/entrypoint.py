"""Reads what a container starts, and with which arguments."""

import json
import posixpath
from typing import NamedTuple

from traingen.base.diagnostics import Report
from traingen.base.nodes import Mapping, Node, Scalar, Sequence
from traingen.base.words import listing, suggest
from traingen.language.arguments import read_arguments
from traingen.language.code import Code
from traingen.language.fields import ENTRY_FIELDS
from traingen.language.functions import defined_names, keyword_problems
from traingen.language.layers import FIELD_CONFLICT
from traingen.language.shipped_entries import function_parts
from traingen.language.syntax.schema import FIELD_MISSING
from traingen.language.syntax.values import BAD_VALUE, texts, typed


class Entrypoint(NamedTuple):
    """The program that a container starts."""

    field: str | None  # the entry field that is set, or None for the image's own entrypoint
    #: A script's path; a function's file and name; a program's path, or `-m` and a module; or a command.
    words: tuple[str, ...]
    args: tuple[str, ...]  # for a function, one word of JSON
    launcher_args: tuple[str, ...]
    is_shell_string: bool = False  # the one word is a `command` string

    @property
    def launched(self) -> bool:
        return self.field in ("script", "function", "program")

    @property
    def is_python(self) -> bool:
        """Whether the program needs Python to run it."""
        return self.field == "function" or self.words[0] == "-m" or self.words[0].endswith(".py")


def read_entrypoint(fields: Mapping, code: Code, report: Report) -> Entrypoint:
    field = next((field for field in ENTRY_FIELDS if field in fields.entries), None)
    launcher_args = texts(fields.entries.get("launcherArgs"))
    words = texts(fields.entries[field]) if field else ()
    if field == "function":
        file, name = function_parts(fields.entries[field])
        words = (posixpath.normpath(file.text), name)
        source = code.files.get(posixpath.normpath(posixpath.join(code.home, words[0])))
        return Entrypoint(field, words, (_keywords(fields, source, name, report),), launcher_args)
    if field == "script":
        words = (posixpath.normpath(words[0]),)
    elif field == "program":
        words = _program(fields.entries[field], report)
    elif field == "command" and not words:
        report.add(BAD_VALUE.at(fields.entries[field].mark, "`command` is empty", hint="remove it", path=field))
    is_shell_string = field == "command" and isinstance(fields.entries[field], Scalar)
    return Entrypoint(field, words, tuple(read_arguments(fields, report)), launcher_args, is_shell_string)


def _program(node: Node, report: Report) -> tuple[str, ...]:
    assert isinstance(node, Scalar)
    words = tuple(node.text.split())
    if len(words) != (2 if node.text.startswith("-") else 1) or (len(words) == 2 and words[0] != "-m"):
        message = f"`program` must be one path or `-m package.module`, not `{node.text}`"
        report.add(BAD_VALUE.at(node.mark, message, hint="put arguments in `args`, or use `command`", path="program"))
    return words or ("",)


def _keywords(fields: Mapping, source: bytes | None, name: str, report: Report) -> str:
    if isinstance(fields.entries.get("args"), Sequence):
        message = "a function takes its `args` as a map of keywords, not as a list"
        report.add(FIELD_CONFLICT.at(fields.entries["args"].mark, message, hint="write `{name: value}`", path="args"))
        return "{}"
    args = fields.mapping("args")
    function = (defined_names(source) or {}).get(name) if source else None
    if function:
        unknown, missing, taken = keyword_problems(function, args.entries)
        for key in unknown:
            hint = suggest(key, taken, "parameters")
            report.add(BAD_VALUE.at(args.keys[key].mark, f"`{name}` takes no `{key}`", hint=hint, path=f"args.{key}"))
        if missing and not unknown:
            message = f"`{name}` needs {listing(f'`{key}`' for key in missing)}"
            mark = args.mark if args.entries else fields.entries["function"].mark
            report.add(FIELD_MISSING.at(mark, message, hint="add it to `args`", path="args"))
    return json.dumps(typed(args), ensure_ascii=False)
