"""Reads the fields that give a pod its code: shipped files, a git clone and pip packages."""

import codecs
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from traingen.base import limits
from traingen.base.diagnostics import WARNING, InputError, Report, Rule
from traingen.base.files import decode
from traingen.base.nodes import Mapping, Node, Scalar
from traingen.base.words import suggest
from traingen.language.fields import CODE_FIELDS
from traingen.language.functions import defined_names
from traingen.language.layers import FIELD_CONFLICT
from traingen.language.shipped_files import FILE_MISSING, TOO_MUCH_CODE, TOO_MUCH_HINT, ShippedFiles
from traingen.language.syntax.documents import OUTSIDE_PROJECT, reporting
from traingen.language.syntax.schema import FIELD_MISSING, SECRET_NOT_REFERENCE
from traingen.language.syntax.values import BAD_VALUE, scalars

REF_FLOATING = Rule(
    "git-ref-floating",
    WARNING,
    "`git.ref` is not a commit",
    "Every pod clones when it starts. If the branch or tag has moved by then, a restart, or a pod that is scheduled "
    "late, runs other code than its peers. Give the commit's full id.",
)
SCRIPT_UNFIT = Rule(
    "script-saved-unfit",
    WARNING,
    "A script is saved in a form that its interpreter cannot read",
    "Files are shipped byte for byte. Python does not read UTF-16, and a shell reads a byte-order mark or a carriage "
    "return as part of a command. Save the file as UTF-8, and a shell script with LF line ends and no mark.",
)

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SIMPLE_REQUIREMENT = re.compile(r"[A-Za-z0-9]+([-_.][A-Za-z0-9]+)*(==[0-9]+(\.[0-9]+)*)?")
_INCLUDE = re.compile(r"^[ \t]*(?:-[rc]|--requirement|--constraint)[ =]*+([^\s:/$][^\s:]*+)(?!:)", re.MULTILINE)


class GitSource(NamedTuple):
    repo: str
    ref: str
    secret: str | None


class Code(NamedTuple):
    """The code that the pods of one role get."""

    files: dict[str, bytes]  # by their paths in the working volume
    home: str  # where the spec's folder is in that volume: the top, unless a path starts with `..`
    git: GitSource | None
    packages: tuple[str, ...]  # pip's arguments


NO_CODE = Code({}, "", None, ())


def function_parts(node: Node) -> tuple[Scalar, str]:
    assert isinstance(node, Scalar)
    file, _, name = node.text.rpartition(":")
    return Scalar(file, False, node.mark), name


def shipped_entries(fields: Mapping, shipped_files: ShippedFiles) -> Iterator[Scalar]:
    """Yield every path that a job, step, service or role ships. Raise InputError for an invalid one."""
    yield from scalars(fields.entries.get("script"))
    yield from (function_parts(node)[0] for node in scalars(fields.entries.get("function")))
    named = scalars(fields.entries.get("files"))
    if len(named) > limits.SHIPPED_FILES:
        message = f"`files` names more than {limits.SHIPPED_FILES:,} files"
        raise InputError(TOO_MUCH_CODE.at(fields.keys["files"].mark, message, hint=TOO_MUCH_HINT, path="files"))
    yield from named
    waiting = []
    for entry in scalars(fields.entries.get("packages")):
        paths = [entry.text] if _is_requirements_file(entry.text) else _INCLUDE.findall(entry.text)
        waiting += [Scalar(path, False, entry.mark) for path in paths]
    seen = set()
    while waiting:
        entry = waiting.pop(0)
        in_clone = "git" in fields.entries and not shipped_files.exists(_project_name(entry), entry.mark)
        if entry.text not in seen and not in_clone:
            seen.add(entry.text)
            yield entry
            for content in read_entry(entry, shipped_files).values():
                for included in dict.fromkeys(_INCLUDE.findall(_requirements(content))):
                    path = posixpath.join(posixpath.dirname(entry.text), included)
                    waiting.append(Scalar(posixpath.normpath(path), False, entry.mark))
            if len(seen) + len(waiting) > limits.SHIPPED_FILES:
                message = f"the requirements include more than {limits.SHIPPED_FILES:,} files"
                raise InputError(TOO_MUCH_CODE.at(entry.mark, message, hint=TOO_MUCH_HINT))


def _requirements(content: bytes) -> str:
    """Decode a requirements file. pip also reads UTF-16, which `pip freeze >` writes in PowerShell."""
    try:
        return decode(content, "")
    except InputError:
        return content.decode("latin-1")


def _is_requirements_file(word: str) -> bool:
    return word.endswith((".txt", ".in", ".lock")) and not word.startswith(("-", "/")) and "://" not in word


def _project_name(entry: Scalar) -> str:
    if entry.text.startswith("/") or not entry.text or "\0" in entry.text:
        hint = "give a path from the spec's folder; `program` names one in the image"
        raise InputError(OUTSIDE_PROJECT.at(entry.mark, f"`{entry.text}` is not a path in the project", hint=hint))
    return posixpath.normpath(posixpath.join(posixpath.dirname(entry.mark.file), entry.text))


def read_entry(entry: Scalar, shipped_files: ShippedFiles) -> dict[str, bytes]:
    """Read the files that one path names, keyed by their paths from the spec. Raise InputError on failure."""
    found = shipped_files.read(_project_name(entry), entry.mark)
    return {posixpath.normpath(posixpath.join(entry.text, path)): content for path, content in found.items()}


def readable_entries(fields: Mapping, shipped_files: ShippedFiles) -> list[tuple[Scalar, dict[str, bytes]]]:
    """Return each path that can be shipped, with its files. `read_code` reports the others."""
    found = []
    with suppress(InputError):
        for entry in shipped_entries(fields, shipped_files):
            with suppress(InputError):
                found.append((entry, read_entry(entry, shipped_files)))
    return found


def list_left_out(fields: Mapping, shipped_files: ShippedFiles) -> list[str]:
    """List the paths inside shipped folders that git ignores."""
    return [
        path
        for entry, _ in readable_entries(fields, shipped_files)
        for path in shipped_files.left_out[_project_name(entry)]
    ]


def read_code(fields: Mapping, shipped_files: ShippedFiles, report: Report) -> Code:
    if CODE_FIELDS.isdisjoint(fields.entries):
        return NO_CODE
    files: dict[str, bytes] = {}
    try:
        entries = list(shipped_entries(fields, shipped_files))
    except InputError as error:
        report.add(error.diagnostic)
        entries = list(shipped_entries(fields.without("packages"), shipped_files))
    for entry in entries:
        with reporting(report):
            _add_entry(entry, fields, shipped_files, files)
        if len(files) > limits.SHIPPED_FILES:
            message = f"with `{entry.text}`, more than {limits.SHIPPED_FILES:,} files are shipped"
            raise InputError(TOO_MUCH_CODE.at(entry.mark, message, hint=TOO_MUCH_HINT))
    _check_entry_file(fields, files, report)

    home = "/".join(["job"] * max((path.split("/").count("..") for path in files), default=0))
    placed = {posixpath.normpath(posixpath.join(home, path)): files[path] for path in sorted(files)}
    folders = {str(folder) for path in placed if "/" in path for folder in PurePosixPath(path).parents}
    for path in folders.intersection(placed):
        message = f"`{path}` would be both a file and a folder in the pod"
        report.add(FIELD_CONFLICT.at(entries[-1].mark, message, hint="rename the file"))
    git = _read_git(fields.mapping("git"), report) if "git" in fields.entries else None
    packages = tuple(word for node in scalars(fields.entries.get("packages")) for word in _pip_words(node, report))
    return Code(placed, home, git, packages)


def _add_entry(entry: Scalar, fields: Mapping, shipped_files: ShippedFiles, files: dict[str, bytes]) -> None:
    for path, content in read_entry(entry, shipped_files).items():
        if path.startswith("../") and "git" in fields.entries:
            message = f"`{entry.text}` would lie outside the clone, into which shipped files are copied"
            raise InputError(FIELD_CONFLICT.at(entry.mark, message, hint="move it beside the spec, or below it"))
        if not path.isprintable():
            raise InputError(BAD_VALUE.at(entry.mark, f"the name of `{path}` is not printable UTF-8", hint="rename it"))
        if files.setdefault(path, content) != content:
            message = f"two different files would be shipped as `{path}`"
            raise InputError(FIELD_CONFLICT.at(entry.mark, message, hint="rename one of them"))


def _check_entry_file(fields: Mapping, files: dict[str, bytes], report: Report) -> None:
    for field in ("script", "function"):
        for node in scalars(fields.entries.get(field)):
            file, name = function_parts(node) if field == "function" else (node, None)
            path = posixpath.normpath(file.text)
            if path not in files and any(other.startswith(f"{path}/") or path == "." for other in files):
                hint = "name the file to start, and ship the folder with `files`"
                report.add(FILE_MISSING.at(node.mark, f"`{file.text}` is a folder", hint=hint, path=field))
            elif path in files and (problem := _encoding_problem(path, files[path])):
                message, hint = f"{file.text} {problem}", "save it as UTF-8 with LF line ends and no byte-order mark"
                report.add(SCRIPT_UNFIT.at(node.mark, message, hint=hint, path=field))
            elif path in files and name is not None:
                known = defined_names(files[path])
                if known is not None and name not in known:
                    message, hint = f"{file.text} has no function `{name}`", suggest(name, known, "names in it")
                    report.add(FILE_MISSING.at(node.mark, message, hint=hint, path=field))


def _encoding_problem(path: str, content: bytes) -> str | None:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "is saved as UTF-16, which neither Python nor a shell can run"
    if path.endswith(".py") or content.startswith(b"\x7fELF"):
        return None
    if content.startswith(codecs.BOM_UTF8):
        return "starts with a byte-order mark, which a shell reads as part of the first command"
    has_crlf = content.partition(b"\n")[0].endswith(b"\r")
    return "has CRLF line ends, which a shell reads as part of each command" if has_crlf else None


def _read_git(git: Mapping, report: Report) -> GitSource | None:
    repo, ref = git.text("repo"), git.text("ref") or "HEAD"
    if repo is None:
        report.add(FIELD_MISSING.at(git.mark, "`git` needs `repo`", path="git"))
        return None
    if re.match(r"https?://[^/@:]*:[^/@]+@", repo):
        hint = "remove it, and name a Secret with `username` and `password` as `secret`"
        report.add(SECRET_NOT_REFERENCE.at(git.entries["repo"].mark, "`git.repo` holds a password", hint=hint))
    for field, word in (("repo", repo), ("ref", ref)):
        if word.startswith("-") or re.search(r"\s", word):
            report.add(BAD_VALUE.at(git.entries[field].mark, f"`{word}` is not a git {field}", path=f"git.{field}"))
    if not _COMMIT.fullmatch(ref):
        mark = git.entries["ref"].mark if "ref" in git.entries else git.mark
        message = f"`{ref}` is not a full commit id, so a restart could clone other code"
        report.add(REF_FLOATING.at(mark, message, hint="set `ref` to the commit's 40 digits", path="git.ref"))
    return GitSource(repo, ref, git.text("secret"))


def _pip_words(node: Scalar, report: Report) -> list[str]:
    word = node.text
    if _is_requirements_file(word):
        return ["-r", word]
    if word.startswith("-"):
        return word.split()
    if not (_SIMPLE_REQUIREMENT.fullmatch(word) or word.startswith((".", "/")) or re.match(r"[a-z+]+://", word)):
        from packaging.requirements import InvalidRequirement, Requirement

        try:
            Requirement(word)
        except (InvalidRequirement, RecursionError):
            hint = "write one requirement for each item, such as `trl==0.24.0`; quote one that holds a comma"
            report.add(BAD_VALUE.at(node.mark, f"`{word}` is not a pip requirement", hint=hint, path="packages"))
    return [word]
