"""What every command shares: the `--format` and `--strict` options, and how a report is printed."""

import json
import os
import re
import sys
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import IO, Any, NoReturn, TypeVar

import click

from traingen.base.credentials import find_in_text, mask
from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, NOTE, WARNING, Diagnostic, InputError
from traingen.base.files import read_text
from traingen.base.words import count

F = TypeVar("F", bound=Callable[..., Any])

FORMATS = ("text", "json", "sarif", "github")
_COLOURS = {ERROR: "red", WARNING: "yellow", NOTE: "cyan"}
_WIDEST_EXCERPT = 200
# The line itself must not be shown: it holds a secret, or belongs to a file outside the project.
_NO_EXCERPT = frozenset(
    (
        "credential-in-git",
        "secret-in-argument",
        "secret-in-env",
        "secret-in-manifests",
        "secret-not-reference",
        "outside-project",
    )
)
# These parts of a JSON result are documents that the user asked for, and must stay whole.
_UNMASKED = ("objects", "files")
# GitHub's older commands, and those of Azure Pipelines and TeamCity, are obeyed anywhere in a line.
_CI_COMMAND = re.compile(r"##(?=[a-zA-Z]*\[)")
# GitHub's present ones are obeyed at the start of a line, after any indent.
_LINE_COMMAND = re.compile(r"^( *):(?=: *[a-zA-Z])")


def format_option(*formats: str) -> Callable[[F], F]:
    choice = click.Choice(formats or FORMATS)
    return click.option("--format", "format_", type=choice, default="text", help="How to print the result.")


strict_option = click.option("--strict", is_flag=True, help="Fail on warnings too.")


def use_colour(stream: IO[str]) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(text: str = "", *, err: bool = False) -> None:
    """Print a line. Styles from `click.style` are dropped unless the stream is a terminal that wants them."""
    click.echo(text, err=err, color=use_colour(sys.stderr if err else sys.stdout))


def print_json(value: Any) -> None:
    say(_CI_COMMAND.sub(r"#\\u0023", json.dumps(value, indent=2)))


def printable(text: str) -> str:
    """Users' text on one line, with no credential, and no character that a terminal or a CI log would act on."""
    text = mask(text)
    text = _CI_COMMAND.sub(r"#\\x23", text) if "##" in text else text
    text = _LINE_COMMAND.sub(r"\1\\x3a", text) if "::" in text else text
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Aligned columns with no borders, as kubectl prints them, so that `grep` and `awk` work on it."""
    table = [[header.upper() for header in headers], *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, row in enumerate(table):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        say(line if number else click.style(line, bold=True))


class Sources:
    """The lines behind diagnostics. `texts` holds inputs that are not on disk, such as standard input."""

    def __init__(self, root: Path, texts: Mapping[str, str] | None = None) -> None:
        self.root = root
        self._lines = {name: text.split("\n") for name, text in (texts or {}).items()}

    def line(self, file: str, number: int) -> str:
        if file not in self._lines:
            path = self.root / file
            try:
                self._lines[file] = read_text(path, file).split("\n") if self._may_show(path) else []
            except (InputError, OSError):
                self._lines[file] = []
        return "".join(self._lines[file][number - 1 : number])

    def _may_show(self, path: Path) -> bool:
        """Not what a link in the project leads to, outside it or in `.git`."""
        top, real = self.root.resolve(), Path(os.path.realpath(path))
        if Path(os.path.normpath(path)).is_relative_to(self.root) and (
            not real.is_relative_to(top) or ".git" in real.relative_to(top).parts
        ):
            return False
        return path.is_file()

    def display(self, file: str) -> str:
        """The name by which the user's terminal and editor can open the file."""
        if self.root == Path.cwd() or not os.path.lexists(self.root / file):
            return file
        return os.path.relpath(self.root / file)


def format_text(diagnostic: Diagnostic, sources: Sources, hidden: Container[str] = ()) -> str:
    """`hidden` holds the lines that must not be shown, as `file:line`."""
    d = diagnostic
    place = click.style(f"{printable(sources.display(d.file))}:{d.line}:{d.column}:", bold=True)
    label = click.style(f"{d.severity}[{d.rule}]:", fg=_COLOURS[d.severity], bold=True)
    lines = [f"{place} {label} {printable(d.message)}"]
    source = (
        ""
        if d.rule in _NO_EXCERPT or d.mark.where in hidden
        else sources.line(d.file, d.line).replace("\t", " ").rstrip()
    )
    if source and len(source) <= _WIDEST_EXCERPT and not any(find_in_text(source, is_command=True)):
        caret = " " * len(printable(source[: d.column - 1])) + click.style("^", fg=_COLOURS[d.severity])
        lines += [f"  {d.line} | {printable(source)}", f"  {' ' * len(str(d.line))} | {caret}"]
    lines += [f"  {printable(detail)}" for detail in d.details]
    if d.hint:
        lines.append(f"  hint: {printable(d.hint)}")
    return "\n".join(lines)


def print_report(
    diagnostics: Iterable[Diagnostic], sources: Sources, format_: str = "text", extra: Data | None = None
) -> None:
    """Text goes to standard error, the other formats to standard output. `extra` joins the JSON object."""
    diagnostics = [
        d._replace(message=mask(d.message), hint=mask(d.hint), path=mask(d.path), details=tuple(mask(d.details)))
        for d in diagnostics
    ]
    if format_ == "json":
        shown = {key: value if key in _UNMASKED else mask(value) for key, value in (extra or {}).items()}
        print_json({"diagnostics": [diagnostic._asdict() for diagnostic in diagnostics], **shown})
    elif format_ in ("sarif", "github"):
        from traingen.cli.annotations import print_annotations

        print_annotations(diagnostics, sources.root, format_)
    elif diagnostics:
        hidden = {diagnostic.mark.where for diagnostic in diagnostics if diagnostic.rule in _NO_EXCERPT}
        say("\n".join(format_text(diagnostic, sources, hidden) for diagnostic in diagnostics), err=True)
        say(tally(diagnostics), err=True)


def tally(diagnostics: Iterable[Diagnostic]) -> str:
    severities = [diagnostic.severity for diagnostic in diagnostics]
    return ", ".join(count(severities.count(level), level) for level in _COLOURS if level in severities)


def failed(diagnostics: Iterable[Diagnostic], strict: bool = False) -> bool:
    return any(d.severity == ERROR or (strict and d.severity == WARNING) for d in diagnostics)


def finish(diagnostics: Iterable[Diagnostic], strict: bool = False) -> NoReturn:
    sys.exit(1 if failed(diagnostics, strict) else 0)
