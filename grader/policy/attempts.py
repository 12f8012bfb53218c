"""Which attempt counts, and whether a student may submit another."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec import Struct

from grader.config.policies import Attempts, LatePolicy
from grader.policy.late_penalty import is_late


class AttemptScore(Struct, frozen=True):
    """The values by which attempts are compared. Scores are after the late penalty."""

    number: int  # A later attempt has a higher number.
    upper_bound: float | None  # The score, or the most that marking can make it. None if grading failed.
    code_score: float = 0  # The score without written answers.
    awaits_marking: bool = False


def filter_countable_attempts[T](rules: Attempts, oldest_first: Sequence[T]) -> Sequence[T]:
    """Return the attempts that could count under `rules`, so that a caller need not score the others."""
    return oldest_first[-1:] if rules.counts == "last" else oldest_first


def select_counted_attempt(rules: Attempts, attempts: Iterable[AttemptScore]) -> AttemptScore | None:
    """Return the attempt that counts under `rules`, or None if `attempts` is empty.

    For `counts: best` it is the one with the highest `upper_bound`, so a grade is final only when no other
    attempt can exceed it. Ties go to the later attempt. If grading the latest attempt failed, that attempt
    is returned, because its score is unknown.
    """
    newest_first = sorted(attempts, key=lambda attempt: attempt.number, reverse=True)
    if not newest_first:
        return None
    if rules.counts == "last" or newest_first[0].upper_bound is None:
        return newest_first[0]
    candidates, best_later_code_score = [], float("-inf")
    for attempt in newest_first:
        if attempt.upper_bound is None:
            continue
        # Staff need not mark the draft answers of an attempt whose code a later attempt has matched.
        if not attempt.awaits_marking or attempt.code_score > best_later_code_score:
            candidates.append(attempt)
        best_later_code_score = max(best_later_code_score, attempt.code_score)
    return max(candidates, key=lambda attempt: attempt.upper_bound or 0)


def is_limit_reached(rules: Attempts, used_attempt_count: int) -> bool:
    return rules.limit is not None and used_attempt_count >= rules.limit


def can_submit_after_release(
    policy: LatePolicy, deadline: datetime | None, time: datetime, *, has_extension: bool
) -> bool:
    """Return whether a student who has seen withheld results may submit at `time`.

    That takes an unexpired extension or a late penalty. Otherwise withholding would have no effect.
    """
    if deadline and is_late(policy, deadline, time):
        return bool(policy.percent_per_day) and policy.max_percent != 0
    return has_extension
