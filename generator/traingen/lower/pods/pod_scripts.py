"""Reads the small programs under `scripts/`, which run in the pods."""

from functools import cache
from pathlib import Path


@cache
def script(*names: str) -> str:
    """Return these files as one program."""
    return "".join((Path(__file__).parent / "scripts" / name).read_text(encoding="utf-8") for name in names)
