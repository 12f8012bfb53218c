"""The audit of an imported assignment, or of one whose reference is a directory.

Imported marks are to stay as they were, so weak checks are only advice.
"""

import contextlib
import json
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from grader.authoring.audit.findings import Audit, Section
from grader.authoring.audit.mutants import generate_mutants
from grader.authoring.package_starter import generate_package_starter
from grader.authoring.source import Solution
from grader.authoring.starter import generate_starter_script
from grader.config import Assignment
from grader.grading import judge
from grader.grading.context import GradingContext
from grader.grading.options import GradingOptions
from grader.grading.pool import Grader
from grader.loader.replay_cells import convert_to_python
from grader.models.errors import GraderError
from grader.models.result import Result
from grader.models.submission import Submission

_MAX_MUTANTS = 20
_DEADLINE_FACTOR = 8  # A mutant's wall time, as a multiple of the solution's.
_MUTATION_SECONDS = 60  # Fewer mutants are graded if the solution is slow.


def read_solution_files(assignment: Assignment) -> dict[str, bytes]:
    """Return the reference as a submission, with an empty file for each other that a check requires."""
    if not (assignment.reference.is_file() or assignment.reference_directory):
        return {path.name: path.read_bytes() for path in assignment.reference_notebooks}
    checks = (path.read_text("utf-8", "replace") for path in assignment.checks_directory.rglob("*.py"))
    required = {name: b"" for text in checks for name in find_required_files(text)}
    return required | assignment.read_reference_files()


def find_required_files(check_text: str) -> list[str]:
    """Return the file names in a check file that calls `check_submitted_files`."""
    if "check_submitted_files(" not in check_text:
        return []
    return re.findall(r"""["']([\w ./-]+\.[A-Za-z]\w{0,4})["']""", check_text)


def read_starter_files(assignment: Assignment) -> dict[str, bytes]:
    if assignment.reference_directory:
        return generate_package_starter(assignment)
    if assignment.reference.is_file():
        return {assignment.file_name: generate_starter_script(assignment).encode()}
    return {path.name: path.read_bytes() for path in assignment.starter_notebooks}


def audit_imported(assignment: Assignment, jobs: int | None) -> Audit:
    audit, assignment = Audit(assignment.id), _merge_tracks(assignment)
    solution = read_solution_files(assignment)
    with Grader(assignment, jobs=1, trusted=True) as grader:
        if not grader.prepare().hold_reason and not solution:
            audit.sections.append(Section("Reference", "there is none, so no check has been run"))
            return audit
        started = time.monotonic()
        result = grader.grade(Submission("solution", solution))
        seconds = time.monotonic() - started
        if problems := _list_failures(result):
            audit.sections.append(Section("Reference", "it does not pass its checks", problems=problems))
            return audit
        audit.sections.append(Section("Reference", f"it passes every check, and earns {result.score:g}"))
        starter = read_starter_files(assignment)
        starter_result = grader.grade(Submission("starter", starter))
    details = [f"{q.id}: {q.score:g} points" for q in starter_result.questions if q.score]
    if starter:
        summary = "advice: it earns marks" if details else "it earns nothing"
        audit.sections.append(Section("Starter", summary, details))
    audit.sections.append(_audit_mutants(assignment, solution, starter, seconds, jobs, audit))
    return audit


def _merge_tracks(assignment: Assignment) -> Assignment:
    """Return `assignment` without tracks, so that one submission is graded on every question."""
    questions = {
        key: replace(question, points=max(question.points.values()))
        if isinstance(question.points, dict)
        else question
        for key, question in assignment.rubric.questions.items()
    }
    rubric = replace(assignment.rubric, questions=questions, tracks=(), default_track=None)
    return replace(assignment, rubric=rubric)


def _list_failures(result: Result) -> list[str]:
    if result.status == "held" and result.staff:
        return [result.staff.held_reason]
    return [
        f"{check.staff.id}: {check.staff.message or check.message or check.error}"
        for question in result.questions
        for check in question.checks
        if check.verdict not in ("passed", "partial") and check.staff
    ]


def _audit_mutants(
    assignment: Assignment,
    solution: dict[str, bytes],
    starter: dict[str, bytes],
    seconds: float,
    jobs: int | None,
    audit: Audit,
) -> Section:
    """Grade an even sample of the mutants. Grading `solution` took `seconds`."""
    mutants = [
        (label, solution | {name: content})
        for name in solution
        if name in starter
        for label, content in _iter_mutants(name, solution[name], starter[name])
    ]
    count = min(len(mutants), _MAX_MUTANTS, max(2, int(_MUTATION_SECONDS / (1 + 2 * seconds))))
    sample = [mutants[index * len(mutants) // count] for index in range(count)]
    limit = min(assignment.rubric.limits.cpu_seconds, 1 + 2 * seconds)  # Some mutants never end.
    limits = replace(assignment.rubric.limits, cpu_seconds=limit, load_seconds=limit)
    submissions = [Submission(str(index), files) for index, (_, files) in enumerate(sample)]
    assignment = replace(assignment, rubric=replace(assignment.rubric, limits=limits))
    with Grader(assignment, jobs=jobs, trusted=True) as grader:
        full_score = grader.run(_compute_score, Submission("solution", solution), None)
        # The judge's time for a mutant that calls a check's function without end is outside `limits`.
        compute_score = partial(grader.run, _compute_score)
        with ThreadPoolExecutor(grader.jobs) as executor:
            scores = list(executor.map(compute_score, submissions, repeat(_DEADLINE_FACTOR * (1 + seconds))))
    survivors = [label for (label, _), score in zip(sample, scores, strict=True) if score == full_score]
    audit.mutant_count, audit.killed_mutant_count = count, count - len(survivors)
    summary = f"{count - len(survivors)} of {count} caught, in a sample of {len(mutants)}"
    return Section("Mutants", summary, [f"advice: survived: {label}" for label in survivors])


def _compute_score(context: GradingContext, submission: Submission, seconds: float | None) -> float | None:
    """Return the score of `submission`, without a diagnosis. Its checks time out after `seconds` in all."""
    options = GradingOptions(scores_only=True, deadline=seconds and time.monotonic() + seconds)
    return judge.grade_submission(context, submission, options).score


def _iter_mutants(name: str, content: bytes, starter: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield a label and the content of each copy of the file `name` with one edit in a student's line."""
    if not name.endswith(".ipynb"):
        for label, text in _mutate_code(content.decode(errors="replace"), set()):
            yield f"{name}, {label}", text.encode()
        return
    notebook = json.loads(content)
    starter_lines = {
        line.strip() for cell in json.loads(starter)["cells"] for line in "".join(cell["source"]).split("\n")
    }
    cells = notebook["cells"]
    for index, cell in enumerate(cells):
        code = convert_to_python("".join(cell["source"])) if cell["cell_type"] == "code" else ""
        if starter_lines.issuperset(map(str.strip, code.split("\n"))):
            continue
        for label, text in _mutate_code(code, starter_lines):
            mutated = [*cells[:index], cell | {"source": text}, *cells[index + 1 :]]
            stripped = [{key: entry[key] for key in ("cell_type", "metadata", "source")} for entry in mutated]
            yield f"{name}, cell {index + 1}, {label}", json.dumps({"cells": stripped}).encode()


def _mutate_code(code: str, starter_lines: set[str]) -> Iterator[tuple[str, str]]:
    with TemporaryDirectory() as directory, contextlib.suppress(GraderError):
        (path := Path(directory, "solution.py")).write_text(code, encoding="utf-8")
        solution = Solution(path)
        for mutant in generate_mutants(solution):
            if solution.text.split("\n")[mutant.line - 1].strip() not in starter_lines:
                yield f"line {mutant.line}: {mutant.mutated_line}", mutant.apply_edit(solution.text)
