"""Converts `env` and `secrets` to Kubernetes environment variables."""

from traingen.base.data import Data
from traingen.base.diagnostics import Report
from traingen.base.nodes import Mapping, Scalar
from traingen.language.layers import FIELD_CONFLICT, check_one_of
from traingen.language.syntax.schema import FIELD_MISSING
from traingen.language.syntax.values import BAD_VALUE, text

_DERIVED = "remove it; traingen derives it"
# The variables that Trainer overwrites, each with a hint.
_OVERWRITTEN = {
    "torch": {
        "PET_NNODES": "set `nodes`",
        "PET_NPROC_PER_NODE": "set `processes`",
        "PET_NODE_RANK": _DERIVED,
        "PET_MASTER_ADDR": _DERIVED,
        "PET_MASTER_PORT": _DERIVED,
    },
    "mpi": {
        "OMPI_MCA_orte_default_hostfile": _DERIVED,
        "OMPI_MCA_orte_keep_fqdn_hostnames": _DERIVED,
        "OMPI_MCA_orte_set_default_slots": "set `processes`",
        "OMPI_MCA_plm_rsh_args": "give `--mca plm_rsh_args` in `launcherArgs`",
    },
}


def read_environment(fields: Mapping, framework: str, report: Report) -> dict[str, Data]:
    """Return the variables by name. Secrets come first, so that a value may refer to one as `$(NAME)`."""
    if "env" not in fields.entries and "secrets" not in fields.entries:
        return {}
    secrets, env = fields.mapping("secrets"), fields.mapping("env")
    variables = {name: _reference("secretKeyRef", text(node)) for name, node in secrets.entries.items()}
    for name, node in env.entries.items():
        mark, path = env.keys[name].mark, f"env.{name}"
        if name in secrets.entries:
            message = f"`{name}` is in both `env` and `secrets` ({secrets.keys[name].mark.where})"
            hint = "remove one, or set an inherited one to `null`"
            report.add(FIELD_CONFLICT.at(mark, message, hint=hint, path=path))
        elif hint := _OVERWRITTEN.get(framework, {}).get(name, ""):
            report.add(FIELD_CONFLICT.at(mark, f"Trainer sets `{name}` itself, over this value", hint=hint, path=path))
        elif isinstance(node, Scalar):
            variables[name] = {"value": node.text}
        elif isinstance(node, Mapping):
            sources = check_one_of(node, ("field", "configMap"), report)
            value = node.text(sources[0]) or "" if sources else ""
            if not sources:
                report.add(FIELD_MISSING.at(mark, f"`{name}` needs a value, a `field` or a `configMap`", path=path))
            elif sources[0] == "field":
                variables[name] = {"valueFrom": {"fieldRef": {"fieldPath": value}}}
            elif value.count("/") == 1:
                variables[name] = _reference("configMapKeyRef", value)
            else:
                report.add(BAD_VALUE.at(node.mark, f"`configMap` must be `name/key`, not `{value}`", path=path))
    return variables


def _reference(kind: str, name_and_key: str) -> Data:
    name, _, key = name_and_key.partition("/")
    return {"valueFrom": {kind: {"name": name, "key": key}}}
