"""Refuses credentials in runs, in the project's shared files and in shipped files. No message repeats one."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from traingen.base.credentials import PRIVATE_KEY, Credential, find_in_data, find_in_text
from traingen.base.data import FieldPath, format_path
from traingen.base.diagnostics import ERROR, Diagnostic, InputError, Mark, Report, Rule
from traingen.base.nodes import Node, as_text, mark_at
from traingen.kube.resource import Resource
from traingen.language.fields import PER_ROLE_FIELDS
from traingen.language.syntax.documents import read_project_text

CREDENTIAL_IN_GIT = Rule(
    "credential-in-git",
    ERROR,
    "A password, token or private key would be committed",
    "Specs, shipped files and `rendered/` stay in git's history, and everyone who may read jobs can see their text. "
    "Keep the credential in a Secret on the cluster. `secrets: {NAME: secret-name/key}` makes it a variable, which "
    "is `$(NAME)` in `args`, `command`, `env` and `packages`, and `${NAME}` in a requirements file. Argo CD takes a "
    "repository's credentials from a repository Secret. Revoke a credential that has been pushed.",
)

_VARIABLE = "put it in a Secret on the cluster, add `secrets: {NAME: secret-name/key}`, and "
_KEY_HINT = "put it in a Secret on the cluster, and mount that: `mounts: {/keys: {secret: secret-name}}`"
_DOWNLOAD_HINT = "remove it, and name a Secret that holds the store's variables: `{uri: ..., secret: secret-name}`"
_HINTS = {
    "git": "remove it, and name a Secret with `username` and `password` as `git.secret`",
    "dataset": _DOWNLOAD_HINT,
    "model": _DOWNLOAD_HINT,
    "image": "remove it, and name the registry's Secret in `pullSecrets`",
    "repo": "remove it, and give Argo CD a repository Secret: `argocd repo add URL --username NAME` makes one",
    "server": "remove it; Argo CD keeps a cluster's credentials itself, after `argocd cluster add`",
    "patch": "put it in a Secret on the cluster, and refer to that with `valueFrom.secretKeyRef` and `$(NAME)`",
}
_RUN_FIELDS = (*PER_ROLE_FIELDS, "packages", "setup", "vars", "matrix")
_OTHER_HINT = "remove it, and keep it in a Secret that you create on the cluster"
_CODE_SUFFIXES = (".py", ".pyi", ".ipynb", ".c", ".cc", ".cpp", ".cu", ".h", ".go", ".rs", ".js", ".ts", ".java", ".md")


def check_fields(root: Path, fields: Node, prefix: FieldPath = ()) -> Iterator[Diagnostic]:
    """Yield an error for each value that holds a credential. `prefix` is the path of `fields` in its document."""
    for path, credential in _first_of_each(find_in_data(as_text(fields), prefix)):
        mark = mark_at(fields, path[len(prefix) :])
        # A layer's value is named as a job's, so that it is reported once for the layer and its runs.
        if "defaults" in path:
            path = path[path.index("defaults") + 1 :]
        elif path[:1] in (("jobs",), ("runtimes",)):
            path = path[2:]
        yield _credential_error(root, mark, path, credential, _field_hint(path, credential))


def check_shared_files(root: Path, documents: Iterable[Node], manifests: Iterable[Resource], report: Report) -> None:
    """Check the documents outside `specs/`, which belong to no single run."""
    errors = [error for document in documents for error in check_fields(root, document)]
    for manifest in manifests:
        for path, credential in _first_of_each(find_in_data(manifest.data)):
            errors.append(_credential_error(root, manifest.locate(path), path, credential, _OTHER_HINT))
    for error in errors:
        report.add_unless_released(error)


def find_in_file(name: str, content: bytes) -> Iterator[tuple[str, Credential]]:
    """Yield a file's credentials, each with the text in which it was found."""
    # NUL bytes at the start suggest UTF-16 or UTF-32, but a binary file may have them too, and ASCII text further on.
    for encoding in dict.fromkeys((json.detect_encoding(content), "utf-8")):
        text = content.decode(encoding, errors="replace")
        for credential in find_in_text(text, is_code=name.endswith(_CODE_SUFFIXES)):
            yield text, credential


def check_shipped_file(name: str, content: bytes, destination: str = "rendered/") -> None:
    """Raise InputError at the line of a file that holds a credential. `name` is its path in the project."""
    for text, credential in find_in_file(name, content):
        hint = _VARIABLE + "read the variable `NAME` here; or leave the file out with .gitignore"
        if credential.kind == PRIVATE_KEY:
            hint = _KEY_HINT
        elif name.endswith((".txt", ".in")):
            hint = _VARIABLE + "write `${NAME}` here, which pip fills in"
        message = f"{name} holds {credential.kind}, and shipping it would copy that into {destination}"
        raise InputError(CREDENTIAL_IN_GIT.at(find_mark(text, credential, Mark(name)), message, hint=hint))


def find_mark(text: str, credential: Credential, start: Mark) -> Mark:
    """Return where the credential first is in a file's text, from the line of `start` on, or else `start`."""
    needle = credential.value.partition("\n")[0].rstrip()
    for number, line in enumerate(text.split("\n"), 1):
        if number >= start.line and needle in line:
            return Mark(start.file, number, line.index(needle) + 1)
    return start


def _first_of_each(found: Iterable[tuple[FieldPath, Credential]]) -> Iterator[tuple[FieldPath, Credential]]:
    """Drop the repeats that arise when several patterns match one credential."""
    seen: dict[FieldPath, list[str]] = {}
    for path, credential in found:
        earlier = seen.setdefault(path, [])
        if not any(value in credential.value or credential.value in value for value in earlier):
            earlier.append(credential.value)
            yield path, credential


def _credential_error(root: Path, mark: Mark, path: FieldPath, credential: Credential, hint: str) -> Diagnostic:
    with suppress(InputError):  # a value of several lines is marked at its first
        mark = find_mark(read_project_text(root, mark.file), credential, mark)
    field = format_path(path)
    return CREDENTIAL_IN_GIT.at(mark, f"`{field}` holds {credential.kind}", hint=hint, path=field)


def _field_hint(path: FieldPath, credential: Credential) -> str:
    field = next((step for step in path if step in _HINTS or step in _RUN_FIELDS), None)
    if field in _HINTS:
        return _HINTS[str(field)]
    if field is None:
        return _OTHER_HINT
    if field == "env" and not credential.kind.endswith("URL"):
        return f"put it in a Secret on the cluster, and write `secrets: {{{path[-1]}: secret-name/key}}` instead"
    return _KEY_HINT if credential.kind == PRIVATE_KEY else _VARIABLE + "write `$(NAME)` here"
