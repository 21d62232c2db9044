"""Shows a progress bar for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator
from typing import TypeVar

import click

T = TypeVar("T")

_PATIENCE = 0.5


def with_progress(items: list[T], label: str) -> Iterator[T]:
    """Yield the items. After half a second, show a bar on standard error if that is a terminal."""
    done = 0
    if sys.stderr.isatty():
        deadline = time.monotonic() + _PATIENCE
        while done < len(items) and time.monotonic() < deadline:
            yield items[done]
            done += 1
        if done < len(items):
            with click.progressbar(items[done:], len(items), label, file=sys.stderr) as bar:
                bar.update(done)
                yield from bar
            return
    yield from items[done:]
