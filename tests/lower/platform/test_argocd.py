from itertools import product

import pytest

from tests.support.clusters import lower, read
from traingen.lower.platform.apps import plan_apps
from traingen.lower.sync.applications import argo_name

OPENSHIFT = "openshift-ai-3.4"
HERE, THERE = "https://kubernetes.default.svc", "https://gpu.example.com:6443"


def kinds(lowered, folder):
    return [it["kind"] for place, it in lowered.objects if place == folder]


def test_a_teams_jobs_reach_only_its_namespace(tmp_path):
    lowered = lower(tmp_path, "teams: {nlp: {namespace: language}}")
    app = lowered.spec("Application", "prod-jobs-nlp")
    project = lowered.spec("AppProject", app["project"])
    assert project["destinations"] == [app["destination"]] == [{"server": HERE, "namespace": "language"}]
    assert "clusterResourceWhitelist" not in project
    allowed = {it["kind"] for it in project["namespaceResourceWhitelist"]}
    assert allowed == {
        "ConfigMap",
        "PersistentVolumeClaim",
        "Service",
        "JobSet",
        "PodGroup",
        "TrainJob",
        "TrainingRuntime",
    }
    assert app["syncPolicy"]["automated"] == {"prune": True, "allowEmpty": True}
    assert app["syncPolicy"]["syncOptions"] == ["ApplyOutOfSyncOnly=true", "PrunePropagationPolicy=background"]


def test_no_application_deletes_what_it_made_and_no_operator_is_pruned(tmp_path):
    for name, app in lower(tmp_path, "teams: {nlp: {}}").all("Application").items():
        assert "finalizers" not in app["metadata"]
        assert app["spec"]["syncPolicy"]["retry"]["limit"] >= 10
        assert app["spec"]["syncPolicy"]["automated"].get("prune", False) == ("-platform-" not in name)


@pytest.mark.parametrize(
    ("profile", "order"),
    [
        (OPENSHIFT, ["cert-manager", "jobset", "kueue", "openshift-ai"]),
        (OPENSHIFT, ["nfd", "gpu-operator"]),
        ("trainer-2.3", ["namespaces", "jobset", "kueue", "trainer"]),
    ],
)
def test_operators_come_after_those_that_they_need(profile, order):
    apps = {app.part.removeprefix("platform-"): app for app in plan_apps(read("", profile)[0])}
    waves = [apps[name].order for name in order]
    assert waves == sorted(set(waves))


def test_names_are_unique_across_clusters_and_fit_a_label():
    long = "x" * 62
    clusters = ["a", "a-jobs", "a-team", "a-platform", "a-jobs-jobs", "a-b", f"{long}1", f"{long}2"]
    teams = ", ".join(f"{name}: {{}}" for name in ("queues", "root", "jobs-b", "b", "team-b", f"{long}1", f"{long}2"))
    names = []
    for cluster in (read(f"teams: {{{teams}}}", name=name)[0] for name in clusters):
        names += [argo_name(cluster, part) for part in ("root", *(app.part for app in plan_apps(cluster)))]
    assert len(set(names)) == len(names)
    assert max(map(len, names)) == 63


@pytest.mark.parametrize(("profile", "server"), list(product([OPENSHIFT, "trainer-2.3"], [HERE, THERE])))
def test_the_root_stays_with_argo_cd_and_the_rest_goes_to_the_cluster(tmp_path, profile, server):
    lowered = lower(tmp_path, f"server: {server}/\nteams: {{nlp: {{}}}}", profile)
    servers = {name: app["spec"]["destination"]["server"] for name, app in lowered.all("Application").items()}
    assert (servers.pop("prod-root"), set(servers.values())) == (HERE, {server})
    assert ("ClusterRoleBinding" in kinds(lowered, "bootstrap")) == (profile == OPENSHIFT and server == HERE)


def test_an_existing_project_is_used_and_not_rendered(tmp_path):
    lowered = lower(tmp_path, "argocd: {namespace: gitops, project: default}\nteams: {nlp: {}}")
    assert list(lowered.all("AppProject")) == ["prod-team-nlp"]
    apps = lowered.all("Application").values()
    assert {app["spec"]["project"] for app in apps} == {"default", "prod-team-nlp"}
    assert {app["metadata"]["namespace"] for app in apps} == {"gitops"}


@pytest.mark.parametrize(
    ("profile", "body", "target"),
    [
        ("trainer-2.3", "", ["configmaps", "argocd-cm", "--namespace=argocd"]),
        (OPENSHIFT, "", ["argocds.argoproj.io", "openshift-gitops", "--namespace=openshift-gitops"]),
        (OPENSHIFT, "argocd: {namespace: ml, instance: mine}", ["argocds.argoproj.io", "mine", "--namespace=ml"]),
    ],
)
def test_argo_cds_settings_are_patched_and_never_applied(tmp_path, profile, body, target):
    lowered = lower(tmp_path, f"images: {{kubectl: mirror.example.com/kubectl:1}}\n{body}", profile)
    assert not {"ConfigMap", "ArgoCD"} & set(kinds(lowered, "bootstrap"))
    [container] = lowered.spec("Job")["template"]["spec"]["containers"]
    assert (container["image"], container["args"][1:4]) == ("mirror.example.com/kubectl:1", target)


def test_health_checks_can_be_left_to_the_administrator(tmp_path):
    lowered = lower(tmp_path, "argocd: {healthChecks: false}")
    assert kinds(lowered, "bootstrap") == ["Application", "AppProject"]
    assert kinds(lowered, "bootstrap/patch") == ["ConfigMap"]


@pytest.mark.parametrize(
    ("kind", "resource"),
    [
        ("NetworkPolicy", "networkpolicies"),
        ("Gateway", "gateways"),
        ("PriorityClass", "priorityclasses"),
        ("SecurityContextConstraints", "securitycontextconstraints"),
        ("NetworkAttachmentDefinition", "network-attachment-definitions"),
    ],
)
def test_openshift_gitops_may_write_the_kinds_of_the_manifests(tmp_path, kind, resource):
    files = {"overlays/prod/manifests/a.yaml": f"apiVersion: a.io/v1\nkind: {kind}\nmetadata: {{name: a}}"}
    [role] = lower(tmp_path, "", OPENSHIFT, files).all("ClusterRole").values()
    assert [rule["resources"] for rule in role["rules"] if rule["apiGroups"] == ["a.io"]] == [[resource]]
