"""What an audit found, and the findings that the author has accepted in audit.yaml."""

import json
from dataclasses import dataclass, field

from msgspec import Struct

from grader.config import Assignment
from grader.config.yaml_reader import YamlDocument
from grader.report.formatting import pluralize


class _AuditFile(Struct, frozen=True, forbid_unknown_fields=True):
    accept: dict[str, str] = {}  # The reason, by the finding's key.


@dataclass
class Section:
    title: str
    summary: str = ""
    details: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass
class Audit:
    assignment: str
    sections: list[Section] = field(default_factory=list)
    mutant_count: int = 0
    killed_mutant_count: int = 0

    @property
    def problems(self) -> list[str]:
        return [problem for section in self.sections for problem in section.problems]

    @property
    def fit(self) -> bool:
        return not self.problems

    def text(self) -> str:
        lines = [self.assignment]
        for section in self.sections:
            lines.append(f"  {'FAIL' if section.problems else 'ok  '}  {section.title}: {section.summary}")
            notes = [*section.details, *(f"- {problem}" for problem in section.problems)]
            lines += ["        " + note.replace("\n", "\n          ") for note in notes]
        verdict = (
            "fit to release."
            if self.fit
            else f"not fit to release: {pluralize(len(self.problems), 'problem')}."
        )
        return "\n".join([*lines, f"{self.assignment} is {verdict}"])


class AcceptedFindings:
    def __init__(self, assignment: Assignment) -> None:
        self.label = f"assignments/{assignment.id}/audit.yaml"
        path = assignment.directory / "audit.yaml"
        self._reasons = (
            YamlDocument(path, self.label, _AuditFile).get_value().accept if path.is_file() else {}
        )
        self._used_keys: set[str] = set()

    def get_reason(self, key: str) -> str | None:
        self._used_keys.add(key)
        return self._reasons.get(key)

    def format_entry(self, key: str) -> str:
        return f"{json.dumps(key, ensure_ascii=False)}: your reason"

    def report_problem(self, section: Section, key: str, problem: str) -> None:
        """Add `problem` to `section`, or only a detail line if audit.yaml accepts `key`."""
        if reason := self.get_reason(key):
            section.details.append(f"accepted: {key} ({reason})")
        else:
            advice = f"If the task means this, add under `accept:` in {self.label}:  {self.format_entry(key)}"
            section.problems.append(f"{problem}\n{advice}")

    def list_unused_keys(self) -> list[str]:
        return [key for key in self._reasons if key not in self._used_keys]
