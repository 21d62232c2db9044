"""Lets one command at a time write to a project."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(root: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Wait for the project's lock, and hold it.

    It is the system's lock on the folder, so it ends with its process and leaves no file. Where folders cannot be
    locked (Windows, some network drives), commands go on without it.
    """
    if sys.platform == "win32":
        yield
        return
    import fcntl

    folder = os.open(root, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(folder, fcntl.LOCK_EX)
        except OSError:
            pass
        yield
    finally:
        os.close(folder)
