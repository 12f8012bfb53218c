"""Verify a handout before it is written."""

import ast
import html
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.authoring.files import write_files
from grader.authoring.handout import starters
from grader.config import Assignment
from grader.execution.check_selection import get_test_file
from grader.grading.pool import Grader
from grader.grading.requests import AssignmentOutline
from grader.models.errors import GraderError
from grader.models.submission import Submission
from grader.selfcheck import ENGINE_DIRECTORY_NAME, RECORDING_FILE_NAME

_MIN_LINE_LENGTH = 12  # Without whitespace.
_MIN_SIGNIFICANT_NODES = 12  # A smaller statement, such as `return w, losses`, gives nothing away.


def verify_no_leaks(assignment: Assignment, outline: AssignmentOutline, files: dict[str, bytes]) -> None:
    data = assignment.rubric.data
    hidden_files = {get_test_file(check.id) for check in outline.checks if not check.public}
    paths = [assignment.data_directory / name for name in data.grading + data.judge]
    paths += [assignment.checks_directory / name for name in hidden_files]
    paths += [assignment.directory / "mistakes.py", assignment.directory / "alternatives.py"]
    secrets = [("the course's secret seed", assignment.seed.encode())]
    secrets += [(path.name, path.read_bytes().strip()) for path in paths if path.is_file()]
    texts = {name: _remove_whitespace(_decode_file(name, content)) for name, content in files.items()}
    all_text = b" ".join(texts.values())  # One search for each secret, however many files there are.
    leaks = [
        f"{name} contains {description}."
        for description, content in secrets
        if len(content) > 7 and (secret := _remove_whitespace(content)) in all_text
        for name, text in texts.items()
        if secret in text
    ]
    code_pairs = starters.read_code_pairs(assignment)
    for function, statements in (entry for pair in code_pairs for entry in _iter_solution_statements(*pair)):
        leaks += [
            f"{name} contains the reference's `{function}`."
            for name, text in texts.items()
            if all(statement in text for statement in statements)
        ]
    leaks += [leak for source, _ in code_pairs for leak in _find_recorded_lines(source, texts)]
    leaks += starters.find_marked_secrets(assignment)
    if leaks:
        raise GraderError(
            "\n".join(["The handout would give something away, so it was not written.", *leaks])
        )


def _remove_whitespace(text: bytes) -> bytes:
    return b"".join(text.split())


def _decode_file(name: str, content: bytes) -> bytes:
    """Return the text that a student can read in the file, without JSON or HTML escapes."""
    if name.endswith(".ipynb"):
        return "\n".join("".join(cell["source"]) for cell in json.loads(content)["cells"]).encode()
    if name.endswith(".html"):
        return html.unescape(re.sub(r"<[^>]*>", "", content.decode())).encode()
    return content  # Pickle and msgpack store text as UTF-8.


def _find_recorded_lines(source: str, texts: dict[str, bytes]) -> Iterator[str]:
    """Yield an error for each line of the reference that is in the recording and in no other file."""
    recording_name = f"{ENGINE_DIRECTORY_NAME}/{RECORDING_FILE_NAME}"
    for number, line in enumerate(source.splitlines(), 1):
        code = _remove_whitespace(line.encode())
        is_recorded = len(code) >= _MIN_LINE_LENGTH and code in texts[recording_name]
        if is_recorded and sum(code in text for text in texts.values()) == 1:
            yield f"{recording_name} contains line {number} of the reference."


def _iter_solution_statements(source: str, starter_code: str) -> Iterator[tuple[str, list[bytes]]]:
    """Yield each function of the reference's `source`, with its significant statements that are not in
    `starter_code`.
    """
    starter_source = _remove_whitespace(starter_code.encode())
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef):
            significant_statements = [
                statement
                for statement in node.body
                if len(list(ast.walk(statement))) >= _MIN_SIGNIFICANT_NODES
            ]
            lines = [
                _remove_whitespace((ast.get_source_segment(source, s) or "").encode())
                for s in significant_statements
            ]
            if lines := [line for line in lines if line not in starter_source]:
                yield node.name, lines


def verify_starter_is_unsolved(grader: Grader, starter_files: dict[str, bytes]) -> None:
    """Raise GraderError if a package's modules, which may be given whole, answer a question in full."""
    tracks = grader.assignment.rubric.tracks or [None]
    results = [grader.grade(Submission("starter", starter_files, track)) for track in tracks]
    questions = [question for result in results for question in result.questions]
    if solved_ids := [q.id for q in questions if q.score and q.score >= q.max_score]:
        raise GraderError(
            f"The starter earns full marks for '{solved_ids[0]}', so the handout was not written. Put "
            "`# BEGIN SOLUTION` and `# END SOLUTION` around what students write for it."
        )


def verify_reference_passes(assignment: Assignment, files: dict[str, bytes]) -> None:
    notebooks = assignment.reference_notebooks
    reference = notebooks[0].parent if notebooks else assignment.reference_directory or assignment.reference
    if not reference.exists():
        return
    with TemporaryDirectory(prefix="numgrade-handout-") as directory:
        write_files(Path(directory), files)
        for name, labels in assignment.rubric.prediction_files.items():
            shutil.copyfile(assignment.data_directory / labels, Path(directory, name))
        command = [sys.executable, "-B", str(Path(directory, "check.py")), "--file", str(reference)]
        run = partial(subprocess.run, capture_output=True, encoding="utf-8", errors="replace", check=False)
        process = run(command)
        if process.returncode and not (
            assignment.rubric.imported_from and _earns_credit(run([*command, "--json"]).stdout)
        ):
            raise GraderError(
                f"The reference does not pass the handout's own check.py.\n{process.stdout}{process.stderr}"
            )


def _earns_credit(result_json: str) -> bool:
    """Return whether no check fails. An imported test may give even the solution only partial credit."""
    try:
        verdicts = {check["verdict"] for q in json.loads(result_json)["questions"] for check in q["checks"]}
    except ValueError:
        return False
    return "partial" in verdicts and verdicts <= {"passed", "partial"}
