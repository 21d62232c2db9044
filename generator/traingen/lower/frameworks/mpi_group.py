"""Lets any user of an MPI pod read the SSH key and write to the run's own claims.

`fsGroup` does both, but it reaches every volume of the pod. A pod with somebody else's storage gets the same access in
other ways.
"""

from collections.abc import Container

from traingen.base.data import Data, dig, dig_list
from traingen.base.expansion import literal
from traingen.kube.trainer.names import SSH_VOLUME
from traingen.language.default_images import MPIUSER
from traingen.language.mounts import OWN_FOLDER
from traingen.language.run import Role, Run
from traingen.lower.pods.code import cpu_and_memory
from traingen.lower.pods.pod_scripts import script
from traingen.lower.pods.volumes import POD, Volumes, foreign_volumes

FS_GROUP = {"fsGroup": MPIUSER, "fsGroupChangePolicy": "OnRootMismatch"}
KEY_VOLUME = "mpi-ssh-key"
VOLUMES_CONTAINER = "own-volumes"

_KEY_FILES = {"id_rsa": "ssh-privatekey", "id_rsa.pub": "ssh-publickey", "authorized_keys": "ssh-publickey"}


def replace_fs_group(run: Run, spec: Data, shared: bool) -> None:
    """Take traingen's `fsGroup` out of those pods of a runtime's `spec` that mount foreign volumes."""
    roles = {role.name: role for role in run.roles if role.part in ("training", "launcher")}
    jobs = dig_list(spec, "template", "spec", "replicatedJobs")
    pods = [(role, dig(job, *POD)) for job in jobs if (role := roles.get(str(dig(job, "name"))))]
    if not all(_is_well_formed(pod) for _, pod in pods):
        return  # a patch broke the pod, and the check reports that
    volumes, replaced = Volumes(run, False), False
    for role, pod in pods:
        if not foreign_volumes(pod, volumes.own_claims) or not _has_own_fs_group(role, pod):
            continue
        own = _own_volumes(pod, volumes.own_claims, volumes.scratch)
        if own and _forbids_root(pod):
            continue  # only the kubelet can then make them writable
        context = {field: value for field, value in pod["securityContext"].items() if field not in FS_GROUP}
        # A cluster-wide runtime cannot name a job's Secret, so it joins the group that owns Trainer's copy of the key.
        groups = [*dig_list(context, "supplementalGroups"), MPIUSER, *([0] if shared else [])]
        pod["securityContext"] = context | {"supplementalGroups": groups}
        if own:
            pod["initContainers"] = [_volumes_container(pod["containers"][0], own), *dig_list(pod, "initContainers")]
        replaced = True
    if replaced and not shared:
        spec["mlPolicy"]["mpi"]["sshAuthMountPath"] = f"{OWN_FOLDER}/ssh"
        for _, pod in pods:
            _mount_key(run, pod)


def _is_well_formed(pod: object) -> bool:
    return isinstance(dig(pod, "containers", 0), dict)


def _has_own_fs_group(role: Role, pod: Data) -> bool:
    fabric = role.placement.fabric
    patches = (role.patch, fabric and fabric.patch)
    patched = any(dig(patch, "pod", "securityContext", "fsGroup") is not None for patch in patches)
    return not patched and dig(pod, "securityContext", "fsGroup") == MPIUSER


def _forbids_root(pod: Data) -> bool:
    return any(dig(owner, "securityContext", "runAsNonRoot") for owner in (pod, pod["containers"][0]))


def _own_volumes(pod: Data, own_claims: Container[str], scratch: Container[str]) -> list[str]:
    """List the run's own claims that the pod writes to. JobSet may add the scratch volumes later."""
    claims = {
        str(dig(volume, "name")): str(dig(volume, "persistentVolumeClaim", "claimName"))
        for volume in dig_list(pod, "volumes")
    }
    mounts = dig_list(pod["containers"][0], "volumeMounts")
    names = dict.fromkeys(str(dig(mount, "name")) for mount in mounts if not dig(mount, "readOnly"))
    return [name for name in names if name in scratch or claims.get(name, "") in own_claims]


def _volumes_container(main: Data, names: list[str]) -> Data:
    folders = {name: f"{OWN_FOLDER}/volumes/{name}" for name in names}
    capabilities = {"drop": ["ALL"], "add": ["CHOWN", "DAC_OVERRIDE", "FOWNER"]}
    return {
        "name": VOLUMES_CONTAINER,
        **{field: main[field] for field in ("image", "imagePullPolicy") if field in main},
        "command": ["sh", "-c", literal(script("mpi_volumes.sh")), VOLUMES_CONTAINER, str(MPIUSER), *folders.values()],
        "resources": cpu_and_memory(main.get("resources")),
        "securityContext": {"runAsUser": 0, "allowPrivilegeEscalation": False, "capabilities": capabilities},
        "volumeMounts": [{"name": name, "mountPath": folder} for name, folder in folders.items()],
    }


def _mount_key(run: Run, pod: Data) -> None:
    """Mount the run's Secret with a mode that every user can read. Trainer 2.3 mounts it for its group only."""
    items = [{"key": key, "path": path} for path, key in _KEY_FILES.items()]
    secret = {"secretName": f"{run.id}-{SSH_VOLUME}", "items": items}
    pod["volumes"] = [*dig_list(pod, "volumes"), {"name": KEY_VOLUME, "secret": secret}]
    main, mount = pod["containers"][0], {"name": KEY_VOLUME, "mountPath": run.spec.runtime.mpi.ssh_home}
    main["volumeMounts"] = [*dig_list(main, "volumeMounts"), mount]
