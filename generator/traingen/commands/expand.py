"""`expand` for manifests: works out the objects that Trainer will create for the TrainJobs among them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, Mark, Report, Rule
from traingen.catalog.profiles import Stack
from traingen.kube import checker
from traingen.kube.manifests import STDIN, read_paths
from traingen.kube.model import ClusterModel, Settings
from traingen.kube.resource import Finding
from traingen.kube.trainer.expansion_errors import NOT_EXPANDED
from traingen.kube.trainer.lookup import find_runtime

NOTHING_TO_EXPAND = Rule(
    "nothing-to-expand",
    ERROR,
    "`expand` lacks a TrainJob, or its runtime",
    "A JobSet is made from a TrainJob and the runtime that it names, so both must be among the manifests. Take a "
    "runtime from the cluster with `kubectl get clustertrainingruntime NAME -o yaml`.",
)


class ExpandResult(NamedTuple):
    """The objects, and a report that says why a TrainJob has none. Checking them is left to `lint`."""

    objects: list[Data]
    report: Report
    texts: dict[str, str]


def expand_manifests(paths: Sequence[str | Path], stack: Stack, stdin: bytes = b"") -> ExpandResult:
    """Each TrainJob's JobSet, then its ConfigMaps and PodGroups. Raises UsageError for a path that does not exist."""
    report, texts = Report(), dict[str, str]()
    resources = read_paths(paths, report, stdin, texts)
    verdict = checker.check(resources, ClusterModel(Settings(stack)))
    stored = {it.given: it.stored for it in verdict.admitted}
    given = {it.stored: it.given for it in verdict.admitted}
    blamed = {it for it in resources if it not in stored and it.kind.endswith(("TrainJob", "TrainingRuntime"))}
    refused_runtimes = {it.name for it in blamed if it.kind != "TrainJob"}
    objects: list[Data] = []
    for trainjob, jobset, others, _ in verdict.expansions:
        if jobset is not None:
            objects += [jobset.data, *others]
        elif runtime := find_runtime(stored[trainjob], verdict.model):
            blamed.update((trainjob, given[runtime]))
        elif (name := stored[trainjob].data.get("spec", {}).get("runtimeRef", {}).get("name")) is None:
            blamed.add(trainjob)
        elif name not in refused_runtimes:
            message = f"the runtime `{name}` is not among these manifests, so `{trainjob.name}` cannot be expanded"
            finding = Finding(NOTHING_TO_EXPAND, ("spec", "runtimeRef", "name"), message, "give its file too")
            report.add(checker.to_diagnostic(finding._replace(resource=trainjob)))
    reasons = (checker.to_diagnostic(it) for it in verdict.findings if it.resource in blamed)
    report.extend(it for it in reasons if it.severity == ERROR or it.rule == NOT_EXPANDED.id)
    if not report.failures and not any(it.kind == "TrainJob" for it in resources):
        file = next(iter(texts), STDIN if paths[0] == "-" else str(paths[0]))
        report.add(NOTHING_TO_EXPAND.at(Mark(file), "there is no TrainJob among these manifests"))
    return ExpandResult(objects, report, texts)
