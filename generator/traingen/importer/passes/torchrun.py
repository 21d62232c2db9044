"""Parses `torchrun … train.py`, and removes the rendezvous flags that Trainer makes unnecessary."""

import posixpath
from typing import NamedTuple

from traingen.importer.model import SourceJob, SourceRole
from traingen.importer.passes.shell import (
    is_python,
    needs_shell,
    script_of,
    simple_commands,
    variable_in,
    with_references,
)

_RENDEZVOUS = (
    "nnodes", "node-rank", "master-addr", "master-port", "rdzv-backend", "rdzv-endpoint", "rdzv-id", "rdzv-conf"
)  # fmt: skip
SET_BY_TRAINER = frozenset((*_RENDEZVOUS, "standalone", "nproc-per-node"))
_WITH_VALUE = frozenset(
    (*_RENDEZVOUS, "nproc-per-node", "max-restarts", "monitor-interval", "start-method", "role", "log-dir", "redirects",
     "r", "tee", "t", "local-ranks-filter", "local-addr", "logs-specs", "event-log-handler", "numa-binding")
)  # fmt: skip
_SWITCHES = frozenset(("standalone", "m", "module", "no-python", "run-path"))


class TorchrunCommand(NamedTuple):
    """A parsed torchrun command."""

    options: dict[str, list[str]]  # each option's words, by its name in the spelling with `-`
    target: list[str]

    def value(self, name: str) -> str:
        words = self.options.get(name, [""])
        return words[1] if len(words) == 2 else words[0].partition("=")[2]


def parse(argv: list[str]) -> TorchrunCommand | None:
    """Parse a torchrun command. Return None for another program, or for an unknown option that may take a value."""
    if argv[:1] and posixpath.basename(argv[0]) == "torchrun":
        words = argv[1:]
    elif argv[1:3] == ["-m", "torch.distributed.run"] and is_python(argv[0]):
        words = argv[3:]
    else:
        return None
    options = {}
    while words and words[0].startswith("-"):
        option, equals, _ = words[0].partition("=")
        name = option.lstrip("-").replace("_", "-")
        if not equals and name not in _WITH_VALUE and name not in _SWITCHES:
            return None
        length = 2 if name in _WITH_VALUE and not equals else 1
        options[name], words = words[:length], words[length:]
    return TorchrunCommand(options, words) if words else None


def simplify_torchrun(role: SourceRole, workload: SourceJob) -> bool:
    """Reduce the command to `torchrun OPTIONS… TARGET…` without rendezvous flags, if that is all that it does."""
    if "command" not in role.container:
        return False
    argv, folder = role.argv, None
    script = script_of(argv)
    env = {variable["name"]: variable["value"] for variable in role.container.get("env", ()) if "value" in variable}
    if script is not None:
        commands = simple_commands(with_references(script, env)) or [[]]
        if len(commands) == 2 and commands[0][0] == "cd" and len(commands[0]) == 2 and commands[0][1].startswith("/"):
            folder = commands.pop(0)[1]
        argv = commands[0] if len(commands) == 1 else []
    launch = parse(argv)
    nodes = sum(each.count for each in workload.trainers)
    if launch is None or not _spans(launch, role, workload, nodes):
        return False
    processes = _resolve(launch.value("nproc-per-node"), role)
    kept = [word for name, option in launch.options.items() if name not in SET_BY_TRAINER for word in option]
    words = [*kept, *launch.target]
    if not (processes.isdigit() or processes in ("", "auto", "gpu", "cpu")):
        return False
    if script is not None and (needs_shell(words, env) or "$" in (folder or "")):
        return False

    if ":" in launch.value("nnodes"):
        what = f"`--nnodes={launch.value('nnodes')}`"
        workload.notes.dropped(role.at("command"), what, f"Trainer has no elastic jobs, so `nodes` is fixed at {nodes}")
    role.container.pop("args", None)
    role.container["command"] = ["torchrun", *words]
    if folder:
        role.container["workingDir"] = folder
    if processes:
        workload.processes, workload.marks["processes"] = processes, role.at("command")
    return True


def _resolve(word: str, role: SourceRole) -> str:
    name = variable_in(word)
    return role.value(name) or word if name else word


def _spans(launch: TorchrunCommand, role: SourceRole, workload: SourceJob, nodes: int) -> bool:
    """Return whether this torchrun joins all the job's pods, as Trainer's settings would make it do."""
    stated = _resolve(launch.value("nnodes"), role) or role.value("PET_NNODES")
    if "standalone" in launch.options or (not stated and workload.framework != "torch"):
        return nodes == 1
    return not stated.isdigit() or stated == str(nodes)
