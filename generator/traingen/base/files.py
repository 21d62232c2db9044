"""Reads input files in any Unicode encoding, and finds the data that ships with traingen."""

import json
from pathlib import Path

from traingen.base import limits
from traingen.base.diagnostics import ERROR, InputError, Mark, Report, Rule

FILE_UNREADABLE = Rule(
    "file-unreadable",
    ERROR,
    "A file cannot be read as text",
    "The file is missing, not readable by this user, or in an encoding other than UTF-8, UTF-16 and UTF-32. "
    "Check its path and permissions, and save it as UTF-8.",
)
LIMIT_EXCEEDED = Rule(
    "limit-exceeded",
    ERROR,
    "An input exceeds one of traingen's limits",
    "Files, documents, sweeps, runs and expressions are limited in size, so that no input can hang a commit hook or "
    "exhaust memory. The message gives the limit; split or simplify the input.",
)

PROJECT_FILES = ("traingen.yaml", "traingen.yml")


def has_too_many_errors(report: Report, file: str) -> bool:
    """Return whether the report has so many errors that checking should stop. If so, add an error that says so."""
    if report.distinct_errors <= limits.ERRORS:
        return False
    message = f"there are more than {limits.ERRORS:,} errors, so the rest was not checked"
    if not any(diagnostic.message == message for diagnostic in report):
        report.add(LIMIT_EXCEEDED.at(Mark(file), message, hint="fix these first"))
    return True


def read_bytes(path: Path, name: str) -> bytes:
    """Return a file's content. Diagnostics call the file `name`. Raises InputError."""
    try:
        with path.open("rb") as stream:
            content = stream.read(65536)
            if len(content) == 65536:
                content += stream.read(limits.FILE_BYTES)
    except OSError as error:
        raise InputError(FILE_UNREADABLE.at(Mark(name), f"cannot read {name}: {error.strerror}")) from None
    if len(content) > limits.FILE_BYTES:
        message = f"{name} is larger than {limits.FILE_BYTES >> 20} MiB"
        raise InputError(LIMIT_EXCEEDED.at(Mark(name), message, hint="split it into several files"))
    return content


def decode(content: bytes, name: str) -> str:
    """Decode a file into text with `\\n` line ends and no byte-order mark. Raises InputError."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        lines = error.object[: error.start].decode(error.encoding, "replace").removeprefix("\ufeff").split("\n")
        message = f"this is not {error.encoding.upper()} text: byte 0x{error.object[error.start]:02X} is not valid here"
        mark = Mark(name, len(lines), len(lines[-1]) + 1)
        raise InputError(FILE_UNREADABLE.at(mark, message, hint="save the file as UTF-8")) from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encode_like(text: str, original: bytes) -> bytes:
    """Encode text as `original` is encoded, with the same byte-order mark."""
    encoding = json.detect_encoding(original)
    if encoding in ("utf-16", "utf-32"):  # these two codecs would write this machine's byte order
        return f"\ufeff{text}".encode(encoding + ("-le" if original[0] == 0xFF else "-be"))
    return text.encode(encoding)


def read_text(path: Path, name: str) -> str:
    return decode(read_bytes(path, name), name)


def shipped_data(folder: str) -> Path:
    """Return the path of `schemas/…` or `runtimes`, in the installed package or in the checkout that is running."""
    package = Path(__file__).parent.parent
    checkout = package.parent.parent
    if package.parent.name == "generator" and (checkout / "pyproject.toml").is_file():
        return checkout / folder
    return package / "_data" / folder
