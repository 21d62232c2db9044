"""Finds absent optional fields that JobSet's webhook writes as null, which the schema then refuses."""

from collections.abc import Iterator

from traingen.base.data import Data, FieldPath, dig
from traingen.kube.jobset.claims import claim_templates
from traingen.kube.jobset.view import JobSet
from traingen.kube.resource import Finding
from traingen.kube.schema.values import FIELD_MISSING


def check_written_as_null(jobset: JobSet) -> Iterator[Finding]:
    for job in jobset.jobs:
        for index, volume in enumerate(job.pod.get("volumes", ())):
            if "projected" in volume and "sources" not in volume["projected"]:
                yield _missing((*job.pod_path, "volumes", index, "projected"), "sources", "add one")
            elif "ephemeral" in volume:
                within = ("ephemeral", "volumeClaimTemplate")
                yield from _check_claim(dig(volume, *within), (*job.pod_path, "volumes", index, *within))
    for path, _, template in claim_templates(jobset.spec):
        yield from _check_claim(template, ("spec", *path))


def _check_claim(template: Data | None, path: FieldPath) -> Iterator[Finding]:
    for key in ("dataSource", "dataSourceRef"):
        if (source := dig(template, "spec", key)) and "apiGroup" not in source:
            yield _missing((*path, "spec", key), "apiGroup", 'to copy a claim, write `apiGroup: ""`')


def _missing(path: FieldPath, field: str, hint: str) -> Finding:
    return Finding(FIELD_MISSING, path, f"in a JobSet, `{path[-1]}` needs `{field}`, or the JobSet is refused", hint)
