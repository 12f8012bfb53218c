"""The messages with which the judge has a worker run edited versions of the student's code."""

from msgspec import Struct

CANDIDATES_OPERATION = "candidates"
# The `Outcome.error` of a call that takes too many steps, too much CPU or too much memory.
LIMIT_ERRORS = ("LimitExceeded", "MemoryError")
TOP_LEVEL = -1  # In place of a function's index: the top-level statements that compute the answer.

Candidate = dict[int, str]  # The edited text of functions, by their index in the `ListFunctions` reply.
ReplayedStep = tuple[str, int, tuple[str, ...], bytes]  # The operation, slot, path and payload of a step.


class ListFunctions(Struct, tag=True):
    """Asks for a `FunctionInfo` for each loaded function that is defined in `filenames`."""

    filenames: list[str]


class RunCandidates(Struct, tag=True):
    """Asks for a list of `Outcome`s for each candidate. A list ends early at a call that exceeds a limit."""

    candidates: list[Candidate]
    scripts: list[list[ReplayedStep]]
    step_limit: int
    records_coverage: bool


class InstallCandidate(Struct, tag=True):
    """Makes `candidate` answer the following requests. The reply is the previous candidate's `Outcome`."""

    candidate: Candidate
    step_limit: int
    records_coverage: bool


CandidateRequest = ListFunctions | RunCandidates | InstallCandidate


class FunctionInfo(Struct, frozen=True, array_like=True):
    filename: str
    first_line: int
    qualified_name: str


class Outcome(Struct, array_like=True):
    """The result of one script. A line is a function's index and a line number in its `Candidate` text."""

    value: bytes = b""
    error: str = ""  # The exception's class name.
    error_message: str = ""
    error_line: tuple[int, int] | None = None
    step_count: int = 0
    covered_lines: list[tuple[int, int]] = []
