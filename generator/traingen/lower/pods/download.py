"""Builds the command of a pod that downloads a `dataset` or `model`.

The pod has the image of Trainer's initializer for the clients in it, but runs a program of its own. Trainer's leaves
out most file types of a model, takes no revision, and holds each file from S3 in memory.
"""

from traingen.base.data import Data, dig
from traingen.base.expansion import as_typed, literal
from traingen.language.downloads import WORKSPACE
from traingen.language.run import Role
from traingen.lower.pods.pod_scripts import script


def download_command(role: Role) -> tuple[list[str], list[str]]:
    """Return the container's command and arguments."""
    arguments = [f"{WORKSPACE}/{role.path[0]}", *map(as_typed, role.entry.args)]
    return ["python", "-c", literal(script("download.py"))], arguments


def is_download(container: Data) -> bool:
    return str(dig(container, "command", 2)).startswith(script("download.py").partition("\n")[0])
