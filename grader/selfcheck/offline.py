"""A grading context that works from a handout's recording."""

import dataclasses
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from grader.config.assignment import Assignment
from grader.config.policies import LatePolicy
from grader.models.errors import GraderError, format_suggestion
from grader.models.result import Result
from grader.selfcheck import ENGINE_DIRECTORY_NAME, RECORDING_FILE_NAME

if TYPE_CHECKING:
    from grader.grading.context import GradingContext, LoadedAssignment
    from grader.sandbox.launcher import Launcher
    from grader.selfcheck.recording import Recording


class _HandoutAssignment(Assignment, frozen=True):
    @property
    def data_directory(self) -> Path:
        return self.root.parent


class Handout:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        # The recording is unpickled later, as it needs numpy: the sandbox should be starting by then.
        assignment_id, rubric, self._pickled_recording = pickle.loads(
            (directory / ENGINE_DIRECTORY_NAME / RECORDING_FILE_NAME).read_bytes()
        )
        self.assignment = _HandoutAssignment(
            assignment_id, directory / ENGINE_DIRECTORY_NAME, rubric, "", None, LatePolicy(), {(): 1}
        )

    def run_with_context[T](
        self, launcher: "Launcher | None", callback: Callable[["GradingContext"], T]
    ) -> T:
        from grader.grading.context import build_context, with_loaded_assignment
        from grader.selfcheck.recording import RecordedReference, RecordedRng

        recording: Recording = pickle.loads(self._pickled_recording)
        self._recording = recording

        def run_callback(loaded: "LoadedAssignment") -> T:
            loaded.registry.mistakes = recording.mistakes
            context = dataclasses.replace(
                build_context(loaded, recording.baseline),
                reference=RecordedReference(recording),
                make_rng=lambda check, seed: RecordedRng(recording.draws.setdefault(check.id, []), seed),
            )
            context.diagnosis.answer_key.recorded_replies = recording.probe_results
            context.diagnosis.examples.cache = recording.examples
            return callback(context)

        return with_loaded_assignment(
            self.assignment, launcher, run_callback, recording.questions, recording.layout
        )

    def select_questions(
        self, requested_name: str | None, track: str | None
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the question ids to run and to show for `requested_name`.

        A question may depend on any earlier one.
        """
        rubric = self.assignment.rubric
        question_ids = list(rubric.get_points_by_question(rubric.resolve_track(track)))
        if requested_name is None:
            return tuple(question_ids), tuple(question_ids)
        question_by_name = {
            name: question_id
            for question_id in reversed(question_ids)
            for name in self._recording.baseline.names_by_question[question_id]
        }
        question_by_name |= {question_id: question_id for question_id in question_ids}
        if requested_name not in question_by_name:
            raise GraderError(
                f"There is no question '{requested_name}'. "
                f"{format_suggestion(requested_name, question_by_name)}"
            )
        requested_id = question_by_name[requested_name]
        return tuple(question_ids[: question_ids.index(requested_id) + 1]), (requested_id,)

    def filter_result(self, result: Result, questions_to_show: tuple[str, ...]) -> Result:
        if result.staff and result.status == "held":
            raise GraderError(result.staff.held_reason)
        return replace(
            result.for_student(),
            questions=tuple(question for question in result.questions if question.id in questions_to_show),
            hidden_checks_left=sum(self._recording.hidden_check_counts[key] for key in questions_to_show),
        )


def all_passed(result: Result) -> bool:
    return all(check.verdict == "passed" for question in result.questions for check in question.checks)
