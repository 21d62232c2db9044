"""Adds a line to /etc/passwd for a user id that the image does not know.

ssh does not start without one, and sshd starts every command with its shell. CRI-O adds a line for OpenShift's
arbitrary ids, but with `nologin`, and leaves alone a pod that mounts a file of its own there.
"""

from traingen.base.data import Data, dig
from traingen.base.expansion import literal
from traingen.language.mounts import OWN_FOLDER
from traingen.lower.pods.code import cpu_and_memory
from traingen.lower.pods.pod_scripts import script

_VOLUME = "mpi-account"
_FOLDER = f"{OWN_FOLDER}/account"
_PASSWD = "/etc/passwd"


def add_account(pod: Data) -> None:
    main = pod["containers"][0]
    mounts = main.get("volumeMounts", [])
    # Only a patch can make this something other than a list, and the schema check reports that.
    if not isinstance(mounts, list) or any(dig(mount, "mountPath") in ("/etc", _PASSWD) for mount in mounts):
        return
    container = {
        "name": "account",
        **{field: main[field] for field in ("image", "imagePullPolicy", "securityContext") if field in main},
        "command": ["sh", "-c", literal(script("mpi_account.sh")), "account", f"{_FOLDER}/passwd"],
        "resources": cpu_and_memory(main.get("resources")),
        "volumeMounts": [{"name": _VOLUME, "mountPath": _FOLDER}],
    }
    main["volumeMounts"] = [*mounts, {"name": _VOLUME, "mountPath": _PASSWD, "subPath": "passwd", "readOnly": True}]
    pod["initContainers"] = [container, *pod.get("initContainers", ())]
    pod["volumes"] = [*pod.get("volumes", ()), {"name": _VOLUME, "emptyDir": {}}]
