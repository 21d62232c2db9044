"""Checks that a built-in runtime's image can run where the job puts it."""

import re
from collections.abc import Iterator

from traingen.base.data import dig
from traingen.base.diagnostics import ERROR, Diagnostic, Rule
from traingen.language.run import ANY_RUN, Role, Run

IMAGE_NEEDS_USER = Rule(
    "image-needs-its-own-user",
    ERROR,
    "A patch keeps the default MPI image from reading its packages on OpenShift",
    "The image keeps its packages in a home folder that only the group 1000 may enter, and OpenShift runs it as "
    "another user. traingen adds that group to the pod. Keep it in a patch's `supplementalGroups`, or set `image`.",
)
IMAGE_LACKS_GPU = Rule(
    "image-lacks-gpu-support",
    ERROR,
    "A runtime's default image does not support a pool's GPUs",
    "The image is built with CUDA 13, which has no code for the V100. Set `image` to one that is built with CUDA 12, "
    "on the job or in the cluster's `defaults`, or name another `pool`.",
)

#: The user and group `mpiuser` of Kubeflow's images.
MPIUSER = 1000
_CUDA_13 = re.compile(r"-cuda13\.|-cu13\d|/deepspeed-runtime:|/nvidia/jax:")


def has_default_image(role: Role) -> bool:
    return "image" in role.fields.entries and role.fields.entries["image"].mark.is_built_in


def needs_mpi_group(run: Run, role: Role) -> bool:
    """Return whether the role's pods must join the group of `mpiuser` to read the packages of their image."""
    return bool(run.spec.cluster.stack.openshift) and role.image.startswith(
        "ghcr.io/kubeflow/trainer/deepspeed-runtime"
    )


def check_default_images(run: Run) -> Iterator[Diagnostic]:
    for role in filter(has_default_image, run.roles) if run.id != ANY_RUN else ():
        path = ("pod", "securityContext", "supplementalGroups")
        groups = dig(role.patch, *path)
        if isinstance(groups, list) and MPIUSER not in groups and needs_mpi_group(run, role):
            message = f"without the group {MPIUSER}, OpenShift's user cannot read the packages of the default image"
            mark = run.spec.mark_in(role.fields, ("patch", *path))
            yield IMAGE_NEEDS_USER.at(mark, message, hint=f"add {MPIUSER} to the list", path="patch")
        for pool in role.placement.pools if role.gpus and _CUDA_13.search(role.image) else ():
            if pool.gpus and "V100" in (pool.gpus.card.product or ""):
                message = f"the default image `{role.image}` is built with CUDA 13, and pool {pool.name} has V100s"
                hint = "set `image` to one that is built with CUDA 12, or name another `pool`"
                yield IMAGE_LACKS_GPU.at(run.spec.mark_in(role.fields, ("gpus",)), message, hint=hint, path="gpus")
