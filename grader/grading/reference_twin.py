"""A copy of the reference that plays the submission, under the submission's module name.

That name appears in `__module__`, in the names of loggers and in pickles.
"""

import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.config import Assignment
from grader.diagnosis.baseline import runs_all_statements
from grader.execution.import_hook import SubmissionModule
from grader.execution.session import LocalSession, ReplyCache
from grader.grading.course_modules import load_reference_copy
from grader.rpc.messages import Reply, Request


class ReferenceTwin:
    def __init__(self, assignment: Assignment, reference: types.ModuleType) -> None:
        """Import a new copy of `reference`. If that is expensive, `reference` itself is the twin."""
        name, is_expensive = Path(assignment.file_name).stem, runs_all_statements(assignment, reference)
        is_name_free = not is_expensive and isinstance(sys.modules.get(name), SubmissionModule)
        # Top-level modules are imported as the submodules of a private package.
        has_one_root = bool(assignment.package_name) or not assignment.reference_directory
        self._name = name if is_name_free and has_one_root else "_reference_twin"
        self._has_submodules = bool(assignment.reference_directory)
        self._inactive_modules: dict[str, types.ModuleType] = {}
        with self.swap_modules():
            self.module = reference if is_expensive else load_reference_copy(assignment, self._name)

    @contextmanager
    def swap_modules(self) -> Iterator[None]:
        """Exchange the twin's entries in `sys.modules` with the checks', for the duration of the block."""
        self._exchange_modules()
        try:
            yield
        finally:
            self._exchange_modules()

    def _exchange_modules(self) -> None:
        names = list(sys.modules) if self._has_submodules else sys.modules.keys() & {self._name}
        removed = {name: sys.modules.pop(name) for name in names if name.partition(".")[0] == self._name}
        sys.modules.update(self._inactive_modules)
        self._inactive_modules = removed


class TwinSession(LocalSession):
    """A session in which the solution's code finds `twin` in `sys.modules`, and the check's code does not."""

    def __init__(self, twin: ReferenceTwin, cache: ReplyCache | None = None) -> None:
        self._twin = twin
        super().__init__(vars(twin.module), cache=cache)

    def _handle_request(self, request: Request) -> Reply:
        with self._twin.swap_modules():
            return super()._handle_request(request)

    def invoke_callback(self, callback: Reply) -> Reply:
        with self._twin.swap_modules():
            return super().invoke_callback(callback)
