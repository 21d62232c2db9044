"""Reads the volumes that a cluster offers to jobs."""

from traingen.base.data import Data, present
from traingen.base.names import dns_label_problem, dns_subdomain_problem
from traingen.base.words import listing
from traingen.language.cluster.model import Volume
from traingen.language.cluster.section import SETTINGS_CONFLICT, Section
from traingen.language.syntax.schema import FIELD_MISSING

_CLAIM_FIELDS = ("storageClass", "accessMode")


def read_volumes(cluster: Section, storage_class: str | None) -> dict[str, Volume]:
    section = cluster.at("volumes")
    section.check_keys("volume name", dns_label_problem)
    return {fields.name: _read_volume(fields, section, storage_class) for fields in section.each()}


def _read_volume(volume: Section, section: Section, storage_class: str | None) -> Volume:
    name, read_only = volume.name, volume.flag("readOnly")
    sources = [key for key in volume if key not in ("readOnly", *_CLAIM_FIELDS)]
    if len(sources) > 1:
        message = f"volume `{name}` has more than one source: {listing(f'`{key}`' for key in sources)}"
        volume.diagnose(SETTINGS_CONFLICT, sources[1], message, "keep one of them", at_key=True)
    elif not sources and volume.is_valid and name in section:
        hint = "add `size` for a claim per team, or a pod volume source such as `nfs`"
        section.diagnose(FIELD_MISSING, name, f"volume `{name}` has no source", hint)
    if "size" in sources:
        source = {"persistentVolumeClaim": {"claimName": name}}
        return Volume(name, source, read_only, volume.node, _claim(volume, storage_class))
    for key in _CLAIM_FIELDS if sources else ():
        if key in volume:
            message = f"`{key}` is for a volume with a `size`, and `{name}` has `{sources[0]}`"
            volume.diagnose(SETTINGS_CONFLICT, key, message, f"remove `{key}`", at_key=True)
    return Volume(name, {key: volume.data(key) for key in sources[:1]} or {"emptyDir": {}}, read_only, volume.node)


def _claim(volume: Section, storage_class: str | None) -> Data:
    return present(
        accessModes=[volume.text("accessMode") or "ReadWriteMany"],
        storageClassName=volume.read_name("storageClass", "storage class", dns_subdomain_problem) or storage_class,
        resources={"requests": {"storage": volume.quantity("size", "storage")}},
    )
