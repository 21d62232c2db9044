"""A disk cache of runs that compiled without diagnostics. It lets `render` skip released runs with unchanged inputs.

It never changes a result. A key covers everything that a run is compiled from, traingen's own files included, and an
entry is used only if the run's released files are exactly the cached ones.
"""

import hashlib
import marshal
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from traingen.base.files import shipped_data
from traingen.base.nodes import Mapping, Node, Scalar
from traingen.compiler.platform import Platform
from traingen.compiler.run import RunSummary
from traingen.language.cluster.model import Cluster
from traingen.language.project import Project
from traingen.release.baseline import Baseline
from traingen.release.changes import Change
from traingen.release.freeze import is_as_released, update_record
from traingen.release.layout import ObjectKey, Tree
from traingen.release.match import RunMatch

# Smaller projects compile faster than anyone could notice, and leave no file behind.
LEAST_RUNS = 50
_LIBRARIES = ("jinja2", "jsonschema_rs", "kubernetes_validate", "packaging", "yaml")


class CachedRun(NamedTuple):
    """The part of a `RunSummary` that is stored."""

    files: Tree
    object_keys: list[tuple[str, ...]]
    priority: str | None
    claims: frozenset[str]
    broken_rules: frozenset[str] | None
    #: The reason of its `unreached` change, if it has one.
    unreached: str | None


class RunCache:
    """One cluster's entries. `save` keeps only those that this compilation used or made."""

    def __init__(self, path: Path, project: Project, platform: Platform) -> None:
        cluster, platform_diff = platform.cluster, platform.diff
        self._path = path
        self._old = _load(path)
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
    def open(cls, project: Project, platform: Platform, runs: int) -> "RunCache | None":
        """Open the cache in the folder `TRAINGEN_CACHE`. Return None if that is empty, or if there are few runs."""
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
        folder = os.environ.get("TRAINGEN_CACHE", f"{home}/traingen")
        if runs < LEAST_RUNS or not Path(folder).is_absolute():
            return None
        # The name leaves out the project's folder, because a commit hook compiles a copy of it.
        name = _digest([project.repo, project.path, platform.cluster.name]).hex()[:32]
        return cls(Path(folder, f"runs-{name}"), project, platform)

    def key(self, match: RunMatch) -> bytes:
        run_spec, runtime = match.spec, match.spec.runtime
        if runtime.name not in self._runtimes:
            native = runtime.native and runtime.native.resource.data
            self._runtimes[runtime.name] = _digest([_plain(runtime.source), _plain(runtime.defaults), native])
        around = self._shared, self._namespaces.get(run_spec.team.namespace), self._runtimes[runtime.name]
        values = [_plain(run_spec.fields), [(key, _plain(node)) for key, node in run_spec.combination.items()]]
        # Some checks ask which layer a value came from.
        layers = [node.mark.file for node in run_spec.fields.entries.values()], list(run_spec.job.document.entries)
        return _digest([around, run_spec.key, values, layers, run_spec.deferred_errors, run_spec.links, match.inputs])

    def get(self, key: bytes, match: RunMatch, baseline: Baseline) -> RunSummary | None:
        """Return what compiling a released run would give, or None if that is not known."""
        cached = key in self._old and CachedRun(*self._old[key])
        if not (cached and match.released and match.released.inputs and is_as_released(cached.files, match, baseline)):
            return None
        return RunSummary(
            record=update_record(match.released, match.spec),
            released=True,
            files=cached.files,
            object_keys=list(map(ObjectKey._make, cached.object_keys)),
            changes=[] if cached.unreached is None else [Change("unreached", *match.spec.key, cached.unreached)],
            priority=cached.priority,
            claims=cached.claims,
            broken_rules=cached.broken_rules,
        )

    def save(self, runs: Iterable[tuple[bytes, RunSummary]]) -> None:
        new = {}
        for key, run in runs:
            reasons = {change.action: change.reason for change in run.changes}
            if reasons.keys() <= {"start", "unreached"}:  # any other change depends on the released run
                keys, unreached = list(map(tuple, run.object_keys)), reasons.get("unreached")
                new[key] = tuple(CachedRun(run.files, keys, run.priority, run.claims, run.broken_rules, unreached))
        if new == self._old:
            return
        content = marshal.dumps(new)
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
    """Identify the code and the data that decide a result."""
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
