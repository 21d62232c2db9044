"""Declares the rules for updates, and builds the findings for refused changes."""

from traingen.base.data import FieldPath
from traingen.base.diagnostics import ERROR, WARNING, Rule
from traingen.kube.resource import Finding, Resource
from traingen.kube.update.compare import FieldChange

REFUSED = Rule(
    "update-refused",
    ERROR,
    "The cluster refuses this change to an existing object",
    "The apply fails, and under Argo CD so does every later sync. Most of a job, and some fields of runtimes, queues, "
    "claims and other objects, are immutable. Put the old value back, or give the object a new name. For a job, a new "
    "name starts the training again.",
)
IGNORED = Rule(
    "update-ignored",
    WARNING,
    "A change is accepted, but does not reach a job that already exists",
    "The manifest no longer describes what is running. Trainer does not update a running JobSet, and from 2.3 a job "
    "keeps a copy of its runtime. To get the change, start the job again under a new name.",
)
DISRUPTS = Rule(
    "update-disrupts",
    ERROR,
    "A change is accepted, and then stops a job or leaves it stuck",
    "Kueue stops a running job whose pods no longer match what it admitted, even after an edit to the job's runtime. "
    "Trainer suspends and resumes a job by applying its whole JobSet again, which fails once that has changed. Do not "
    "edit what running jobs use. Put the change in an object with a new name.",
)
STILL_NEEDED = Rule(
    "removed-while-in-use",
    WARNING,
    "An object is removed while a job still needs it",
    "Some objects cannot be deleted while a job uses them, and block the sync. Without the others, the job cannot be "
    "suspended, admitted again or restarted. Remove the object after the job has ended.",
)

NEW_JOB = "put it back, or give the job a new name, which starts it again"


def refuse_change(resource: Resource, change: FieldChange, why: str, hint: str = "") -> Finding:
    message = f"{change}, but {why}, so the update is refused"
    hint = hint or f"put it back, or give the {resource.kind} a new name"
    return Finding(REFUSED, change.path, message, hint, resource=resource)


def refuse_immutable(resource: Resource, change: FieldChange, field: FieldPath, hint: str = "") -> Finding:
    """Return the finding for a change at or below an immutable field."""
    what = "that" if change.path[-1] == field[-1] else f"`{field[-1]}`"
    return refuse_change(resource, change, f"{what} is fixed once the {resource.kind} exists", hint)
