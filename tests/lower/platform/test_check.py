"""What only the cluster model can find, and `manifests/`."""

import pytest

from tests.support.clusters import lower

POOL = "pools: {c: {cpu: 8, memory: 32Gi}}\n"
MANIFEST = "overlays/prod/manifests/extra.yaml"


@pytest.mark.parametrize(
    ("body", "word"),
    [
        (POOL + "queueing: {queueingStrategy: ^Strict}\nteams: {a: &a {quota: {c: {cpu: 1}}}, b: *a}", "Strict"),
        (POOL + "queueing: {}\nteams: {a: {quota: {c: {cpu: 1}}, queueing: {cohort: ^x}}}", "cohortName"),
        ("gpuOperator:\n  patch: {mig: {strategy: ^both}}", "both"),
        ("volumes:\n  v: {nfs: {server: nas, path: /, readonly: ^true}}", "readOnly"),
        ("pools:\n  c: {cpu: 8, memory: 1Gi, fabric: {patch: {pod: {hostIpc: ^true}}}}", "hostIPC"),
        ("pools:\n  c: {cpu: 8, memory: 1Gi, fabric: {patch: {container: {stdIn: ^true}}}}", "stdin"),
        ("pools:\n  ^c: {cpu: 8, memory: 1Gi, taints: [a, b, c, d, e, f, g, h, i]}", "8"),
    ],
)
def test_a_fault_in_kubernetes_own_fields_is_reported_in_the_cluster_file(tmp_path, body, word):
    before = body[: body.index("^")].split("\n")
    [found] = lower(tmp_path, body.replace("^", "")).diagnostics
    assert (found.severity, *found.mark) == (
        "error",
        "overlays/prod/cluster.yaml",
        len(before) + 2,
        len(before[-1]) + 1,
    )
    assert word in f"{found.message} {found.hint}"


def test_references_to_what_others_manage_are_quiet(tmp_path):
    body = POOL + (
        "volumes: {v: {secret: {secretName: s}}}\n"
        "teams: {a: {clusterQueue: theirs}, b: {queue: q, manage: false}, c: {quota: {c: {cpu: 1}}, queueing: "
        "{admissionChecksStrategy: {admissionChecks: [{name: provision}]}}}}"
    )
    assert lower(tmp_path, body).diagnostics == []


def test_manifests_pass_through_with_only_their_protection_added(tmp_path):
    files = {
        MANIFEST: "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a, namespace: nlp}\n",
        "overlays/prod/manifests/more/b.json": '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "b"}}',
    }
    lowered = lower(tmp_path, "", files=files)
    protection = {
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
    }
    assert lowered.diagnostics == []
    assert [it for folder, it in lowered.objects if folder == "manifests"] == [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a", "namespace": "nlp"}},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "b", "annotations": protection}},
    ]
    assert lowered.model.get("", "ServiceAccount", "a", "nlp")


@pytest.mark.parametrize(
    ("text", "rule", "severity", "line", "message"),
    [
        (
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}",
            *("manifest-not-syncable", "error", 3),
            "ConfigMap `a` names no namespace, and `manifests/` has no default one",
        ),
        (
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: a-, namespace: b}",
            *("manifest-not-syncable", "error", 3),
            "this ConfigMap has no name, so Argo CD cannot keep track of it",
        ),
        (
            "apiVersion: a.io/v1\nkind: Thing\nmetadata: {name: a, namespace: [b]}",
            *("manifest-not-syncable", "error", 3),
            "`metadata.namespace` must be a string",
        ),
        (
            "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization",
            *("manifest-not-syncable", "error", 1),
            "this is a kustomization, so it cannot be synced",
        ),
        (
            "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: b}\nstringData: {token: x}",
            *("secret-in-manifests", "error", 2),
            "Secret `a` holds values, which would be committed with `rendered/`",
        ),
    ],
)
def test_what_cannot_be_synced_is_refused(tmp_path, text, rule, severity, line, message):
    [found] = lower(tmp_path, "", files={MANIFEST: text}).diagnostics
    assert (found.rule, found.severity, found.file, found.line, found.message) == (
        rule,
        severity,
        MANIFEST,
        line,
        message,
    )


@pytest.mark.parametrize(
    ("text", "severity", "word"),
    [
        ("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: b}\ndate: {}", "error", "`date`"),
        ("apiVersion: a.io/v1\nkind: Thing\nmetadata: {name: a}", "note", "Thing"),
        (
            "apiVersion: kueue.x-k8s.io/v1beta2\nkind: LocalQueue\nmetadata: {name: a, namespace: b}\n"
            "spec: {clusterQueue: theirs}",
            "warning",
            "ClusterQueue `theirs` is not in this project",
        ),
    ],
)
def test_manifests_are_checked(tmp_path, text, severity, word):
    [found] = lower(tmp_path, "", files={MANIFEST: text}).diagnostics
    assert (found.file, found.severity) == (MANIFEST, severity)
    assert word in found.message
