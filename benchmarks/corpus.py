"""Turns a corpus of real submissions into a course, and grades a directory of them.

A corpus has the layout of the Refactory data set: `question_N/code/{reference,correct,wrong}/*.py`, an
optional `code/global.py` that precedes each program, and calls with their results in `ans/`. A question with
a `rubric.yaml` is graded by that, and by its optional `checks/`, instead of by `ans/`.
"""

import argparse
import random
import shutil
from pathlib import Path

from grader import Grader, load_course, read_submission
from grader.grading.judge import grade_submission
from grader.grading.options import GradingOptions

_CHECK = """
@pytest.mark.parametrize(("call", "expected"), {cases!r})
def test_{name}(student, call, expected):
    assert eval(call, globals() | {{"{name}": student.{name}}}) == eval(expected)
"""


def read_program(question_directory: Path, path: Path) -> bytes:
    prelude = question_directory / "code" / "global.py"
    return (prelude.read_bytes() + b"\n" if prelude.is_file() else b"") + path.read_bytes()


def sample_programs(question_directory: Path, label: str, size: int, seed: int) -> list[Path]:
    """Return up to `size` of the programs with `label`, which is "correct" or "wrong"."""
    paths = sorted((question_directory / "code" / label).glob("*.py"))
    return sorted(random.Random(seed).sample(paths, min(size, len(paths))))


def write_assignment(question_directory: Path, course_directory: Path, seed: int = 0) -> None:
    """Add an assignment with only hidden checks and no mistakes.py. Its id is the directory's name."""
    assignment_directory = course_directory / "assignments" / question_directory.name
    (assignment_directory / "checks").mkdir(parents=True)
    (course_directory / "reference").mkdir(exist_ok=True)
    (course_directory / "course.yaml").write_text(f"title: Corpus\nseed: {'5eed' * 8}{seed}\n")
    reference = read_program(question_directory, question_directory / "code" / "reference" / "reference.py")
    (course_directory / "reference" / f"{question_directory.name}.py").write_bytes(reference)
    if (question_directory / "rubric.yaml").is_file():
        shutil.copy(question_directory / "rubric.yaml", assignment_directory)
        for path in question_directory.glob("checks/*.py"):
            shutil.copy(path, assignment_directory / "checks")
        return
    cases: dict[str, list[tuple[str, str]]] = {}
    for path in sorted((question_directory / "ans").glob("input_*.txt")):
        call, expected = path.read_text(), path.with_name(path.name.replace("input", "output")).read_text()
        cases.setdefault(call.partition("(")[0].strip(), []).append((call.strip(), expected.strip()))
    prelude = question_directory / "code" / "global.py"
    checks = ["import pytest", prelude.read_text() if prelude.is_file() else ""]
    checks += [_CHECK.format(name=name, cases=function_cases) for name, function_cases in cases.items()]
    (assignment_directory / "checks" / "test_calls.py").write_text("\n".join(checks))
    questions = "".join(f"  {name}: {{points: 1, checks: 'test_calls.py::test_{name}'}}\n" for name in cases)
    rubric = f"title: {question_directory.name}\nlimits: {{cpu_seconds: 0.2}}\nquestions:\n{questions}"
    (assignment_directory / "rubric.yaml").write_text(rubric)


def main() -> None:
    """Grade each `COURSE/DIRECTORY/ASSIGNMENT/*.py` in one judge, and write its result beside it."""
    parser = argparse.ArgumentParser()
    parser.add_argument("course", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--no-search", action="store_true")
    arguments = parser.parse_args()
    options = GradingOptions(searches_for_fixes=not arguments.no_search)
    with Grader(load_course(arguments.course).assignment(arguments.directory.name), jobs=1) as grader:
        for path in sorted(arguments.directory.glob("*.py")):
            result = grader.run(grade_submission, read_submission(path), options)
            path.with_suffix(".json").write_bytes(result.to_json())


if __name__ == "__main__":
    main()
