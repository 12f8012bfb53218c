"""The workspace's page and form handlers, independent of where marks are stored."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from grader.config.rubric import Rubric
from grader.lms.spreadsheets import format_number
from grader.lms.tables import parse_number
from grader.policy.manual_marks import validate_score
from grader.policy.reusable_comments import Comment, MarkComposition, compose_mark
from grader.report.formatting import pluralize
from grader.server.answers import Answer
from grader.server.errors import ConflictError, RequestError, make_not_found_error
from grader.server.forms import compute_checksum, read_text
from grader.server.workspace.leases import LeaseTable, Marker
from grader.server.workspace.store import MarkStore

MAX_DEDUCTION = 10_000


def list_written_questions(rubric: Rubric) -> dict[str, str]:
    """Return the title of each written question, by id."""
    return {key: question.title or key for key, question in rubric.questions.items() if question.written}


@dataclass
class Workspace:
    rubric: Rubric
    question_id: str
    store: MarkStore
    leases: LeaseTable
    marker: Marker
    base_url: str  # The page of each question is below it.
    query: Mapping[str, str]

    def __post_init__(self) -> None:
        if self.question_id not in list_written_questions(self.rubric):
            raise make_not_found_error()

    @property
    def hides_names(self) -> bool:
        return self.query.get("names") == "hidden"

    def build_url(self, path: str = "", *, question_id: str = "", **parameters: str) -> str:
        """Return the URL of `path` below the page of `question_id`, keeping the choice to hide names."""
        parameters = {"names": "hidden" if self.hides_names else ""} | parameters
        query = urlencode({name: value for name, value in parameters.items() if value})
        page_url = f"{self.base_url}/{quote(question_id or self.question_id, safe='')}"
        return f"{page_url}{path}?{query}" if query else page_url + path

    def build_page(self) -> dict[str, Any]:
        """Lease the group of answers that the query selects, and return the template's values."""
        answers, comments = self.store.list_answers(), self.store.list_comments()
        groups = _group_answers(answers)
        group, other_marker = self._select_group(groups)
        return {
            "workspace": self,
            "questions": list_written_questions(self.rubric),
            "groups": groups,
            "group": group,
            "other_marker": other_marker,
            "initial_mark": group and _get_initial_mark(group[0], answers),
            "checksum": group and compute_checksum([group[0].mark]),
            "comments": comments,
            "usage_counts": Counter(
                key for answer in answers if answer.mark for key in answer.mark.comment_ids
            ),
            "answer_count": len(answers),
            "marked_count": sum(answer.mark is not None for answer in answers),
            "get_score": lambda answer: self._get_score(answer, comments),
        }

    def build_names_url(self) -> str:
        """Return the URL of the current page with names shown if they are hidden, and vice versa."""
        parameters = {name: self.query.get(name, "") for name in ("student", "alone", "after", "list")}
        return self.build_url(**parameters, names="" if self.hides_names else "hidden")

    def save_mark(self, form: dict[str, str]) -> tuple[str, str]:
        """Give the mark in `form` to each student that the page showed. Return the next URL and a message."""
        student_ids = form.get("students", "").split(",")
        expected = set(student_ids)
        answers = [
            answer
            for answer in self.store.list_answers()
            if answer.student_id in expected
            and (answer.digest, format_number(answer.max_score))
            == (form.get("answer"), form.get("max_score"))
        ]
        if not answers:
            raise RequestError(
                409, "This answer or its points have changed since the page was loaded. Skip it."
            )
        composition = self._parse_composition(form, answers[0].max_score)
        checksum = compute_checksum(list(dict.fromkeys(answer.mark for answer in answers)))
        other = next((answer for answer in answers if answer.mark not in (None, composition)), None)
        if other and checksum != form.get("checksum"):
            score = format_number(self._get_score(other, self.store.list_comments()))
            raise ConflictError(
                f"{other.author or 'Someone'} has given this {score} meanwhile.", form, {"checksum": checksum}
            )
        if read_text(form, "text") or read_text(form, "deduction"):
            comment_ids = {*composition.comment_ids, self._add_comment(*_parse_comment(form))}
            composition = replace(composition, comment_ids=tuple(sorted(comment_ids)))
        self.store.save_marks([answer for answer in answers if answer.mark != composition], composition)
        mark = compose_mark(self.question_id, answers[0].max_score, composition, self.store.list_comments())
        message = f"Saved {format_number(mark.score or 0)} for {pluralize(len(answers), 'student')}."
        if skipped_count := len(expected) - len(answers):
            message += f" Left out, since their answer has changed: {skipped_count}."
        return self.build_url(after=answers[0].student_id), message

    def edit_comment(self, comment_id: int, form: dict[str, str]) -> tuple[str, str]:
        """Update or delete a reusable comment. Return the next URL and a message."""
        if all(comment.id != comment_id for comment in self.store.list_comments()):
            raise make_not_found_error()
        url = self.build_url(student=form.get("student", ""))
        if not form.get("delete"):
            mark_count = self.store.update_comment(Comment(comment_id, *_parse_comment(form)))
            return url, f"The comment is updated. Marks that use it: {mark_count}."
        if not self.store.delete_comment(comment_id):
            raise RequestError(409, "Marks still use this comment. Edit it, or remove it from them first.")
        return url, "The comment is deleted."

    def _add_comment(self, text: str, deduction: float) -> int:
        for comment in self.store.list_comments():
            if (comment.text, comment.deduction) == (text, deduction):
                return comment.id
        return self.store.add_comment(text, deduction)

    def _get_score(self, answer: Answer, comments: list[Comment]) -> float:
        assert answer.mark
        return compose_mark(self.question_id, answer.max_score, answer.mark, comments).score or 0

    def _parse_composition(self, form: dict[str, str], max_score: float) -> MarkComposition:
        text = read_text(form, "base_score")
        if (base_score := parse_number(text)) is None:
            raise RequestError(400, f"The score '{text}' is not a plain number, such as 7.5.")
        validate_score(base_score, max_score, f"'{self.question_id}'")
        selected = {name for name in form if name.startswith("comment:")}
        ids = [comment.id for comment in self.store.list_comments() if f"comment:{comment.id}" in selected]
        if len(ids) != len(selected):
            raise RequestError(
                409, "One of the selected comments has been deleted. Clear it, or load the page again."
            )
        return MarkComposition(base_score, tuple(ids), read_text(form, "note"))

    def _select_group(self, groups: list[list[Answer]]) -> tuple[list[Answer] | None, Marker | None]:
        """Return the group to show, and any other marker who has leased it."""
        indices = {answer.student_id: index for index, group in enumerate(groups) for answer in group}
        if (student_id := self.query.get("student", "")) in indices:
            group = groups[indices[student_id]]
            if self.query.get("alone"):
                group = [answer for answer in group if answer.student_id == student_id]
            return group, self._acquire_lease(group)
        if not self.query.get("list"):
            start = indices.get(self.query.get("after", ""), -1) + 1
            for group in groups[start:] + groups[:start]:
                if group[0].mark is None and not self._acquire_lease(group):
                    return group, None
        self.leases.release(self.marker)
        return None, None

    def _acquire_lease(self, group: list[Answer]) -> Marker | None:
        return self.leases.acquire(self.marker, [(answer.student_id, self.question_id) for answer in group])


def _group_answers(answers: list[Answer]) -> list[list[Answer]]:
    """Group `answers` by text, points and mark. Common answers come first, in an order unrelated to names."""
    groups = defaultdict(list)
    for answer in answers:
        groups[answer.digest, answer.max_score, answer.mark, answer.draft_note].append(answer)
    counts = Counter(answer.digest for answer in answers)
    return sorted(groups.values(), key=lambda group: (-counts[group[0].digest], group[0].digest))


def _get_initial_mark(answer: Answer, answers: list[Answer]) -> MarkComposition:
    """Return the form's values: the mark of `answer`, else that of an identical answer, else a default."""
    if answer.mark:
        return answer.mark
    identical = (
        other for other in answers if (other.digest, other.max_score) == (answer.digest, answer.max_score)
    )
    default = MarkComposition(answer.max_score if answer.text.strip() else 0)
    other_mark = next((other.mark for other in identical if other.mark), default)
    return replace(other_mark, note=answer.draft_note)  # Another student's note may be personal.


def _parse_comment(form: dict[str, str]) -> tuple[str, float]:
    text = " ".join(read_text(form, "text", required_message="A reusable comment needs a text.").split())
    deduction_text = read_text(form, "deduction")
    deduction = parse_number(deduction_text or "0")
    # A sign is ambiguous: -2 could mean two points off, or two points added.
    if deduction is None or deduction_text.startswith("+") or not 0 <= deduction <= MAX_DEDUCTION:
        raise RequestError(
            400, f"Points off must be a number without a sign, such as 1.5, not '{deduction_text}'."
        )
    return text, deduction
