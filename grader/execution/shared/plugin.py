"""The pytest plugin that runs a job's checks beside the submission, and reports each outcome."""

import os
import re
import sys
import traceback
import types
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from grader.execution import pytest_internals
from grader.execution.check_selection import Check
from grader.execution.comparison import Tolerances, active_tolerances
from grader.execution.fixtures import CheckRun, current_run
from grader.execution.import_hook import find_referenced_globals
from grader.execution.independent_errors import is_independent_error
from grader.execution.pytest_outcomes import OutcomeRecorder, get_outcome
from grader.execution.session import MissingNameError
from grader.execution.shared import tamper_detection
from grader.execution.shared.messages import CANARY_ID, CheckSpec, Event, SuiteJob
from grader.execution.shared.submission_module import SubmissionAccess
from grader.execution.suite import get_title
from grader.rpc.exceptions import get_mro_names
from grader.rpc.messages import MAX_OUTPUT_CHARS, ExceptionInfo
from grader.worker import seeding

_OBJECT_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")  # It would make a report differ between runs.
_ENVIRONMENT_ERRORS = (NameError, ImportError, OSError, pytest.FixtureLookupError, pytest.skip.Exception)


@dataclass
class SharedRun(CheckRun):
    """A run that has no sessions, and that knows its derived seeds but not the course seed."""

    seeds: dict[str, str] = field(default_factory=dict)
    is_award_forged: bool = False

    def __setattr__(self, name: str, value: object) -> None:
        """Detect an `award` that is set from inside a call of the submission's code."""
        if name == "award" and self.program:
            stack = None
            for frame, line in traceback.walk_stack(sys._getframe()):
                stack = types.TracebackType(stack, frame, frame.f_lasti, line or 0)
            self.is_award_forged |= bool(self.program.locate_error(Exception().with_traceback(stack)))
        super().__setattr__(name, value)

    def derive_seed(self, purpose: str) -> int:
        return int(self.seeds[purpose])


def _truncate_text(text: str) -> str:
    return text[:MAX_OUTPUT_CHARS].encode(errors="replace").decode()


class SuitePlugin(OutcomeRecorder):
    def __init__(
        self, job: SuiteJob, directory: Path, access: SubmissionAccess, send_event: Callable[[Event], None]
    ) -> None:
        """`directory` holds the checks."""
        self._job, self._directory, self._access, self._send_event = job, directory, access, send_event
        super().__init__()
        self.has_collected = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        if hasattr(config.option, "numprocesses"):  # xdist's workers would not have the submission.
            config.option.numprocesses, config.option.dist = 0, "no"
        return (yield)

    def pytest_configure(self, config: pytest.Config) -> None:
        for name in self._job.selected_files:
            config.addinivalue_line("python_files", name)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            seeding.reseed(0)
            self._send_event(Event("collecting", collector.nodeid))

    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, call: Any) -> None:
        if isinstance(node, pytest.Collector):
            self.report_collection_error(node.nodeid, call.excinfo.value)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self._send_event(Event("collection_failed", report.nodeid, outcome="skipped"))

    def report_collection_error(self, node_id: str, error: BaseException) -> None:
        if isinstance(error, pytest.Collector.CollectError):
            error = error.__cause__ or error
        self._send_event(Event("collection_failed", node_id, **self._describe_error(error)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.has_collected, self._access.is_collecting = True, False
        if self._job.checks is None:
            for item in session.items:
                self._send_event(Event("collected", item.nodeid, title=_truncate_text(get_title(item))))
            return True
        items = [item for item in session.items if item.nodeid in self._job.checks]
        run_canary = self._create_canary_runner(session)
        for item, next_item in zip(items, [*items[1:], None], strict=False):
            self._run_item(item, next_item, self._job.checks[item.nodeid], run_canary)
        return True

    def _run_item(
        self,
        item: pytest.Item,
        next_item: pytest.Item | None,
        spec: CheckSpec,
        run_canary: Callable[[], None],
    ) -> None:
        access, tolerances = self._access, Tolerances(spec.rtol, spec.atol)
        self._send_event(Event("started", item.nodeid))
        check = Check(item.nodeid, "", "", False, "ordinary", 1.0, tolerances, 0.0, shared=True)
        run = SharedRun(
            check,
            None,  # type: ignore[arg-type]
            None,
            "",
            self._directory.with_name("data"),
            collect_metrics=self._job.collect_metrics,
            seeds=spec.seeds,
            program=access.program,
        )
        self.clear_outcome()
        access.used_names, access.missing_error = dict.fromkeys(self._list_imported_names(item)), None
        active_tolerances.set(tolerances)
        seeding.reseed(run.derive_seed("check") % seeding.SEED_RANGE)
        pytest_internals.disable_failure_reports(item)
        token = current_run.set(run)
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
            outcome = "failed" if access.missing_error else get_outcome(self.reports)
            error = access.missing_error or next(iter(self.errors), None)
            last_report = self.reports[-1] if self.reports else None
            self._send_event(
                event := Event(
                    "finished",
                    item.nodeid,
                    award=run.award,
                    outcome=outcome,
                    output=_truncate_text(
                        last_report.capstdout + last_report.capstderr if last_report else ""
                    ),
                    used_names=tuple(access.used_names)[:1000],
                    replaced_functions=("grader.checks.set_credit",) * run.is_award_forged
                    + tamper_detection.find_replaced_functions()[:999],
                    reshaped=run.reshaped,
                    margin=run.margin,
                    **(self._describe_error(error) if error and outcome != "passed" else {}),
                )
            )
            if event.needs_canary:
                run_canary()
        finally:
            current_run.reset(token)

    def _list_imported_names(self, item: pytest.Item) -> list[str]:
        """Return the submission's names that the test function of `item` reads as globals of its module."""
        function, module = getattr(item, "function", None), getattr(item, "module", None)
        function = getattr(getattr(function, "hypothesis", None), "inner_test", function)
        if not (self._access.imported_names and module and hasattr(function, "__code__")):
            return []
        namespace = vars(module)
        names = sorted(find_referenced_globals(function, namespace) & namespace.keys())  # type: ignore[arg-type]
        return list(filter(None, (self._access.imported_names.get(id(namespace[name])) for name in names)))

    def _create_canary_runner(self, session: pytest.Session) -> Callable[[], None]:
        """Return a function that runs a canary through pytest's hooks, unseen by the suite's own plugins."""
        manager = session.config.pluginmanager
        sources = (text for path, text in self._job.files.items() if path.endswith(".py"))
        function = tamper_detection.create_canary(b"\n".join(sources).decode(errors="replace"))
        parent = pytest_internals.SyntheticModule.from_parent(
            session, path=self._directory.parent / "canary.py"
        )
        canary = pytest.Function.from_parent(parent, name=function.__name__, callobj=function)
        pytest_internals.disable_failure_reports(canary)
        excluded_plugins = [
            plugin
            for name, plugin in manager.list_name_plugin()
            if plugin is self or name in ("logging-plugin", "capturemanager") or self._is_from_suite(plugin)
        ]
        call_hook = manager.subset_hook_caller("pytest_runtest_call", excluded_plugins)
        report_hook = manager.subset_hook_caller("pytest_runtest_makereport", excluded_plugins)

        def run_canary() -> None:
            with np.errstate(all="ignore"):
                call = pytest.CallInfo.from_call(lambda: call_hook(item=canary), "call")
            outcome = get_outcome([report_hook(item=canary, call=call)])
            self._send_event(Event("finished", CANARY_ID, outcome=outcome))

        return run_canary

    def _is_from_suite(self, plugin: object) -> bool:
        module = plugin if isinstance(plugin, types.ModuleType) else sys.modules.get(type(plugin).__module__)
        return str(getattr(module, "__file__", "")).startswith(f"{self._directory}{os.sep}")

    def _describe_error(self, error: BaseException) -> dict[str, Any]:
        """Return the fields of an `Event` for `error`."""
        if isinstance(error, MissingNameError):
            return {"origin": "missing_name", "error": ExceptionInfo((), error.name, None, error.finding)}
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        program = self._access.program
        location = program.locate_error(error)
        frames = [
            frame
            for frame in traceback.StackSummary.extract(
                traceback.walk_tb(error.__traceback__), lookup_lines=False
            )
            if frame.filename.startswith(str(self._directory))
        ]
        try:
            message = error.msg or "" if isinstance(error, pytest.FixtureLookupError) else str(error)
        except Exception:
            message = ""
        if isinstance(error, pytest.FixtureLookupError):
            message = message or f"fixture '{error.argname}' not found"
        is_check_faulty = isinstance(error, _ENVIRONMENT_ERRORS) or (
            self._job.expected_names is None and is_independent_error(error, str(self._directory))
        )
        origin = "environment" if is_check_faulty else "check"
        return {
            "origin": "submission" if location else origin,
            "error": ExceptionInfo(
                get_mro_names(type(error)),
                _truncate_text(_OBJECT_ADDRESS.sub("", message.replace(f"{self._directory}{os.sep}", ""))),
                location,
                program.explain_error(error) if location else None,
            ),
            "traceback": _truncate_text(f"line {frames[-1].lineno}, `{frames[-1].line}`" if frames else ""),
        }
