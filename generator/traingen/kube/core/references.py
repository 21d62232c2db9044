"""The Secrets, ConfigMaps and claims that a pod needs. It is created without them, and then waits."""

from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import WARNING, Rule
from traingen.base.words import suggest
from traingen.kube.core.container import containers_of
from traingen.kube.model import ClusterModel
from traingen.kube.resource import Finding

KEY_MISSING = Rule(
    "referenced-key-missing",
    WARNING,
    "A pod reads a key that its ConfigMap or Secret does not have",
    "The pod is created, and does not start until the key is there. Add the key, or mark the reference `optional`. A "
    "Secret without any data is taken to be filled in on the cluster.",
)

_ON_EVERY_CLUSTER = ("kube-root-ca.crt",)
_ON_OPENSHIFT = ("openshift-service-ca.crt",)
_DEVICES = "resource.k8s.io"


class _Reference(NamedTuple):
    kind: str
    name: str | None
    path: FieldPath
    keys: tuple[tuple[FieldPath, str], ...] = ()
    group: str = ""
    consequence: str = "the pods wait and do not start"


def check_references(pod: Data, namespace: str, model: ClusterModel) -> Iterator[Finding]:
    reported = set()
    for kind, name, path, keys, group, consequence in _references(pod):
        if not name:
            continue
        if target := model.get(group, kind, name, namespace):
            if keys:
                yield from _check_keys(target.data, keys)
        elif (kind, name) not in reported and not (kind == "ConfigMap" and _is_built_in(name, model)):
            reported.add((kind, name))
            yield model.missing(group, kind, name, path, consequence, blocks=False)


def _is_built_in(config_map: str, model: ClusterModel) -> bool:
    return config_map in _ON_EVERY_CLUSTER or (model.stack.openshift and config_map in _ON_OPENSHIFT)


def _check_keys(target: Data, keys: tuple[tuple[FieldPath, str], ...]) -> Iterator[Finding]:
    known = {key for field in ("data", "binaryData", "stringData") for key in target.get(field) or ()}
    for path, key in keys:
        if known and key not in known:
            message = f"{target['kind']} `{target['metadata']['name']}` has no key `{key}`, so the pods do not start"
            yield Finding(KEY_MISSING, path, message, suggest(key, known, "keys"))


def _references(pod: Data) -> Iterator[_Reference]:
    for index, volume in enumerate(pod.get("volumes") or ()):
        if claim := volume.get("persistentVolumeClaim"):
            path = ("volumes", index, "persistentVolumeClaim", "claimName")
            yield _Reference("PersistentVolumeClaim", claim.get("claimName"), path)
        elif "emptyDir" not in volume:
            yield from _files(volume, ("volumes", index), "secretName")
            for number, source in enumerate(dig(volume, "projected", "sources", default=())):
                yield from _files(source, ("volumes", index, "projected", "sources", number), "name")
    for at, container in containers_of(pod):
        yield from _variables(container, at)
    for index, secret in enumerate(pod.get("imagePullSecrets") or ()):
        consequence = "images are pulled without its credentials"
        yield _Reference("Secret", secret.get("name"), ("imagePullSecrets", index, "name"), consequence=consequence)
    for index, claim in enumerate(pod.get("resourceClaims") or ()):
        for kind, key in (
            ("ResourceClaim", "resourceClaimName"),
            ("ResourceClaimTemplate", "resourceClaimTemplateName"),
        ):
            yield _Reference(kind, claim.get(key), ("resourceClaims", index, key), group=_DEVICES)


def _files(owner: Data, at: FieldPath, secret_field: str) -> Iterator[_Reference]:
    for kind, key, field in (("ConfigMap", "configMap", "name"), ("Secret", "secret", secret_field)):
        if (source := owner.get(key)) and not source.get("optional"):
            items = enumerate(source.get("items") or ())
            keys = tuple(((*at, key, "items", index, "key"), item["key"]) for index, item in items)
            yield _Reference(kind, source.get(field), (*at, key, field), keys)


def _variables(container: Data, at: FieldPath) -> Iterator[_Reference]:
    for index, variable in enumerate(container.get("env") or ()):
        if "valueFrom" in variable and (origin := variable["valueFrom"]):
            for kind, key in (("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")):
                if (source := origin.get(key)) and not source.get("optional"):
                    path = (*at, "env", index, "valueFrom", key)
                    yield _Reference(kind, source["name"], (*path, "name"), (((*path, "key"), source["key"]),))
    for index, entry in enumerate(container.get("envFrom") or ()):
        for kind, key in (("ConfigMap", "configMapRef"), ("Secret", "secretRef")):
            if (source := entry.get(key)) and not source.get("optional"):
                yield _Reference(kind, source["name"], (*at, "envFrom", index, key, "name"))
