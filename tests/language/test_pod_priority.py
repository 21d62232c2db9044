"""A queue's priority, written where the scheduler's belongs."""

import pytest

from tests.support.compiling import compile_job

CLUSTER = "kind: Cluster\nprofile: trainer-2.3\npriorities: {high: 1000}\nteams: {nlp: {}}\n"
CLASS = "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: high}\nvalue: 10\n"


@pytest.mark.parametrize(("files", "count"), [({}, 1), ({"overlays/prod/manifests/high.yaml": CLASS}, 0)])
def test_a_pod_cannot_take_a_priority_of_the_queue(tmp_path, files, count):
    fields = "program: fit.py\npatch: {pod: {priorityClassName: high}}"
    found = compile_job(tmp_path, fields, files, cluster=CLUSTER).diagnostics
    assert [it.hint for it in found if it.rule == "queue-priority-on-pod"] == [
        "write `priority: high` on the job"
    ] * count
