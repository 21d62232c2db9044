"""Asks git which project files it ignores, which LFS tracks, and whose line endings it converts.

git is asked a few times for each repository, however many files are shipped.
"""

import hashlib
import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from traingen.base.git import Git, GitError, IgnoreRule

_FILES = ("--no-literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard")


class _Listing(NamedTuple):
    #: The files that git tracks or would add, and the folders above them.
    kept: frozenset[str]
    lfs: frozenset[str]


class GitFiles:
    """Answers questions about the project's files from git. Its methods raise GitError.

    Paths must be absolute and in the project, and only their last part may be a symbolic link.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._homes = {root: root}
        self._listings: dict[Path, _Listing | str] = {}  # a string is git's error message
        self._rules: dict[Path, IgnoreRule | None] = {}
        self._in_repository = Git.around(root) is not None

    def is_ignored(self, path: Path) -> bool:
        """Return whether git ignores an existing file, or everything in a folder."""
        if path == self._root or (listing := self._listing(path)) is None:
            return False
        return path_key(str(path)) not in listing.kept or self.is_ignored(self._home(path.parent))

    def is_in_lfs(self, path: Path) -> bool:
        listing = self._listing(path)
        return listing is not None and path_key(str(path)) in listing.lfs

    def find_rule(self, path: Path) -> IgnoreRule | None:
        """Return the line that ignores a path, for a message."""
        if path not in self._rules:
            home = self._home(path.parent)
            with self._git(home) as git:
                self._rules[path] = next(iter(git.ignored([path.relative_to(home).as_posix()]).values()), None)
        return self._rules[path]

    def as_committed(self, path: Path, content: bytes) -> bytes:
        """Return the content without the line ends that git put in at checkout (`core.autocrlf`, `eol=crlf`)."""
        home = self._home(path.parent)
        if b"\r\n" not in content or not (self._in_repository or home != self._root):
            return content
        name, plain = path.relative_to(home).as_posix(), content.replace(b"\r\n", b"\n")
        blob = b"blob %d\0%s" % (len(plain), plain)
        ids = hashlib.sha1(blob, usedforsecurity=False).hexdigest(), hashlib.sha256(blob).hexdigest()
        with suppress(GitError), self._git(home) as git:
            if git.ask("hash-object", "--", name) in ids:
                # A file that was committed with CRLF stays so, whatever the setting.
                committed = git.ask("ls-files", "--eol", "--", name) or ""
                return content if committed.startswith(("i/crlf", "i/mixed")) else plain
        return content

    def _home(self, folder: Path) -> Path:
        """Return the submodule or nested repository that holds a folder, or else the project's root."""
        if folder not in self._homes:
            self._homes[folder] = folder if Git.nested(folder) else self._home(folder.parent)
        return self._homes[folder]

    def _listing(self, path: Path) -> _Listing | None:
        """List the path's repository. Return None if git fails and no `.gitignore` could apply."""
        home = self._home(path.parent)
        if home not in self._listings:
            try:
                self._listings[home] = self._list(home)
            except GitError as error:
                self._listings[home] = str(error)
        listing = self._listings[home]
        if isinstance(listing, _Listing):
            return listing
        if any(os.path.lexists(folder / ".gitignore") for folder in path.parents):
            raise GitError(listing)
        return None

    def _list(self, home: Path) -> _Listing:
        with self._git(home) as git:
            files = git.list_paths(*_FILES, "--cached", "--", ".", *([":!rendered"] if home == self._root else []))
            if not files and home == self._root and self._in_repository:
                self._in_repository = False  # the repository around the project ignores all of it
                return self._list(home)
            if home != self._root:  # the project's rules also hold for what a repository in it does not track
                outer = self._home(home.parent)
                prefix = f"{home.relative_to(outer).as_posix()}/"
                with self._git(outer) as outer_git:
                    ignored = outer_git.ignored(prefix + file for file in git.list_paths(*_FILES))
                files = [file for file in files if prefix + file not in ignored]
            lfs = git.with_attribute(files, "filter", "lfs")
        kept = {path_key(str(home))}
        for file in files:
            path = path_key(os.path.normpath(f"{home}/{file}"))
            while path not in kept:
                kept.add(path)
                path = path.rpartition(os.sep)[0]
        return _Listing(frozenset(kept), frozenset(path_key(str(home / file)) for file in lfs))

    @contextmanager
    def _git(self, home: Path) -> Iterator[Git]:
        if git := Git.nested(home) if home != self._root else Git.around(home) if self._in_repository else None:
            yield git
        else:  # what `git init` would make of the project
            from tempfile import TemporaryDirectory  # slow to import, and rarely needed

            with TemporaryDirectory(prefix="traingen-") as folder:
                yield Git.empty(home, Path(folder))


def path_key(path: str) -> str:
    """Normalize a path. On macOS and Windows, git may spell it with other accents or letter case than the disk."""
    return path if sys.platform == "linux" else unicodedata.normalize("NFC", path).casefold()
