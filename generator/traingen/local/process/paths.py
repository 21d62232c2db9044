"""Replaces mount paths in arguments and variables with local folders, since a process cannot have its own mounts."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from traingen.base.names import short_hash
from traingen.local.volumes import LocalMount

# `/data` in `--in=/data/x`, `a:/data` and `file:///data`, but not in `s3://data`, `~/data`, `${X}/data` or `/database`.
_STARTS = r"(?:(?<![\w./~*})\]-])|(?<=://))"
_ENDS = r"(?![\w.-])"


class Paths:
    """The local folder of each mount path. `links` holds aliases for folders whose names a shell would split."""

    def __init__(self, mounts: Iterable[LocalMount], links: Path) -> None:
        self._folders = {mount.path: _shell_safe(mount.folder, links) for mount in mounts}
        paths = "|".join(map(re.escape, sorted(self._folders, key=len, reverse=True))) or "(?!)"
        self._path = re.compile(f"{_STARTS}(?:{paths}){_ENDS}")

    def localise(self, text: str) -> str:
        return self._path.sub(lambda match: str(self._folders[match[0]]), text)


def _shell_safe(folder: Path, links: Path) -> Path:
    if shlex.quote(str(folder)) == str(folder) or shlex.quote(str(links)) != str(links):
        return folder
    link = links / short_hash(str(folder))
    if not link.is_symlink():
        links.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)
    return link


def is_under(path: str, mount_paths: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{mount.rstrip('/')}/") for mount in mount_paths)
