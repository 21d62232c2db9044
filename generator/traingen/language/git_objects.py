"""Reads `ship`, and finds the git object id by which a pod fetches each shipped file.

Each file is named by its blob. A blob's id depends on its content alone, so it is known before the commit, and is the
same after a squash, a rebase, or a merge with other people's edits to the same folder. A tree's id would not be.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

from traingen.base.diagnostics import ERROR, InputError, Mark, Rule
from traingen.base.git import Git, GitError
from traingen.base.nodes import Mapping
from traingen.language.git_files import path_key

FILE_NOT_IN_COMMIT = Rule(
    "file-not-in-commit",
    ERROR,
    "A job with `ship: git` ships a file that the commit will not hold",
    "The pods fetch each file from the project's repository, so git must track it there. Add a new file with `git "
    "add`. A submodule's files are in another repository: clone that with `git`, or ship them in a ConfigMap.",
)

_SUBMODULE = "160000"
_PATHS_AT_ONCE = 100


class _IndexEntry(NamedTuple):
    mode: str
    id: str
    hides_edits: bool  # it is marked `--assume-unchanged` or `--skip-worktree`


def ships_by_git(fields: Mapping) -> bool:
    return "ship" in fields.entries and "git" in (fields.text("ship"), fields.mapping("ship").text("via"))


def blob_id(content: bytes, algorithm: str = "sha1") -> str:
    digest = hashlib.new(algorithm, b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


class GitObjects:
    """The ids that the project's files will have once their present content is committed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._index: dict[str, _IndexEntry] | None = None
        self._ids: dict[Path, str] = {}

    def find_ids(self, files: dict[Path, bytes], mark: Mark) -> dict[Path, str]:
        """Return an id for at least these files. Raise InputError at `mark` if a commit would lack one of them."""
        if new := {path: content for path, content in files.items() if path not in self._ids}:
            try:
                self._add(new, mark)
            except GitError as error:
                message, hint = f"`ship: git` cannot read the repository: {error}", "check that `git status` works here"
                raise InputError(FILE_NOT_IN_COMMIT.at(mark, message, hint=hint)) from None
        return self._ids

    def _add(self, files: dict[Path, bytes], mark: Mark) -> None:
        git = Git.around(self._root)
        if git is None:
            message = "`ship: git` needs the project to be in a git repository"
            raise InputError(FILE_NOT_IN_COMMIT.at(mark, message, hint="run `git init`, then `git add .`"))
        ids, edited = {}, []
        for path, content in files.items():
            entry = self._find_entry(git, path, mark)
            ids[path] = blob_id(content, "sha1" if len(entry.id) == 40 else "sha256")
            if ids[path] != entry.id and entry.hides_edits:
                message = f"git is set to leave the edits to {self._name(path)} out of commits"
                hint = "undo that with `git update-index --no-assume-unchanged` or `--no-skip-worktree`"
                raise InputError(FILE_NOT_IN_COMMIT.at(mark, message, hint=hint))
            if ids[path] != entry.id and b"\r\n" not in content:  # line ends are as committed already
                edited.append(path)
        # A filter such as nbstripout may change what is committed.
        for start in range(0, len(edited), _PATHS_AT_ONCE):
            batch = edited[start : start + _PATHS_AT_ONCE]
            ids.update(zip(batch, (git.ask("hash-object", "--", *map(self._name, batch)) or "").split(), strict=False))
        self._ids |= ids

    def _find_entry(self, git: Git, path: Path, mark: Mark) -> _IndexEntry:
        if self._index is None:
            rows = (row.split(maxsplit=3) for row in git.list_paths("ls-files", "-z", "-v", "--stage"))
            self._index = {
                path_key(str(self._root / rest.partition("\t")[2])): _IndexEntry(mode, blob, tag not in "HM")
                for tag, mode, blob, rest in rows
            }
        if entry := self._index.get(path_key(str(path))):
            return entry
        message = f"git does not track {self._name(path)}, so the pods could not fetch it"
        hint = "add it with `git add`, or leave it out with .gitignore"
        above = (self._index.get(path_key(str(folder))) for folder in path.parents)
        if any(entry and entry.mode == _SUBMODULE for entry in above):
            message = f"{self._name(path)} is in a submodule, so the project's repository does not hold it"
            hint = "clone its repository with `git`, or name that in `packages`"
        raise InputError(FILE_NOT_IN_COMMIT.at(mark, message, hint=hint))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()
