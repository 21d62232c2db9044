"""What the next commit will hold, as files, so that the ordinary commands can judge it."""

import os
import posixpath
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from traingen.base import limits
from traingen.base.diagnostics import UsageError
from traingen.base.files import PROJECT_FILES
from traingen.release.layout import PROJECT_FOLDERS

_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# Untracked folders that no job ships.
_NEVER_READ = ("/__pycache__/", "/.venv/", "/.traingen/venv/")


class Staged:
    """The index of the repository around the working directory. Paths are from its top. Raises UsageError.

    git tells a hook which index the commit uses (`commit -a` and `commit PATH` make their own) in the environment.
    """

    def __init__(self) -> None:
        self.top = Path(_git("rev-parse", "--show-toplevel").rstrip("\n")).resolve()
        self._git_dir = _git("rev-parse", "--absolute-git-dir").rstrip("\n")
        if _git("ls-files", "--unmerged", "--", ":/"):
            raise UsageError("the merge still has conflicts; resolve them, and `git add` the files")
        # Unlike the index, its tree lacks the files that are only announced with `git add -N`.
        self._tree = _git("write-tree").strip()
        self.files, self._submodules = _list_tree(self._tree)

    def projects(self) -> list[str]:
        """The folders that hold a `traingen.yaml`, unless it stands alone, as a workflow of that name would."""
        places = map(posixpath.split, self.files)
        folders = sorted({folder or "." for folder, name in places if name in PROJECT_FILES})
        return [folder for folder in folders if any(within(file, parts(folder)) for file in self.files)]

    def read_by(self, projects: list[str]) -> list[str]:
        """The files that decide how these projects compile: their own, git's settings, and where other projects lie."""
        names = (".gitattributes", ".gitignore", *PROJECT_FILES)
        return [file for file in self.files if within(file, projects) or posixpath.basename(file) in names]

    def name(self, path: str | Path) -> str:
        """The path from the top of one that the user gave."""
        real = Path(path).resolve()
        if not real.is_relative_to(self.top):
            raise UsageError(f"{path} is outside this repository")
        return real.relative_to(self.top).as_posix()

    def left_out(self, project: str) -> list[str]:
        """The project's files that are on disk and not in the commit, ignored ones too."""
        places = [f":(top,literal){folder}" for folder in parts(project)]
        found = _git("ls-files", "-z", "--others", "--directory", "--no-empty-directory", "--", *places)
        return [path for path in found.split("\0") if path and "__pycache__" not in path]

    def is_on_disk(self, folders: Iterable[str]) -> bool:
        """Whether the work tree holds there exactly what is staged, so that no copy is needed."""
        kinds = ("--cached", "--modified", "--others", "--directory")
        places = [str(self.top / folder) for folder in folders]
        rows = _git("--literal-pathspecs", "ls-files", "-z", "-v", *kinds, "--", *places)
        # `H` is a tracked file that git really looks at: none that a sparse checkout or `--assume-unchanged` hides.
        same = (row[0] == "H" or f"/{row[2:]}".endswith(_NEVER_READ) for row in rows.split("\0")[:-1])
        dirty = self._submodules and _git(
            "--literal-pathspecs", "diff-files", "--ignore-submodules=none", "--", *places
        )
        return not dirty and all(same)

    @contextmanager
    def checked_out(self, files: Iterable[str]) -> Iterator[Path]:
        """A temporary top with these files. Meanwhile git takes it for the work tree, so history is at hand there."""
        with TemporaryDirectory(prefix="traingen-") as folder:
            copy = Path(folder).resolve() / "staged"
            copy.mkdir()
            (copy / ".git").write_bytes(os.fsencode(f"gitdir: {self._git_dir}\n"))
            with _environment(GIT_DIR=self._git_dir, GIT_WORK_TREE=str(copy), GIT_INDEX_FILE=f"{copy}.index"):
                _git("-c", "core.sparseCheckout=false", "read-tree", self._tree, cwd=copy)
                files = list(files)
                wanted = "".join(f"{file}\0" for file in files if not self._stand_in(file, copy))
                _git("checkout-index", "--force", "-z", "--stdin", stdin=wanted, cwd=copy)
                for path in self._submodules.keys() & files:
                    _check_out_submodule(self.top / path, self._submodules[path], copy / path)
                yield copy

    def _stand_in(self, file: str, copy: Path) -> bool:
        """A data set or a model is not copied on every commit. traingen would refuse it by its size alone."""
        with suppress(OSError):
            size = os.lstat(f"{self.top}/{file}").st_size
            if size > limits.FILE_BYTES:
                (copy / file).parent.mkdir(parents=True, exist_ok=True)
                with (copy / file).open("wb") as hollow:
                    hollow.truncate(size)
                return True
        return False


def _list_tree(
    tree: str, cwd: Path | None = None, env: dict[str, str] | None = None
) -> tuple[list[str], dict[str, str]]:
    """The paths in a tree, and the commit of each that is a submodule."""
    listing = _git("ls-tree", "-r", "-z", "--full-tree", tree, cwd=cwd, env=env)
    rows = [row.split("\t", 1) for row in listing.split("\0")[:-1]]
    return [path for _, path in rows], {path: facts.split()[2] for facts, path in rows if " commit " in facts}


def _check_out_submodule(real: Path, commit: str, copy: Path) -> None:
    """Fill `copy` with a submodule at its staged commit. One that the user has not checked out stays empty."""
    if not (real / ".git").exists():
        return
    env = {name: value for name, value in os.environ.items() if name not in _LOCATION}
    _git("clone", "--quiet", "--shared", "--no-checkout", "--template=", str(real), str(copy), env=env)
    _git("-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", commit, cwd=copy, env=env)
    for path, inner in _list_tree(commit, copy, env)[1].items():
        _check_out_submodule(real / path, inner, copy / path)


def parts(project: str) -> list[str]:
    return [posixpath.normpath(f"{project}/{folder}") for folder in PROJECT_FOLDERS]


def within(file: str, folders: Iterable[str]) -> bool:
    return any(folder in (".", file) or file.startswith(f"{folder}/") for folder in folders)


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


def _git(*args: str, stdin: str = "", cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            ["git", *args], input=os.fsencode(stdin), cwd=cwd, env=env, capture_output=True, check=False
        )
    except OSError:
        raise UsageError("cannot read what is staged: the `git` program is not installed") from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise UsageError(f"cannot read what is staged: {complaint}")
    return os.fsdecode(done.stdout)
