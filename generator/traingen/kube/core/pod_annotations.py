"""Validates the pod annotations whose values Kubernetes itself reads."""

import re
from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.kube.core.container import list_containers
from traingen.kube.core.labels import ANNOTATION_INVALID
from traingen.kube.core.shapes import path_problem, shown
from traingen.kube.resource import Finding

APP_ARMOR_PREFIX = "container.apparmor.security.beta.kubernetes.io/"
_SECCOMP_PREFIX = "container.seccomp.security.alpha.kubernetes.io/"
_POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_MIRROR = "kubernetes.io/config.mirror"
_PROFILES = {"RuntimeDefault": "runtime/default", "Unconfined": "unconfined"}
_NO_PROFILE = "must be `runtime/default`, `unconfined` or `localhost/NAME`"


def check_known_annotations(annotations: Data, pod: Data, *, is_template: bool) -> Iterator[Finding]:
    for key, value in annotations.items():
        if ".kubernetes.io/" in f".{key}" and (problem := _value_problem(key, value or "", pod, is_template)):
            yield Finding(ANNOTATION_INVALID, (key,), f"the annotation `{key}: {shown(value or '')}` {problem}")


def _value_problem(key: str, value: str, pod: Data, is_template: bool) -> str | None:
    if key == _DELETION_COST:
        is_number = re.fullmatch(r"0|-[0-9]{1,10}|[1-9][0-9]{0,9}", value)
        return None if is_number and -(2**31) <= int(value) < 2**31 else "must be a 32-bit integer"
    if key == _MIRROR:
        return None if pod.get("nodeName") else "is only for pods that a node runs by itself"
    if key == _POD_SECCOMP:
        return _seccomp_problem(value, pod)
    if key.startswith(_SECCOMP_PREFIX):
        return _seccomp_problem(value, _find_container(pod, key))
    if key.startswith(APP_ARMOR_PREFIX):
        # In a Pod, the annotation is first copied to its container, where it takes the place of the pod's field.
        return _app_armor_problem(value, _find_container(pod, key), pod if is_template else None)
    return None


def _find_container(pod: Data, key: str) -> Data | None:
    name = key.partition("/")[2]
    return next((container for _, container in list_containers(pod) if container.get("name") == name), None)


def _format_profile(field: Data) -> str:
    return _PROFILES.get(field.get("type", ""), f"localhost/{field.get('localhostProfile')}")


def _seccomp_problem(profile: str, owner: Data | None) -> str | None:
    profile = "runtime/default" if profile == "docker/default" else profile
    if profile not in _PROFILES.values() and not profile.startswith("localhost/"):
        return _NO_PROFILE
    if (field := dig(owner, "securityContext", "seccompProfile")) and profile != _format_profile(field):
        return "contradicts `seccompProfile`"
    return path_problem(profile.removeprefix("localhost/"))


def _app_armor_problem(profile: str, container: Data | None, pod: Data | None) -> str | None:
    if container is None:
        return "is for a container that the pod does not have"
    if profile and profile not in _PROFILES.values() and not profile.startswith("localhost/"):
        return _NO_PROFILE
    for whose, owner in (("container", container), ("pod", pod)):
        if field := dig(owner, "securityContext", "appArmorProfile"):
            return None if profile == _format_profile(field) else f"contradicts the {whose}'s `appArmorProfile`"
    return None
