"""Applies the late policy to a class, using the submission times and late flags in the download."""

from datetime import datetime

from grader.config.assignment import Assignment
from grader.config.timestamps import parse_time
from grader.lms.roster import Person
from grader.lms.roster_matching import describe_person
from grader.lms.student_submissions import ClassSubmissions, Student
from grader.models.errors import GraderError
from grader.models.result import Result
from grader.policy.late_penalty import (
    apply_late_penalty,
    apply_untimed_late_penalty,
    get_deadline,
    get_default_timezone,
)
from grader.policy.manual_marks import hold_result

_MISSING_TIME_ADVICE = "Give a --roster with the columns `id` and `submitted` (such as 2027-03-31 23:59)"
_UNREAD_DEADLINE_REASON = (
    "The late penalty depends on an extension or a due date that the worksheet does not state in English. "
    "Download it with Moodle's language set to English, or give the date in a roster's `extension` column."
)
_UNKNOWN_TIME_MESSAGE = "Staff must confirm when you handed in, since a late penalty may depend on it."


class ClassLatePolicy:
    def __init__(self, assignment: Assignment, class_submissions: ClassSubmissions, layout: str) -> None:
        self._layout = layout
        self._policy = policy = assignment.late
        self._timezone = assignment.timezone
        self._extension_ids = {name.casefold() for name in policy.extensions or ()}
        self._submission_times: dict[str, datetime] = {}
        self._students = students = class_submissions.students
        self._missing = class_submissions.missing
        self._check_extensions()
        if policy.deadline and policy.percent_per_day:
            self._submission_times = {
                student.key: time for student in students if (time := _get_submission_time(student))
            }

    def apply(self, student: Student, result: Result) -> Result:
        """Deduct the penalty from `result`, or hold it if the penalty depends on an unknown time."""
        policy = self._policy
        if time := self._submission_times.get(student.key):
            adjusted_result = apply_late_penalty(
                result, policy, time, self._timezone, extension=self._get_deadline(student)
            )
            has_unread_deadline = student.person and student.person.has_unread_deadline
            if (
                has_unread_deadline
                and adjusted_result.score != result.score
                and not self._has_extension(student)
            ):
                return hold_result(result, _UNREAD_DEADLINE_REASON, _UNKNOWN_TIME_MESSAGE)
            return adjusted_result
        if not self._may_be_late(student):
            return result
        flagged_late = student.raw_submission.flagged_late
        if penalized_result := apply_untimed_late_penalty(
            result, policy, flagged_late=flagged_late, has_extension=self._has_extension(student)
        ):
            return penalized_result
        if not flagged_late:
            remedy = _MISSING_TIME_ADVICE
            if self._layout == "moodle":
                remedy += ", or the grading worksheet as downloaded with Moodle's language set to English"
            reason = f"The late penalty depends on an unknown submission time. {remedy}."
            return hold_result(result, reason, _UNKNOWN_TIME_MESSAGE)
        remedy = _MISSING_TIME_ADVICE + ("" if policy.deadline else ", and set `late.deadline`")
        reason = f"Canvas flags it as late but gives no time, on which the penalty depends. {remedy}."
        return hold_result(result, reason, _UNKNOWN_TIME_MESSAGE)

    def _may_be_late(self, student: Student) -> bool:
        """Return whether a submission without a time has a late flag, or a time that only its LMS knows."""
        if self._layout in ("canvas", "plain"):
            return student.raw_submission.flagged_late
        return self._policy.deadline is not None

    def _get_deadline(self, student: Student) -> datetime | None:
        """Return the latest deadline that the policy, a roster or the LMS gives `student`."""
        person = student.person or Person(student.key)
        deadlines = (
            get_deadline(self._policy, self._timezone, names=_get_extension_ids(student), extension=extension)
            for extension in (person.extension, *map(parse_time, person.lms_deadlines))
        )
        return max(filter(None, deadlines), default=None)

    def list_notices(self) -> list[str]:
        """Return notices about missing submission times, assumed time zones and unmatched extensions."""
        policy = self._policy
        untimed = [student for student in self._students if student.key not in self._submission_times]
        flagged = [student for student in untimed if student.raw_submission.flagged_late]
        if not policy.percent_per_day:
            return [f"Canvas flags {len(flagged)} as late, but no late penalty is set."] * bool(flagged)
        notices = []
        if any(time.tzinfo is None for time in self._submission_times.values()):
            zone = get_default_timezone(policy, self._timezone)
            notices.append(f"Times of submission carry no zone, and were read as {zone} time.")
        is_undecidable = self._layout == "plain" or (self._layout != "canvas" and not policy.deadline)
        if is_undecidable and (
            untimed_keys := [student.key for student in untimed if student.raw_submission.files]
        ):
            cause = "no time of submission is known" if policy.deadline else "the policy has no deadline"
            notices.append(f"No late penalty was applied, since {cause}, for: {', '.join(untimed_keys)}.")
        known_ids = {name.casefold() for student in self._students for name in _get_extension_ids(student)}
        known_ids |= {name.casefold() for person in self._missing for name in person.ids}
        if unmatched_ids := sorted(self._extension_ids - known_ids):
            notices.append(
                f"The late policy has extensions for ids that fit nobody: {', '.join(unmatched_ids)}."
            )
        return notices

    def _check_extensions(self) -> None:
        """Raise GraderError if an extension's id matches two people, as an LMS id and a student
        number can.
        """
        owners: dict[str, Student | Person] = {}
        people: list[Student | Person] = [*self._students, *self._missing]
        for person in people:
            for name in self._extension_ids.intersection(map(str.casefold, person.ids)):
                if (first := owners.setdefault(name, person)).key != person.key:
                    raise GraderError(
                        f"The late policy's extension for '{name}' fits {describe_person(first)} and "
                        f"{describe_person(person)}. Give it under an email address, or in a roster."
                    )

    def _has_extension(self, student: Student) -> bool:
        return bool(student.person and student.person.extension) or any(
            name.casefold() in self._extension_ids for name in _get_extension_ids(student)
        )


def _get_extension_ids(student: Student) -> tuple[str, ...]:
    return (*student.ids, student.group) if student.group else student.ids


def _get_submission_time(student: Student) -> datetime | None:
    """Return the submission time of `student`. The roster's time takes precedence over the download's."""
    if not (student.person and student.person.submitted):
        return student.raw_submission.submitted
    try:
        return parse_time(student.person.submitted, deadline=False)
    except GraderError as error:
        raise GraderError(
            f"The roster's time of submission for {describe_person(student.person)}: {error}"
        ) from error
