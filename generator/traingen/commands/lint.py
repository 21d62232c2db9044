"""`lint`: checks anyone's manifests against the cluster model."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from traingen.base.data import format_path
from traingen.base.diagnostics import ERROR, NOTE, WARNING, InputError, Mark, Report, Rule, Severity, UsageError
from traingen.base.words import count, listing
from traingen.catalog.profiles import Stack
from traingen.compiler.severity import grade
from traingen.kube import checker
from traingen.kube.core.objects import has_rules
from traingen.kube.kueue.workload import Workload
from traingen.kube.manifests import NOT_A_MANIFEST, STDIN, read_paths
from traingen.kube.model import REFERENCE_MISSING, ClusterModel, Settings
from traingen.kube.resource import Finding, Resource
from traingen.kube.schema.check import open_paths
from traingen.kube.schema.unknown_kinds import KIND_NOT_CHECKED, KIND_OBSOLETE
from traingen.kube.trainer.lookup import check_apply_order

NO_MANIFESTS = Rule(
    "no-manifests",
    WARNING,
    "`lint` was given nothing to check",
    "The paths hold no Kubernetes object. In a pipeline, the command before `traingen lint -` has probably failed. "
    "In a folder, only `.yaml`, `.yml` and `.json` files are read, and none whose name starts with a dot.",
)
PREVIOUS_UNREADABLE = Rule(
    "previous-unreadable",
    WARNING,
    "An old manifest has a fault, so the update from it is not checked",
    "`lint --previous` takes the old manifests for what is on the cluster. One that the API server would refuse "
    "cannot be there. Check the profile, or take the objects from the cluster with `kubectl get -o yaml`.",
)

Paths = Sequence[str | Path]


class Target(NamedTuple):
    """A cluster that has objects already, and the levels that its project gives to rules."""

    model: ClusterModel
    levels: Mapping[str, Severity | Literal["off"]]


class Linted(NamedTuple):
    """The result of `lint`. `not_checked` says what was skipped, and `texts` holds the inputs by file name."""

    report: Report
    workloads: list[Workload]
    stack: Stack
    objects: int
    not_checked: list[str]
    texts: dict[str, str]


def lint(
    paths: Paths,
    target: Stack | Target,
    *,
    complete: bool = False,
    previous: Paths = (),
    namespace: str = "default",
    stdin: bytes = b"",
) -> Linted:
    """Check files, folders and `-` for a bare cluster of these releases, or for one that has objects already.

    Raises UsageError for a path that does not exist.
    """
    if "-" in paths and "-" in previous:
        raise UsageError("standard input can be read only once; give the old or the new manifests as files")
    known, levels = (ClusterModel(Settings(target)), {}) if isinstance(target, Stack) else target
    report, texts = Report(), dict[str, str]()
    resources = read_paths(paths, report, stdin, texts)
    # A document that cannot be read may be the very object that another refers to.
    model = ClusterModel(known.settings._replace(complete=complete and not report.failures), parent=known)
    if not resources and not report.failures:
        file = next(iter(texts), STDIN if paths[0] == "-" else str(paths[0]))
        report.add(NO_MANIFESTS.at(Mark(file), "there is no Kubernetes object here to check"))
    verdict = checker.check(resources, model, namespace)
    findings, not_checked = verdict.findings, list(_not_checked(resources, verdict, report))
    old = []
    if previous:
        old = _read_previous(previous, model, namespace, stdin, report, texts)
        findings = _with_update(verdict, old, model, namespace)
        if not _pairs(old, verdict):
            not_checked.append("the update, since no object is among both the old and the new manifests")
    order = check_apply_order((it.stored for it in verdict.admitted), model.plus(old), verdict.model)
    report.extend(map(checker.to_diagnostic, (*findings, *order)))
    return Linted(Report(grade(report, levels)), verdict.workloads, model.stack, len(resources), not_checked, texts)


def target_cluster(root: Path, name: str, report: Report) -> Target | None:
    """Model a cluster of the project in `root`. Return None, with the reasons in `report`, if it has errors.

    Raise UsageError for a name that the project does not have.
    """
    from traingen.compiler.workspace import Workspace
    from traingen.lower.outputs.shared_runtime import lower_runtimes
    from traingen.lower.platform.cluster import check_platform, lower_cluster

    problems = Report()
    workspace = Workspace.open(root, problems, cluster=name)
    if workspace is None or workspace.project.broken:
        report.extend(it for it in problems if it.severity == ERROR)
        return None
    project = workspace.project
    cluster = project.clusters[workspace.cluster_names()[0]]
    objects = [resource for _, resource in lower_cluster(project, cluster).objects]
    used = sorted({spec.runtime.name for spec in workspace.specs(name)})
    objects += lower_runtimes(project, cluster, used, problems)
    try:
        return Target(check_platform(cluster, objects, problems), project.rules)
    except InputError as error:
        report.add(error.diagnostic)
        return None


def _read_previous(
    paths: Paths, model: ClusterModel, namespace: str, stdin: bytes, report: Report, texts: dict[str, str]
) -> list[Resource]:
    """Read the old objects that a cluster could hold. Their faults are history, so they are not errors."""
    faults = Report()
    admitted, findings, _ = checker.admit(read_paths(paths, faults, stdin, texts), model, namespace)
    faults.extend(map(checker.to_diagnostic, findings))
    for fault in (it for it in faults if it.severity == ERROR):
        message = f"the update from this old manifest is not checked: {fault.message}"
        report.add(PREVIOUS_UNREADABLE.at(fault.mark, message, path=fault.path))
    return [it.stored for it in admitted]


def _with_update(verdict: checker.Verdict, old: list[Resource], model: ClusterModel, namespace: str) -> list[Finding]:
    from traingen.kube.update.check import check_update
    from traingen.kube.update.severity import adjust_severities

    before = model.plus(old)
    return [
        *adjust_severities(verdict.findings, before, namespace),
        *check_update(before, verdict.model, _pairs(old, verdict)),
    ]


def _pairs(old: list[Resource], verdict: checker.Verdict) -> list[tuple[Resource, Resource]]:
    by_identity = {_identity(resource): resource for resource in old}
    new = (it.stored for it in verdict.admitted)
    return [(by_identity[_identity(resource)], resource) for resource in new if _identity(resource) in by_identity]


def _identity(resource: Resource) -> tuple[str, str, str, str]:
    return resource.group, resource.kind, resource.namespace, resource.name


def _not_checked(resources: list[Resource], verdict: checker.Verdict, report: Report) -> Iterator[str]:
    if skipped := sum(it.rule == NOT_A_MANIFEST.id for it in report):
        yield count(skipped, "file or document that is no manifest", "files or documents that are no manifests")
    unknown = [it.resource for it in verdict.findings if it.resource and it.rule in (KIND_NOT_CHECKED, KIND_OBSOLETE)]
    if unknown:
        kinds = listing(sorted({f"{it.kind}.{it.group}".rstrip(".") for it in unknown}))
        yield f"{count(len(unknown), 'object')} of a kind with no schema ({kinds})"
    if refused := len(resources) - len(verdict.admitted) - len(unknown):
        yield f"all but the schema of {count(refused, 'object')} that the API server refuses"
    built_in = (it.stored for it in verdict.admitted if it.reading.kind and not it.reading.kind.custom)
    if plain := sorted({it.kind for it in built_in if not has_rules(it)}):
        yield f"all but the schema and metadata of {listing(plain)}"
    if unexpanded := [it.trainjob.locate(()).where for it in verdict.expansions if not it.pods_checked]:
        yield f"the pods of {count(len(unexpanded), 'TrainJob')} ({listing(unexpanded)})"
    if absent := sum(it.rule is REFERENCE_MISSING and it.severity == NOTE for it in verdict.findings):
        references = count(absent, "reference to an object that is", "references to objects that are")
        yield f"{references} not among the manifests"
    yield from _open_parts(verdict.admitted)


def _open_parts(admitted: list[checker.Admitted]) -> Iterator[str]:
    parts: dict[str, dict[str, None]] = {}
    crds: dict[str, None] = {}
    for it in admitted:
        if it.reading.kind and it.reading.kind.crd:
            crds[it.reading.kind.crd] = None
        for path in open_paths(it.reading):
            parts.setdefault(it.given.kind, {})[format_path(s for s in path if isinstance(s, str))] = None
    for kind, paths in parts.items():
        yield f"the inside of {listing(f'`{path}`' for path in paths)} in {kind}"
    if crds:
        yield f"any CEL rules in {listing(crds)}"
