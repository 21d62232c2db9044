"""Checks that a job's launcher suits its runtime, and that its shipped shell scripts join the nodes."""

import posixpath
from collections.abc import Iterator

from traingen.base.diagnostics import ERROR, WARNING, Diagnostic, Mark, Rule
from traingen.base.launcher_calls import Variables, find_slurm_command
from traingen.base.launchers import COMPOSER, DEEPSPEED
from traingen.kube.advice.joining import NODES_NOT_JOINED, find_problem
from traingen.language.launching import is_unread_script, script_calls, started_launchers
from traingen.language.layers import FIELD_CONFLICT
from traingen.language.run import ANY_RUN, Run
from traingen.language.runtime import is_bare_python
from traingen.language.syntax.schema import FIELD_MISSING

LAUNCHER_UNSTATED = Rule(
    "launcher-unstated",
    WARNING,
    "A shell script that traingen cannot read may or may not start its own launcher",
    "It runs once on each node, which is right if it starts `torchrun` or another launcher. If it does not, one "
    "process trains on each node, alone. Write `launcher: none` for the first kind, and `launcher: torchrun` to start "
    "it once for each GPU. With several nodes this is an error.",
)
SLURM_COMMAND = Rule(
    "slurm-command",
    WARNING,
    "A job's shell script runs one of Slurm's programs",
    "A pod has no `srun` or `scontrol`, so the script fails, or goes on without the first node's address. The script "
    "already runs on every node, and has `MASTER_ADDR`, `NNODES` and `NODE_RANK`. Remove the call.",
)
_WITHOUT_SLURM = {
    "srun": "remove `srun` and its options; the script already runs on every node",
    "scontrol": "remove this line; the first node's address is in `$MASTER_ADDR`",
}


def check_launching(run: Run) -> Iterator[Diagnostic]:
    if run.id == ANY_RUN:
        return
    spec, role = run.spec, run.training
    if spec.runtime.framework == "mpi":
        yield from _check_mpi(run)
    elif spec.runtime.framework == "ray":
        yield from _check_ray(run)
    else:
        yield from _check_scripts(run)
    yield from _check_slurm(run)
    if run.processes > 1 and is_unread_script(spec, role.entry, role.code):
        message = f"traingen cannot read `{role.entry.words[0]}`, and starts it once on each node"
        hint = "add `launcher: none` if it starts a launcher itself, and otherwise `launcher: torchrun`"
        found = LAUNCHER_UNSTATED.at(spec.mark("program"), message, hint=hint, path="program")
        yield found._replace(severity=ERROR if role.nodes > 1 else WARNING)


def _check_mpi(run: Run) -> Iterator[Diagnostic]:
    spec, role = run.spec, next((role for role in run.roles if role.part == "launcher"), run.training)
    # Only DeepSpeed's launcher can reach the workers, with their host file.
    has_hosts = any("hostfile" in word for word in (*role.launcher, *role.entry.launcher_args))
    calls = [call for call in started_launchers(role) if call.launcher is not DEEPSPEED or not has_hosts]
    if role.entry.launched and (calls or spec.fields.text("launcher") == "none"):
        field = "launcher" if "launcher" in spec.fields.entries else role.entry.field or "runtime"
        message = f"{spec.runtime.name} starts every rank with `mpirun`, so another launcher cannot join its nodes"
        yield FIELD_CONFLICT.at(spec.mark(field), message, hint="use the runtime `torch-distributed`", path=field)


def _check_ray(run: Run) -> Iterator[Diagnostic]:
    spec, role = run.spec, run.training
    if not role.entry.field and not spec.broken:
        hint = "add `script`, `function`, `program` or `command`"
        yield FIELD_MISSING.at(spec.mark("runtime"), "a Ray job needs something to run on its first node", hint=hint)
    elif role.entry.launched and not is_bare_python(role.launcher) and started_launchers(role):
        message = f"{spec.runtime.name} runs its entry on the first node only, so a launcher cannot join the others"
        yield FIELD_CONFLICT.at(spec.mark("launcher"), message, hint="remove `launcher`", path="launcher")


def _check_slurm(run: Run) -> Iterator[Diagnostic]:
    entry, code = run.training.entry, run.training.code
    if entry.field != "script" or entry.is_python:
        return
    text = code.files.get(posixpath.normpath(posixpath.join(code.home, entry.words[0])), b"").decode(errors="replace")
    if found := find_slurm_command(text):
        (name, offset), stated = found, run.spec.mark("script")
        file = posixpath.normpath(posixpath.join(posixpath.dirname(stated.file), entry.words[0]))
        message = f"`{name}` is part of Slurm, and a pod does not have it"
        details = [f"{run.spec.job.name} starts this script ({stated.where})"]
        mark = Mark(file, text.count("\n", 0, offset) + 1)
        yield SLURM_COMMAND.at(mark, message, hint=_WITHOUT_SLURM[name], details=details)


def _check_scripts(run: Run) -> Iterator[Diagnostic]:
    """Check the launchers in shipped scripts. traingen does not edit those, so each must join the nodes itself."""
    role = run.training
    found = list(script_calls(role.entry, role.code, _known_variables(run)))
    if result := find_problem([call for *_, call in found], role.nodes, role.gpus):
        (path, line, _), problem = found[0], result[1]
        field = "script" if role.entry.field == "script" else "files"
        folder = posixpath.dirname(run.spec.mark(field).file)
        file = posixpath.normpath(posixpath.join(folder, posixpath.relpath(f"/{path}", f"/{role.code.home}")))
        details = [f"{run.spec.job.name} starts this script on each node ({run.spec.mark(field).where})"]
        yield NODES_NOT_JOINED.at(Mark(file, line), problem.message, hint=problem.hint, details=details)


def _known_variables(run: Run) -> Variables:
    """Return the variables of a training pod that launchers read."""
    role, nodes = run.training, str(run.training.nodes)
    names = ["NODE_RANK", "MASTER_ADDR", "MASTER_PORT", "FORCE_TORCHRUN"]
    names += ["RANK", "LOCAL_RANK", "WORLD_SIZE"] if run.processes == 1 else []
    names += ["PET_NNODES", "PET_NODE_RANK", "PET_MASTER_ADDR"] if run.spec.runtime.framework == "torch" else []
    sizes = {"NNODES": nodes, "NUM_NODES": nodes, "NPROC_PER_NODE": str(run.processes), "GPUS_PER_NODE": str(role.gpus)}
    if any(call.launcher is COMPOSER for call in started_launchers(role)):
        sizes |= {"WORLD_SIZE": str(role.nodes * run.processes), "LOCAL_WORLD_SIZE": str(run.processes)}
    return dict.fromkeys(names) | sizes | {name: source.get("value") for name, source in role.env.items()}
