"""The frozen Result that reports, gradebooks and hosts read.

Fields named `staff` may quote hidden inputs. `Result.for_student` removes them.
"""

from typing import Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

FindingKind = Literal[
    "mistake",  # The cause is named.
    "differs",  # The answer is wrong and we do not know why.
    "error",  # The code raised or crashed.
    "timeout",
    "missing",
    "syntax",
    "forbidden",
    "blocked",  # An earlier function must be fixed first.
    "note",  # Costs nothing.
]
CheckKind = Literal["ordinary", "edge", "stability"]
FAULTY_LINES = "faulty_lines"  # The code of a finding whose line the question's `patch` changes.
PARTIAL_FIX = "partial_fix"  # That of a finding whose line, once edited, corrects one returned value.
Verdict = Literal["passed", "partial", "failed", "timed_out", "crashed", "not_run"]


class Location(Struct, frozen=True, omit_defaults=True):
    file: str
    line: int  # Counted from 1 within the cell, in a notebook.
    cell: int | None = None
    text: str = ""


class Source(Struct, frozen=True, omit_defaults=True):
    """One of the student's code files, or one code cell of a notebook."""

    file: str
    text: str
    cell: int | None = None


class Example(Struct, frozen=True, omit_defaults=True):
    """A call and its outcome. Every field may be empty."""

    call: str = ""  # Python, ready to paste; it may have several lines.
    got: str = ""
    expected: str = ""
    error: str = ""
    output: str = ""


class Finding(Struct, frozen=True, omit_defaults=True):
    kind: FindingKind
    code: str  # Stable, so that a class's mistakes can be counted.
    message: str  # Plain text, with code between backticks.
    location: Location | None = None
    example: Example | None = None


class Evidence(Struct, frozen=True, omit_defaults=True):
    """The staff-only details of a check."""

    id: str
    message: str = ""
    calls: tuple[Example, ...] = ()  # The failing call, or every call with `detailed`.
    margin: float | None = None  # The largest error over its tolerance; above 1 fails. With `detailed` only.
    cpu_seconds: float | None = None  # With `detailed` only.
    asserted: bool = False  # An assertion failed, as opposed to another exception in the check.


class Metric(Struct, frozen=True, omit_defaults=True):
    """A named measurement of a submission. Each is a column of the leaderboard."""

    name: str
    value: float | str  # Finite, if a number.
    lower_is_better: bool = False


class CheckResult(Struct, frozen=True, omit_defaults=True):
    title: str  # The cases of a parametrised check share one.
    verdict: Verdict
    weight: float
    public: bool = False
    kind: CheckKind = "ordinary"
    error: str = ""  # The name of the built-in exception that the student's code raised.
    location: Location | None = None
    message: str = ""  # For a hidden check, always fixed text.
    example: Example | None = None  # Public checks only.
    staff: Evidence | None = None
    credit: float = 0.0  # The fraction of `weight` that the verdict "partial" earns.
    feedback: str = ""  # The message that the check gave with its credit.
    metrics: tuple[Metric, ...] = ()


class Curve(Struct, frozen=True):
    x: tuple[float, ...]
    y: tuple[float, ...]  # Finite, and as long as x.


class Plot(Struct, frozen=True):
    title: str
    x_label: str
    y_label: str
    got: Curve
    expected: Curve


class Picture(Struct, frozen=True):
    """A figure that the student drew. The judge makes the PNG from raw pixels."""

    title: str
    png: bytes


class QuestionResult(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    score: float | None  # None for a written answer that staff have not marked.
    max_score: float
    findings: tuple[Finding, ...] = ()  # The most important first.
    checks: tuple[CheckResult, ...] = ()
    extra_credit: bool = False
    assumed: tuple[str, ...] = ()  # Earlier names that the reference answered, for follow-through marks.
    written: str | None = None  # The answer, possibly empty, if this is a written question.
    comment: str = ""  # From staff.
    plots: tuple[Plot, ...] = ()
    pictures: tuple[Picture, ...] = ()
    behaviour: str = ""  # Staff only. Equal for unnamed wrong answers that behave alike.
    patch: str = ""  # Staff only. A unified diff with which the question gets full marks.
    patch_group: str = ""  # Staff only. Equal for patches that make the same change.


class Adjustment(Struct, frozen=True):
    """A change to the judge's mark. The scores already include it."""

    kind: Literal["late", "manual"]
    points: float
    reason: str
    question: str | None = None
    stale: bool = False  # The submission has changed since staff made it.


class StaffNotes(Struct, frozen=True, omit_defaults=True):
    held_reason: str = ""
    sources: tuple[Source, ...] = ()
    shared_points: float = 0.0  # How many of the points depend on checks with `isolation: shared`.


class Provenance(Struct, frozen=True):
    """What produced a result."""

    submission: str  # Submission.digest()
    confinement: str
    inputs: dict[str, str]  # Assignment.compute_fingerprint()


class Result(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    assignment: str
    title: str
    student: str
    status: Literal["graded", "held"]
    score: float | None  # None when held. Written answers count once they are marked.
    max_score: float  # Without extra credit.
    questions: tuple[QuestionResult, ...] = ()
    findings: tuple[Finding, ...] = ()  # About the submission as a whole.
    track: str | None = None
    adjustments: tuple[Adjustment, ...] = ()
    comment: str = ""  # From staff.
    held_message: str = ""  # Why it is held, for the student. Empty for a fault in the grader or the checks.
    hidden_checks_left: int | None = None  # Set when only public checks ran; the score is then no mark.
    provenance: Provenance | None = None
    staff: StaffNotes | None = None

    @property
    def has_manual_total(self) -> bool:
        """Whether staff have set the total, which then does not depend on the questions' scores."""
        return any(item.kind == "manual" and item.question is None for item in self.adjustments)

    @property
    def awaiting(self) -> tuple[QuestionResult, ...]:
        """The unmarked written questions on which the score depends."""
        if self.has_manual_total:
            return ()
        return tuple(question for question in self.questions if question.score is None)

    @property
    def final(self) -> bool:
        """Whether the score may go to a gradebook."""
        return self.status == "graded" and not self.awaiting and self.hidden_checks_left is None

    def for_student(self) -> Self:
        """Return the result without anything that only staff may see."""
        questions = tuple(
            replace(
                question,
                behaviour="",
                patch="",
                patch_group="",
                checks=tuple(replace(c, staff=None) for c in question.checks),
            )
            for question in self.questions
        )
        provenance = self.provenance and replace(self.provenance, inputs={})
        return replace(self, questions=questions, provenance=provenance, staff=None)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, data: bytes | str) -> Self:
        return msgspec.json.decode(data, type=cls)
