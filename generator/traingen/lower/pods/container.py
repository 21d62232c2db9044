"""A role's main container."""

from collections.abc import Iterator

from traingen.base.data import Data, present
from traingen.base.expansion import as_typed, references
from traingen.base.names import variable_prefix
from traingen.kube.trainer.names import POD_INDEX_FIELD
from traingen.language.run import ANY_RUN, Role, Run
from traingen.lower.pods.code import PACKAGES, working_directory
from traingen.lower.pods.framework import Framework

_JOBSET_NAME = "metadata.labels['jobset.sigs.k8s.io/jobset-name']"
# A cluster-wide runtime leaves these out, since each of its jobs chooses its own size.
_SIZED = ("NUM_NODES", "RANK", "WORLD_SIZE")


def main_container(run: Run, role: Role, framework: Framework, mounts: list[Data]) -> Data:
    command, args = framework.command(role)
    if command and role.code.packages:
        command = [f"{PACKAGES}/run", *command]
    container = present(
        name=role.container,
        image=role.image,
        imagePullPolicy=role.fields.text("pullPolicy"),
        command=command,
        args=args,
        workingDir=working_directory(role),
        env=_variables(run, role, framework, wrapped=bool(command)),
        envFrom=[{"secretRef": {"name": name}} for name in role.env_from],
        ports=_ports(role, framework),
        resources=_resources(role),
        volumeMounts=mounts,
    )
    if role.port:
        container["readinessProbe"] = {"tcpSocket": {"port": role.port}, "periodSeconds": 5}
    framework.finish_container(role, container)
    return container


def _variables(run: Run, role: Role, framework: Framework, wrapped: bool) -> list[Data]:
    """traingen's own come first, so that the job's can refer to them. The job's replace those of the same name."""
    values = {"NUM_NODES": str((run.training if role.part == "launcher" else role).nodes)}
    if role.trains:
        values |= framework.variables(role)
    for service in run.roles:
        if service.port:
            prefix = variable_prefix(service.name)
            values |= {f"{prefix}_HOST": run.first_host(service.name), f"{prefix}_PORT": str(service.port)}
    if role.code.packages and not wrapped:
        values["PYTHONPATH"] = f"{PACKAGES}/site"
    if role.placement.fabric:
        values |= {name: as_typed(value) for name, value in role.placement.fabric.env.items()}

    rank = role.env.get("NODE_RANK") or {"valueFrom": {"fieldRef": {"fieldPath": POD_INDEX_FIELD}}}
    variables = [{"name": "NODE_RANK", **rank}]
    if run.id == ANY_RUN:
        variables.append({"name": "JOBSET_NAME", "valueFrom": {"fieldRef": {"fieldPath": _JOBSET_NAME}}})
        values = {name: value for name, value in values.items() if name not in _SIZED}
    variables += [{"name": name, "value": value} for name, value in values.items() if name not in role.env]
    for name, source in role.env.items():
        if name != "NODE_RANK":
            # An empty value is left out, as Kubernetes stores it.
            variables.append(
                {"name": name, **(present(value=as_typed(source["value"])) if "value" in source else source)}
            )
    return _after_their_references(variables) if role.env else variables


def _after_their_references(variables: list[Data]) -> list[Data]:
    """Kubernetes fills in `$(NAME)` only from above, and nobody chooses the order of a map that layers have merged."""
    waiting = {variable["name"]: variable for variable in variables}
    ordered = []
    # Depth first and without recursion, since a chain of references may be long.
    trail: list[tuple[Data | None, Iterator[str]]] = [(None, iter(list(waiting)))]
    while trail:
        variable, names = trail[-1]
        if needed := next((waiting.pop(name) for name in names if name in waiting), None):
            trail.append((needed, iter(references(needed.get("value", "")))))
        else:
            trail.pop()
            ordered += [variable] if variable else []
    return ordered


def _ports(role: Role, framework: Framework) -> list[Data]:
    """All have names, because Trainer takes two ports without one for the same port."""
    own = {role.port: "service"} if role.port else framework.ports(role) if role.trains else {}
    named: dict[int, Data] = {number: {"name": name, "containerPort": number} for number, name in own.items() if name}
    ports = list(named.values())
    for port in role.ports:
        number, protocol = port.get("containerPort"), port.get("protocol", "TCP")
        if not (isinstance(number, int) and number in own and protocol == "TCP"):
            ports.append({"name": f"{str(protocol).lower()}-{number}", **port})
        elif number in named:
            named[number] |= port
    return ports


def _resources(role: Role) -> Data:
    """Everything but cpu is a limit too: cpu is compressible, and a limit on it only throttles data loaders."""
    requests = role.placement.requests
    return present(requests=dict(requests), limits={name: size for name, size in requests.items() if name != "cpu"})
