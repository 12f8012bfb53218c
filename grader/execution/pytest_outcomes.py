"""What pytest reports about the phases of one test: setup, call, subtests and teardown."""

from collections.abc import Generator
from typing import Any, Literal

import pytest

Outcome = Literal["passed", "failed", "skipped", "xfailed"]


class OutcomeRecorder:
    """The base of a plugin that needs the exceptions and the reports of the running test."""

    def __init__(self) -> None:
        self.clear_outcome()

    def clear_outcome(self) -> None:
        self.errors: list[BaseException] = []
        self.reports: list[pytest.TestReport] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if call.excinfo:
            self.errors.append(call.excinfo.value)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)


def get_outcome(reports: list[pytest.TestReport]) -> Outcome:
    """Combine the `reports` of one test."""
    if any(report.failed for report in reports):
        return "failed"
    reports = [report for report in reports if type(report).__name__ != "SubtestReport"]
    if skipped_report := next((report for report in reports if report.skipped), None):
        return "xfailed" if hasattr(skipped_report, "wasxfail") else "skipped"
    return "passed" if any(report.when == "call" and report.passed for report in reports) else "failed"
