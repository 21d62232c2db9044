"""Provides what the next commit will hold as files, so that the ordinary commands can check it."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from traingen.base import limits
from traingen.base.diagnostics import UsageError
from traingen.base.files import PROJECT_FILES
from traingen.base.git import Git, GitError
from traingen.release.layout import PROJECT_FOLDERS

# Untracked folders that no job ships.
_NEVER_READ = ("/__pycache__/", "/.venv/", "/.traingen/venv/")

_SHIP_FIELD = "(^|[^[:alnum:]])ship[\"']? *:"
_YAML = ("*.yaml", "*.yml")


class Staged:
    """The index of the repository around the working directory. Paths are from its top. Methods raise UsageError.

    git tells a hook through the environment which index the commit uses: `commit -a` and `commit PATH` make their own.
    """

    def __init__(self) -> None:
        self.top = Path(_run(Git.around(Path.cwd()), "rev-parse", "--show-toplevel")).resolve()
        self._git = Git.around(self.top)
        if _run(self._git, "ls-files", "--unmerged"):
            raise UsageError("the merge still has conflicts; resolve them, and `git add` the files")
        # Unlike the index, its tree lacks the files that are only announced with `git add -N`.
        self._tree = _run(self._git, "write-tree")
        self.files, self._submodules = _list_tree(self._git, self._tree)

    def projects(self) -> list[str]:
        """List the folders that hold a `traingen.yaml` and project files. A CI workflow of that name has none."""
        places = map(posixpath.split, self.files)
        folders = sorted({folder or "." for folder, name in places if name in PROJECT_FILES})
        return [folder for folder in folders if any(within(file, parts(folder)) for file in self.files)]

    def read_by(self, projects: list[str]) -> list[str]:
        """List the files that decide how these projects compile: their own, git's settings, other project files."""
        names = (".gitattributes", ".gitignore", *PROJECT_FILES)
        return [file for file in self.files if within(file, projects) or posixpath.basename(file) in names]

    def name(self, path: str | Path) -> str:
        """Turn a path that the user gave into one from the repository's top."""
        real = Path(path).resolve()
        if not real.is_relative_to(self.top):
            raise UsageError(f"{path} is outside this repository")
        return real.relative_to(self.top).as_posix()

    def left_out(self, project: str) -> list[str]:
        """List the project's files that are on disk and not in the commit, including ignored ones."""
        options = ("-z", "--others", "--directory", "--no-empty-directory")
        found = _run(self._git, "ls-files", *options, "--", *parts(project))
        return [path for path in found.split("\0") if path and "__pycache__" not in path]

    def is_on_disk(self, folders: list[str]) -> bool:
        """Whether these folders hold exactly what is staged, so that no copy is needed."""
        rows = _run(
            self._git, "ls-files", "-z", "-v", "--cached", "--modified", "--others", "--directory", "--", *folders
        )
        # `H` is a tracked file that git really looks at: not one that a sparse checkout or `--assume-unchanged` hides.
        same = (row[0] == "H" or f"/{row[2:]}".endswith(_NEVER_READ) for row in rows.split("\0")[:-1])
        dirty = self._submodules and _run(self._git, "diff-files", "--ignore-submodules=none", "--", *folders)
        return not dirty and all(same)

    @contextmanager
    def checked_out(self, files: list[str]) -> Iterator[Path]:
        """Check these files out into a temporary folder, which git meanwhile takes for the work tree."""
        git_dir = _run(self._git, "rev-parse", "--absolute-git-dir")
        with TemporaryDirectory(prefix="traingen-") as folder:
            copy = Path(folder).resolve() / "staged"
            copy.mkdir()
            (copy / ".git").write_bytes(os.fsencode(f"gitdir: {git_dir}\n"))
            with _environment(GIT_DIR=git_dir, GIT_WORK_TREE=str(copy), GIT_INDEX_FILE=f"{copy}.index"):
                git = Git.around(copy)
                _run(git, "-c", "core.sparseCheckout=false", "read-tree", self._tree)
                # With `ship: git`, a file of any size is read.
                reads_all = (
                    git
                    and git.ask("--no-literal-pathspecs", "grep", "--cached", "-qE", _SHIP_FIELD, "--", *_YAML)
                    is not None
                )
                wanted = "".join(f"{file}\0" for file in files if reads_all or not self._make_placeholder(file, copy))
                _run(git, "checkout-index", "--force", "-z", "--stdin", stdin=wanted)
                for path in self._submodules.keys() & files:
                    _check_out_submodule(self.top / path, self._submodules[path], copy / path)
                yield copy

    def _make_placeholder(self, file: str, copy: Path) -> bool:
        """Put an empty file of the same size in place of a very large one, which is refused by its size alone."""
        with suppress(OSError):
            size = os.lstat(f"{self.top}/{file}").st_size
            if size > limits.FILE_BYTES:
                (copy / file).parent.mkdir(parents=True, exist_ok=True)
                with (copy / file).open("wb") as placeholder:
                    placeholder.truncate(size)
                return True
        return False


def parts(project: str) -> list[str]:
    return [posixpath.normpath(f"{project}/{folder}") for folder in PROJECT_FOLDERS]


def within(file: str, folders: Iterable[str]) -> bool:
    return any(folder in (".", file) or file.startswith(f"{folder}/") for folder in folders)


def _list_tree(git: Git | None, tree: str) -> tuple[list[str], dict[str, str]]:
    """Return the paths in a tree, and the commit of each that is a submodule."""
    rows = [row.split("\t", 1) for row in _run(git, "ls-tree", "-r", "-z", "--full-tree", tree).split("\0")[:-1]]
    return [path for _, path in rows], {path: facts.split()[2] for facts, path in rows if " commit " in facts}


def _check_out_submodule(real: Path, commit: str, copy: Path) -> None:
    """Fill `copy` with a submodule at its staged commit. One that the user has not checked out stays empty."""
    if source := Git.nested(real):
        _run(source, "clone", "--quiet", "--shared", "--no-checkout", "--template=", ".", str(copy))
        git = Git.nested(copy)
        _run(git, "-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", commit)
        for path, inner in _list_tree(git, commit)[1].items():
            _check_out_submodule(real / path, inner, copy / path)


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


def _run(git: Git | None, *args: str, stdin: str = "") -> str:
    try:
        output = git.ask(*args, stdin=os.fsencode(stdin)) if git else None
        if output is None:
            raise GitError(f"`git {' '.join(args)}` failed" if git else "not a git repository")
    except GitError as error:
        raise UsageError(f"cannot read what is staged: {error}") from None
    return output
