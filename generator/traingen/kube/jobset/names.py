"""The names that JobSet builds from a JobSet's own, and the 63 characters that each must fit in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import dns_subdomain_problem, rfc1035_label_problem, slug
from traingen.base.words import count
from traingen.kube.facts import NameExcess
from traingen.kube.jobset.claims import claim_templates
from traingen.kube.jobset.placement import selects_labelled_nodes
from traingen.kube.jobset.view import JobSet, ReplicatedJob
from traingen.kube.resource import Finding

NAME_TOO_LONG = Rule(
    "name-too-long",
    ERROR,
    "A job's name leaves no room for the names that are built from it",
    "JobSet names a pod `<name>-<replicated job>-<job index>-<pod index>-<5 characters>`, and that must fit in 63 "
    "characters, as must the names of its Jobs and claims and the coordinator's address. A JobSet with a longer name "
    "is refused; a TrainJob is accepted and never starts. The message gives the longest name that fits.",
)
NAME_INVALID = Rule(
    "jobset-name-invalid",
    ERROR,
    "A name in a JobSet cannot be part of a host name",
    "The names of a JobSet, of its replicated jobs and of their groups, and its subdomain, end up in DNS. They may "
    "hold lower-case letters, digits and `-`, but no dot, and all but a replicated job's must start with a letter.",
)

_LONGEST = 63
_NAME_PART = re.compile(r"[-a-z0-9]*")


class _Derived(NamedTuple):
    """A name that is built from the JobSet's. `shape` has `<name>` in each place where that one goes."""

    what: str
    shape: str
    replicated_job: str = ""
    is_coordinator: bool = False

    @property
    def room(self) -> int:
        return (_LONGEST - len(self.shape.replace("<name>", ""))) // self.shape.count("<name>")


def check_own_name(jobset: JobSet) -> Iterator[Finding]:
    """What JobSet asks beyond the rule for the name of any object."""
    name = jobset.name
    if not dns_subdomain_problem(name) and ("." in name or name[0].isdigit()):
        problem = "hold a dot" if "." in name else "start with a digit"
        hint = f"use `{slug(name)}`" if "." in name else "start it with a letter"
        message = f"`{name}` must not {problem}: host names are built from it, so the JobSet is refused"
        yield Finding(NAME_INVALID, ("metadata", "name"), message, hint)


def check_name_parts(jobset: JobSet) -> Iterator[Finding]:
    subdomain = jobset.spec["network"].get("subdomain")
    if subdomain and (problem := rfc1035_label_problem(subdomain)):
        message = f"subdomain `{subdomain}` {problem}: it names a Service, so the JobSet is refused"
        yield Finding(NAME_INVALID, ("spec", "network", "subdomain"), message)
    for job in jobset.jobs:
        if not _NAME_PART.fullmatch(job.name):
            message = (
                f"replicated job `{job.name}` must hold only lower-case letters, digits and `-`, "
                "or the JobSet is refused"
            )
            yield Finding(NAME_INVALID, job.path("name"), message, f"use `{slug(job.name)}`" if slug(job.name) else "")
        elif job.name != job.name.strip("-"):
            message = f"replicated job `{job.name}` starts or ends with `-`: it is a label, so no Job is ever created"
            yield Finding(NAME_INVALID, job.path("name"), message, f"use `{slug(job.name) or 'workers'}`")
        if problem := rfc1035_label_problem(job.data["groupName"]):
            message = f"group `{job.data['groupName']}` {problem}, so the JobSet is refused"
            yield Finding(NAME_INVALID, job.path("groupName"), message)


def check_name_length(jobset: JobSet) -> Iterator[Finding]:
    """One finding, for the derived name that leaves the least room: shortening to that mends them all."""
    tightest = min(_derived_names(jobset), key=lambda derived: derived.room, default=None)
    if tightest is None or len(jobset.name) <= tightest.room:
        return
    limit = max(tightest.room, 0)
    excess = len(jobset.name) - limit
    reason = f"{tightest.what}, `{tightest.shape}`, must fit in {_LONGEST}"
    if limit:
        message = f"`{jobset.name}` is {count(excess, 'character')} too long: {reason}"
        hint = f"use a name of at most {count(limit, 'character')}"
    else:
        message = f"no name is short enough: {reason} characters"
        hint = "shorten the other parts of it"
    if tightest.shape.count("<name>") > 1:
        hint += ", or set a short `network.subdomain`"
    facts = NameExcess(excess=excess, replicated_job=tightest.replicated_job, is_coordinator=tightest.is_coordinator)
    yield Finding(NAME_TOO_LONG, ("metadata", "name"), message, hint, facts=facts)


def job_name(jobset_name: str, job: ReplicatedJob) -> str:
    """That of the last Job, which is the longest."""
    return f"{jobset_name}-{job.name}-{job.replicas - 1}"


def _derived_names(jobset: JobSet) -> Iterator[_Derived]:
    for job in jobset.jobs:
        last = job_name("<name>", job)
        if not job.indexed:
            yield _Derived("the name of a Job", last, job.name)
        elif "completions" in job.spec:
            yield _Derived("the name of a pod", f"{last}-{job.spec['completions'] - 1}-xxxxx", job.name)
        else:
            yield _Derived("the host name of a pod", f"{last}-0", job.name)
        if selects_labelled_nodes(jobset, job):
            yield _Derived("the label that selects nodes", f"{jobset.namespace}_{last}", job.name)
    if coordinator := jobset.spec.get("coordinator"):
        target = coordinator["replicatedJob"]
        host = f"<name>-{target}-{coordinator.get('jobIndex') or 0}-{coordinator.get('podIndex') or 0}"
        subdomain = jobset.spec["network"].get("subdomain") or "<name>"
        yield _Derived("the coordinator's address", f"{host}.{subdomain}", target, is_coordinator=True)
    for _, name, _ in claim_templates(jobset.spec):
        yield _Derived("the name of a claim", f"{name}-<name>")
