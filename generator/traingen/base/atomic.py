"""Writes files under a temporary name and then renames them, so that nobody reads half a file."""

import errno
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path


def write_atomically(files: Mapping[Path, bytes], *, make_folders: bool = True) -> None:
    """Write every file before renaming any. A file that exists keeps its permissions, and a link is replaced.

    After a failure, the new files and folders are removed. Raises OSError, whose `filename` is a key of `files`.
    """
    partials = {path: path.with_name(f".{path.name}.{os.getpid()}.traingen-partial") for path in files}
    with ExitStack() as undo:
        try:
            for path, partial in partials.items():
                if make_folders:
                    _make_parents(path, undo)
                undo.callback(_try, partial.unlink)
                partial.unlink(missing_ok=True)
                partial.write_bytes(files[path])
                if path.is_file():
                    shutil.copymode(path, partial)
            for path, partial in partials.items():
                if not os.path.lexists(path):
                    undo.callback(_try, path.unlink)
                partial.replace(path)
        except OSError as error:
            error.filename = path
            raise
        undo.pop_all()


def _make_parents(path: Path, undo: ExitStack) -> None:
    for folder in reversed([parent for parent in path.parents if not parent.is_dir()]):
        try:
            folder.mkdir(exist_ok=True)
        except FileExistsError:
            raise OSError(errno.ENOTDIR, f"{folder} is not a folder") from None
        undo.callback(_try, folder.rmdir)


def _try(remove: Callable[[], None]) -> None:
    with suppress(OSError):
        remove()
