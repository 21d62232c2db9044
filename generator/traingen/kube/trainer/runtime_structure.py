"""Checks a TrainJob against the structure of its runtime: its containers, its initializers and its gang policy."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import dns_subdomain_problem
from traingen.base.words import suggest
from traingen.catalog.features import Feature
from traingen.kube.resource import Finding
from traingen.kube.schema.values import ITEM_REPEATED
from traingen.kube.trainer.builder import RUNTIME_NAME, JobSetBuilder
from traingen.kube.trainer.expansion_errors import OVERRIDE_TARGET_UNKNOWN
from traingen.kube.trainer.gangs import QUEUE_ANNOTATION
from traingen.kube.trainer.names import INITIALIZERS
from traingen.kube.trainer.overrides import overrides

INITIALIZER_MISSING = Rule(
    "initializer-not-in-runtime",
    ERROR,
    "A TrainJob configures an initializer that its runtime does not have",
    "Trainer refuses the TrainJob. For `initializer.dataset`, give the runtime a replicated job and a container that "
    "are both called `dataset-initializer`, and likewise for `model`. From Trainer 2.3, also mount a volume called "
    "`initializer` in that container.",
)
VOLCANO_QUEUE_EMPTY = Rule(
    "volcano-queue-empty",
    ERROR,
    "The name of a job's Volcano queue is empty",
    "Trainer refuses a TrainJob whose JobSet would have an empty annotation `scheduling.volcano.sh/queue-name`. "
    "Name a queue, or leave the annotation out to use `default`.",
)
POD_GROUP_REFUSED = Rule(
    "pod-group-refused",
    ERROR,
    "The API server refuses the PodGroup that Trainer makes for a job",
    "Trainer copies the name of the Volcano queue and `highestTierAllowed` without checking them, and without its "
    "PodGroup the job never starts. Use a DNS name in lower case for the queue, and a tier of 0 or more.",
)


def check_overridden_containers(builder: JobSetBuilder, spec: Data, runtime: Data) -> Iterator[Finding]:
    """Check container names against the runtime as written. Trainer checks after merging, and so misses a typo."""
    jobs = dig(runtime, "spec", "template", "spec", "replicatedJobs", default=())
    for override in overrides(spec, builder.release):
        job = next((job for job in jobs if job["name"] == override.target), None)
        if job is None:
            continue
        for field, noun in (("containers", "container"), ("initContainers", "init container")):
            known = {it["name"]: it for it in dig(job, "template", "spec", "template", "spec", field, default=())}
            for index, container in enumerate(override.pod.get(field) or ()):
                if container["name"] not in known:
                    message = (
                        f"replicated job `{override.target}` has no {noun} `{container['name']}`; Trainer adds one "
                        "without an image, so the Job is never created"
                    )
                    hint = suggest(container["name"], known, f"{noun}s")
                    yield Finding(OVERRIDE_TARGET_UNKNOWN, (*override.pod_path, field, index, "name"), message, hint)
                elif not known[container["name"]].get("volumeMounts"):
                    yield from _repeated_mounts(container, (*override.pod_path, field, index))


def _repeated_mounts(container: Data, path: FieldPath) -> Iterator[Finding]:
    """Find mounts at one path. An override keys its mounts by volume, but a JobSet keys them by path."""
    paths = [mount["mountPath"] for mount in container.get("volumeMounts") or ()]
    for index, mount_path in enumerate(paths):
        if mount_path in paths[:index]:
            message = f"two volumes are mounted at `{mount_path}`, so Trainer never creates the JobSet"
            yield Finding(ITEM_REPEATED, (*path, "volumeMounts", index, "mountPath"), message, "use another path")


def check_initializers(builder: JobSetBuilder, spec: Data) -> Iterator[Finding]:
    for field, name in INITIALIZERS.items():
        if dig(spec, "initializer", field) is None:
            continue
        pods = builder.named(name)
        if pods is None:
            lack = f"has no replicated job `{name}`"
        elif pods.container(name, or_init=True) is None:
            lack = f"has no container `{name}` in the replicated job of that name"
        elif builder.supports(Feature.INITIALIZER_VOLUME_REQUIRED) and not _mounts_workspace(pods.container(name)):
            lack = f"mounts no volume `initializer` in container `{name}`"
        else:
            continue
        message = f"the runtime {lack}, so Trainer refuses the TrainJob"
        hint = f"add it to the runtime, or remove `initializer.{field}`"
        yield Finding(INITIALIZER_MISSING, ("spec", "initializer", field), message, hint)


def _mounts_workspace(container: Data | None) -> bool:
    return any(mount["name"] == "initializer" for mount in dig(container, "volumeMounts", default=()))


def check_volcano(builder: JobSetBuilder) -> Iterator[Finding]:
    """Check the PodGroup's fields. Trainer also needs each pod's PriorityClass, which is checked with the pods."""
    if (policy := builder.gang_policy.get("volcano")) is None:
        return
    queue, outcome = builder.annotations.get(QUEUE_ANNOTATION), "so the job's PodGroup is refused"
    if queue == "":
        message = f"the JobSet's annotation `{QUEUE_ANNOTATION}` is empty, so Trainer refuses the TrainJob"
        yield Finding(VOLCANO_QUEUE_EMPTY, RUNTIME_NAME, message, "name a queue, or remove the annotation")
    elif queue and (problem := dns_subdomain_problem(queue)):
        message = f"the Volcano queue `{queue}` {problem}, {outcome}"
        yield Finding(POD_GROUP_REFUSED, RUNTIME_NAME, message, f"correct the JobSet's annotation `{QUEUE_ANNOTATION}`")
    if (tier := dig(policy, "networkTopology", "highestTierAllowed", default=1)) < 0:
        message = f"the runtime's `highestTierAllowed` is {tier}, {outcome}"
        yield Finding(POD_GROUP_REFUSED, RUNTIME_NAME, message, "use 0 or more")
