"""Warns of PodGroups that can never start together, or that no scheduler reads."""

from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import WARNING, Rule
from traingen.kube.advice.pods import ParsedPods
from traingen.kube.resource import Finding
from traingen.kube.trainer.gangs import GROUP_ANNOTATION, GROUP_LABEL

GANG_WAITS = Rule(
    "gang-with-depends-on",
    WARNING,
    "A gang includes pods that are created only after its other pods have run",
    "The job never starts. A gang scheduler places no pod of a PodGroup until all exist, and Trainer puts every "
    "replicated job in the group. With `dependsOn`, the later pods do not exist until the earlier ones run. Remove "
    "the gang policy and let Kueue admit the job as a whole, or remove the order.",
)
SCHEDULER_MISSING = Rule(
    "gang-scheduler-missing",
    WARNING,
    "Pods of a Volcano PodGroup go to the default scheduler",
    "Trainer makes the PodGroup but does not set `schedulerName`. The default scheduler ignores the group, its queue "
    "and its quota, and places the pods one by one. Set `schedulerName: volcano` in the runtime's pods.",
)


def check_gangs(spec: Data, groups: list[ParsedPods]) -> Iterator[Finding]:
    """Check the PodGroups of a JobSet spec. `groups` has the pods of each replicated job, in order."""
    gangs = {pods.name: gang for pods in groups if (gang := _read_pod_group(pods))}
    if not gangs:
        return
    in_order = dig(spec, "startupPolicy", "startupPolicyOrder") == "InOrder"
    for index, job in enumerate(spec["replicatedJobs"]):
        earlier = [pods.name for pods in groups[:index]]
        awaited = earlier if in_order else [dependency["name"] for dependency in job.get("dependsOn") or ()]
        first = next((name for name in awaited if name in gangs and gangs[name] == gangs.get(job["name"])), None)
        if first:
            path = ("spec", "startupPolicy") if in_order else ("spec", "replicatedJobs", index, "dependsOn")
            message = f"`{job['name']}` waits for `{first}`, whose gang waits for `{job['name']}`, so neither starts"
            yield Finding(GANG_WAITS, path, message, "remove the gang policy, or the order between the two")
            break
    for pods in groups:
        if dig(pods.metadata, "annotations", GROUP_ANNOTATION) and not pods.spec.get("schedulerName"):
            message = f"the pods of `{pods.name}` are in a Volcano PodGroup, which the default scheduler ignores"
            yield Finding(SCHEDULER_MISSING, (*pods.path, "schedulerName"), message, "set `schedulerName: volcano`")


def _read_pod_group(pods: ParsedPods) -> str | None:
    gang: str | None = dig(pods.metadata, "labels", GROUP_LABEL) or dig(pods.metadata, "annotations", GROUP_ANNOTATION)
    return gang
