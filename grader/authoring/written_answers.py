"""Remove written model answers from a starter, and leave a label for each written question."""

import re
from collections.abc import Iterable

from grader.authoring.cells import Cell

_LINE_PREFIX_PATTERN = r"^[ \t>#*_]*(?:<\w+>)?"
_ANSWER_WORD_PATTERN = r"(?:(?:your|my|model|sample) )?(?:answer|solution)"
_ANY_ID = r"[ *_]*[(\[][^)\]\n]+[)\]]"
# Narrower than what ends a student's answer: "Part of the reason is" must not pass for a new task.
_NEW_TOPIC = re.compile(r"\s*(?:#{1,6} |---|<h\d|[*_]*(?:question|task|exercise|part) \(?(?:\d|\w\b))", re.I)
_PROSE = re.compile(r"""(?P<quote>\"{3}|'{3})(?s:(?P<text>.*?))(?P=quote)|#.*(?:\n[ \t]*#.*)*""")


def _build_label_pattern(question_id: str) -> str:
    letters = r"[\W_]*".join(re.findall(r"[^\W_]", question_id))
    return rf"{_LINE_PREFIX_PATTERN}(?:(?:your|my) )?answer[ *_]*[(\[] ?{letters} ?[)\]]"


class AnswerStripper:
    """`cells` without their written answers. An answer extends as far as the loader would read it."""

    def __init__(self, cells: Iterable[Cell], question_ids: list[str], *, adds_labels: bool = True) -> None:
        # A label that grading would not recognise still has a model answer after it.
        labels = [
            *map(_build_label_pattern, question_ids),
            rf"{_LINE_PREFIX_PATTERN}{_ANSWER_WORD_PATTERN}{_ANY_ID}[*_]*:",
            rf"(?<!`)\*\*{_ANSWER_WORD_PATTERN}(?:{_ANY_ID}|(?=\**:))",
        ]
        self._label = re.compile(rf"(?:{'|'.join(labels)})[*_:.]*(?:</\w+>)?", re.IGNORECASE | re.MULTILINE)
        self._in_answer = False
        self.continuations: list[str] = []  # Text with no label that was taken for more of an answer.
        stripped_cells = [
            cell._replace(text=self._strip_prose(cell.text) if cell.markdown else self._strip_code(cell.text))
            for cell in cells
        ]
        self.cells = [cell for cell in stripped_cells if cell.text]
        text = "\n".join(cell.text for cell in self.cells)
        self.cells += [
            Cell(f"**Answer ({question_id}):**", markdown=True)
            for question_id in question_ids
            if adds_labels
            and not re.search(_build_label_pattern(question_id), text, re.IGNORECASE | re.MULTILINE)
        ]

    def _strip_prose(self, text: str, *, comment: bool = False) -> str:
        if labels := list(self._label.finditer(text)):
            self._in_answer = True
            later_labels = [label[0] for label in labels[1:] if not comment or "#" in label[0]]
            return "\n\n".join([text[: labels[0].end()], *later_labels])
        plain_text = re.sub(r"(?m)^[ \t]*# ?", "", text) if comment else text
        self._in_answer &= not _NEW_TOPIC.match(plain_text)
        if self._in_answer and plain_text.strip():
            self.continuations.append(" ".join(plain_text.split()))
        return "" if self._in_answer else text

    def _strip_code(self, code: str) -> str:
        stripped_code, end = "", 0
        for block in _PROSE.finditer(code):
            between, end = code[end : block.start()], block.end()
            self._in_answer &= not between.strip()
            if quote := block["quote"]:
                stripped_code += between + quote + self._strip_prose(block["text"]) + quote
            else:
                stripped_code += between + self._strip_prose(block[0], comment=True)
        self._in_answer &= not code[end:].strip()
        return (stripped_code + code[end:]).rstrip()
