"""Spreads independent work over the machine's cores. The result is the same as without, only sooner."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import IO, NamedTuple, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Below this, a process costs more than it saves.
_LEAST_SHARE = 50
_MOST_PROCESSES = 8


class _Child(NamedTuple):
    pid: int
    results: IO[bytes]


def process_count(items: int) -> int:
    """A forked child inherits the loaded project for free, but that is safe only on Linux and without threads."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return max(1, min(len(os.sched_getaffinity(0)), _MOST_PROCESSES, items // _LEAST_SHARE))


def map_over_cores(
    function: Callable[[T], R], items: Sequence[T], progress: Callable[[list[T]], Iterable[T]] = iter
) -> list[R]:
    """`function` must change nothing, and its results must pickle. `progress` sees this process's share."""
    count = process_count(len(items))
    shares = [list(items[start::count]) for start in range(count)]
    children: list[_Child | None] = []
    try:
        children.extend(_start(function, share) for share in shares[1:])
        done = [[function(item) for item in progress(shares[0])]]
        for child, share in zip(children, shares[1:], strict=True):
            # What a child could not do is done here, where an error takes its usual way to the user.
            done.append((child and _collect(child)) or [function(item) for item in share])
    finally:
        for child in filter(None, children):
            child.results.close()
            os.kill(child.pid, signal.SIGKILL)
            os.waitpid(child.pid, 0)
    return [done[index % count][index // count] for index in range(len(items))]


def _start(function: Callable[[T], object], share: list[T]) -> _Child | None:
    reading, writing = os.pipe()
    try:
        pid = os.fork()
    except OSError:
        os.close(reading)
        os.close(writing)
        return None
    if pid:
        os.close(writing)
        return _Child(pid, os.fdopen(reading, "rb"))
    try:
        os.close(reading)
        with os.fdopen(writing, "wb") as stream:
            stream.write(pickle.dumps([function(item) for item in share], pickle.HIGHEST_PROTOCOL))
    finally:
        os._exit(0)  # without the parent's clean-up, which is not this process's to do


def _collect(child: _Child) -> list[R] | None:
    try:
        results: list[R] = pickle.load(child.results)
    except (EOFError, pickle.UnpicklingError):
        return None
    return results
