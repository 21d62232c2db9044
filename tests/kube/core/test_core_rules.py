import importlib
import pkgutil

import pytest

from tests.support.core_cases import Case, build, cases
from traingen.base.data import clone, format_path
from traingen.base.diagnostics import Rule
from traingen.catalog.profiles import default_profile, profiles
from traingen.kube import core
from traingen.kube.core.metadata import check_metadata
from traingen.kube.core.objects import check_object
from traingen.kube.model import ClusterModel, Settings
from traingen.kube.resource import Resource

CASES = list(cases())


def check(data, objects=(), stack=None, complete=True):
    model = ClusterModel(Settings(stack or default_profile(), complete), [Resource(it, None) for it in objects])
    resource, before = Resource(data, None), clone(data)
    findings = [*check_metadata(resource, model), *check_object(resource, model)]
    assert data == before
    return findings


def check_case(case: Case):
    stack = default_profile()
    return check(case.data, case.model or (), stack._replace(kubernetes=case.kubernetes or stack.kubernetes))


def describe(finding):
    path = format_path(finding.path).replace("spec.template.spec.", "")
    severity = finding.severity or finding.rule.severity
    return f"{severity} at {path}: {finding.message}" + (f" [{finding.hint}]" if finding.hint else "")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.rule)
def test_case(case):
    found = [(finding.rule.id, describe(finding)) for finding in check_case(case)]
    assert found == ([(case.rule, case.says)] if case.says else [])


def test_every_rule_has_a_good_and_a_bad_case():
    modules = [importlib.import_module(it.name) for it in pkgutil.iter_modules(core.__path__, f"{core.__name__}.")]
    rules = {value.id for module in modules for value in vars(module).values() if isinstance(value, Rule)}
    assert rules <= {case.rule for case in CASES if case.says} & {case.rule for case in CASES if not case.says}


def test_all_faults_are_found_in_one_pass():
    container = {"name": "Main", "env": [{"name": "A=1"}], "resources": {"requests": {"nvidia.com/gpu": 1}}}
    job = build("pod", {"containers": [container], "serviceAccountName": "trainer", "restartPolicy": "Always"})
    assert sorted(finding.rule.id for finding in check(job)) == [
        "container-image-missing",
        "container-invalid",
        "device-limit-unequal",
        "env-invalid",
        "job-restart-policy",
        "reference-missing",
    ]


def test_what_may_exist_already_is_only_a_note():
    job = build("pod", {"serviceAccountName": "trainer", "priority": 7})
    assert [finding.severity for finding in check(job, complete=False)] == ["note"]


def test_the_gpu_operator_brings_its_runtime_class():
    policy = {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "cluster-policy"}}
    assert check(build("pod", {"runtimeClassName": "nvidia"}), [policy]) == []


def test_openshift_brings_its_own_namespaces_and_accounts():
    job = build("pod", {"serviceAccountName": "builder"})
    job["metadata"]["namespace"] = "openshift-gitops"
    assert check(job, stack=profiles()["openshift-ai-3.4"]) == []
    assert [finding.facts.kind for finding in check(job)] == ["Namespace", "ServiceAccount"]


def test_a_bare_pod_is_validated_after_a_limit_range_has_filled_it_in():
    job = build("container", {"resources": {"limits": {"hugepages-2Mi": "2Mi"}}})
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": job["metadata"], **job["spec"]["template"]}
    limits = [{"type": "Container", "default": {"cpu": 1}}]
    defaults = {"apiVersion": "v1", "kind": "LimitRange", "metadata": job["metadata"], "spec": {"limits": limits}}
    assert check(pod, [defaults]) == []
    assert [it.rule.id for it in check(pod) + check(job, [defaults])] == ["resource-amount-invalid"] * 2


def test_a_bare_pods_own_requests_default_to_its_containers():
    job = build("container", {"resources": {"requests": {"cpu": 1}}})
    spec = job["spec"]["template"]["spec"] | {"resources": {"limits": {"hugepages-2Mi": "2Mi"}}}
    assert check({"apiVersion": "v1", "kind": "Pod", "metadata": job["metadata"], "spec": spec}) == []


def test_argo_cds_own_namespace_keeps_no_job_from_running():
    metadata = {"name": "training", "namespace": "argocd"}
    application = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata}
    assert [finding.severity for finding in check(application)] == ["warning"]


def test_a_negative_quota_is_not_held_against_pods():
    job = build("pod", {})
    spec = {"hard": {"secrets": -1, "pods": -1}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": job["metadata"], "spec": spec}
    assert [it.rule.id for it in check(quota)] == ["resource-quota-invalid"] * 2
    assert check(job, [quota]) == []


def test_a_warning_does_not_spare_a_claim_its_quota():
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "2Ti"}},
        "dataSource": {"kind": "VolumeSnapshot", "name": "monday"},
    }
    claim = build("object", {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": spec})
    hard = {"requests.storage": "1Ti"}
    quota = build("object", {"apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": hard}})
    assert [it.rule.id for it in check(claim, [quota])] == ["claim-invalid", "resource-quota-exceeded"]
