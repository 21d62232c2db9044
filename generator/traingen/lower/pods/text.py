"""Reads the scripts that run in the pods."""

from functools import cache
from pathlib import Path


@cache
def script(name: str) -> str:
    """One of the small programs that run in the pods."""
    return (Path(__file__).parent / "scripts" / name).read_text(encoding="utf-8")
