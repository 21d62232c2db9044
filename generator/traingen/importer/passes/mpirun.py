"""Converts `mpirun … train.py` into `program`, `launcherArgs` and `args`."""

from traingen.base.data import Data, present
from traingen.base.words import listing
from traingen.importer.model import SourceJob, SourceRole, as_count
from traingen.importer.passes.shell import needs_shell, script_of, simple_commands, with_references
from traingen.lower.frameworks.mpi import HOSTFILE, RANK_VARIABLES

LAUNCHERS = ("mpirun", "mpiexec")
# How many values each of mpirun's options takes.
_OPTIONS = {
    **dict.fromkeys(("mca", "gmca", "prtemca"), 2),
    **dict.fromkeys(("np", "n", "x", "N", "npernode", "bind-to", "map-by", "rank-by", "hostfile", "wdir", "prefix"), 1),
    **dict.fromkeys(("output-filename", "wd", "timeout"), 1),
    **dict.fromkeys(("allow-run-as-root", "tag-output", "timestamp-output", "oversubscribe", "report-bindings"), 0),
    **dict.fromkeys(("display-map", "display-allocation", "use-hwthread-cpus", "v", "verbose"), 0),
}


def as_mpirun_program(argv: list[str], launcher: SourceRole, workload: SourceJob) -> Data | None:
    """Return `program`, `launcherArgs` and `args`, or None unless they compile to the same mpirun command."""
    if (script := script_of(argv)) is not None:
        env = {name: value for name, value in launcher.fields.get("env", {}).items() if isinstance(value, str)}
        commands = simple_commands(with_references(script, env)) or []
        argv = commands[0] if len(commands) == 1 and not needs_shell(commands[0], env) else []
    if not argv or argv[0] not in LAUNCHERS:
        return None
    options, words = [], argv[1:]
    while words and words[0].startswith("-"):
        if (values := _OPTIONS.get(words[0].lstrip("-"))) is None:
            return None
        options.append(words[: values + 1])
        words = words[values + 1 :]
    words = words[4:] if words[:4] == ["sh", "-c", RANK_VARIABLES, "rank"] else words
    counts = [option for option in options if option[0] in ("-np", "-n", "--np")]
    hostfiles = [option for option in options if option[0].lstrip("-") == "hostfile"]
    target = python_target(words) or (words if words and not words[0].endswith(".py") else [])
    if not target or ":" in words or any(option[1] != HOSTFILE for option in hostfiles):
        return None
    if not counts and (workload.is_runtime or not all(map(_fills_every_slot, options))):
        return None
    processes = as_count(workload.processes) or workload.main.fields.get("gpus", 1)
    forwarded = _forwarded(launcher, workload.main)
    _report_new_variables(forwarded, options, launcher, workload)
    needless = [*hostfiles, *(["-x", name] for name in forwarded)]
    needless += [option for option in counts if option[1] == str(workload.main.count * processes)]
    kept = [word for option in options if option not in needless for word in option]
    return present(program=target[0], args=target[1:], launcherArgs=kept)


def _fills_every_slot(option: list[str]) -> bool:
    """Return whether an mpirun with this option and no `-np` still starts a rank for each slot of the host file."""
    name = option[0].lstrip("-")
    return name not in ("N", "npernode", "use-hwthread-cpus") and (name != "map-by" or option[1] in ("slot", "node"))


def _report_new_variables(
    forwarded: list[str], options: list[list[str]], launcher: SourceRole, workload: SourceJob
) -> None:
    """Report the variables that are new to the ranks. mpirun passed on only its own and those named with `-x`."""
    named = {option[1].partition("=")[0] for option in options if option[0] == "-x"}
    known = {*named, *workload.main.fields.get("env", ()), *workload.main.fields.get("secrets", ())}
    if new := [name for name in forwarded if name not in known and not name.startswith(("OMPI_", "PMIX_", "PRTE_"))]:
        message = f"the ranks now get the launcher's {listing(f'`{name}`' for name in new)} too"
        workload.notes.changed(launcher.at("env", new[0]), message, "remove what is not meant for them")


def python_target(words: list[str]) -> list[str] | None:
    """Return the `program` and its arguments in `python train.py …` or `python -m module …`."""
    if words[:2] == ["python", "-m"] and words[2:]:
        return [f"-m {words[2]}", *words[3:]]
    return words[1:] if words[:1] == ["python"] and words[1:] and words[1].endswith(".py") else None


def _forwarded(launcher: SourceRole, workers: SourceRole) -> list[str]:
    """Return the variables that the compiler passes on to the ranks by itself."""
    own, theirs = ({**role.fields.get("env", {}), **role.fields.get("secrets", {})} for role in (launcher, workers))
    return [
        name
        for name, value in own.items()
        if theirs.get(name, value) == value and not ("field" in value if isinstance(value, dict) else "$(" in value)
    ]
