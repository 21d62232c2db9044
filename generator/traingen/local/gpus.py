"""Finds this machine's NVIDIA GPUs, and assigns them to pods."""

import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from traingen.base.data import dig
from traingen.base.quantity import amount
from traingen.local.plan import PodPlan, RunPlan


def find_gpus(environ: Mapping[str, str]) -> list[str]:
    """Return the ids of the GPUs that `CUDA_VISIBLE_DEVICES` allows."""
    program = shutil.which("nvidia-smi", path=environ.get("PATH"))
    try:
        listed = subprocess.run([program, "-L"], capture_output=True, text=True, timeout=20).stdout if program else ""
    except (OSError, subprocess.TimeoutExpired):
        return []
    present = re.findall(r"^GPU (\d+):", listed, re.MULTILINE)
    if present and (visible := environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [id for id in visible.replace(" ", "").split(",") if id in present or id.startswith(("GPU-", "MIG-"))]
    return present


def gpus_of(pod: PodPlan) -> int:
    limits = dig(pod.main, "resources", "limits", default={})
    return sum(int(amount(size)) for name, size in limits.items() if re.search(r"/(gpu|mig-)", name))


def gpu_numbers(plan: RunPlan, most_per_pod: int | None = None) -> dict[str, range]:
    """Return each pod's indexes into a list of GPUs. A step's GPUs are free again for what starts after it."""
    steps = {role for job in plan.jobs for role, status in job.depends_on.items() if status == "Complete"}
    numbers, taken = {}, 0
    for job in plan.jobs:
        start = taken
        for pod in job.pods:
            wanted = min(gpus_of(pod), most_per_pod or gpus_of(pod))
            if wanted:
                numbers[pod.name] = range(start, start := start + wanted)
        taken = taken if job.role in steps else start
    return numbers


def gpus_needed(numbers: Mapping[str, range]) -> int:
    return max((places.stop for places in numbers.values()), default=0)


def assign(numbers: Mapping[str, range], gpus: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Return each pod's GPUs, or nothing unless there are enough for all pods.

    Ranks that share a GPU, or that mix GPUs and CPUs, cannot form a process group.
    """
    if gpus_needed(numbers) > len(gpus):
        return {}
    return {pod: tuple(gpus[place] for place in places) for pod, places in numbers.items()}
