"""Applies a TrainJob's changes to its runtime: `podTemplateOverrides` in Trainer 2.1, `runtimePatches` from 2.2."""

from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.data import Data, FieldPath, dig
from traingen.base.merge import strategic_merge
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version
from traingen.kube.trainer.go_types import round_trip, text_map

#: Where an entry of `runtimePatches` holds its replicated jobs.
PATCHED_JOBS: FieldPath = ("trainingRuntimeSpec", "template", "spec", "replicatedJobs")
#: The fields of a patch's pod that cannot change.
FIXED_IN_PATCHES = (
    "serviceAccountName",
    "volumes",
    "initContainers",
    "containers",
    "imagePullSecrets",
    "securityContext",
    "terminationGracePeriodSeconds",
)


class Override(NamedTuple):
    """One change to one replicated job, in either format. The paths lead to the job's name and to the pod spec."""

    target: str
    job_template: Data
    target_path: FieldPath
    pod_path: FieldPath

    @property
    def pod(self) -> Data:
        pod: Data = dig(self.job_template, "spec", "template", "spec", default={})
        return pod


def overrides(spec: Data, release: Version) -> Iterator[Override]:
    """Yield the overrides in the order in which they apply. A release ignores the format of another."""
    if Feature.RUNTIME_PATCHES.is_in(release):
        for index, patch in enumerate(spec.get("runtimePatches") or ()):
            for position, job in enumerate(dig(patch, *PATCHED_JOBS, default=())):
                path = ("spec", "runtimePatches", index, *PATCHED_JOBS, position)
                pod_path = (*path, "template", "spec", "template", "spec")
                yield Override(job.get("name", ""), job.get("template") or {}, (*path, "name"), pod_path)
    elif Feature.POD_TEMPLATE_OVERRIDES.is_in(release):
        for index, override in enumerate(spec.get("podTemplateOverrides") or ()):
            path = ("spec", "podTemplateOverrides", index)
            metadata = {field: dig(override, "metadata", field) for field in ("labels", "annotations")}
            template = {"spec": {"template": {"metadata": metadata, "spec": override.get("spec")}}}
            for position, target in enumerate(override.get("targetJobs") or ()):
                yield Override(
                    target.get("name", ""), template, (*path, "targetJobs", position, "name"), (*path, "spec")
                )


def apply_overrides(jobs: list[Data], spec: Data, release: Version) -> None:
    for override in overrides(spec, release):
        for job in jobs:
            if job["name"] == override.target:
                job["template"] = strategic_merge(job["template"], _as_patch(override, job["template"]))


def _as_patch(override: Override, template: Data) -> Data:
    """Convert an override to a patch. Go drops zero values, so except in two fields they cannot undo a setting."""
    patch = round_trip(override.job_template, "template")
    if override.pod.get("serviceAccountName") == "":
        patch["spec"]["template"]["spec"]["serviceAccountName"] = None
    for volume in dig(patch, "spec", "template", "spec", "volumes", default=()):
        if "projected" in volume:
            volume["projected"].setdefault("sources", None)
    for path in (("metadata", "finalizers"), ("spec", "template", "metadata", "finalizers")):
        if finalizers := dig(patch, *path):
            finalizers[:] = _merged_names(dig(template, *path, default=[]), finalizers)
    return patch


def _merged_names(base: list[str], patch: list[str]) -> list[str]:
    """Merge finalizers, the only list of plain values that is merged, in the order of a list of named items."""
    old, new = ({"volumes": [{"name": name} for name in names]} for names in (base, patch))
    return [item["name"] for item in strategic_merge(old, new)["volumes"]]


def jobset_metadata(field: str, template: Data, spec: Data, release: Version) -> Data:
    """Return the JobSet's `labels` or `annotations`. Those of the TrainJob's own metadata do not reach it."""
    merged = text_map(dig(template, "metadata", field))
    if not Feature.RUNTIME_PATCHES.is_in(release):
        merged.update(text_map(spec.get(field)))
    else:
        for patch in spec.get("runtimePatches") or ():
            merged.update(text_map(dig(patch, "trainingRuntimeSpec", "template", "metadata", field)))
    return merged
