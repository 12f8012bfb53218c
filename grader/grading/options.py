"""The options of one run of the pipeline."""

from collections.abc import Callable
from typing import NamedTuple

from grader.execution.call_log import CallSequence
from grader.execution.check_runner import CheckRecord


class GradingOptions(NamedTuple):
    detailed: bool = False  # Record every call, and measure margins and CPU time.
    omits_calls: bool = False  # The staff's evidence lists no calls, which are slow to format.
    rereads_variables: bool = True  # Also try a notebook's variable as it was after its first cell.
    scores_only: bool = False  # No diagnosis and no follow-through.
    question_ids: tuple[str, ...] = ()  # Grade only these; empty means all.
    check_ids: frozenset[str] = frozenset()  # Run only these checks of those questions; empty means all.
    public_only: bool = False
    searches_for_fixes: bool = True  # Without the search, a fault in shared code is charged repeatedly.
    on_example: Callable[[str, CallSequence], object] | None = None  # Gets the call shown for a question.
    on_first_round: Callable[[list[CheckRecord]], object] | None = None  # Called before follow-through.
    deadline: float | None = None  # The time.monotonic() at which the total time budget ends.
