"""Converts the init containers that traingen writes for `git`, `files` and `packages` back into those fields."""

import base64
import posixpath
import re

from traingen.base.data import Data, dig, present
from traingen.base.setup_command import split_setup
from traingen.importer.fields import FieldReader
from traingen.importer.model import SourceJob, SourceRole, take
from traingen.importer.sources import Sources
from traingen.lower.pods.code import CALL, CLONE_SETTINGS, FILES, LIST_PATH, PACKAGES, WORK
from traingen.lower.pods.git import GIT, GIT_VOLUME

_OPTIONS_WITH_VALUE = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "-c", "-e", "--extra", "--group")


def take_shipped_code(role: SourceRole, workload: SourceJob, sources: Sources, *, writes_files: bool) -> None:
    """Recover `git`, `packages` and `files`. Files are recovered only if they can be written beside the spec."""
    helpers = {container["name"]: container for container in role.pod.get("initContainers", ())}
    commands = {name: container.get("command", []) for name, container in helpers.items()}
    understood = []
    if LIST_PATH in commands.get("fetch", ()):
        message = "the pods still fetch their code by git object id, from a list that the spec does not make"
        hint = "name the code in `files` with `ship: git`, and remove the init containers from `patch`"
        workload.notes.changed(role.at("initContainers", "fetch"), message, hint)
        return
    if commands.get("files") == ["cp", "-RL", f"{FILES}/src/.", WORK]:
        if not _take_files(role, workload, sources if writes_files else None):
            return
        understood.append("files")
    if len(words := commands.get("clone", [])) == 7 and (words[3], words[6]) == ("clone", WORK):
        secrets = (
            dig(item, "valueFrom", "secretKeyRef", "name")
            for item in helpers["clone"].get("env", ())
            if item["name"] in ("GIT_PASSWORD", "GIT_SSH_KEY")
        )
        role.fields["git"] = present(
            repo=words[4], ref=words[5] if words[5] != "HEAD" else None, secret=next(secrets, None)
        )
        understood.append("clone")
        if role.value("GIT_CONFIG_SYSTEM") == CLONE_SETTINGS:
            role.unset("GIT_CONFIG_SYSTEM")
    setup, command = split_setup(role.container.get("command", []))
    if setup:
        # `setup` is escaped again when it is rendered, except before a parenthesis.
        role.fields["setup"], role.container["command"] = re.sub(r"\$\$(?!\$*\()", "$", setup), command
    if preparing := [name for name in ("git-account", "git-copy") if commands.get(name, [])[3:4] == [name]]:
        understood += preparing
    if commands.get("packages", [])[3:4] == [PACKAGES]:
        _take_packages(role, commands["packages"][4:])
        understood.append("packages")
    take(role.pod, "initContainers", lambda container: container["name"] in understood)
    if preparing:
        role.take_mount(GIT)
        take(role.pod, "volumes", lambda volume: volume["name"] == GIT_VOLUME)
    if "packages" in understood:
        role.take_mount(PACKAGES)
    if "files" in understood or "clone" in understood:
        role.take_mount(WORK)
        take(role.pod, "volumes", lambda volume: volume["name"] == "files" and "files" in understood)


def _take_files(role: SourceRole, workload: SourceJob, sources: Sources | None) -> bool:
    volume = dig(role.volume("files"), "configMap", default={})
    name = volume.get("name", "")
    if sources and (source := sources.find("ConfigMap", name, workload.namespace)):
        files = _contents(volume.get("items", []), source.read())
        if files is not None and all(workload.files.get(path, new) == new for path, new in files.items()):
            sources.use(source)
            workload.files |= files
            role.fields["files"] = list(files)
            return True
    message = f"the pods still copy their code from the ConfigMap `{name}`, which the spec does not make"
    hint = "import it along with the job, and with `--into`, to get its files beside the spec"
    workload.notes.changed(role.at("volumes", "files"), message, hint)
    return False


def _contents(items: list[Data], config_map: FieldReader) -> dict[str, bytes] | None:
    """Return the shipped files by path, or None if one is missing or would be outside the job's folder."""
    text, binary = config_map.text_map("data"), config_map.text_map("binaryData")
    files = {}
    for item in items:
        path, key = posixpath.normpath(item["path"].removeprefix("src/")), item["key"]
        if path.startswith(("/", "..")) or path == "." or not path.isprintable() or "\\" in path:
            return None
        try:
            content = text[key].encode() if key in text else base64.b64decode(binary[key])
        except (KeyError, ValueError):
            return None
        if posixpath.basename(path) != CALL:
            files[path] = content
    return files


def _take_packages(role: SourceRole, words: list[str]) -> None:
    packages: list[str] = []
    for word in words:
        if packages and packages[-1] == "-r":
            packages[-1] = word
        elif packages and packages[-1] in _OPTIONS_WITH_VALUE:
            packages[-1] += f" {word}"
        else:
            packages.append(word)
    role.fields |= present(packages=packages)
    if role.container.get("command", [])[:1] == [f"{PACKAGES}/run"]:
        del role.container["command"][0]
    if role.value("PYTHONPATH") == f"{PACKAGES}/site":
        role.unset("PYTHONPATH")


def relative_workdir(role: SourceRole) -> None:
    if "git" in role.fields or "files" in role.fields:
        folder = role.fields.pop("workdir", WORK)
        role.fields |= present(workdir="" if folder.rstrip("/") == WORK else folder.removeprefix(f"{WORK}/"))
