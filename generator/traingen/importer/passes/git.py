"""Converts an init container that only clones a repository into `git`."""

import posixpath
import re
from typing import NamedTuple

from traingen.base.data import Data, present
from traingen.importer.model import SourceJob, SourceRole, map_strings, strings
from traingen.importer.passes.shell import script_of, simple_commands
from traingen.lower.pods.code import WORK

_PLAIN_CONTAINER = frozenset(
    ("name", "image", "imagePullPolicy", "command", "args", "env", "volumeMounts", "workingDir", "resources")
)
_HARMLESS = ("--single-branch", "--quiet", "-q", "--progress", "--no-tags", "--")


class Clone(NamedTuple):
    """What an init container clones, and into which folder."""

    repo: str
    ref: str
    folder: str


def take_clone(role: SourceRole, workload: SourceJob) -> None:
    for container in role.pod.get("initContainers", ()):
        clone = _git_sync(container) or _git_clone(container)
        if not clone or container.keys() - _PLAIN_CONTAINER or "git" in role.fields:
            continue
        place = _seen_from_main(clone, container, role)
        if place and _can_move(role, place[0]):
            role.remove_init_container(container["name"])
            _move_to_work(role, *place)
            role.fields["git"] = present(repo=clone.repo, ref=clone.ref)
            message = f"the clone is in {WORK}, the working directory, and no longer in {place[0]}"
            workload.notes.differs(role.at("initContainers", container["name"]), message)


def _seen_from_main(clone: Clone, container: Data, role: SourceRole) -> tuple[str, str] | None:
    """Return the clone's folder and mount path in the main container, if only those two share an `emptyDir`."""
    mounts = container.get("volumeMounts", [])
    if len(mounts) != 1 or not clone.folder.startswith("/") or not mounts[0]["mountPath"].startswith("/"):
        return None
    users = [mount for mount in role.all_mounts() if mount["name"] == mounts[0]["name"]]
    own = next((mount for mount in role.container.get("volumeMounts", ()) if mount in users), None)
    if not own or len(users) != 2 or any("subPath" in mount for mount in users):
        return None
    inside = posixpath.relpath(clone.folder, mounts[0]["mountPath"])
    if inside.startswith("..") or "emptyDir" not in (role.volume(own["name"]) or {}):
        return None
    return posixpath.normpath(posixpath.join(own["mountPath"], inside)), own["mountPath"]


def _can_move(role: SourceRole, folder: str) -> bool:
    """Return whether the clone can become the working directory, which it cannot if the image's own is in use."""
    workdir = role.container.get("workingDir", "")
    is_named = any(_pattern(folder).search(text) for text in (*role.argv, workdir))
    return is_named and (bool(workdir) or not any(re.fullmatch(r"[\w.][\w./-]*\.(py|sh)", word) for word in role.argv))


def _pattern(folder: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w./-]){re.escape(folder.rstrip('/'))}(?![\w.-])")


def _move_to_work(role: SourceRole, folder: str, mount_path: str) -> None:
    keys = [key for key in ("command", "args", "env", "workingDir") if key in role.container]
    for key in keys:
        role.container[key] = map_strings(role.container[key], lambda text: _pattern(folder).sub(WORK, text))
    if not any(_pattern(mount_path).search(text) for key in keys for text in strings(role.container[key])):
        role.take_mount(mount_path)


def _git_clone(container: Data) -> Clone | None:
    """Parse `git clone [-b REF] URL [FOLDER]`, followed by at most a checkout."""
    argv = [*container.get("command", ["git"]), *container.get("args", ())]
    script = script_of(argv)
    commands: list[list[str]] = (simple_commands(script) or [[]]) if script else [argv]
    words, later = commands[0], commands[1:]
    if words[:2] != ["git", "clone"] or "env" in container or any("$" in word for word in strings(commands)):
        return None
    ref, places, rest = "", [], iter(words[2:])
    for word in rest:
        option, equals, value = word.partition("=")
        if option in ("-b", "--branch", "--depth"):
            value = value if equals else next(rest, "")
            ref = ref if option == "--depth" else value
        elif not word.startswith("-"):
            places.append(word)
        elif word not in _HARMLESS:
            return None
    if len(places) not in (1, 2):
        return None
    typed = places[1] if places[1:] else posixpath.basename(places[0].rstrip("/")).removesuffix(".git")
    if later and later in (
        [["cd", typed], ["git", "checkout", later[-1][-1]]],
        [["git", "-C", typed, "checkout", later[-1][-1]]],
    ):
        ref = later[-1][-1]
    elif later:
        return None
    return Clone(places[0], ref, posixpath.join(container.get("workingDir", ""), typed))


def _git_sync(container: Data) -> Clone | None:
    """Parse the flags or variables of git-sync 3 or 4."""
    if "git-sync" not in container.get("image", "") or "command" in container:
        return None
    settings = {
        re.sub("^git_?sync_", "", item["name"].lower()): item.get("value", "") for item in container.get("env", ())
    }
    settings |= {
        word.lstrip("-").partition("=")[0].replace("-", "_"): word.partition("=")[2]
        for word in container.get("args", ())
    }
    repo, root = settings.pop("repo", ""), settings.pop("root", "")
    refs = [settings.pop(key, "") for key in ("rev", "ref", "branch")]
    links = [settings.pop(key, "") for key in ("link", "dest")]
    if not repo or not root or settings.keys() - {"one_time", "depth"}:
        return None
    ref = next((ref for ref in refs if ref and ref != "HEAD"), "")
    return Clone(repo, ref, posixpath.join(root, links[0] or links[1] or posixpath.basename(repo)))
