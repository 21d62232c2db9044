"""Traces a field of a TrainJob's JobSet back to the TrainJob or the runtime that it came from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import Mark
from traingen.kube.resource import Resource

_REPLICATED_JOB = 3  # spec.replicatedJobs[0]
_POD_TEMPLATE = 6  # … .template.spec.template
_CONTAINER = 9  # … .spec.containers[0]
_RUNTIME_REF: FieldPath = ("spec", "runtimeRef", "name")
_TRAINER_FIELDS = {"resources": "resourcesPerNode"}


@dataclass(eq=False, slots=True)
class Origin:
    """The `locate` function of an expansion. It always points into the TrainJob, since that is what gets no pods."""

    jobset: Data
    trainjob: Resource
    runtime: Resource

    def __call__(self, path: FieldPath) -> Mark:
        return self.trainjob.locate(self.in_trainjob(path) or _RUNTIME_REF)

    def in_trainjob(self, path: FieldPath) -> FieldPath | None:
        """Return the field of the TrainJob that sets `path`, if one does."""
        if path[:2] in (("metadata", "name"), ("metadata", "namespace")):
            return path[:2]
        for start, depth in self._sources(path):
            found, whole = self._follow(self.trainjob.data, start, path, depth)
            # A map or a list that both give is merged, so it counts as the TrainJob's only if all of it is there.
            if whole and _is_covered_by(dig(self.jobset, *path), dig(self.trainjob.data, *found)):
                return found
        return None

    def in_runtime(self, path: FieldPath) -> FieldPath:
        """Return the field of the runtime that sets `path`, or the nearest one."""
        return self._follow(self.runtime.data, ("spec", "template"), path, 0)[0]

    def _sources(self, path: FieldPath) -> Iterator[tuple[FieldPath, int]]:
        """Yield the parts of the TrainJob that may set `path`, each with its depth in `path`, strongest first."""
        spec = self.trainjob.data.get("spec", {})
        if path[-1:] in (("parallelism",), ("completions",)):
            yield ("spec", "trainer", "numNodes"), len(path)
        if len(path) > _CONTAINER and isinstance(field := path[_CONTAINER], str):
            container = str(dig(self.jobset, *path[:_CONTAINER], "name"))
            if container.endswith("-initializer"):
                yield ("spec", "initializer", container.removesuffix("-initializer"), field), _CONTAINER + 1
            elif field != "name":
                yield ("spec", "trainer", _TRAINER_FIELDS.get(field, field)), _CONTAINER + 1
        for index in reversed(range(len(spec.get("runtimePatches", ())))):
            yield ("spec", "runtimePatches", index, "trainingRuntimeSpec", "template"), 0
        if len(path) > _POD_TEMPLATE:
            job = {"name": dig(self.jobset, *path[:_REPLICATED_JOB], "name")}
            for index, override in reversed(list(enumerate(spec.get("podTemplateOverrides", ())))):
                if job in override.get("targetJobs", ()):
                    yield ("spec", "podTemplateOverrides", index), _POD_TEMPLATE
        if path[:1] == ("metadata",):
            yield ("spec",), 1

    def _follow(self, data: Data, start: FieldPath, path: FieldPath, depth: int) -> tuple[FieldPath, bool]:
        """Follow `path[depth:]` from `start` in `data`. Return the path reached, and whether it is the end."""
        here, there, found = dig(self.jobset, *path[:depth]), dig(data, *start), start
        for step in path[depth:]:
            here = dig(here, step)
            match = _find_same_item(there, here, step) if isinstance(step, int) else step
            if match is None or (there := dig(there, match)) is None:
                return found, False
            found = (*found, match)
        return found, there is not None


def _find_same_item(items: Any, item: Any, index: int) -> int | None:
    """Find an item's index by its name or its value, because merging moves items."""
    if not isinstance(items, list):
        return None
    name = dig(item, "name")
    same = [at for at, other in enumerate(items) if (dig(other, "name") == name if name else other == item)]
    return index if index in same or (not same and not name and index < len(items)) else next(iter(same), None)


def _is_covered_by(made: Any, written: Any) -> bool:
    if isinstance(made, dict) and isinstance(written, dict):
        return made.keys() <= written.keys()
    return not isinstance(made, list) or (isinstance(written, list) and len(made) <= len(written))
