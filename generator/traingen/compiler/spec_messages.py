"""Words the model's findings for the author of a spec, who knows nodes, pools and steps and not pod sets or flavors."""

from collections.abc import Callable

from traingen.base.data import FieldPath, format_path
from traingen.base.diagnostics import NOTE, WARNING, Diagnostic
from traingen.base.words import count
from traingen.kube.facts import Amount, NameExcess, QuotaShortage, Subjects, UncoveredResource
from traingen.kube.kueue.values import format_amount
from traingen.kube.resource import Finding
from traingen.language.run_spec import RunSpec
from traingen.lower.source_map import Locator


def _move_to_field(diagnostic: Diagnostic, spec: RunSpec, path: FieldPath) -> Diagnostic:
    file, line, column = spec.mark(*path)
    return diagnostic._replace(file=file, line=line, column=column, path=format_path(path))


def _never_fits(diagnostic: Diagnostic, finding: Finding, spec: RunSpec, locator: Locator) -> Diagnostic:
    facts = finding.facts_as(QuotaShortage)
    resource, most, nominal = facts.resource, facts.most, facts.nominal

    def size(amount: Amount) -> str:
        digits = format_amount(resource, amount)
        if spec.cluster.is_gpu(resource) or resource == "cpu":
            return f"{digits} {'CPU' if resource == 'cpu' else 'GPU'}{'' if digits == '1' else 's'}"
        return f"{digits} of {resource}"

    pool = next((pool.name for pool in spec.cluster.pools.values() if pool.flavor == facts.flavor), facts.flavor)
    borrowed = f", and {format_amount(resource, most - nominal)} more by borrowing" if most > nominal else ""
    details = [f"quota: {size(nominal)} in pool {pool}{borrowed} ({facts.quota_mark.where})"]
    if others := facts.asked_by_others:
        details.append(
            f"{format_amount(resource, others)} of that is for its other pods, which are all reserved at once"
        )
    part = locator.role(facts.pod_set)
    fewer = facts.most_pods and facts.pods > 1
    less = f"use at most {count(facts.most_pods, 'node')}" if fewer else "ask for less"
    return _move_to_field(
        diagnostic, spec, (*part, "nodes") if fewer else part + locator.resource_field(resource)
    )._replace(
        message=f"{spec.name} asks for {size(facts.asked)}; team {spec.team.name} can get at most "
        f"{format_amount(resource, most)} on {spec.cluster.name}",
        details=tuple(details),
        hint=f"{less}, or raise the quota",
    )


def _not_covered(diagnostic: Diagnostic, finding: Finding, spec: RunSpec, locator: Locator) -> Diagnostic:
    facts = finding.facts_as(UncoveredResource)
    resource = facts.resource
    path = locator.role(facts.pod_set) + locator.resource_field(resource)
    return _move_to_field(diagnostic, spec, path)._replace(
        message=f"{spec.name} asks for `{resource}`; team {spec.team.name} has no quota for it",
        hint="add it to the pool's `resources` and to the team's `quota`, or drop the request",
    )


def _name_too_long(diagnostic: Diagnostic, finding: Finding, spec: RunSpec, locator: Locator) -> Diagnostic:
    facts = finding.facts_as(NameExcess)
    excess, role = facts.excess, facts.replicated_job
    what = f"the names of its `{role}` pods" if role else "the name of its scratch claim"
    if facts.is_coordinator:
        what = "its coordinator's address, which holds the name twice"
    shorter = f", or the name `{role}`" if role and locator.role(role)[:1] in (("before",), ("services",)) else ""
    return _move_to_field(diagnostic, spec, ("name",))._replace(
        message=f"`{spec.id}` is {count(excess, 'character')} too long for {what}",
        hint=f"shorten `name` by {count(excess, 'character')}{shorter}",
    )


def _queue_stopped(diagnostic: Diagnostic, finding: Finding, spec: RunSpec, locator: Locator) -> Diagnostic:
    if not spec.team.hold:
        return diagnostic
    file, line, column = spec.team.source.keys["hold"].mark
    message = f"team {spec.team.name} is on hold on {spec.cluster.name}, so its new runs wait"
    return Diagnostic(diagnostic.rule, WARNING, file, line, column, "hold", message, "remove `hold` to admit them")


def _secret_in_env(diagnostic: Diagnostic, finding: Finding, spec: RunSpec, locator: Locator) -> Diagnostic:
    if not isinstance(finding.facts, Subjects):
        return diagnostic
    [name] = finding.facts.names
    return diagnostic._replace(
        hint=f"put it in a Secret on the cluster, and write `secrets: {{{name}: secret-name/key}}`"
    )


def _processes(diagnostic: Diagnostic, finding: Finding, spec: RunSpec, locator: Locator) -> Diagnostic:
    if finding.path[-1] in ("command", "args"):
        return _launcher_option(diagnostic, finding, spec, locator)
    return _move_to_field(diagnostic, spec, ("processes",))._replace(hint="remove `processes` to get one for each GPU")


def _launcher_option(diagnostic: Diagnostic, finding: Finding, spec: RunSpec, locator: Locator) -> Diagnostic:
    is_launched = "launcherArgs" in spec.fields.entries and "command" not in spec.fields.entries
    return _move_to_field(diagnostic, spec, ("launcherArgs",)) if is_launched else diagnostic


def _torchrun_missing(diagnostic: Diagnostic, finding: Finding, spec: RunSpec, locator: Locator) -> Diagnostic:
    hint = "use `script` or `program`, which start torchrun; if it starts its own processes, add `launcher: none`"
    return diagnostic._replace(hint=hint)


def _pods_ready(diagnostic: Diagnostic, finding: Finding, spec: RunSpec, locator: Locator) -> Diagnostic:
    """Make it a note, since the limit is the platform's choice and the job's author cannot change it."""
    hint = f"if that can take longer, raise `kueue.podsReadyTimeout` in {spec.cluster.source.mark.file}"
    return diagnostic._replace(severity=NOTE, hint=hint)


REWORDINGS: dict[str, Callable[[Diagnostic, Finding, RunSpec, Locator], Diagnostic]] = {
    "quota-never-fits": _never_fits,
    "quota-resource-not-covered": _not_covered,
    "name-too-long": _name_too_long,
    "steps-under-pods-ready-timeout": _pods_ready,
    "queue-stopped": _queue_stopped,
    "secret-in-env": _secret_in_env,
    "processes-gpus-mismatch": _processes,
    "torchrun-nodes-mismatch": _launcher_option,
    "nodes-not-joined": _launcher_option,
    "torchrun-missing": _torchrun_missing,
}
