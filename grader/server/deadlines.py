"""Formats times and deadlines, and states the cost of a late upload."""

from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from grader.config import Assignment
from grader.policy.late_penalty import get_default_timezone
from grader.report.formatting import format_points, pluralize
from grader.server.grade_state import GradeState


class LateCost(Struct, frozen=True):
    message: str
    confirmation: str  # The value that an upload must send to accept the cost. Empty if none is needed.


def get_late_cost(grade_state: GradeState, time: datetime) -> LateCost | None:
    """Return the cost of an upload at `time`, or None if it would have no late penalty."""
    template = grade_state.build_missing_result()
    perfect_result = replace(template, status="graded", score=template.max_score)
    penalized = grade_state.apply_late_penalty(perfect_result, time)
    if not penalized.adjustments or grade_state.enrolment.member.is_staff:
        return None
    highest_score = format_points(penalized.score or 0)
    message = (
        f"The deadline has passed. After the late penalty, work handed in now gets at most "
        f"{highest_score} / {format_points(penalized.max_score)}."
    )
    attempts = grade_state.enrolment.attempts
    if not attempts or grade_state.assignment.rubric.attempts.counts == "best":
        return LateCost(message, "")
    is_grade_visible = grade_state.hidden_results_visible and not grade_state.has_queued_attempt
    grade = f" ({grade_state.format_grade()})" if is_grade_visible else ""
    return LateCost(
        f"{message} It replaces attempt {len(attempts)}{grade}, even if it gets less.", highest_score
    )


def format_time(time: datetime, assignment: Assignment) -> str:
    zone = get_default_timezone(assignment.late, assignment.timezone) or UTC
    return f"{time.astimezone(zone):%a %d %b %Y, %H:%M %Z}"


def format_time_left(deadline: datetime, time: datetime) -> str:
    """Return the time from `time` to `deadline` in its two largest units, rounded down."""
    if (seconds := deadline.timestamp() - time.timestamp()) <= -1:
        return "The deadline has passed"
    hours, minutes = divmod(max(int(seconds), 0) // 60, 60)
    days, hours = divmod(hours, 24)
    units = [(days, "day"), (hours, "hour")] if days else [(hours, "hour"), (minutes, "minute")]
    return f"{' '.join(pluralize(*unit) for unit in units if unit[0]) or 'Less than a minute'} left"
