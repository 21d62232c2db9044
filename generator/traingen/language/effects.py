"""Finds fields that a job sets but that have no effect on its run."""

from collections.abc import Iterator
from functools import reduce

from traingen.base.data import FieldPath, format_path
from traingen.base.diagnostics import ERROR, WARNING, Diagnostic, Rule
from traingen.base.nodes import Mapping
from traingen.base.quantity import amount
from traingen.language.launching import started_launchers
from traingen.language.run import ANY_RUN, Role, Run
from traingen.language.runtime import is_bare_python
from traingen.language.syntax.values import flag

HAS_NO_EFFECT = Rule(
    "field-without-effect",
    WARNING,
    "A field of a job changes nothing",
    "The run is the same without it, as with `priority` in a team that has no queue. Remove the field, or change "
    "what keeps it from working.",
)
FIELD_IGNORED = Rule(
    "field-ignored",
    ERROR,
    "A field of a job would be ignored, and the run would differ from its spec",
    "Nothing reads it, as with `launcherArgs` without a launcher, or `processes` on a runtime with one process on "
    "each node. Remove the field, or put its value where the hint says.",
)


def check_unused_fields(run: Run) -> Iterator[Diagnostic]:
    for path, message, hint in (*_queueing(run), *_runtime_settings(run), *_shared_memory(run)):
        yield HAS_NO_EFFECT.at(run.spec.mark(*path), message, hint=hint, path=format_path(path))
    for path, message, hint in (*_launching(run), *_other_settings(run)) if run.id != ANY_RUN else ():
        yield FIELD_IGNORED.at(run.spec.mark(*path), message, hint=hint, path=format_path(path))


def _is_own(run: Run, field: str, *inner: str) -> bool:
    """Return whether the job itself sets a field. A value from a shared layer may be meant for other jobs."""
    *outer, last = field, *inner
    layers = (run.spec.job.document, *run.spec.overrides)
    return any(last in reduce(Mapping.mapping, outer, layer).entries for layer in layers)


def _queueing(run: Run) -> Iterator[tuple[FieldPath, str, str]]:
    spec = run.spec
    if "priority" in spec.job.document.entries and spec.priority and not spec.team.queue:
        message = f"team {spec.team.name} has no queue on {spec.cluster.name}, so `priority` has no effect"
        yield ("priority",), message, "remove it"


def _runtime_settings(run: Run) -> Iterator[tuple[FieldPath, str, str]]:
    runtime = run.spec.runtime
    if "mpi" in runtime.source.entries and runtime.framework != "mpi" and run.id != ANY_RUN:
        message = f"{runtime.name} does not use MPI, so its `mpi` is not used"
        yield ("runtime",), message, f"remove `mpi` at {runtime.source.keys['mpi'].mark.where}"


def _launching(run: Run) -> Iterator[tuple[FieldPath, str, str]]:
    runtime = run.spec.runtime

    def has_launcher(role: Role) -> bool:
        is_bare = is_bare_python(role.launcher)
        return role.entry.launched and (role.entry.is_python or not is_bare)

    hint = "put the program's own arguments in `args`, and those of a launcher that it starts in `command`"
    is_used = any(has_launcher(role) for role in run.roles if role.trains)
    if run.training.entry.launcher_args and _is_own(run, "launcherArgs") and not is_used:
        yield ("launcherArgs",), "no launcher is started, so `launcherArgs` is not used", hint
    is_named = _is_own(run, "launcher") and run.spec.fields.text("launcher") != "none"
    if (
        is_named
        and "launcher" in run.spec.fields.entries
        and not any(it.entry.launched for it in run.roles if it.trains)
    ):
        yield ("launcher",), "`launcher` starts only a `script`, `function` or `program`", "use one, or remove it"
    for role in run.roles:
        is_own = not role.trains or _is_own(run, "roles", role.name, "launcherArgs")
        if role.entry.launcher_args and is_own and not has_launcher(role):
            message = f"{role.name} starts no launcher, so its `launcherArgs` is not used"
            yield (*role.path, "launcherArgs"), message, hint
    is_single = runtime.framework not in ("torch", "mpi") and is_bare_python(runtime.launcher)
    is_single = is_single and "launcher" not in run.spec.fields.entries and not started_launchers(run.training)
    if run.processes > 1 and is_single and run.training.entry.launched and _is_own(run, "processes"):
        message = f"{runtime.name} starts one process on each node, whatever `processes` says"
        yield ("processes",), message, "remove it, and give the number in `args` if the program starts the others"


def _other_settings(run: Run) -> Iterator[tuple[FieldPath, str, str]]:
    if run.success == "first" and not run.training.finishes and _is_own(run, "success"):
        yield ("success",), "the run does not end with its nodes, so `success` is not used", "remove it"
    for role in run.roles:
        if role.part == "launcher" and "finishes" in role.fields.entries and not flag(role.fields.entries["finishes"]):
            yield (*role.path, "finishes"), "an MPI run always ends with its launcher", "remove `finishes`"
        if role.part == "initializer" and _is_own(run, str(role.path[0]), "env", "STORAGE_URI"):
            yield (*role.path, "env", "STORAGE_URI"), "`STORAGE_URI` is not used", "give the address as `uri`"


def _shared_memory(run: Run) -> Iterator[tuple[FieldPath, str, str]]:
    for role in run.roles:
        path, memory = (*role.path, "shm"), role.shm and role.placement.requests.get("memory")
        if role.shm and any(mount.path == "/dev/shm" for mount in role.mounts):
            yield path, "`mounts` puts another volume at `/dev/shm`, so `shm` is not used", "remove one of the two"
        elif role.shm and memory and amount(role.shm) > amount(memory):
            message = f"`/dev/shm` counts as memory, and {role.shm} is more than the pod's {memory}"
            yield path, message, "raise `memory`, or lower `shm`"
