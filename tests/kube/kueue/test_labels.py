import json

import pytest

from tests.support.queues import QUEUED, K, edit, ids, job, job_spec, jobset, judged, queues, runtime, trainjob

RACK = {"required-topology": "rack"}
GROUPED = {**RACK, "group-name": "pair"}
SLICES = {"slice-required-topology": "rack"}


def layers(*sizes):
    listed = [{"topology": f"level{index}", "size": size} for index, size in enumerate(sizes)]
    return {"slice-required-topology-constraints": json.dumps(listed)}


def unqueued(*annotations, counts=(4, 1, 1)):
    return jobset(
        *(job_spec(count, annotations=each) for count, each in zip(counts, annotations, strict=False)), labels={}
    )


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (unqueued(RACK), None),
        (unqueued({**SLICES, "slice-size": "4"}), None),
        (unqueued(GROUPED, GROUPED), None),
        (unqueued(*[{**RACK, "group-name": "9" * 25}] * 2), None),
        (unqueued(layers(4, 2)), None),
        (unqueued({"slice-required-topology-constraints": '[{"Topology": "rack", "Size": 2}]'}), None),
        (unqueued({**RACK, "unconstrained-topology": "true"}), "is set together with"),
        (unqueued({"preferred-topology": "a rack"}), "is not a label key"),
        (unqueued({"unconstrained-topology": "yes"}), "is not a boolean"),
        (unqueued(SLICES), "is set without"),
        (unqueued({**SLICES, "slice-size": "5"}), "is `5` for 4 pods"),
        (unqueued({**SLICES, "slice-size": "two"}), "is `two` for 4 pods"),
        (unqueued({**RACK, "group-name": "7"}), "is a number"),
        (unqueued({"group-name": "pair"}), "is set without a level"),
        (unqueued(GROUPED), "puts 1 replicated job in `pair`"),
        (unqueued(GROUPED, GROUPED, counts=(2, 2)), "without a leader"),
        (unqueued(GROUPED, {**GROUPED, "required-topology": "row"}), "whose topology annotations differ"),
        (unqueued(layers(4, 3)), "has the sizes 4 and 3 for 4 pods"),
        (unqueued(layers(4, 0)), "has the sizes 4 and 0 for 4 pods"),
        (unqueued(layers()), "is not a JSON list"),
        (unqueued({"slice-required-topology-constraints": "[1"}), "is not a JSON list"),
    ],
)
def test_topology_annotations(data, problem):
    _, findings = judged(data, [])
    assert ids(findings) == ["topology-annotation-invalid"] * bool(problem)
    assert all(problem in finding.message for finding in findings)


@pytest.mark.parametrize(("kueue", "refused"), [("0.16", False), ("0.18", True), ("0.19", False)])
def test_slice_layers_are_unknown_then_off_then_on(kueue, refused):
    assert bool(judged(unqueued(layers(2)), [], kueue=kueue)[1]) == refused


def test_a_trainjob_is_not_held_to_the_size_of_a_group():
    assert judged(trainjob(labels={}), [runtime(job_spec(annotations=GROUPED))])[1] == []


@pytest.mark.parametrize(
    ("data", "key"),
    [
        (jobset(labels={K + "queue-name": "Training"}), "queue-name"),
        (jobset(labels={K + "queue-name": ""}), "queue-name"),
        (jobset(labels={**QUEUED, K + "prebuilt-workload-name": "a_b"}), "prebuilt-workload-name"),
        (jobset(labels={**QUEUED, K + "max-exec-time-seconds": "1h"}), "max-exec-time-seconds"),
        (jobset(labels={**QUEUED, K + "max-exec-time-seconds": "60"}), None),
        (jobset(annotations={K + "elastic-job": "true"}), "elastic-job"),
        (jobset(annotations={K + "prebuilt-workload-name": "a_b"}), "prebuilt-workload-name"),
        (jobset(annotations={K + "admission-gated-by": " "}), None),
        (jobset(annotations={K + "admission-gated-by": "budget"}), "admission-gated-by"),
        (jobset(annotations={K + "admission-gated-by": "example.com/a,"}), "admission-gated-by"),
        (jobset(annotations={K + "admission-gated-by": "example.com/a, example.com/a"}), "admission-gated-by"),
        (job(annotations={K + "elastic-job": "true"}), None),
        (job(job_spec(2), annotations={K + "job-min-parallelism": "2"}), "job-min-parallelism"),
        (job(job_spec(2), annotations={K + "job-min-parallelism": "1", K + "elastic-job": "true"}), "elastic-job"),
        (job(annotations={K + "job-completions-equal-parallelism": "true"}), "job-completions-equal-parallelism"),
        (
            edit(job(annotations={K + "job-completions-equal-parallelism": "true"}), "spec.completionMode", "Indexed"),
            None,
        ),
    ],
)
def test_labels_and_annotations_of_the_job(data, key):
    _, findings = judged(data, queues())
    assert [(each.rule.id, each.path[-1]) for each in findings] == ([("kueue-label-invalid", K + key)] if key else [])
