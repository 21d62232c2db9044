"""Builds a run from a runtime's own defaults. The runtime's cluster-wide form is lowered from that run."""

from traingen.base.diagnostics import Report
from traingen.base.nodes import Mapping, Scalar, mapping_of
from traingen.language.cluster.model import Cluster, Team
from traingen.language.fields import SHARED_RUNTIME_FIELDS, SIZE_FIELDS
from traingen.language.jobs import Job
from traingen.language.layers import EMPTY, merge
from traingen.language.placement import Placement
from traingen.language.project import Project
from traingen.language.resolve import resolve_run
from traingen.language.run import ANY_RUN, Role, Run
from traingen.language.run_spec import RunSpec, expand_fields, run_scope
from traingen.language.runtime import Runtime
from traingen.language.syntax.schema import check_document


def defaults_run(runtime: Runtime, project: Project, cluster: Cluster, report: Report) -> Run | None:
    runtime, mark = runtime._replace(teams=None), runtime.source.mark
    document = mapping_of({"kind": Scalar("TrainingJob", True, mark), "name": Scalar(runtime.name, False, mark)}, mark)
    shared_vars = merge(project.layers[cluster.name].defaults, base=runtime.defaults).only("vars")
    fields = merge([runtime.defaults, document]).without(*(runtime.defaults.entries.keys() - SHARED_RUNTIME_FIELDS))
    fields = merge([shared_vars], base=fields)

    failures = report.failures
    scope = run_scope(fields, {"name": ANY_RUN, "id": ANY_RUN}, cluster, {})
    fields = check_document(expand_fields(fields, scope, report, report), "job", report)
    team = Team("", "", None, None, {}, EMPTY, EMPTY)
    job = Job(runtime.name, "", (cluster.name,), document, (), broken=False)
    anywhere = cluster if _asks_for_gpus(fields) else cluster._replace(pools={})
    spec = RunSpec(project, anywhere, job, team, runtime.name, 1, ANY_RUN, {}, (), runtime, fields, scope, False)
    if "image" not in fields.entries:  # its jobs bring one
        spec = spec._replace(fields=merge([mapping_of({"image": Scalar("", False, mark)}, mark)], base=fields))
    run = resolve_run(spec, report)
    if run is None or report.failures > failures:
        return None
    return run._replace(spec=spec._replace(cluster=cluster), roles=tuple(map(_drop_default_sizes, run.roles)))


def _asks_for_gpus(fields: Mapping) -> bool:
    roles = fields.mapping("roles")
    return any(each.text("gpus") not in (None, "0") for each in (fields, *map(roles.mapping, roles.entries)))


def _drop_default_sizes(role: Role) -> Role:
    """Drop sizes that the defaults do not set, because Trainer 2.3 merges a job's resources onto the runtime's."""
    asks = role.part != "training" or not SIZE_FIELDS.isdisjoint(role.fields.entries)
    return role if asks else role._replace(placement=Placement((), {}, None))
