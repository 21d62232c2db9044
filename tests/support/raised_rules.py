"""A pytest plugin that fails a run of the whole fast suite if some rule is raised by none of its tests.

It wraps the calls that make a diagnostic or a finding, so traingen itself records nothing. A rule that is raised only
in a child process is not seen.
"""

import pytest

from traingen.base.diagnostics import Rule, all_rules
from traingen.kube.resource import Finding

_FILTERS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "setuponly")


class RaisedRules:
    def __init__(self):
        self.raised = set()
        self.test_files = set()
        self.missing = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Rule, "at", self._record(Rule.at, lambda diagnostic: diagnostic.rule))
            for name in ("__new__", "_replace"):
                patch.setattr(Finding, name, self._record(getattr(Finding, name), lambda finding: finding.rule.id))
            return (yield)

    def _record(self, function, rule_id):
        def recorded(*arguments, **keywords):
            result = function(*arguments, **keywords)
            self.raised.add(rule_id(result))
            return result

        return recorded

    def pytest_runtest_logreport(self, report):
        self.test_files.add(report.fspath)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node):
        """Add what an xdist worker has recorded. A worker that crashed has no output."""
        self.raised.update(getattr(node, "workeroutput", {}).get("raised_rules", ()))

    def pytest_sessionfinish(self, session, exitstatus):
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["raised_rules"] = sorted(self.raised)
        elif exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) and self._is_whole_suite(session):
            self.missing = sorted(all_rules().keys() - self.raised)
            if self.missing:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _is_whole_suite(self, session):
        config = session.config
        if session.shouldfail or any(config.getoption(name, None) for name in _FILTERS):
            return False
        files = {path.relative_to(config.rootpath).as_posix() for path in config.rootpath.glob("tests/**/test_*.py")}
        fast = {file for file in files if not file.startswith(("tests/e2e/", "tests/data/"))}
        return fast <= self.test_files and not any("::" in argument for argument in config.args)

    def pytest_terminal_summary(self, terminalreporter):
        if self.missing:
            terminalreporter.section("rules that no test raises", red=True)
            for rule in self.missing:
                terminalreporter.line(f"FAILED {rule}: add a test outside tests/e2e that raises this rule")
