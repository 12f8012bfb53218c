"""The handout: what students get, with which they check their work offline."""

import io
import pickle
import shutil
import zipfile
from collections.abc import Collection
from pathlib import Path
from string import Template

from msgspec.structs import replace

from grader import report
from grader.authoring.audit import Audit, audit
from grader.authoring.files import write_files
from grader.authoring.handout import contents, starters, verification
from grader.authoring.handout.recorder import record_handout
from grader.config import Assignment
from grader.config.policies import Attempts
from grader.config.rubric import Data, Question, Rubric
from grader.grading.pool import Grader
from grader.models.errors import GraderError
from grader.selfcheck import ENGINE_DIRECTORY_NAME, RECORDING_FILE_NAME

__all__ = ["build_handout_files", "build_handout_zip", "release"]


def release(assignment: Assignment, out: Path) -> tuple[Path, Path, Audit]:
    """Audit `assignment` and write its handout under `out`. Return the directory, the zip and the audit."""
    directory, archive = out / assignment.id, out / f"{assignment.id}.zip"
    if (
        directory.exists()
        and any(directory.iterdir())
        and not (directory / ENGINE_DIRECTORY_NAME / RECORDING_FILE_NAME).is_file()
    ):
        raise GraderError(f"{directory} exists and is not an earlier handout. Choose another --out.")
    audit_result = _require_audit(assignment)
    files = build_handout_files(assignment)
    shutil.rmtree(directory / ENGINE_DIRECTORY_NAME, ignore_errors=True)
    for path in assignment.data_directory.rglob("*"):  # An earlier release may have one that is now secret.
        if path.is_file():
            (directory / path.relative_to(assignment.data_directory)).unlink(missing_ok=True)
    write_files(directory, files)
    archive.write_bytes(_create_zip(assignment, files))
    return directory, archive, audit_result


def build_handout_zip(assignment: Assignment) -> bytes:
    _require_audit(assignment)
    return _create_zip(assignment, build_handout_files(assignment))


def _require_audit(assignment: Assignment) -> Audit:
    audit_result = audit(assignment)
    if not audit_result.fit:
        raise GraderError(f"{audit_result.text()}\nNothing was released.")
    return audit_result


def build_handout_files(assignment: Assignment) -> dict[str, bytes]:
    """Return the handout's files by path, after verifying that they leak no secret and accept the
    reference.
    """
    with Grader(assignment, jobs=1, trusted=True) as grader:
        outline = grader.prepare()
        if outline.hold_reason:
            raise GraderError(outline.hold_reason)
        recording, reference_check_ids = grader.run(record_handout)
        checks = contents.collect_public_code(assignment, outline, reference_check_ids)
        starter_files = starters.build_starters(assignment)
        if assignment.reference_directory:
            verification.verify_starter_is_unsolved(grader, starter_files)
    assignment_files = {
        "README.md": _render_template(
            "README.md.in",
            title=assignment.rubric.title,
            starters=_describe_starters(starter_files),
            notebook_advice=""
            if assignment.reference_directory
            else ", or run the last cell of the notebook",
        ),
        "task.html": report.task_page(assignment).encode(),
        **starter_files,
        **assignment.read_data_files(grading=False),
        **{
            f"{ENGINE_DIRECTORY_NAME}/assignments/{assignment.id}/{name}": data
            for name, data in checks.items()
        },
        f"{ENGINE_DIRECTORY_NAME}/{RECORDING_FILE_NAME}": pickle.dumps(
            (assignment.id, _make_public_rubric(assignment.rubric), recording), protocol=5
        ),
    }
    engine_files, libraries = contents.collect_engine_files(assignment, checks)
    script = _render_template(
        "check.py.in",
        first_question=ascii(next(iter(assignment.rubric.questions)))[1:-1],
        libraries=list(libraries),
        directory=ENGINE_DIRECTORY_NAME,
    )
    files = {
        **assignment_files,
        "check.py": script,
        "requirements.txt": "".join(f"{line}\n" for line in libraries.values()).encode(),
        **{f"{ENGINE_DIRECTORY_NAME}/{name}": data for name, data in engine_files.items()},
    }
    verification.verify_no_leaks(assignment, outline, files)
    verification.verify_reference_passes(assignment, files)
    return files


def _render_template(name: str, **values: object) -> bytes:
    return Template(Path(__file__).with_name(name).read_text(encoding="utf-8")).substitute(values).encode()


def _describe_starters(names: Collection[str]) -> str:
    """List the starter files `names`. A script and a notebook with one stem are alternatives."""
    names = dict.fromkeys("".join(name.partition("/")[:2]) for name in names)  # A package is listed once.
    are_alternatives = len({Path(name).with_suffix("") for name in names}) == 1
    return (" or " if are_alternatives else " and ").join(f"`{name}`" for name in names)


def _make_public_rubric(rubric: Rubric) -> Rubric:
    def make_public_question(question: Question) -> Question:
        inputs = question.inputs and replace(question.inputs, draws=0, cases=())
        if inputs and not inputs.public_draws:  # Then they describe hidden checks only.
            inputs = replace(inputs, arguments={}, sizes={})
        return replace(question, checks=(), inputs=inputs)

    largest_track = max(
        rubric.tracks, key=lambda track: len(rubric.get_points_by_question(track)), default=None
    )
    return replace(
        rubric,
        questions={key: make_public_question(question) for key, question in rubric.questions.items()},
        data=Data(students=rubric.data.students),
        default_track=rubric.default_track or largest_track,
        late=None,  # Extensions name students.
        attempts=Attempts(),
        cell_seed=None if rubric.cell_seed and rubric.cell_seed.variable else rubric.cell_seed,
    )


def _create_zip(assignment: Assignment, files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(f"{assignment.id}/{name}", data)
    return buffer.getvalue()
