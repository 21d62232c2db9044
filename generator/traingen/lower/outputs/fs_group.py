"""Keeps a pod's `fsGroup` away from storage that its run does not own.

The kubelet gives that group to every file of each volume that is not read-only, and lets the group write to it. Only
the volume's own `readOnly` prevents this; that of a container's mount does not.
"""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig, dig_list, format_path
from traingen.base.diagnostics import ERROR, Diagnostic, Mark, Rule
from traingen.base.nodes import mark_at
from traingen.language.run import Run
from traingen.lower.outputs.native import onto_native
from traingen.lower.pods.builder import PodBuilder
from traingen.lower.pods.framework import Framework
from traingen.lower.pods.volumes import POD, Volumes, foreign_volumes, takes_fs_group
from traingen.lower.source_map import Locator

FS_GROUP_REWRITES = Rule(
    "fs-group-rewrites-volume",
    ERROR,
    "A pod's `fsGroup` would change the files of a volume that the run does not own",
    "The kubelet changes the group of every file on a writable volume to `fsGroup`, and makes it group-writable. That "
    "alters other people's data, and can take hours. Mount the volume with `readOnly: true`, or replace `fsGroup` with "
    "`supplementalGroups`, which gives the pod a group and changes no file.",
)


def check_fs_groups(run: Run, objects: list[Data]) -> Iterator[Diagnostic]:
    """Check the pods of a run's objects. With `sharedRuntime`, they are those of its runtime's patch or manifest."""
    native = run.spec.runtime.native
    if run.shared_runtime and (native or run.training.patch):
        own = {
            "template": {"spec": PodBuilder(run, Framework(run), claim_policies=False).jobset_spec()},
            "mlPolicy": {},
        }
        objects = [{"kind": "TrainingRuntime", "spec": onto_native(native.spec, own, run) if native else own}]
    for data in objects:
        if data["kind"] in ("TrainingRuntime", "JobSet"):
            yield from _check_pods(run, data)


def _check_pods(run: Run, data: Data) -> Iterator[Diagnostic]:
    jobs = ("spec", *(() if data["kind"] == "JobSet" else ("template", "spec")), "replicatedJobs")
    for index, job in enumerate(dig_list(data, *jobs)):
        pod = dig(job, *POD)
        if (group := dig(pod, "securityContext", "fsGroup")) is None:
            continue
        volume = next(filter(takes_fs_group, foreign_volumes(pod, Volumes(run, False).own_claims)), None)
        if volume is None:
            continue
        claim = dig(volume, "persistentVolumeClaim", "claimName")
        target = f"the claim `{claim}`" if claim else f"the volume `{volume.get('name')}`"
        message = f"`fsGroup: {group}` would change the group and mode of every file on {target}"
        hint = f"mount it with `readOnly: true`, or write `supplementalGroups: [{group}]` in place of `fsGroup`"
        locator, details = Locator(run.spec, data), []
        path, mark = locator.place((*jobs, index, *POD, "securityContext", "fsGroup"))
        if "patch" not in path:
            path, mark = locator.place((*jobs, index, *POD, "volumes", pod["volumes"].index(volume)))
            if inherited := _inherited_mark(run, dig(job, "name")):
                path, mark = (), inherited
            else:
                hint = "mount it with `readOnly: true`, or set `patch: {pod: {securityContext: {fsGroup: null}}}`"
                details = ["MPI pods that may not run as root get `fsGroup` to write to their own claims"]
        yield FS_GROUP_REWRITES.at(mark, message, hint=hint, path=format_path(path), details=details)


def _inherited_mark(run: Run, role_name: str) -> Mark | None:
    """Return the line of a fabric's patch or a native runtime that gives a role its `fsGroup`."""
    field: FieldPath = ("securityContext", "fsGroup")
    placement = next((role.placement for role in run.roles if role.name == role_name), None)
    if placement and placement.fabric and dig(placement.fabric.patch, "pod", *field) is not None:
        return mark_at(placement.pools[0].source, ("fabric", "patch", "pod", *field))
    native, jobs = run.spec.runtime.native, ("spec", "template", "spec", "replicatedJobs")
    for index, job in enumerate(dig_list(native and native.resource.data, *jobs)):
        if native and dig(job, "name") == role_name and dig(job, *POD, *field) is not None:
            return native.resource.locate((*jobs, index, *POD, *field))
    return None
