"""A job's training pods, steps, services and other roles, each with what it inherits."""

from collections.abc import Iterator
from typing import NamedTuple

from traingen.base import limits
from traingen.base.data import Data, FieldPath, format_path
from traingen.base.diagnostics import InputError, Mark, Report
from traingen.base.files import LIMIT_EXCEEDED
from traingen.base.names import dns_label_problem, slug, variable_prefix
from traingen.base.nodes import Mapping, Scalar, Sequence, is_null
from traingen.language.cluster.model import Pool
from traingen.language.code import read_code
from traingen.language.downloads import DOWNLOADS, download_fields, download_mounts
from traingen.language.entrypoint import read_entrypoint
from traingen.language.environment import read_environment
from traingen.language.fields import PER_ROLE_FIELDS, STEPS_INHERIT, fields_with
from traingen.language.layers import FIELD_CONFLICT, merge
from traingen.language.mounts import read_mounts
from traingen.language.placement import Placement, Placer, read_demand
from traingen.language.run import LAUNCHER, TRAINING, Part, Role, hosts
from traingen.language.run_spec import RunSpec
from traingen.language.runtime import DUPLICATE_NAME
from traingen.language.syntax.schema import FIELD_MISSING
from traingen.language.syntax.values import BAD_VALUE, flag, kubernetes_data, read_int, texts, unknown_name
from traingen.language.templates import Scope

_ROLES_INHERIT = STEPS_INHERIT + fields_with(roles=True)
# `<NAME>_PORT` of these is what the frameworks and Kubernetes' clients read.
_TAKEN_PREFIXES = ("master", "pet-master", "dmlc-tracker", "kubernetes-service")
_RESERVED_NAMES = (TRAINING, LAUNCHER, *DOWNLOADS.values())


class _Outline(NamedTuple):
    name: str
    part: Part
    path: FieldPath
    fields: Mapping
    mark: Mark


def read_roles(spec: RunSpec, level: str | None, report: Report) -> tuple[Role, ...]:
    """In the order in which they start. Incomplete if errors were reported."""
    outlines = _named_once(list(_outlines(spec, report)), report)
    reader = _RoleReader(spec, outlines, level, report)
    training = next(outline for outline in outlines if outline.part == "training")
    roles = {training.name: reader.read(training, ())}
    for outline in outlines:
        if outline is not training:
            roles[outline.name] = reader.read(outline, roles[training.name].placement.pools)
    return tuple(roles[outline.name] for outline in outlines)


def _inheriting(fields: Mapping, inherited: tuple[str, ...], own: Mapping) -> Mapping:
    base = Mapping(
        {field: fields.entries[field] for field in inherited if field in fields.entries}, fields.keys, own.mark
    )
    return merge([own], base=base)


def _outlines(spec: RunSpec, report: Report) -> Iterator[_Outline]:
    fields = spec.fields
    if "services" in fields.entries:
        services = fields.mapping("services")
        for name, key in services.keys.items():
            if name in services.entries:
                yield _Outline(name, "service", ("services", name), services.mapping(name), key.mark)
    for field, name in DOWNLOADS.items():
        if field in fields.entries:
            yield _Outline(name, "initializer", (field,), download_fields(field, spec, report), spec.mark(field))
    for index, step in enumerate(fields.sequence("before")):
        if isinstance(step, Mapping) and "name" in step.entries:
            inheriting = _inheriting(fields, STEPS_INHERIT, step)
            yield _Outline(step.text("name") or "", "step", ("before", index), inheriting, step.entries["name"].mark)
    yield _Outline(TRAINING, "training", (), fields, spec.mark())
    if "roles" in fields.entries:
        roles, known = fields.mapping("roles"), spec.runtime.defaults.mapping("roles").entries
        for name in roles.entries:
            if name not in known and spec.names_unknown:
                continue
            if name not in known:
                place = f"in the runtime {spec.runtime.name}"
                report.add(unknown_name(roles.keys[name], "role", known, place=place, path="roles"))
            elif name != TRAINING:
                part: Part = "launcher" if name == LAUNCHER and spec.runtime.framework == "mpi" else "role"
                inheriting = _inheriting(fields, _ROLES_INHERIT, roles.mapping(name))
                yield _Outline(name, part, ("roles", name), inheriting, spec.mark("roles", name))
            elif roles.mapping(name).entries.keys() - {"finishes"}:
                message, hint = "the role `node` is the job itself", "set its fields on the job, or in `defaults`"
                report.add(FIELD_CONFLICT.at(roles.keys[name].mark, message, hint=hint, path="roles.node"))


def _named_once(outlines: list[_Outline], report: Report) -> list[_Outline]:
    named: dict[str, _Outline] = {}
    for outline in outlines:
        name, path = outline.name, format_path(outline.path)
        if problem := dns_label_problem(name):
            report.add(
                BAD_VALUE.at(outline.mark, f"the name `{name}` {problem}", hint=f"use `{slug(name)}`", path=path)
            )
        elif outline.part in ("step", "service") and name in _RESERVED_NAMES:
            report.add(DUPLICATE_NAME.at(outline.mark, f"`{name}` is the name of traingen's own pods", path=path))
        elif outline.part == "service" and name in _TAKEN_PREFIXES:
            message = f"a service named `{name}` would replace `{variable_prefix(name)}_PORT` in every pod"
            report.add(DUPLICATE_NAME.at(outline.mark, message, hint="rename it", path=path))
        elif (first := named.setdefault(name, outline)) is not outline:
            message = f"`{name}` is already the name of a {first.part}, at {first.mark.where}"
            report.add(DUPLICATE_NAME.at(outline.mark, message, hint="rename one of them", path=path))
    return list(named.values())


class _RoleReader:
    def __init__(self, spec: RunSpec, outlines: list[_Outline], level: str | None, report: Report) -> None:
        self.spec = spec
        self.level = level
        self.report = report
        self.counts = {
            o.name: read_int(o.fields.entries["nodes"]) if "nodes" in o.fields.entries else 1 for o in outlines
        }
        self._check_pods(outlines)
        self.scope: Scope | None = None
        self.multi_node = sum(self.counts[o.name] for o in outlines if o.part in ("training", "role")) > 1
        self.downloads = download_mounts(spec, report)

    def _check_pods(self, outlines: list[_Outline]) -> None:
        """Before any list of their addresses is made."""
        if (pods := sum(self.counts.values())) > limits.PODS_PER_RUN:
            most = max(outlines, key=lambda outline: self.counts[outline.name])
            message = f"{self.spec.job.name} has {pods:,} pods, more than the {limits.PODS_PER_RUN:,} allowed in a run"
            mark, path = self.spec.mark_in(most.fields, ("nodes",)), format_path((*most.path, "nodes"))
            raise InputError(LIMIT_EXCEEDED.at(mark, message, hint="use fewer nodes", path=path))

    def read(self, outline: _Outline, fallback: tuple[Pool, ...]) -> Role:
        spec, report, part = self.spec, self.report, outline.part
        fields = self._expand(outline)
        entries = fields.entries
        self._check_needs(outline)
        code = read_code(fields, spec.project.shipped_files, report)
        mounts = read_mounts(fields, spec, report)
        if part == "initializer":
            mounts = (self.downloads[0]._replace(path="/workspace", sub_path=None),)
        elif part != "service":
            mounts += self.downloads
        return Role(
            name=outline.name,
            part=part,
            path=outline.path,
            fields=fields,
            image=fields.text("image") or "",
            entry=read_entrypoint(fields, code, report),
            code=code,
            env=read_environment(fields, spec.runtime.framework if part in ("training", "launcher") else "", report),
            env_from=texts(entries.get("envFrom")),
            nodes=self.counts[outline.name],
            gpus=read_int(entries["gpus"]) if "gpus" in entries else 0,
            placement=self._place(outline, fallback),
            mounts=mounts,
            ports=tuple(_ports(fields)),
            port=read_int(entries["port"]) if "port" in entries else None,
            finishes=self._finishes(outline),
            patch=self._patch(outline),
        )

    def _expand(self, outline: _Outline) -> Mapping:
        fields, scope = outline.fields, None
        if outline.part == "initializer":  # worked out with the job's `dataset` or `model`
            return fields
        for field in PER_ROLE_FIELDS:
            if field in fields.entries and _has_expression(fields.entries[field]):
                self.scope = self.scope or self.spec.scope.afresh()
                scope = scope or self.scope.plus(
                    hosts=_Hosts(self.spec.id, self.counts), role=outline.name, index="$(NODE_RANK)"
                )
                expanded = scope.expand(fields.entries[field], self.report)
                fields = Mapping({**fields.entries, field: expanded}, fields.keys, fields.mark)
                fields = fields.without(field) if is_null(expanded) else fields
        return fields

    def _check_needs(self, outline: _Outline) -> None:
        needed = ("image", "port") if outline.part == "service" else ("image",)
        for field in needed:
            if field not in outline.fields.entries and not self.spec.broken:
                subject = self.spec.job.name if outline.part == "training" else outline.name
                message = f"`{subject}` needs {'an' if field == 'image' else 'a'} `{field}`"
                hint = (
                    "a service inherits nothing from the job" if outline.part == "service" else "its runtime has none"
                )
                self.report.add(
                    FIELD_MISSING.at(outline.mark, message, hint=hint, path=format_path((*outline.path, field)))
                )
        if outline.part == "launcher" and self.counts[outline.name] != 1:
            self.report.add(BAD_VALUE.at(outline.fields.entries["nodes"].mark, "an MPI job has one launcher"))

    def _place(self, outline: _Outline, fallback: tuple[Pool, ...]) -> Placement:
        spec, failures = self.spec, self.report.failures
        trains = outline.part in ("training", "role")
        level = self.level if outline.part == "training" else None
        demand = read_demand(outline.fields, spec.cluster, level, trains and self.multi_node, self.report)
        native = spec.runtime.native
        demand = demand._replace(
            container=TRAINING if trains or outline.part == "launcher" else outline.name,
            native_pod=native and native.pod_spec(outline.name),
            pod_patch=self._pod_patch(outline) if "patch" in outline.fields.entries else None,
        )
        if self.report.failures == failures and not spec.cluster.broken:
            known, key = spec.project.layers[spec.cluster.name].placements, demand.key(spec.team, fallback)
            if key in known:
                return known[key]
            subject = spec.job.name if outline.part == "training" else f"the {outline.part} {outline.name}"
            placer = Placer(demand, spec.cluster, spec.team, subject, lambda f: spec.mark_in(outline.fields, (f,)))
            try:
                placement = placer.place(fallback, self.report)
                # What is reported names the job, so only a placement with nothing to report serves others.
                if spec.team.name and not placement.shortage and len(demand.named) < 2:
                    known[key] = placement
                return placement
            except InputError as error:
                self.report.add(error.diagnostic._replace(path=format_path((*outline.path, error.diagnostic.path))))
        return Placement((), {}, None)

    def _finishes(self, outline: _Outline) -> bool:
        """Whether the run waits for this role to end."""
        if outline.part not in ("training", "role"):
            return outline.part == "launcher"
        settings = self.spec.fields.mapping("roles").mapping(outline.name)
        if settings.text("finishes") is not None:
            return flag(settings.entries["finishes"])
        return outline.part == "role" or self.spec.runtime.framework not in ("mpi", "tensorflow-ps")

    def _pod_patch(self, outline: _Outline) -> object:
        try:
            return kubernetes_data(outline.fields.mapping("patch")).get("pod")
        except InputError:
            return None  # `_patch` reports it

    def _patch(self, outline: _Outline) -> Data:
        if "patch" not in outline.fields.entries:
            return {}
        patch = outline.fields.mapping("patch")
        if "jobSet" in patch.entries and outline.part != "training":
            message = "only the job's own `patch` can change the JobSet"
            self.report.add(FIELD_CONFLICT.at(patch.keys["jobSet"].mark, message, path="patch.jobSet"))
        try:
            return dict(kubernetes_data(patch))
        except InputError as error:
            self.report.add(error.diagnostic)
            return {}


class _Hosts(dict[str, object]):
    """`hosts` in expressions. A role's addresses are listed only when they are asked for."""

    def __init__(self, run_id: str, counts: dict[str, int]) -> None:
        super().__init__(counts)
        self._run_id = run_id
        self._counts = counts

    def __getitem__(self, role: str) -> list[str]:
        return hosts(self._run_id, role, self._counts[role])


def _has_expression(node: Scalar | Sequence | Mapping) -> bool:
    if isinstance(node, Scalar):
        return "${{" in node.text
    if isinstance(node, Sequence):
        return any(map(_has_expression, node.items))
    return any("${{" in key or _has_expression(value) for key, value in node.entries.items())


def _ports(fields: Mapping) -> Iterator[Data]:
    for node in fields.sequence("ports"):
        yield (
            {"containerPort": read_int(node)}
            if isinstance(node, Scalar)
            else kubernetes_data(merge([node], "data") if isinstance(node, Mapping) else node)
        )
