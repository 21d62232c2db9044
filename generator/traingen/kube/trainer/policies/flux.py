"""Adds the volumes and the init container of Flux, without their scripts (Trainer's `plugins/flux/flux.go`)."""

from traingen.base.data import Data
from traingen.catalog.features import Feature
from traingen.kube.trainer.builder import JobSetBuilder, upsert
from traingen.kube.trainer.names import FLUX_INSTALLER, NODE

_IMAGE_VARIABLE = "FLUX_VIEW_IMAGE"
_ANY_IMAGE = "flux-view:1"


def apply(builder: JobSetBuilder) -> None:
    builder.size_trainer()
    if not (pods := builder.named(NODE)):
        return
    scripts = f"{builder.name}-flux-entrypoint"
    # Trainer makes this ConfigMap and this Secret. They are optional here, so they are not reported missing.
    volumes: dict[str, Data] = {
        "/mnt/flux": {"name": "flux-install", "emptyDir": {}},
        "/opt/software": {"name": "spack-install", "emptyDir": {}},
        "/etc/flux-config": {"name": scripts, "configMap": {"name": f"{builder.name}-flux", "optional": True}},
        "/curve": {"name": "flux-curve", "secret": {"secretName": f"{builder.name}-flux", "optional": True}},
    }
    if builder.supports(Feature.FLUX_SHARED_MEMORY):
        volumes["/dev/shm"] = {"name": "shared-memory", "emptyDir": {"medium": "Memory"}}
    upsert(pods.pod, "volumes", volumes.values())
    upsert(pods.pod, "initContainers", [{"name": FLUX_INSTALLER, "image": _image(builder), "resources": {}}])
    if container := pods.container(NODE):
        mounts = ({"name": volume["name"], "mountPath": path} for path, volume in volumes.items())
        upsert(container, "volumeMounts", mounts, "mountPath")


def _image(builder: JobSetBuilder) -> str:
    given = (item.get("value") or "" for item in builder.trainer.get("env") or () if item["name"] == _IMAGE_VARIABLE)
    return next(given, _ANY_IMAGE)
