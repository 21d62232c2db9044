"""`lint --complete` against what real clusters did with the same manifests."""

import json
import re

import pytest
import yaml

from tests.support.projects import DATA
from traingen.base.diagnostics import Report
from traingen.base.quantity import amount
from traingen.base.yaml_in import parse
from traingen.catalog.profiles import profiles
from traingen.commands.expand import expand_manifests
from traingen.commands.lint import lint

RECORDINGS = DATA / "conformance"
RULES = yaml.safe_load((RECORDINGS / "rules.yaml").read_text())
SUCCESSES = ("runs", "fits", "borrows", "applied")


def read_verdicts(folder):
    return json.loads((RECORDINGS / folder / "verdicts.json").read_text())


def expected_rule(folder, name, profile):
    rule = RULES[folder].get(name)
    return rule.get(profile) if isinstance(rule, dict) else rule


def cases(folder):
    return [
        pytest.param(
            RECORDINGS / folder / name,
            profiles()[profile],
            recorded,
            expected_rule(folder, name, profile),
            id=f"{name}-{profile}",
        )
        for name, by_profile in read_verdicts(folder).items()
        for profile, recorded in by_profile.items()
    ]


def of(report: Report, *severities):
    return [diagnostic for diagnostic in report if diagnostic.severity in severities]


def rules(diagnostics):
    return {diagnostic.rule for diagnostic in diagnostics}


def blamed(diagnostics, file):
    """`Kind/name` of the documents of `file` that these diagnostics stand in."""
    roots = [document.root for document in parse(file.read_text(), file.name)]
    found = set()
    for diagnostic in (it for it in diagnostics if it.file == file.as_posix()):
        root = next(root for root in reversed(roots) if root.mark.line <= diagnostic.line)
        found.add(f"{root.text('kind')}/{root.mapping('metadata').text('name')}")
    return found


def comparable(pod_sets):
    return {it["name"]: {**it, "usage": {name: amount(size) for name, size in it["usage"].items()}} for it in pod_sets}


@pytest.mark.parametrize("folder", RULES)
def test_the_table_of_rules_lists_exactly_the_cases_that_fail(folder):
    verdicts = read_verdicts(folder)
    failing = {name for name in verdicts if any(it["outcome"] not in SUCCESSES for it in verdicts[name].values())}
    assert RULES[folder].keys() == failing


@pytest.mark.parametrize(("case", "stack", "recorded", "rule"), cases("admission"))
def test_admission(case, stack, recorded, rule):
    file = case.with_name(f"{case.name}.yaml")
    errors = of(lint([file], stack, complete=True).report, "error")
    if recorded["outcome"] == "runs":
        assert errors == []
    else:
        assert rules(errors) == {rule}, errors
        assert recorded["object"] in blamed(errors, file), errors


@pytest.mark.parametrize(("case", "stack", "recorded", "rule"), cases("queueing"))
def test_queueing(case, stack, recorded, rule):
    result = lint([case.with_name(f"{case.name}.yaml")], stack, complete=True)
    errors = of(result.report, "error")
    workloads = [workload.to_json() for workload in result.workloads]
    if recorded["outcome"] in ("fits", "borrows"):
        assert errors == []
        assert [it["verdict"] for it in workloads] == [recorded["outcome"]]
        assert comparable(workloads[0]["podSets"]) == comparable(recorded["podSets"])
    else:
        assert rules(errors) == {rule}, errors
        if recorded["outcome"] == "never":
            assert [it["verdict"] for it in workloads] == ["never"]


@pytest.mark.parametrize(("case", "stack", "recorded", "rule"), cases("update"))
def test_update(case, stack, recorded, rule):
    after = case / "after.yaml"
    report = lint([after], stack, complete=True, previous=[case / "before.yaml"]).report
    if recorded["outcome"] == "applied":
        assert of(report, "error") == []
    elif recorded["outcome"] == "ignored":
        # Advice that the new manifests earn by themselves says nothing of the update.
        assert rules(set(of(report, "error", "warning")) - set(lint([after], stack, complete=True).report)) == {rule}
    else:
        assert rules(of(report, "error")) == {rule}
        if recorded["outcome"] == "rejected":
            assert recorded["object"] in blamed(of(report, "error"), after)


@pytest.mark.parametrize(
    "recording", sorted(RECORDINGS.glob("expansion/*/trainer-*.yaml")), ids=lambda it: f"{it.parent.name}-{it.stem}"
)
def test_nothing_keeps_a_recorded_trainjob_from_being_expanded(recording):
    objects, report, _ = expand_manifests([recording.with_name("input.yaml")], profiles()[recording.stem])
    assert list(report) == []
    assert sorted(it["kind"] for it in objects) == sorted(re.findall(r"^kind: (\w+)", recording.read_text(), re.M))
