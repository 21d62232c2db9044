"""Validates probes and lifecycle hooks."""

import re
from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.kube.core.ports import PORT_INVALID, PORT_NUMBER, PORT_NUMBER_OR_NAME
from traingen.kube.core.shapes import NOT_NEGATIVE, POSITIVE, Shape, Value, choice, list_of
from traingen.kube.resource import Finding

PROBE_INVALID = Rule(
    "probe-invalid",
    ERROR,
    "A probe or lifecycle hook is malformed, or is on a container that cannot have one",
    "Kubernetes refuses the pod. Give each probe or hook exactly one action, and require several successes only in a "
    "readiness probe. To use them on an init container, make it a sidecar with `restartPolicy: Always`.",
)

PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
HOOKS = ("postStart", "preStop")
_DEFAULT_GRACE_SECONDS = 30

_HEADER_NAME = Value(lambda text: None if re.fullmatch(r"[-A-Za-z0-9]+", text) else "must be letters, digits and `-`")
_EXEC = Shape(PROBE_INVALID, "`exec`", needs=("command",))
_TCP = Shape(PORT_INVALID, "`tcpSocket`", needs=("port",), port=PORT_NUMBER_OR_NAME)
_HTTP = Shape(
    PORT_INVALID,
    "`httpGet`",
    needs=("port",),
    port=PORT_NUMBER_OR_NAME,
    scheme=choice("HTTP", "HTTPS"),
    httpHeaders=list_of(PROBE_INVALID, "a header", needs=("name",), name=_HEADER_NAME),
)


def _build_probe(successes: Value, grace: Value) -> Shape:
    return Shape(
        PROBE_INVALID,
        "a probe",
        one_of=("exec", "httpGet", "tcpSocket", "grpc"),
        exec=_EXEC,
        httpGet=_HTTP,
        tcpSocket=_TCP,
        grpc=Shape(PORT_INVALID, "`grpc`", needs=("port",), port=PORT_NUMBER),
        initialDelaySeconds=NOT_NEGATIVE,
        timeoutSeconds=NOT_NEGATIVE,
        periodSeconds=NOT_NEGATIVE,
        failureThreshold=NOT_NEGATIVE,
        successThreshold=successes,
        terminationGracePeriodSeconds=grace,
    )


check_readiness_probe = _build_probe(NOT_NEGATIVE, Value(lambda _: "is not allowed in a readiness probe"))
check_restarting_probe = _build_probe(
    Value(lambda number: None if number in (0, 1) else "must be 1 in a liveness or startup probe"), POSITIVE
)
_HOOK = Shape(
    PROBE_INVALID, "a hook", one_of=("exec", "httpGet", "tcpSocket", "sleep"), exec=_EXEC, httpGet=_HTTP, tcpSocket=_TCP
)
check_lifecycle = Shape(PROBE_INVALID, "`lifecycle`", postStart=_HOOK, preStop=_HOOK)


def check_sleeps(container: Data, pod: Data, gates: frozenset[str]) -> Iterator[Finding]:
    grace = dig(pod, "terminationGracePeriodSeconds", default=_DEFAULT_GRACE_SECONDS)
    least = 0 if "PodLifecycleSleepActionAllowZero" in gates else 1
    for hook in HOOKS:
        sleep = dig(container, "lifecycle", hook, "sleep")
        if sleep is not None and not least <= (seconds := sleep.get("seconds") or 0) <= grace:
            message = f"`seconds: {seconds}` must be from {least} to the pod's grace period of {grace}"
            hint = "raise `terminationGracePeriodSeconds`" if seconds > grace else ""
            yield Finding(PROBE_INVALID, ("lifecycle", hook, "sleep", "seconds"), message, hint)


def check_no_probes(init_container: Data) -> Iterator[Finding]:
    for key in (*PROBES, "lifecycle"):
        if init_container.get(key) is not None:
            message = f"an init container that runs to its end cannot have `{key}`"
            yield Finding(PROBE_INVALID, (key,), message, "remove it, or make a sidecar with `restartPolicy: Always`")
