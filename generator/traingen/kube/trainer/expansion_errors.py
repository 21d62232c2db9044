"""Finds what keeps Trainer from making a JobSet, or keeps the model from building the same one."""

from collections.abc import Iterator
from itertools import combinations

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, NOTE, Rule
from traingen.base.words import suggest
from traingen.catalog.features import Feature
from traingen.kube.resource import Finding
from traingen.kube.trainer.builder import RUNTIME_NAME, JobSetBuilder, is_same_port
from traingen.kube.trainer.names import RENDEZVOUS_PORT
from traingen.kube.trainer.overrides import overrides
from traingen.kube.trainer.policies.torch import injection_targets, is_torchtune

NOT_EXPANDED = Rule(
    "trainjob-not-expanded",
    NOTE,
    "traingen does not build the JobSet of a Flux or torchtune job",
    "For these, Trainer writes commands and scripts of its own. All else is checked: the TrainJob, its runtime, its "
    "pods and its place in a queue.",
)
OVERRIDE_TARGET_UNKNOWN = Rule(
    "override-target-unknown",
    ERROR,
    "A TrainJob overrides a replicated job or a container that its runtime does not have",
    "Depending on the release, Trainer refuses the TrainJob or takes the name for a new job or container. That has no "
    "image, so no pod is ever created. Use the runtime's names; the job and the container that train are `node`.",
)
INJECTION_TARGET_UNKNOWN = Rule(
    "env-injection-target-unknown",
    ERROR,
    "A runtime's `envInjection` names a container that it does not have",
    "Trainer accepts such a runtime and refuses every TrainJob that refers to it. Name a replicated job of the "
    "runtime, and containers or init containers of that job.",
)
PORTS_COLLIDE = Rule(
    "runtime-ports-collide",
    ERROR,
    "Trainer takes two ports of a container for the same one",
    "Trainer matches ports by number or by name, and two ports without a name match too. It then writes one of them "
    "twice, and the API server refuses the JobSet; the TrainJob waits for ever. Give each port of a runtime its own "
    "name and number.",
)


def note_unmodelled(builder: JobSetBuilder) -> Iterator[Finding]:
    if builder.framework == "flux":
        message = "traingen does not expand a Flux job; `lint` checks all but the scripts that Trainer writes"
        yield Finding(NOT_EXPANDED, RUNTIME_NAME, message)
    elif is_torchtune(builder):
        message = "traingen does not expand a torchtune job; `lint` checks all but the command that Trainer writes"
        yield Finding(NOT_EXPANDED, ("spec", "trainer", "command"), message)


def check_override_targets(builder: JobSetBuilder, spec: Data) -> Iterator[Finding]:
    for override in overrides(spec, builder.release):
        if not builder.named(override.target):
            outcome = "never starts" if builder.supports(Feature.UNKNOWN_PATCH_TARGET_ADMITTED) else "refuses"
            message = f"the runtime has no replicated job `{override.target}`, so Trainer {outcome} the TrainJob"
            hint = suggest(override.target, (pod_set.name for pod_set in builder.pod_sets), "replicated jobs")
            yield Finding(OVERRIDE_TARGET_UNKNOWN, override.target_path, message, hint)


def check_injection_targets(builder: JobSetBuilder) -> Iterator[Finding]:
    for job, name in injection_targets(builder):
        pods = builder.named(job)
        if pods is None:
            hint = suggest(job, (pod_set.name for pod_set in builder.pod_sets), "replicated jobs")
        elif pods.container(name, or_init=True) is None:
            known = [item["name"] for field in ("containers", "initContainers") for item in pods.pod.get(field, ())]
            hint = suggest(name, known, "its containers")
        else:
            continue
        message = (
            f"the runtime's `envInjection` names container `{name}` of replicated job `{job}`, which does not exist, "
            "so Trainer refuses the TrainJob"
        )
        yield Finding(INJECTION_TARGET_UNKNOWN, RUNTIME_NAME, message, hint)


def check_port_collisions(builder: JobSetBuilder) -> Iterator[Finding]:
    fields = (
        ("containers", "initContainers") if builder.supports(Feature.INIT_CONTAINER_PORTS_MERGED) else ("containers",)
    )
    for pod_set in builder.pod_sets:
        for container in (item for field in fields for item in pod_set.pod.get(field, ())):
            pair = next((pair for pair in combinations(container.get("ports", ()), 2) if is_same_port(*pair)), None)
            if pair:
                where = f"container `{container['name']}` in replicated job `{pod_set.name}`"
                yield _collision(where, *pair)


def _collision(where: str, one: Data, other: Data) -> Finding:
    if one["containerPort"] == other["containerPort"]:
        cause = f"both are {one['containerPort']}"
    else:
        cause = f"both are called `{one['name']}`" if "name" in one else "neither has a name"
    message = f"Trainer takes two ports of {where} for the same one, since {cause}, and never creates the JobSet"
    hint = "give each port in the runtime a name and a number of its own"
    if RENDEZVOUS_PORT in (one["containerPort"], other["containerPort"]):
        hint += f", and leave out {RENDEZVOUS_PORT}, which Trainer writes without a name"
    return Finding(PORTS_COLLIDE, RUNTIME_NAME, message, hint)
