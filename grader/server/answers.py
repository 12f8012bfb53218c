"""Written answers with their marks, as the workspace shows them."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from grader.policy.bound_marks import compute_answer_digest
from grader.policy.reusable_comments import MarkComposition
from grader.server.grade_state import GradeState
from grader.server.marks import find_marks, get_confirmation_reasons
from grader.server.tables import Attempt


class Answer(Struct, frozen=True):
    """One student's answer to a written question."""

    student_id: str  # It is in URLs, so it must not reveal the student while names are hidden.
    name: str
    text: str
    digest: str
    max_score: float
    mark: MarkComposition | None = None  # None while it awaits marking.
    author: str = ""
    draft_note: str = ""  # A stored comment that has no valid score.


def iter_answers(state: GradeState, attempt: Attempt) -> Iterator[tuple[str, Answer]]:
    """Yield the id and `Answer` of each written question in `attempt`."""
    marks, confirmation_reasons = find_marks(state, attempt), get_confirmation_reasons(state, attempt)
    for question in state.get_raw_result(attempt).questions:
        if question.written is None:
            continue
        mark, composition = marks.get(question.id), None
        note = "\n".join(filter(None, (mark.reason, mark.comment))) if mark else ""
        if mark and mark.score is not None and not confirmation_reasons[question.id]:
            composition = MarkComposition(mark.score, note=note)
            if mark.composition:
                composition = msgspec.json.decode(mark.composition, type=MarkComposition)
        yield (
            question.id,
            Answer(
                str(state.enrolment.id),
                state.enrolment.member.label,
                question.written,
                compute_answer_digest(question.written),
                question.max_score,
                composition,
                mark.author if mark else "",
                "" if composition else note,
            ),
        )
