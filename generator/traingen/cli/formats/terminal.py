"""Prints lines and tables, and escapes the text that a terminal or a CI log would act on."""

import os
import re
import sys
from collections.abc import Iterable
from typing import IO

import click

from traingen.base.credentials import mask

# GitHub's older commands, and those of Azure Pipelines and TeamCity, take effect anywhere in a line.
CI_COMMAND = re.compile(r"##(?=[a-zA-Z]*\[)")
# GitHub's current commands take effect at the start of a line, after any indent.
_LINE_COMMAND = re.compile(r"^( *):(?=: *[a-zA-Z])")


def use_colour(stream: IO[str]) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(text: str = "", *, err: bool = False) -> None:
    """Print a line. Styles from `click.style` are dropped unless the stream is a terminal that wants them."""
    click.echo(text, err=err, color=use_colour(sys.stderr if err else sys.stdout))


def printable(text: str) -> str:
    """Return text on one line, with no credential and no character that a terminal or a CI log would act on."""
    text = mask(text)
    text = CI_COMMAND.sub(r"#\\x23", text) if "##" in text else text
    text = _LINE_COMMAND.sub(r"\1\\x3a", text) if "::" in text else text
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print aligned columns with no borders, as kubectl does, so that `grep` and `awk` work on them."""
    table = [[header.upper() for header in headers], *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, row in enumerate(table):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        say(line if number else click.style(line, bold=True))
