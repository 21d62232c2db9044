"""Formats diagnostics as GitHub Actions' workflow commands, which annotate a pull request."""

from traingen.base.diagnostics import NOTE, Diagnostic
from traingen.cli.formats.terminal import printable
from traingen.cli.formats.text import message_lines


def workflow_command(diagnostic: Diagnostic) -> str:
    level = "notice" if diagnostic.severity == NOTE else diagnostic.severity
    file = _escape(diagnostic.file).replace(":", "%3A").replace(",", "%2C")
    text = "%0A".join(_escape(line) for line in message_lines(diagnostic))
    return f"::{level} file={file},line={diagnostic.line},col={diagnostic.column},title={diagnostic.rule}::{text}"


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25")
