"""Checks that a TrainJob leaves room for the entry that Kueue adds to its `runtimePatches`, queued or not."""

from collections.abc import Iterator

from traingen.base.data import dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.catalog.pairings import built_in_trainer, override_field
from traingen.catalog.versions import Version
from traingen.kube.resource import Finding, Resource, is_dump

NO_ROOM_FOR_KUEUE = Rule(
    "kueue-patch-displaced",
    ERROR,
    "A TrainJob's `runtimePatches` leave no room for Kueue's own",
    "From 0.17 Kueue appends an entry with the manager `kueue.x-k8s.io/manager` to every new TrainJob, queued or not, "
    "without looking. The list holds 16 entries, one for each manager. So write at most 15, and take Kueue's out of a "
    "manifest that was copied from a cluster.",
)

MANAGER = "kueue.x-k8s.io/manager"
_MOST_OWN = 15
_PATH = ("spec", "runtimePatches")


def check_patches(job: Resource, kueue: Version) -> Iterator[Finding]:
    patches = dig(job.data, *_PATH)
    # An object that was read back from a cluster has Kueue's entry already.
    if not patches or is_dump(job.data) or override_field(built_in_trainer(kueue)) != _PATH[1]:
        return
    managers = [patch.get("manager") for patch in patches]
    if MANAGER in managers:
        message = f"Kueue adds a second entry for `{MANAGER}`, so the API server refuses the TrainJob"
        yield Finding(NO_ROOM_FOR_KUEUE, (*_PATH, managers.index(MANAGER), "manager"), message, "remove this entry")
    elif len(patches) > _MOST_OWN:
        message = f"Kueue adds an entry to these {len(patches)}, so the API server refuses the TrainJob"
        yield Finding(NO_ROOM_FOR_KUEUE, (*_PATH, _MOST_OWN), message, f"merge them into at most {_MOST_OWN}")
