"""Remembers the runs about which there was nothing to say, so that a released one is not compiled again.

It can never change a result. A key covers everything that a run is compiled from, traingen's own files included; and
an entry is used only for a released run whose files in the baseline are exactly the remembered ones.
"""

import hashlib
import marshal
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from traingen.base.files import shipped_data
from traingen.base.nodes import Mapping, Node, Scalar
from traingen.language.cluster.model import Cluster
from traingen.language.project import Project
from traingen.release.match import RunMatch
from traingen.release.platform_diff import PlatformDiff

# Smaller projects compile faster than anyone could notice, and leave no file behind.
LEAST_RUNS = 50
_LIBRARIES = ("jinja2", "jsonschema_rs", "kubernetes_validate", "packaging", "yaml")


class RunCache:
    """One cluster's entries. `save` keeps only those that this compilation used or made."""

    def __init__(self, path: Path, project: Project, cluster: Cluster, platform_diff: PlatformDiff) -> None:
        self._path = path
        self._old = _load(path)
        self._new: dict[bytes, Any] = {}
        claims: dict[str, list[object]] = {}
        self._runtimes: dict[str, bytes] = {}
        shared: list[object] = [*_fingerprints(cluster), cluster.name, _plain(cluster.source), project.rules]
        # A job can refer only to the claims of its namespace, so a new claim leaves other teams' entries valid.
        gone = [("dropped", claim) for claim in platform_diff.dropped_claims]
        for state, resource in [*(("", resource) for resource in platform_diff.resources.values()), *gone]:
            is_claim = resource.kind == "PersistentVolumeClaim"
            (claims.setdefault(resource.namespace, []) if is_claim else shared).append((state, resource.data))
        self._shared = _digest(shared)
        self._namespaces = {namespace: _digest(its) for namespace, its in claims.items()}

    @classmethod
    def open(cls, project: Project, cluster: Cluster, platform_diff: PlatformDiff, runs: int) -> "RunCache | None":
        """`TRAINGEN_CACHE` names the folder, and turns it off when empty."""
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
        folder = os.environ.get("TRAINGEN_CACHE", f"{home}/traingen")
        if runs < LEAST_RUNS or not Path(folder).is_absolute():
            return None
        # Not by the project's folder: a commit hook compiles a copy of it.
        name = _digest([project.repo, project.path, cluster.name]).hex()[:32]
        return cls(Path(folder, f"runs-{name}"), project, cluster, platform_diff)

    def key(self, match: RunMatch) -> bytes:
        run_spec, runtime = match.spec, match.spec.runtime
        if runtime.name not in self._runtimes:
            native = runtime.native and runtime.native.resource.data
            self._runtimes[runtime.name] = _digest([_plain(runtime.source), _plain(runtime.defaults), native])
        around = self._shared, self._namespaces.get(run_spec.team.namespace), self._runtimes[runtime.name]
        values = [_plain(run_spec.fields), [(key, _plain(node)) for key, node in run_spec.combination.items()]]
        # Some checks ask which layer a value came from.
        layers = [node.mark.file for node in run_spec.fields.entries.values()], list(run_spec.job.document.entries)
        return _digest(
            [around, run_spec.team.name, run_spec.id, values, layers, run_spec.deferred_errors, match.inputs]
        )

    def get(self, key: bytes) -> Any:
        return self._old.get(key)

    def keep(self, key: bytes, value: Any) -> None:
        self._new[key] = value

    def save(self) -> None:
        if self._new == self._old:
            return
        content = marshal.dumps(self._new)
        partial = self._path.with_suffix(f".{os.getpid()}")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(self._path)
        except OSError:
            with suppress(OSError):
                partial.unlink()


def _load(path: Path) -> dict[bytes, Any]:
    with suppress(OSError, ValueError, EOFError):
        stored = memoryview(path.read_bytes())
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return dict(marshal.loads(stored[32:]))
    return {}


def _digest(value: object) -> bytes:
    return hashlib.sha256(ascii(value).encode()).digest()


def _plain(node: Node) -> object:
    if type(node) is Scalar:
        return node.text if node.plain else (node.text,)
    if isinstance(node, Mapping):
        return {key: _plain(value) for key, value in node.entries.items()}
    return [_plain(item) for item in node.items]  # type: ignore[union-attr]


def _fingerprints(cluster: Cluster) -> Iterator[object]:
    """Of the code and the data that decide a result."""
    yield sys.version
    for library in _LIBRARIES:
        spec = find_spec(library)
        yield spec and spec.origin and _stamp(Path(spec.origin).stat())
    for folder in (Path(__file__).parents[1], shipped_data("schemas"), shipped_data("runtimes")):
        yield sorted(_stamps(str(folder)))
    crds = cluster.settings.crds
    for path in sorted(crds.iterdir()) if crds and crds.is_dir() else ():
        yield path.is_file() and hashlib.sha256(path.read_bytes()).digest()


def _stamps(folder: str) -> Iterator[tuple[object, ...]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield entry.path, *_stamp(entry.stat())
            elif entry.name != "__pycache__":
                yield from _stamps(entry.path)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
