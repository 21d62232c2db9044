"""Finds what each run takes from other runs. This is the last stage that sees all the runs of a cluster."""

from functools import cache

from traingen.base.diagnostics import Report
from traingen.language.budget import parts_of
from traingen.language.mounts import kept_volumes
from traingen.language.run_spec import Links, RunSpec


def link_runs(specs: list[RunSpec]) -> list[RunSpec]:
    """Return all the specs of one cluster with their `links` set. `resolve_run` reports a link that leads nowhere."""
    teams: dict[str, dict[str, RunSpec]] = {}
    for spec in specs:
        teams.setdefault(spec.team.name, {})[spec.name] = spec

    @cache
    def find_links(team: str, names: frozenset[str]) -> Links:
        runs = teams[team]
        owners = [runs[name] for name in sorted(names) if name in runs]
        return Links(
            {owner.name: {it.name: it.access_mode for it in kept_volumes(owner, Report())} for owner in owners},
            tuple(owner.name for owner in owners if owner.broken),
            tuple(runs) if len(owners) < len(names) else (),
        )

    return [it._replace(links=find_links(it.team.name, names)) if (names := _mounted_jobs(it)) else it for it in specs]


def _mounted_jobs(spec: RunSpec) -> frozenset[str]:
    groups = (part.mapping("mounts") for part in (spec.fields, *parts_of(spec.fields)) if "mounts" in part.entries)
    mounts = (group.mapping(path) for group in groups for path in group.entries)
    return frozenset(mount.text("job") or "" for mount in mounts if "job" in mount.entries)
