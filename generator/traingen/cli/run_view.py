"""What `explain` shows of a run: as JSON, and as text made from that."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from traingen.base.credentials import find_in_data, mask
from traingen.base.data import Data, FieldPath, dig, format_path
from traingen.base.nodes import Mapping, Node, Scalar, Sequence
from traingen.base.words import listing
from traingen.cli.formats.terminal import print_table, printable, say
from traingen.compiler.run import CompiledRun
from traingen.language.code import list_left_out, readable_entries
from traingen.language.credential_checks import as_text
from traingen.language.mounts import parts
from traingen.language.run_spec import RunSpec

_WIDEST_VALUE = 70
_MOST_IGNORED = 20
_VERDICTS = {
    "fits": "within the team's own quota",
    "borrows": "it needs quota that others lend, and may take back",
    "never": "it would wait for ever",
    "unknown": "the project does not describe this queue",
}


def run_json(compiled: CompiledRun) -> Data:
    run_spec = compiled.match.spec
    pools = (
        {role.name: [pool.name for pool in role.placement.pools] for role in compiled.run.roles} if compiled.run else {}
    )
    jobs = dig(compiled.expansion, 0, "spec", "replicatedJobs", default=[])
    values = [
        *_values(run_spec.fields.without("kind"), ()),
        *(v for key, node in run_spec.combination.items() for v in _values(node, ("matrix", key))),
    ]
    combination = {key: as_text(node) for key, node in run_spec.combination.items()}
    shown = [as_text(run_spec.fields), {"matrix": combination}, compiled.expansion]
    secrets = {credential.value for data in shown for _, credential in find_in_data(data)}
    return {
        "cluster": run_spec.cluster.name,
        "team": run_spec.team.name,
        "job": run_spec.job.name,
        "id": run_spec.id,
        "namespace": run_spec.team.namespace,
        "state": run_spec.state,
        "runtime": run_spec.fields.text("runtime") or run_spec.runtime.name,
        "queue": run_spec.team.queue,
        "sealed": compiled.is_sealed,
        "values": mask(values, secrets),
        **_shipped(run_spec),
        "pods": mask([_pods(job, [] if compiled.is_sealed else pools.get(job["name"], [])) for job in jobs], secrets),
        "workload": next((each.to_json() for each in compiled.verdict.workloads), None) if compiled.verdict else None,
    }


def _shipped(run_spec: RunSpec) -> Data:
    """The files by their paths from the spec, and what git ignores by its paths in the project."""
    shipped_files, every = run_spec.project.shipped_files, [fields for _, fields in parts(run_spec.fields)]
    files = {item for fields in every for _, found in readable_entries(fields, shipped_files) for item in found.items()}
    return {
        "files": [{"path": path, "bytes": len(content)} for path, content in sorted(files)],
        "ignoredFiles": sorted({path for fields in every for path in list_left_out(fields, shipped_files)}),
    }


def _values(node: Node, path: FieldPath) -> Iterator[Data]:
    if isinstance(node, Mapping) and node.entries:
        for key, value in node.entries.items():
            yield from _values(value, (*path, key))
    elif isinstance(node, Sequence) and not all(isinstance(item, Scalar) for item in node.items):
        for index, item in enumerate(node.items):
            yield from _values(item, (*path, index))
    else:
        items = [item.text for item in node.items if isinstance(item, Scalar)] if isinstance(node, Sequence) else {}
        shown = node.text if isinstance(node, Scalar) else items
        yield {"path": format_path(path), "value": shown, "file": node.mark.file, "line": node.mark.line}


def _pods(job: Data, pools: list[str]) -> Data:
    spec = job["template"]["spec"]
    container = dig(spec, "template", "spec", "containers", 0, default={})
    return {
        "name": job["name"],
        "count": job.get("replicas", 1) * spec.get("parallelism", 1),
        "pools": pools,
        "image": container.get("image"),
        "command": [*container.get("command", ()), *container.get("args", ())],
        "requests": dig(container, "resources", "requests", default={}),
        "after": [need["name"] for need in job.get("dependsOn", ())],
    }


def print_run(run: Data) -> None:
    say(f"{run['state']}, in namespace {run['namespace']}, on the runtime {run['runtime']}")
    if run["sealed"]:
        say("It was released before an edit to a shared layer. The pods are as released; the values are today's.")
    say()
    print_table(
        ("field", "value", "from"), ((v["path"], _short(v["value"]), f"{v['file']}:{v['line']}") for v in run["values"])
    )
    if run["files"]:
        say("\nThese files are today's; the run keeps those that it was released with." if run["sealed"] else "")
        print_table(("shipped file", "bytes"), ((file["path"], f"{file['bytes']:,}") for file in run["files"]))
    if ignored := run["ignoredFiles"]:
        more = f", and {len(ignored) - _MOST_IGNORED:,} more" if len(ignored) > _MOST_IGNORED else ""
        say(printable(f"Left out, because git ignores them: {', '.join(ignored[:_MOST_IGNORED])}{more}"))
    for pods in run["pods"]:
        where = f" in pool {listing(pods['pools'], 'or')}" if pods["pools"] else ""
        after = f", after {listing(pods['after'])}" if pods["after"] else ""
        say(f"\n{pods['count']} x {pods['name']}{where}{after}")
        say(printable(f"  image:    {pods['image']}"))
        words = ["<script>" if "\n" in word else shlex.quote(word) for word in pods["command"]]
        say(printable("  command:  " + (" ".join(words) or "the image's own")))
        say(printable("  requests: " + ", ".join(f"{name} {size}" for name, size in pods["requests"].items())))
    if workload := run["workload"]:
        reason = workload.get("reason") or _VERDICTS[workload["verdict"]]
        say(f"\nqueue {run['queue']}: {workload['verdict']} ({reason})")
        for pod_set in workload["podSets"]:
            usage = ", ".join(f"{name} {size}" for name, size in pod_set["usage"].items())
            say(f"  {pod_set['name']}: {usage} from {listing(sorted(set(pod_set['flavors'].values())))}")
    elif run["pods"] and not run["queue"]:
        say("\nqueue: none, so it starts at once")


def _short(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _WIDEST_VALUE else text[: _WIDEST_VALUE - 1] + "…"
