"""Gives a download what its job uses to reach the network: proxy, credentials, certificates and security context."""

import re

from traingen.base.data import Data, dig, dig_list, present
from traingen.base.expansion import references
from traingen.catalog.profiles import Stack
from traingen.language.run import Role

_NETWORK = r"(?i:\w+_proxy)|SSL_CERT_(?:FILE|DIR)|\w+_CA_BUNDLE"
#: For each source: the job's variables that say where it is, and those that hold credentials for it.
_INHERITED = {
    "hf": (r"HF_ENDPOINT|HF_HUB_(?:DISABLE_XET|\w+_TIMEOUT)|HF_XET_\w+", r"HF_TOKEN(?:_PATH)?|HUGGING_FACE_HUB_TOKEN"),
    "s3": (r"AWS_EC2_METADATA_DISABLED", r"AWS_\w+"),
}
#: The names of Trainer's initializers. They are so common that in the job's own Secrets they may mean anything.
_TRAINER_NAMES = {"hf": ("ACCESS_TOKEN",), "s3": ("ENDPOINT", "REGION", "ACCESS_KEY_ID", "ROLE_ARN")}
_CERTIFICATE_FOLDERS = ("/etc/ssl", "/etc/pki")
#: The user of a download whose job must not run as root, but leaves the choice of user to its own image.
UNPRIVILEGED_USER = 65532


def with_job_access(download: Role, job: Role, stack: Stack) -> Role:
    """Return the download with what it inherits. A `secret` of its own replaces the job's credentials."""
    if not download.entry.args:  # its address is invalid
        return download
    source = download.entry.args[0]
    settings, credentials = _INHERITED[source]
    wanted = f"{_NETWORK}|{settings}" if download.env_from else f"{_NETWORK}|{settings}|{credentials}"
    names = [name for name in job.env if re.fullmatch(wanted, name)]
    for name in names:  # grows while it is read
        names += [it for it in references(job.env[name].get("value", "")) if it in job.env and it not in names]
    env: dict[str, Data] = {name: job.env[name] for name in names}
    if job.env_from and not download.env_from:
        env |= {name: {"value": ""} for name in _TRAINER_NAMES[source]}
    env |= download.env

    files = [variable.get("value", "") for variable in env.values()]
    mounts = tuple(mount._replace(read_only=True) for mount in job.mounts if _is_needed(mount.path, files))
    return download._replace(
        env=env,
        env_from=download.env_from or job.env_from,
        mounts=download.mounts + tuple(mount for mount in mounts if mount.source != "local"),
        patch=_inherit_patch(job.patch, files, bool(stack.openshift)),
    )


def _is_needed(mount_path: str, files: list[str]) -> bool:
    """Return whether a mount holds the system's certificates, or a file that a variable names."""
    folder = f"{mount_path.rstrip('/')}/"
    return folder.startswith(_CERTIFICATE_FOLDERS) or any(f"{file}/".startswith(folder) for file in files)


def _inherit_patch(patch: Data, files: list[str], openshift: bool) -> Data:
    pod, container = (_security_context(patch, target) for target in ("pod", "container"))
    # A download needs none of the privileges that training may have.
    container.pop("privileged", None)
    container["capabilities"] = present(drop=dig(container, "capabilities", "drop"))
    effective = pod | container
    if not openshift:  # which chooses the user and the group itself
        if effective.get("runAsNonRoot") and "runAsUser" not in effective:
            pod["runAsUser"] = effective["runAsUser"] = UNPRIVILEGED_USER
        if effective.get("runAsUser"):  # a new claim belongs to root
            pod.setdefault("fsGroup", effective.get("runAsGroup") or effective["runAsUser"])
    mounts = [it for it in dig_list(patch, "container", "volumeMounts") if isinstance(it, dict)]
    mounts = [{**it, "readOnly": True} for it in mounts if _is_needed(str(dig(it, "mountPath")), files)]
    volumes = [it for it in dig_list(patch, "pod", "volumes") if dig(it, "name") in [m.get("name") for m in mounts]]
    names = {field: dig(patch, "pod", field) for field in ("hostAliases", "dnsConfig")}
    return present(
        pod=present(securityContext=pod, volumes=volumes, **names),
        container=present(securityContext=present(**container), volumeMounts=mounts),
    )


def _security_context(patch: Data, target: str) -> Data:
    context = dig(patch, target, "securityContext")
    return {key: value for key, value in context.items() if value is not None} if isinstance(context, dict) else {}
