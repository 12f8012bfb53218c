"""The job that the judge sends to pytest, and the events that come back."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.execution.awards import NO_AWARD, Award
from grader.execution.pytest_outcomes import Outcome
from grader.rpc.messages import BoundedText, ExceptionInfo

ENTRY_POINT_NAME = "<pytest>"  # Not an identifier, so no submission defines it.
CANARY_ID = "test_submission.py::test_result"
CONFIG_FILE_NAMES = (  # In pytest's order of precedence.
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)

Names = Annotated[tuple[BoundedText, ...], Meta(max_length=1000)]


class CheckSpec(Struct, frozen=True):
    rtol: float
    atol: float
    seeds: dict[str, str]  # Decimal, by purpose. The course seed cannot be computed from them.


class SuiteJob(Struct, frozen=True):
    assignment_id: str
    module_name: str  # What checks import to reach the submission.
    files: dict[str, bytes]  # By path from the course's directory.
    arguments: tuple[str, ...]
    selected_files: tuple[str, ...]  # Names that count as test files, besides pytest's patterns.
    test_files: tuple[str, ...]  # By path from the checks' directory. Empty means discovery.
    checks: dict[str, CheckSpec] | None  # By node id. None means collection only.
    expected_names: tuple[str, ...] | None  # The reference's names, or None without a reference.
    collect_metrics: bool = False
    working_files: dict[str, str] = {}  # The keys of `files` to copy, by path from the working directory.
    is_package: bool = False  # Whether `module_name` is a package, whose submodule may have the same name.


class Event(Struct, frozen=True, omit_defaults=True):
    """`id` is a node id. Every field is untrusted when the submission is."""

    kind: Literal["collecting", "collection_failed", "collected", "started", "finished"]
    id: BoundedText
    title: BoundedText = ""
    outcome: Outcome = "failed"
    error: ExceptionInfo | None = None
    origin: Literal["check", "submission", "missing_name", "environment"] = "check"  # Of `error`.
    traceback: BoundedText = ""  # The lines of the check's files that `error` passed through.
    output: BoundedText = ""
    used_names: Names = ()  # The submission's top-level names that the check read.
    replaced_functions: Names = ()  # See `tamper_detection`.
    reshaped: bool = False
    margin: float | None = None
    award: Award = NO_AWARD

    @property
    def needs_canary(self) -> bool:
        """Whether this event could earn marks."""
        return self.outcome != "failed" or self.award != NO_AWARD
