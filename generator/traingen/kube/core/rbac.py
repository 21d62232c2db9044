"""Validates roles and their bindings, as `pkg/apis/rbac/validation/validation.go` does.

It does not check whether the user who applies them may grant those permissions.
"""

from collections.abc import Iterator

from traingen.base.data import Data
from traingen.base.diagnostics import ERROR, Rule
from traingen.kube.core.metadata import path_segment_problem
from traingen.kube.core.shapes import DNS_SUBDOMAIN, Shape, Value, choice, each, list_of
from traingen.kube.resource import Finding

RBAC_INVALID = Rule(
    "rbac-invalid",
    ERROR,
    "A role or a binding is malformed",
    'Kubernetes refuses the object. Give each rule `verbs`, and either `apiGroups` (`""` for the core group) and '
    "`resources` or, in a ClusterRole, `nonResourceURLs`. In a ClusterRoleBinding, bind a ClusterRole and give the "
    "namespace of each ServiceAccount.",
)

GROUP = "rbac.authorization.k8s.io"


def _build_role_check(*, is_namespaced: bool) -> Shape:
    def check_targets(rule: Data) -> Iterator[Finding]:
        if not rule.get("nonResourceURLs"):
            yield from Shape(RBAC_INVALID, "a rule", needs=("apiGroups", "resources"))(rule)
        elif is_namespaced or any(rule.get(key) for key in ("apiGroups", "resources", "resourceNames")):
            message = "`nonResourceURLs` needs a rule of its own, in a ClusterRole"
            yield Finding(RBAC_INVALID, ("nonResourceURLs",), message)

    return Shape(RBAC_INVALID, "a role", rules=list_of(RBAC_INVALID, "a rule", needs=("verbs",), also=check_targets))


def _build_binding_check(*, is_namespaced: bool) -> Shape:
    def check_subject(subject: Data) -> Iterator[Finding]:
        if subject["kind"] != "ServiceAccount":
            yield from choice(GROUP).findings(RBAC_INVALID, "apiGroup", subject.get("apiGroup") or "")
            return
        yield from DNS_SUBDOMAIN.findings(RBAC_INVALID, "name", subject["name"])
        if subject.get("apiGroup"):
            yield Finding(RBAC_INVALID, ("apiGroup",), "a ServiceAccount takes no `apiGroup`")
        if not is_namespaced and not subject.get("namespace"):
            yield Finding(RBAC_INVALID, ("namespace",), "a ServiceAccount in a ClusterRoleBinding needs `namespace`")

    role = Shape(
        RBAC_INVALID,
        "`roleRef`",
        needs=("kind", "name"),
        apiGroup=choice(GROUP),
        kind=choice("Role", "ClusterRole") if is_namespaced else choice("ClusterRole"),
        name=Value(path_segment_problem),
    )
    subject = Shape(
        RBAC_INVALID,
        "a subject",
        needs=("kind", "name"),
        kind=choice("ServiceAccount", "User", "Group"),
        also=check_subject,
    )
    return Shape(RBAC_INVALID, "a binding", needs=("roleRef",), roleRef=role, subjects=each(subject))


check_role = _build_role_check(is_namespaced=True)
check_cluster_role = _build_role_check(is_namespaced=False)
check_role_binding = _build_binding_check(is_namespaced=True)
check_cluster_role_binding = _build_binding_check(is_namespaced=False)
