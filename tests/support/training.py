"""Small, good JobSets and TrainJobs, and the tables of cases that change them.

A case names what it changes, each as a strategic merge: `container`, `pod` and `job` (of the replicated job `node`),
`replicated` (that entry itself), `spec` (the JobSet's) and `metadata`. `before` and `after` add replicated jobs. With
`trainjob` (its spec), the JobSet becomes a runtime's template, and `runtime` changes that runtime's spec. `also` lists
further objects. `finds` holds all that the whole model then says.
"""

from pathlib import Path

import pytest
import yaml

from traingen.base.data import format_path
from traingen.base.diagnostics import Mark
from traingen.base.merge import strategic_merge
from traingen.catalog.profiles import profiles
from traingen.kube import checker
from traingen.kube.model import ClusterModel, Settings
from traingen.kube.resource import Resource

ANCESTOR = "trainer.kubeflow.org/trainjob-ancestor-step"
TRAINER_API = "trainer.kubeflow.org/v1alpha1"


def replicated_job(name="node", ancestor=None, container=None, pod=None, job=None, replicated=None):
    main = {"name": name if name.endswith("initializer") else "node", "image": "example.com/train:1.0"}
    pod_spec = strategic_merge({"containers": [strategic_merge(main, container or {})]}, pod or {}, append=True)
    job_spec = strategic_merge({"parallelism": 1, "completions": 1, "template": {"spec": pod_spec}}, job or {})
    template = {"metadata": {"labels": {ANCESTOR: ancestor}}} if ancestor else {}
    return strategic_merge({"name": name, "template": {**template, "spec": job_spec}}, replicated or {})


def objects(case):
    """The JobSet, or the TrainJob and its runtime."""
    main = {key: case[key] for key in ("container", "pod", "job", "replicated") if key in case}
    main["ancestor"] = case.get("ancestor", "trainer" if "trainjob" in case else None)
    jobs = [replicated_job(**job) for job in (*case.get("before", ()), main, *case.get("after", ()))]
    spec = strategic_merge({"replicatedJobs": jobs}, case.get("spec", {}))
    metadata = strategic_merge({"name": "train", "namespace": "default"}, case.get("metadata", {}))
    if "trainjob" not in case:
        return [{"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": metadata, "spec": spec}]
    runtime = strategic_merge({"mlPolicy": {"torch": {}}, "template": {"spec": spec}}, case.get("runtime", {}))
    trainjob = strategic_merge({"runtimeRef": {"name": "runtime"}, "trainer": {"numNodes": 2}}, case["trainjob"])
    runtime_metadata = {"name": "runtime", **case.get("runtimeMetadata", {})}
    return [
        {"apiVersion": TRAINER_API, "kind": "TrainJob", "metadata": metadata, "spec": trainjob},
        {"apiVersion": TRAINER_API, "kind": "ClusterTrainingRuntime", "metadata": runtime_metadata, "spec": runtime},
    ]


def findings(case):
    model = ClusterModel(Settings(profiles()[case.get("profile", "trainer-2.3")], complete=True))
    resources = [Resource(data, lambda _: Mark("case.yaml")) for data in (*objects(case), *case.get("also", ()))]
    return checker.check(resources, model).findings


def described(finding):
    path = format_path(finding.path).replace(".template.spec.template.spec", "…")
    entry = {
        finding.severity or finding.rule.severity: finding.rule.id,
        "at": f"{finding.resource.kind} {path}",
        "message": finding.message,
    }
    return {**entry, "hint": finding.hint} if finding.hint else entry


def table(test_file):
    """Runs a test on each case of the `cases.yaml` beside it."""
    cases = yaml.load(Path(test_file).with_name("cases.yaml").read_text(encoding="utf-8"), yaml.CSafeLoader)
    return pytest.mark.parametrize("case", cases, ids=[case["case"] for case in cases])
