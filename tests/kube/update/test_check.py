import pytest

from tests.kube.update.cases import CASES, CLAIM, CLASSES, CONTAINER, FILES, SECRET, SIZE, TOLERATIONS, WAITING, patch
from tests.support.queues import (
    OLD,
    QUEUED,
    REMOVE,
    K,
    cluster_queue,
    edit,
    flavor,
    group,
    ids,
    job,
    job_spec,
    jobset,
    judged,
    local_queue,
    manifest,
    model,
    queues,
    resource,
    runtime,
    trainjob,
)
from traingen.kube import checker
from traingen.kube.jobset.defaults import with_defaults
from traingen.kube.update.check import check_update
from traingen.kube.update.jobs import find_counterpart
from traingen.kube.update.severity import adjust_severities

POD = "spec.replicatedJobs.0.template.spec.template.spec"
RUNTIME_POD = "spec.template." + POD
IMAGE = (f"{RUNTIME_POD}.containers.0.image", "registry.example.com/train:2")
PRIORITY = ("metadata", "labels", K + "priority-class")
QUEUE = ("metadata", "labels", K + "queue-name")
SECONDS = ("metadata", "labels", K + "max-exec-time-seconds")
ON_2_2 = {"trainer": "2.2"}
FREE = jobset(labels={})
PAUSED = jobset(job_spec(nodeSelector={"a": "b", "c": "d"}), labels={}, suspend=True)
TOO_BIG = jobset(job_spec(9))
ENDED = edit(trainjob(), "status.conditions", [{"type": "Complete", "status": "True"}])
AFFINITY = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": {}}]}}
LOW = [{"apiVersion": K + "v1beta2", "kind": "WorkloadPriorityClass", "metadata": {"name": "low"}, "value": 1}]
CLAIMS = {"templates": [{"metadata": {"name": "scratch"}, "spec": CLAIM["spec"], "status": {}}]}
KEEPS_CLAIMS = jobset(labels={}, volumeClaimPolicies=[{**CLAIMS, "retentionPolicy": {}}])
TEMPLATE = "spec.volumeClaimPolicies.0.templates.0"
NETWORKED = jobset(labels={}, network={"subdomain": "a", "enableDNSHostnames": True})
SELECTING = job_spec(nodeSelector={"zone": "east"})
OVERRIDE = {"targetJobs": [{"name": "node"}], "spec": {"serviceAccountName": "default"}}
PLACED = trainjob(labels={}, suspend=True, runtimePatches=patch(nodeSelector={"a": "b"}))
LABEL = ("metadata.labels.a", "b")
POOL = flavor(nodeLabels={"pool": "a"})
AROUND = [*queues(), runtime(), *CLASSES, *LOW]


def update(old, new, around=AROUND, **settings):
    before, after = model([*around, old], **settings), model([*around, new], **settings)
    return check_update(
        before, after, [(find_counterpart(resource(old), before), find_counterpart(resource(new), after))]
    )


@pytest.mark.parametrize("case", CASES, ids=str)
def test_what_the_api_server_refuses(case):
    assert ids(update(case.old, case.new, CLASSES)) == ["update-refused"] * case.refused


def row(old, path, value, rule, *beside, **settings):
    return pytest.param(
        old,
        edit(old, path, value),
        beside,
        settings,
        rule,
        id=f"{old['kind']}-{path[-1] if type(path) is tuple else path}",
    )


@pytest.mark.parametrize(
    ("old", "new", "beside", "settings", "rule"),
    [
        row(FREE, "spec.replicatedJobs.0.replicas", 1, None),
        row(FREE, "spec.replicatedJobs.0.replicas", 2, "refused"),
        row(FREE, "spec.managedBy", "example.com/other", "refused"),
        row(FREE, "spec.coordinator", {"replicatedJob": "node"}, "ignored"),
        row(PAUSED, f"{POD}.nodeSelector.a", "c", None),
        row(PAUSED, f"{POD}.nodeSelector.a", REMOVE, "ignored"),
        row(PAUSED, f"{POD}.affinity", AFFINITY, "refused"),
        row(WAITING, f"{CONTAINER}.resources.requests.cpu", "2", None, kubernetes="1.36"),
        # What is filled in only once
        row(edit(FREE, f"{POD}.restartPolicy", "OnFailure"), f"{POD}.restartPolicy", REMOVE, "refused"),
        row(edit(FREE, f"{POD}.restartPolicy", REMOVE), *LABEL, None),
        row(jobset(labels={}, successPolicy={"operator": "Any"}), "spec.successPolicy", REMOVE, None),
        row(jobset(labels={}, failurePolicy={"rules": [{"action": "FailJobSet"}]}), *LABEL, "refused"),
        row(jobset(labels={}, failurePolicy={"rules": [{"name": "a", "action": "FailJobSet"}]}), *LABEL, None),
        row(jobset(labels={}, volumeClaimPolicies=[CLAIMS]), *LABEL, "refused"),
        row(KEEPS_CLAIMS, *LABEL, None),
        row(edit(KEEPS_CLAIMS, f"{TEMPLATE}.status", REMOVE), *LABEL, "refused"),
        row(NETWORKED, "spec.network.enableDNSHostnames", REMOVE, "refused"),
        row(NETWORKED, "spec.network", REMOVE, "disrupts"),
        row(jobset(), f"{POD}.nodeSelector", {"pool": "a"}, None, POOL),
        row(jobset(SELECTING), f"{POD}.nodeSelector", REMOVE, "ignored", POOL),
        row(job(SELECTING), *LABEL, "refused", POOL),
        row(job(SELECTING), "spec.template.spec.nodeSelector.pool", "a", None, POOL),
        row(job(), "spec.template.spec.tolerations", TOLERATIONS, None, flavor(tolerations=TOLERATIONS)),
        row(jobset(job_spec(nodeSelector={"zone": "east"})), *LABEL, "refused", POOL),
        row(jobset(job_spec(nodeSelector={"zone": "east", "pool": "a"})), *LABEL, None, POOL),
        row(jobset(), *LABEL, None, POOL),
        # Kueue's labels
        row(jobset(), QUEUE, "other", "refused"),
        row(jobset(), QUEUE, "other", None, kueue="none"),
        row(TOO_BIG, QUEUE, "other", None),
        row(TOO_BIG, QUEUE, REMOVE, "refused", local_queue("default")),
        row(TOO_BIG, QUEUE, REMOVE, "disrupts"),
        row(edit(TOO_BIG, "spec.suspend", True), QUEUE, REMOVE, None),
        row(FREE, QUEUE, "default", None, local_queue("default")),
        row(TOO_BIG, PRIORITY, "low", None),
        row(edit(TOO_BIG, PRIORITY, "low"), PRIORITY, REMOVE, "refused"),
        row(edit(jobset(), PRIORITY, "low"), PRIORITY, "high", None, kueue="0.15"),
        row(edit(jobset(), PRIORITY, "low"), PRIORITY, "high", "refused", kueue="0.14"),
        row(jobset(), SECONDS, "60", "refused"),
        row(TOO_BIG, SECONDS, "60", None),
        row(job(), ("metadata", "annotations", K + "elastic-job"), "true", "refused"),
        # What Kueue does to a running job
        row(jobset(), "spec.suspend", True, "disrupts"),
        row(TOO_BIG, "spec.suspend", True, None),
        row(job(job_spec(2)), "spec.parallelism", 1, "disrupts"),
        row(job(job_spec(2), annotations={K + "elastic-job": "true"}), "spec.parallelism", 1, None),
        row(
            jobset(job_spec(tolerations=[{"key": "a"}])),
            "metadata.labels.a",
            "b",
            "refused",
            flavor(tolerations=TOLERATIONS),
        ),
        row(jobset(job_spec(tolerations=TOLERATIONS)), "metadata.labels.a", "b", None, flavor(tolerations=TOLERATIONS)),
        row(jobset(), "metadata.labels.a", "b", None, flavor(tolerations=TOLERATIONS)),
        row(local_queue(), "spec.stopPolicy", "HoldAndDrain", "disrupts", jobset()),
        row(cluster_queue(group(a=8)), "spec.stopPolicy", "HoldAndDrain", "disrupts", jobset()),
        row(cluster_queue(group(a=8)), "spec.stopPolicy", "HoldAndDrain", None, TOO_BIG),
        row(cluster_queue(group(a=8)), "spec.stopPolicy", "Hold", None, jobset()),
        # Trainer
        row(trainjob(), "spec.trainer.numNodes", 3, "disrupts", **OLD),
        row(trainjob(labels={}), "spec.labels", {"a": "b"}, "ignored", **OLD),
        row(trainjob(labels={}, runtimeRef={"name": "unseen"}), "spec.trainer.numNodes", 3, "ignored", **OLD),
        row(trainjob(labels={}), "spec.runtimePatches", patch(nodeSelector={"a": "b"}), "refused"),
        row(trainjob(labels={}, suspend=True), "spec.runtimePatches", patch(affinity=AFFINITY), "disrupts"),
        row(trainjob(podTemplateOverrides=[OVERRIDE]), "spec.podTemplateOverrides", REMOVE, "ignored", **OLD),
        row(PLACED, "spec.runtimePatches", REMOVE, "ignored"),
        row(runtime(), "spec.mlPolicy.torch", {}, "disrupts", trainjob(labels={}, suspend=True), **ON_2_2),
        row(runtime(), "spec.mlPolicy.torch", {}, "ignored", trainjob()),
        row(runtime(), *IMAGE, None),
        row(runtime(), *IMAGE, None, ENDED),
        row(runtime(), *IMAGE, "disrupts", trainjob(), **ON_2_2),
        row(runtime(), *IMAGE, "disrupts", trainjob(labels={}, suspend=True), **ON_2_2),
        row(runtime(), f"{RUNTIME_POD}.nodeSelector", {"a": "b"}, "ignored", trainjob()),
        row(runtime(), f"{RUNTIME_POD}.nodeSelector", {"a": "b"}, None, trainjob(labels={}, suspend=True), **ON_2_2),
    ],
)
def test_what_webhooks_and_controllers_do(old, new, beside, settings, rule):
    assert ids(update(old, new, [*AROUND, *beside], **settings)) == ([f"update-{rule}"] if rule else [])


POD_SET = {"labels": {K + "podset": "node"}}
ADMITTED = edit(job_spec(nodeSelector={"pool": "a"}, tolerations=TOLERATIONS), "template.metadata", POD_SET)
KUEUES_OVERRIDE = {"targetJobs": [{"name": "node"}], "metadata": POD_SET, "spec": {"nodeSelector": {"pool": "a"}}}


@pytest.mark.parametrize(
    ("stored", "written", "settings"),
    [
        (with_defaults(jobset(ADMITTED)), jobset(), {}),
        (job(ADMITTED), job(), {}),
        (trainjob(labels={}, runtimePatches=[{"manager": K + "manager"}]), trainjob(labels={}), {}),
        (edit(trainjob(podTemplateOverrides=[KUEUES_OVERRIDE]), "spec.labels", QUEUED), trainjob(), OLD),
    ],
)
def test_what_kueue_wrote_into_a_dump_is_no_change(stored, written, settings):
    assert update(edit(stored, "metadata.uid", "0b6f7c1e"), written, **settings) == []
    assert update(stored, written, **settings) != []


def test_suspending_in_the_same_update_leaves_the_pods_running():
    old = trainjob(labels={})
    [finding] = update(old, trainjob(labels={}, suspend=True, trainer={"numNodes": 3}), **OLD)
    assert finding.rule.id == "update-disrupts"
    assert finding.message == (
        "`numNodes` changes from `2` to `3`; that is accepted, but the job is reported as suspended while its pods "
        "run on, since JobSet refuses the change"
    )


def test_an_edit_to_a_runtime_names_each_job_by_what_happens_to_it():
    jobs = [trainjob("a"), trainjob("b"), trainjob("c", labels={})]
    findings = update(runtime(), edit(runtime(), IMAGE[0], "train:2"), [*AROUND, *jobs])
    change = "`image` changes from `registry.example.com/train:1` to `train:2`; that is accepted, but"
    assert [finding.message for finding in findings] == [
        f"{change} each of the TrainJobs `team/a` and `team/b` is stopped by Kueue and queued again, and its new "
        "pods still lack the change",
        f"{change} TrainJob `team/c` runs on without the change",
    ]


def test_a_secrets_value_is_not_repeated():
    [finding] = update(SECRET, edit(SECRET, "data.a", "Mg=="))
    assert finding.message == "`data.a` changes, but the Secret is immutable, so the update is refused"


def test_growth_without_a_class_needs_a_default_one():
    claim = edit(CLAIM, "spec.storageClassName", REMOVE)
    grown = edit(claim, SIZE, "3Gi")
    default = edit(CLASSES[0], "metadata.annotations", {"storageclass.kubernetes.io/is-default-class": "true"})
    assert [finding.rule.id for finding in update(claim, grown, CLASSES)] == ["update-refused"]
    assert update(claim, grown, [default]) == []
    assert update(claim, grown, [], complete=False) == []


def test_growth_in_a_class_that_is_not_at_hand_is_a_note():
    [finding] = update(CLAIM, edit(CLAIM, SIZE, "3Gi"), [], complete=False)
    assert (finding.rule.id, finding.severity) == ("reference-missing", "note")


MOUNTS = [{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "b", "configMap": {"name": "files"}}]
USED = [*queues()[1:], runtime(job_spec(volumes=MOUNTS)), CLAIM, FILES]
SECRET_NAME = SECRET["metadata"]["name"]


@pytest.mark.parametrize("gone", USED, ids=lambda data: data["kind"])
def test_removing_what_a_running_job_needs(gone):
    def findings(old_job, *new_jobs):
        rest = [each for each in USED if each is not gone]
        return check_update(model([*USED, old_job]), model([*rest, *new_jobs]), [])

    [finding] = findings(trainjob(), trainjob())
    assert (finding.rule.id, finding.facts.kind, finding.resource.name) == (
        "removed-while-in-use",
        gone["kind"],
        "train",
    )
    assert findings(trainjob()) == []
    assert findings(ENDED, ENDED) == []
    assert findings(trainjob(labels=QUEUED, suspend=True), trainjob()) == []


@pytest.mark.parametrize(
    ("gone", "pod"),
    [
        (FILES, {"volumes": [{"name": "a", "projected": {"sources": [{"configMap": {"name": "files"}}]}}]}),
        (SECRET, {"volumes": [{"name": "a", "projected": {"sources": [{"secret": {"name": SECRET_NAME}}]}}]}),
        (SECRET, {"imagePullSecrets": [{"name": SECRET_NAME}]}),
    ],
)
def test_removing_a_projected_source_or_a_pull_secret(gone, pod):
    running = jobset(job_spec(**pod), labels={})
    [finding] = check_update(model([gone, running]), model([running]), [])
    assert (finding.rule.id, finding.facts.kind) == ("removed-while-in-use", gone["kind"])
    assert finding.path[7] in pod


@pytest.mark.parametrize(("earlier", "severity"), [([jobset(job_spec(8))], "warning"), ([TOO_BIG], None), ([], None)])
def test_a_lowered_quota_is_only_a_warning_for_a_job_that_was_admitted(earlier, severity):
    _, findings = judged(jobset(job_spec(8)), queues(group(a=1)))
    [finding] = adjust_severities(findings, model([*queues(), *earlier]))
    assert (finding.rule.id, finding.severity) == ("quota-never-fits", severity)


def reweighed(earlier, later):
    findings = adjust_severities(checker.check(map(resource, later), model([])).findings, model(earlier))
    return [(finding.rule.id, finding.severity or finding.rule.severity) for finding in findings]


def most_cpu(size):
    return manifest("v1", "LimitRange", "most", "team", spec={"limits": [{"type": "Container", "max": {"cpu": size}}]})


@pytest.mark.parametrize(
    ("earlier", "suspend", "severity"), [("4", False, "warning"), ("4", True, "error"), ("1", False, "error")]
)
def test_a_tightened_namespace_is_only_a_warning_for_a_job_that_has_its_pods(earlier, suspend, severity):
    rest = [queues()[0], jobset(job_spec(resources={"limits": {"cpu": "2"}}), labels={}, suspend=suspend)]
    assert reweighed([*rest, most_cpu(earlier)], [*rest, most_cpu("1")]) == [("outside-limit-range", severity)]


@pytest.mark.parametrize(("earlier", "severity"), [(queues(), "error"), ([], "warning")])
def test_an_unquoted_fraction_fails_an_update(earlier, severity):
    queue = edit(cluster_queue(group(a=8)), "spec.fairSharing.weight", 0.5)
    assert reweighed(earlier, [flavor(), queue]) == [("quantity-unquoted-fraction", severity)]


UNQUOTED = edit(trainjob(labels={}, suspend=True), "spec.trainer.resourcesPerNode.limits.cpu", 1)


@pytest.mark.parametrize(
    ("earlier", "later", "severity"),
    [
        ([], UNQUOTED, "warning"),
        ([UNQUOTED], UNQUOTED, "error"),
        ([UNQUOTED], edit(UNQUOTED, "spec.runtimePatches", patch(nodeSelector={"a": "b"})), "warning"),
    ],
)
def test_a_respelt_value_fails_an_update_that_no_webhook_rewrites(earlier, later, severity):
    rest = [queues()[0], runtime(job_spec(resources={}))]
    assert reweighed([*rest, *earlier], [*rest, later]) == [("trainjob-value-respelt", severity)]


@pytest.mark.parametrize(
    ("old", "path", "value", "rule"),
    [
        (FREE, "spec.coordinator", {"replicatedJob": "other"}, "replicated-job-unknown"),
        (runtime(), "spec.template.spec.replicatedJobs.0.replicas", 2, "ancestor-job-invalid"),
    ],
)
def test_what_a_webhook_asks_only_of_a_new_object_is_a_warning_for_an_old_one(old, path, value, rule):
    later = [queues()[0], edit(old, path, value)]
    assert reweighed([], later) == [(rule, "error")]
    assert reweighed([old], later) == [(rule, "warning")]


def test_a_missing_priority_class_does_not_stop_an_admitted_job():
    later = [*queues(), edit(jobset(), PRIORITY, "high")]
    assert reweighed([*queues(), *LOW, edit(jobset(), PRIORITY, "low")], later) == [("reference-missing", "warning")]


@pytest.mark.parametrize(
    ("trainer", "consequence"),
    [
        ("2.2", "its deletion hangs until the job is deleted"),
        ("2.3", "the job can no longer be suspended, resumed or admitted"),
    ],
)
def test_a_removed_runtime_is_held_back_until_trainer_keeps_a_copy(trainer, consequence):
    running = trainjob(labels={})
    [finding] = check_update(model([runtime(), running], trainer=trainer), model([running], trainer=trainer), [])
    assert finding.message == f"TrainingRuntime `runtime` is removed while this job runs, so {consequence}"
