"""Reads the MPIJob of kubeflow.org/v1alpha1, in which the launcher and the workers share one template."""

from traingen.base.data import dig
from traingen.base.quantity import amount, parse_quantity
from traingen.catalog.gpus import NVIDIA_RESOURCE
from traingen.importer.fields import FieldReader
from traingen.importer.model import SourceJob, SourceRole
from traingen.importer.notes import invalid
from traingen.importer.readers.templates import add_template, lift_main_container, require_image

_USUAL_NODE = 8


def read_single_template(spec: FieldReader, workload: SourceJob) -> None:
    """Add the launcher, which gets the template without its resources, and the workers, without its command."""
    launcher = SourceRole("Launcher", spec.mark("template"))
    add_template(spec.child("template"), launcher, workload.notes)
    lift_main_container(launcher, ())
    require_image(launcher)
    launcher.pod.pop("restartPolicy", None)
    workers = launcher.copy_without_command("Worker")
    launcher.container.pop("resources", None)
    _size_workers(spec, workers, workload)
    workload.roles += [launcher, workers]
    if spec.flag("launcherOnMaster"):
        spec.drop("launcherOnMaster", "the launcher runs in one of the cluster's pools", workload.notes)


def _size_workers(spec: FieldReader, workers: SourceRole, workload: SourceJob) -> None:
    """Count the workers from `replicas`, or from a total of GPUs or CPUs over whole nodes.

    Each of those runs one rank.
    """
    resource = spec.text("processingResourceType", NVIDIA_RESOURCE)
    key = "gpus" if "gpus" in spec else "processingUnits"
    total, per_node, replicas = spec.integer(key), spec.integer(f"{key}PerNode"), spec.integer("replicas")
    if not total:
        if not replicas:
            raise invalid(spec.place, f"MPIJob `{workload.name}` has neither `gpus` nor `replicas`", "add one of them")
        limit = dig(workers.container, "resources", "limits", resource, default="1")
        workers.count = replicas
        workload.processes = str(int(amount(limit))) if parse_quantity(limit) else ""
        return
    each = min(total, per_node or _USUAL_NODE)
    if total % each:
        message = f"`{key}: {total}` does not fill whole nodes of {each}"
        raise invalid(spec.mark(key), message, f"set `{key}PerNode` to what a node has")
    if not per_node:
        message = f"the operator's own setting sized the workers; a node is taken to have {_USUAL_NODE} of `{resource}`"
        workload.notes.changed(spec.mark(key), message, f"check `nodes`, or import it with `{key}PerNode`")
    spec.drop("replicas", f"`{key}` decides the number of workers", workload.notes)
    workers.count, workload.processes = total // each, str(each)
    resources = workers.container.setdefault("resources", {})
    resources.get("requests", {}).pop(resource, None)
    resources.setdefault("limits", {})[resource] = str(each)
