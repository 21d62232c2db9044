from tests.support.training import described, findings, objects, table
from traingen.catalog.profiles import default_profile
from traingen.kube import checker
from traingen.kube.model import ClusterModel, Settings
from traingen.kube.resource import Resource, is_error


@table(__file__)
def test_case(case):
    assert [described(finding) for finding in findings(case)] == case["finds"]


def test_a_long_name_comes_with_its_figures():
    (finding,) = findings({"metadata": {"name": "a" * 50}, "before": [{"name": "launcher"}]})
    assert (finding.facts.excess, finding.facts.replicated_job, finding.facts.is_coordinator) == (6, "launcher", False)


def test_another_manager_may_be_on_a_cluster_that_is_not_all_known():
    (jobset,) = objects({"spec": {"managedBy": "example.com/mine"}})
    (finding,) = checker.check([Resource(jobset, None)], ClusterModel(Settings(default_profile()))).findings
    assert (finding.rule.id, is_error(finding)) == ("jobset-managed-elsewhere", False)
