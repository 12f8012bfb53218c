"""What is fixed for an assignment while its submissions are graded."""

import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from grader.config import Assignment
from grader.diagnosis.baseline import Baseline, runs_all_statements
from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.examples import ExampleGenerator
from grader.diagnosis.known_mistakes import FeedbackRegistry, Mistake
from grader.diagnosis.probes import REFERENCE_ID, AnswerKey
from grader.execution.check_cache import CheckCache
from grader.execution.check_selection import Check
from grader.execution.fixtures import RngFactory, make_seeded_rng
from grader.execution.module_state import ModuleSnapshot
from grader.execution.session import LocalSession, Session
from grader.execution.suite import SharedCollection, Suite, collect_checks
from grader.grading import course_modules, follow_through
from grader.grading.reference_package import ModuleLayout
from grader.grading.reference_run import run_reference
from grader.grading.replay_state import watch_replay_state
from grader.grading.shared_checks import collect_shared_checks
from grader.sandbox.launcher import Launcher


@dataclass(frozen=True, eq=False)
class LoadedAssignment:
    """The course's code, imported into this process, before any check has run."""

    assignment: Assignment
    suite: Suite
    reference_module: types.ModuleType | None
    registry: FeedbackRegistry
    snapshot: ModuleSnapshot
    has_untracked_changes: Callable[[], bool]  # Whether state outside `snapshot` may have changed.
    launcher: Launcher | None

    def needs_restart(self) -> bool:
        """Return whether the checks' state may differ from what the first submission saw."""
        return self.has_untracked_changes() or self.suite.ran_protocol or self.snapshot.has_changed()


@dataclass(frozen=True, eq=False)
class GradingContext:
    """A loaded assignment with the results of its reference run."""

    loaded: LoadedAssignment
    baseline: Baseline
    reference: Session | None
    diagnosis: DiagnosisContext
    replacements_by_name: Mapping[str, follow_through.CoercingWrapper | bytes]  # For follow-through.
    make_rng: RngFactory = make_seeded_rng
    check_cache: CheckCache | None = None

    @property
    def assignment(self) -> Assignment:
        return self.loaded.assignment

    @property
    def suite(self) -> Suite:
        return self.loaded.suite

    @property
    def reference_module(self) -> types.ModuleType | None:
        return self.loaded.reference_module

    @property
    def mistakes(self) -> list[Mistake]:
        return self.loaded.registry.mistakes


def with_loaded_assignment[T](
    assignment: Assignment,
    launcher: Launcher | None,
    callback: Callable[[LoadedAssignment], T],
    questions: dict[str, list[Check]] | None = None,
    layout: ModuleLayout | None = None,
) -> T:
    """Load `assignment` into this process and return `callback(loaded)`.

    A handout, which has no reference, supplies `questions` and `layout`.
    """
    with course_modules.assignment_environment(assignment, layout) as module:

        def run_callback(suite: Suite) -> T:
            registry = course_modules.load_feedback_registry(assignment)
            # A notebook has too many variables to snapshot.
            is_complete = module is None or not runs_all_statements(assignment, module)
            modules = [*suite.get_modules(), *([module] if module and is_complete else [])]
            snapshot = ModuleSnapshot(modules, suite.get_parameter_values())
            has_changes = watch_replay_state(assignment, suite, module) or (lambda: not is_complete)
            return callback(
                LoadedAssignment(assignment, suite, module, registry, snapshot, has_changes, launcher)
            )

        shared = (
            SharedCollection.from_questions(questions)
            if questions
            else collect_shared_checks(assignment, module, launcher)
        )
        return collect_checks(assignment, run_callback, questions, shared)


def build_context(loaded: LoadedAssignment, baseline: Baseline) -> GradingContext:
    """Return the context for `baseline`, which another judge process may have computed."""
    assignment, module = loaded.assignment, loaded.reference_module
    course_modules.restore_working_directory(assignment)
    reference = LocalSession(vars(module), cache=baseline.cache) if module else None

    def open_trusted_session(solution_id: int) -> Session | None:
        if module is None or solution_id == REFERENCE_ID:
            return reference
        return LocalSession(course_modules.apply_mistake(module, loaded.registry.mistakes[solution_id]))

    answer_key = AnswerKey(loaded.registry, open_trusted_session, assignment.rubric.limits.cpu_seconds)
    examples = ExampleGenerator(answer_key, baseline, loaded.suite.questions)
    replacements = {
        name: replacement
        for name in baseline.plan.names
        if assignment.rubric.follow_through
        and (replacement := follow_through.build_replacement(module, name, baseline)) is not None
    }
    diagnosis = DiagnosisContext(assignment, baseline, answer_key, examples)
    is_reference_pure = module is None or baseline.cache is not None
    is_cacheable = is_reference_pure and not baseline.plan.replay
    check_cache = CheckCache(assignment, loaded.needs_restart) if is_cacheable else None
    return GradingContext(loaded, baseline, reference, diagnosis, replacements, check_cache=check_cache)


def compute_context(loaded: LoadedAssignment, seed: str | None = None) -> GradingContext:
    """Run the checks on the reference, and return the context. `seed` overrides the course seed."""
    mistakes = loaded.registry.mistakes
    baseline = run_reference(
        loaded.assignment, loaded.suite, loaded.reference_module, mistakes, seed, loaded.launcher
    )
    return build_context(loaded, baseline)


@cache
def reseed_context(context: GradingContext, seed: str | None) -> GradingContext:
    """Return `context` with hidden inputs drawn from `seed`, or unchanged if `seed` is None."""
    return context if seed in (None, context.baseline.seed) else compute_context(context.loaded, seed)
