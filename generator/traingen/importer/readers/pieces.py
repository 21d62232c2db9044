"""Checks pieces of a manifest against Kubernetes' schemas, so that passes can rely on their shape."""

from typing import Any

from traingen.base.data import Data, FieldPath, dig, format_path
from traingen.base.nodes import mark_at
from traingen.catalog.profiles import default_profile, supported
from traingen.importer.fields import FieldReader
from traingen.importer.notes import Notes, invalid
from traingen.importer.writer import summary
from traingen.kube.model import Settings
from traingen.kube.resource import Resource, is_error
from traingen.kube.schema.check import check_schema
from traingen.kube.schema.fields import FIELD_UNKNOWN

# The path of each kind of piece in a JobSet.
JOB_SET: FieldPath = ("spec",)
JOB: FieldPath = (*JOB_SET, "replicatedJobs", 0, "template", "spec")
POD: FieldPath = (*JOB, "template", "spec")
CONTAINER: FieldPath = (*POD, "containers", 0)
RESOURCES: FieldPath = (*CONTAINER, "resources")


def checked(piece: Data, place: FieldPath, origin: FieldReader, notes: Notes) -> Data:
    """Return the piece without its unknown fields, which are noted. Raises InputError for any other fault."""
    job = {"name": "node", "template": {"spec": {"template": {"spec": {"containers": [{"name": "node"}]}}}}}
    job_set: Any = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "spec": {"replicatedJobs": [job]}}
    dig(job_set, *CONTAINER)["resources"] = {}
    holder = dig(job_set, *place)
    holder.update(piece)
    newest = default_profile()._replace(kubernetes=supported("kubernetes")[-1], jobset=supported("jobset")[-1])
    findings = list(check_schema(Resource(job_set, lambda _: origin.place), Settings(newest)))
    for finding in findings:
        path = finding.path[len(place) :]
        mark = mark_at(origin.node, path, key=True) if path else origin.place
        shown = format_path((*origin.path, *path))
        if finding.rule is FIELD_UNKNOWN:
            what = f"`{path[-1]}: {summary(dig(holder, *path[:-1]).pop(path[-1]))}`"
            notes.dropped(mark, what, "Kubernetes has no such field here", finding.hint, shown)
        elif is_error(finding):
            raise invalid(mark, finding.message, finding.hint, shown)
    known = {key: holder[key] for key in piece if key in holder}
    # A required field is not reported as missing beside one that looks like a misspelling of it.
    return checked(known, place, origin, notes) if any(each.rule is FIELD_UNKNOWN for each in findings) else known
