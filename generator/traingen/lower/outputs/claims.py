"""Builds the claims for `keep` volumes, which outlive a job's runs."""

from traingen.base.diagnostics import Report
from traingen.kube.resource import Resource
from traingen.language.layers import FIELD_CONFLICT
from traingen.language.mounts import Mount, kept_volumes
from traingen.language.run_spec import RunSpec
from traingen.lower.metadata import JOB_LABEL, TEAM_LABEL, make_object
from traingen.lower.pods.volumes import claim_spec
from traingen.lower.sync.policy import SyncPolicy


def lower_kept(spec: RunSpec, report: Report) -> list[Resource]:
    found = Report()
    claims = [_claim(spec, mount) for mount in kept_volumes(spec, found)]
    report.extend(found)
    return claims


def merge_shared(claims: list[tuple[RunSpec, Resource]], report: Report) -> list[tuple[RunSpec, Resource]]:
    """Keep one of the claims that the runs of a matrix share, and report runs that disagree about it."""
    merged: dict[tuple[str, str, str], tuple[RunSpec, Resource]] = {}
    for spec, claim in claims:
        owner, first = merged.setdefault((spec.team.name, spec.job.name, claim.name), (spec, claim))
        if first.data != claim.data:
            message = f"{spec.name} and {owner.name} share the claim `{claim.name}`, but give it another size or class"
            hint = "write the same `keep` for every combination; it is the size of the whole claim"
            report.add(FIELD_CONFLICT.at(claim.locate(()), message, hint=hint, path="mounts"))
    return list(merged.values())


def _claim(spec: RunSpec, mount: Mount) -> Resource:
    labels, place = {TEAM_LABEL: spec.team.name, JOB_LABEL: spec.job.name}, (mount.claim or "", spec.team.namespace)
    data = make_object("v1", "PersistentVolumeClaim", *place, labels=labels, spec=claim_spec(mount))
    claim = SyncPolicy(keep=True).apply(data)
    return Resource(claim, lambda _: mount.mark)
