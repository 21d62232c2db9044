"""Checks for fields that are valid alone, but conflict with each other or with the cluster."""

from collections.abc import Iterator

from traingen.base import limits
from traingen.base.data import format_path
from traingen.base.diagnostics import ERROR, WARNING, Diagnostic, Report, Rule
from traingen.base.nodes import Mapping, mark_at
from traingen.base.words import listing
from traingen.language.commands import check_commands
from traingen.language.credential_checks import check_fields
from traingen.language.default_images import check_default_images
from traingen.language.effects import check_unused_fields
from traingen.language.fields import CODE_FIELDS, PER_ROLE_FIELDS
from traingen.language.launch_checks import check_launching
from traingen.language.launching import started_launchers
from traingen.language.layers import FIELD_CONFLICT
from traingen.language.mounts import distinct_volumes
from traingen.language.outcome import check_outcome
from traingen.language.run import ANY_RUN, Run
from traingen.language.sharing import check_shareable
from traingen.language.shipped_files import TOO_MUCH_CODE, TOO_MUCH_HINT
from traingen.language.storage import check_access_modes, check_local_sizes, check_service_data
from traingen.language.syntax.schema import SECRET_NOT_REFERENCE
from traingen.language.syntax.values import BAD_VALUE

CLUSTER_LACKS = Rule(
    "cluster-lacks-feature",
    ERROR,
    "A job needs something that the cluster's releases do not have",
    "The run cannot be created without it. Choose another `output`, or change the cluster's `profile` or `versions`.",
)
EXIT_CODES_HIDDEN = Rule(
    "exit-codes-hidden",
    ERROR,
    "`fatalExitCodes` is used under torchrun",
    "torchrun exits with 1 whatever its workers exit with, so no code would ever match. Remove the field, or start "
    "the program with `command`.",
)
RANKS_ON_SLICES = Rule(
    "ranks-on-shared-gpus",
    WARNING,
    "Several ranks train on slices of GPUs",
    "NCCL refuses two ranks on one physical card, and MIG slices have no NVLink. Use whole GPUs, or the gloo backend.",
)
QUEUE_PRIORITY = Rule(
    "queue-priority-on-pod",
    WARNING,
    "A pod's `priorityClassName` names one of the cluster's `priorities`",
    "Those are Kueue's WorkloadPriorityClasses. A pod needs the scheduler's PriorityClass, and is never created "
    "without it. Write `priority: NAME` on the job, or ignore this if the cluster has both kinds of that name.",
)
SIDECAR_STAYS = Rule(
    "sidecar-outlives-run",
    WARNING,
    "A patch adds a container that the run waits for",
    "A pod ends only when all of its `containers` have, so one that never exits keeps the run and its GPUs after "
    "the training is over. Move it to `initContainers` with `restartPolicy: Always`, so that it is stopped at the end.",
)

_NOT_PATCHABLE = {
    ("container", "name"): "Trainer finds the main container by its name",
    ("job", "parallelism"): "set `nodes`; Trainer would overwrite this",
    ("job", "completions"): "set `nodes`; Trainer would overwrite this",
    ("jobSet", "suspend"): "set `state: suspended`",
}
_OWN_PREFIXES = ("kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/priority-class", "argocd.argoproj.io/", "traingen.dev/")


def check_run_fields(run: Run, report: Report) -> None:
    for check in (
        _check_cluster,
        _check_runtime,
        _check_exit_codes,
        check_outcome,
        check_commands,
        check_launching,
        check_unused_fields,
        check_default_images,
        _check_pod_priority,
        _check_workdir,
        _check_metadata,
        _check_patches,
        _check_sidecars,
        _check_sizes,
        check_shareable,
    ):
        report.extend(check(run))
    _check_credentials(run, report)
    if any(role.mounts for role in run.roles):
        distinct_volumes([mount for role in run.roles for mount in role.mounts if mount.source == "scratch"], report)
        report.extend((*check_access_modes(run), *check_local_sizes(run), *check_service_data(run)))


def _check_credentials(run: Run, found: Report) -> None:
    """Report credentials in a run's fields, from any layer or expression, unless `found` has that line already.

    A runtime's shared form is skipped, because the runtime's file is checked itself.
    """
    if run.id == ANY_RUN:
        return
    spec, root = run.spec, run.spec.project.root
    own = spec.job.document.only("vars", "matrix")
    errors = [*check_fields(root, spec.fields.without("vars")), *(check_fields(root, own) if own.entries else ())]
    for role in run.roles:
        if role.fields is not spec.fields:  # some fields are evaluated for each role
            errors += check_fields(root, role.fields.only(*PER_ROLE_FIELDS), role.path)
    seen = {each.mark[:2] for each in found if each.rule == SECRET_NOT_REFERENCE.id} if errors else set()
    for error in errors:
        if error.mark[:2] not in seen:
            seen.add(error.mark[:2])
            found.add(error)


def _check_cluster(run: Run) -> Iterator[Diagnostic]:
    spec, stack = run.spec, run.spec.cluster.stack
    if spec.cluster.broken:
        return
    if stack.jobset is None:
        message = f"{spec.cluster.name} has no JobSet, which every run needs"
        yield CLUSTER_LACKS.at(spec.mark("cluster"), message, hint="set its `versions.jobset`", path="cluster")
    elif stack.trainer is None and run.output == "trainjob":
        message = f"{spec.cluster.name} has no Trainer, so it cannot run a TrainJob"
        yield CLUSTER_LACKS.at(spec.mark("output"), message, hint="use `output: jobset`", path="output")


def _check_runtime(run: Run) -> Iterator[Diagnostic]:
    spec, runtime = run.spec, run.spec.runtime
    if runtime.teams is not None and all(team.text != spec.team.name for team in runtime.teams):
        message = f"the runtime {runtime.name} is only for {listing(team.text for team in runtime.teams)}"
        hint = f"add {spec.team.name} to its `scope` ({runtime.source.mark.where})"
        yield FIELD_CONFLICT.at(spec.mark("runtime"), message, hint=hint, path="runtime")
    early = next((role for role in run.roles if role.part in ("service", "initializer", "step")), None)
    if runtime.gang and early:
        message = f"the runtime {runtime.name} starts all pods as a gang, which would wait for ever on `{early.name}`"
        hint = "use a runtime without `gang`; a queue admits all pods at once anyway"
        yield FIELD_CONFLICT.at(spec.mark(*early.path), message, hint=hint, path=str(early.path[0]))
    if not any(role.finishes for role in run.roles) and not spec.broken:
        yield FIELD_CONFLICT.at(spec.mark("roles"), "no role finishes, so the run would never end", path="roles")


def _check_pod_priority(run: Run) -> Iterator[Diagnostic]:
    cluster, field = run.spec.cluster, ("patch", "pod", "priorityClassName")
    for role in run.roles:
        name = role.fields.mapping("patch").mapping("pod").text("priorityClassName") if role.patch else None
        declared = (it.name for it in cluster.manifests if it.kind == "PriorityClass")
        if name and name in cluster.priorities and name not in list(declared):
            message = f"`{name}` is a priority of the queue, and {cluster.name} declares no PriorityClass of that name"
            hint, path = f"write `priority: {name}` on the job", format_path((*role.path, *field))
            yield QUEUE_PRIORITY.at(mark_at(role.fields, field), message, hint=hint, path=path)


def _check_workdir(run: Run) -> Iterator[Diagnostic]:
    inherited = run.spec.fields.entries.get("workdir")
    for role in run.roles:
        node, folder = role.fields.entries.get("workdir"), role.fields.text("workdir") or "/"
        is_own = role.part == "training" or node is not inherited
        has_code = not CODE_FIELDS.isdisjoint(role.fields.entries.keys() - {"packages"}) or role.code.files
        if node and is_own and not folder.startswith("/") and not has_code and not run.spec.broken:
            message = f"`{folder}` is relative, but the job has no shipped files or clone to start from"
            yield BAD_VALUE.at(node.mark, message, hint="give its full path in the image", path="workdir")


def _check_exit_codes(run: Run) -> Iterator[Diagnostic]:
    for call in started_launchers(run.training) if run.fatal_exit_codes else ():
        if call.launcher.hides_exit_codes:
            name = call.launcher.name
            message = f"{name} exits with 1 whatever its workers exit with, so `fatalExitCodes` would never match"
            hint = f"remove it, or start the program with `command` and no {name}"
            yield EXIT_CODES_HIDDEN.at(run.spec.mark("fatalExitCodes"), message, hint=hint, path="fatalExitCodes")
            return


def _check_metadata(run: Run) -> Iterator[Diagnostic]:
    for field, values in (("labels", run.labels), ("annotations", run.annotations)):
        for key in values:
            if key.startswith(_OWN_PREFIXES) or key == "app.kubernetes.io/instance":
                mark = run.spec.fields.mapping(field).keys[key].mark
                hint = "the queue comes from `team` and the priority from `priority`" if "kueue" in key else "remove it"
                yield BAD_VALUE.at(mark, f"`{key}` is for traingen or Argo CD to set", hint=hint, path=field)


def _check_patches(run: Run) -> Iterator[Diagnostic]:
    for role in run.roles:
        for (target, field), hint in _NOT_PATCHABLE.items() if role.patch else ():
            if field in role.patch.get(target, ()):
                mark = mark_at(role.fields, ("patch", target, field), key=True)
                path = format_path((*role.path, "patch", target, field))
                yield FIELD_CONFLICT.at(mark, f"`patch.{target}` cannot set `{field}`", hint=hint, path=path)


def _check_sidecars(run: Run) -> Iterator[Diagnostic]:
    for role in (role for role in run.roles if role.patch and role.finishes):
        for index, container in enumerate(role.fields.mapping("patch").mapping("pod").sequence("containers")):
            name = container.text("name") if isinstance(container, Mapping) else None
            if name and name != role.container:
                path = format_path((*role.path, "patch", "pod", "containers", index))
                hint = "if it does not end by itself, put it under `initContainers` with `restartPolicy: Always`"
                yield SIDECAR_STAYS.at(
                    container.mark, f"the run does not end until `{name}` exits", hint=hint, path=path
                )


def _check_sizes(run: Run) -> Iterator[Diagnostic]:
    spec, training = run.spec, run.training
    shared = [pool for pool in training.placement.pools if pool.sharing]
    if shared and training.gpus and training.nodes * run.processes > 1 and spec.runtime.framework != "plain":
        message = f"{training.nodes * run.processes} ranks would train on slices in pool {shared[0].name}"
        yield RANKS_ON_SLICES.at(spec.mark("gpus"), message, hint="use a pool of whole GPUs", path="gpus")
    size = sum(len(content) for _, content in {item for role in run.roles for item in role.code.copied.items()})
    if size > limits.SHIPPED_BYTES - 4096:  # traingen may add a small file of its own
        field = next(
            f for f in ("files", "script", "function", "before", "services", "name") if f in spec.fields.entries
        )
        message = f"{spec.job.name} ships {size // 1024:,} KiB, and a ConfigMap has room for 1,020 KiB"
        yield TOO_MUCH_CODE.at(spec.mark(field), message, hint=TOO_MUCH_HINT, path=field)
