"""Records, inside a judge, every answer that a handout's public checks will need."""

import io
import pickle
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
from msgspec import structs

from grader.config import Assignment
from grader.diagnosis.argument_misuse import generate_variations
from grader.diagnosis.known_mistakes import CustomProbe
from grader.diagnosis.probes import REFERENCE_ID, Probe
from grader.execution.call_log import is_name_or_member
from grader.execution.check_runner import run_check
from grader.execution.check_selection import Check, get_test_file, get_tolerances
from grader.execution.comparison import active_tolerances
from grader.execution.fixtures import CheckRun, get_current_run
from grader.execution.session import LocalSession, Session
from grader.execution.shared.job_files import select_job_files
from grader.grading import course_modules
from grader.grading.context import GradingContext
from grader.grading.reference_package import ModuleLayout, describe_layout
from grader.grading.reference_twin import ReferenceTwin, TwinSession
from grader.models.errors import CourseError
from grader.models.result import Location
from grader.rpc import codec
from grader.rpc.messages import Reply, Request
from grader.selfcheck.recording import RecordedReference, RecordedRng, Recording


class _SourceFreePickler(pickle.Pickler):
    """Writes each `Location` as None, since its `text` is a line of the reference or of mistakes.py."""

    def reducer_override(self, value: object) -> Any:
        return (type(None), ()) if isinstance(value, Location) else NotImplemented


class _RecordingSession(LocalSession):
    """A reference session that appends each request and reply to `recording`."""

    def __init__(self, namespace: Mapping[str, object], recording: Recording) -> None:
        super().__init__(namespace)
        self.summary = RecordedReference.summary  # So that checks ask the same of both.
        self._exchanges = recording.exchanges
        self.labels: dict[str, set[str]] = {}  # The dotted names that each check has used, by its id.

    def send_request(self, request: Request) -> Reply:
        reply = super().send_request(request)
        check_id = get_current_run().check.id
        self.labels.setdefault(check_id, set()).update(call.call_record.label for call in self.calls[-1:])
        exchanges = self._exchanges.setdefault(check_id, [])
        if (request, reply) not in exchanges:
            exchanges.append((request, reply))
        return reply


class _PerturbedSession(LocalSession):
    """A reference session with perturbed results, to detect a check that forwards student results to the
    reference.
    """

    def __init__(self, namespace: Mapping[str, object], perturb: Callable[[Any], Any]) -> None:
        super().__init__(namespace)
        self._perturb = perturb

    def send_request(self, request: Request) -> Reply:
        reply = super().send_request(request)
        if reply.kind != "value" or request.operation not in ("call", "get") or not reply.value:
            return reply
        return structs.replace(
            reply, value=codec.encode(self._perturb_recursively(codec.decode(reply.value)))
        )

    def _perturb_recursively(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(self._perturb_recursively, value))
        is_numeric = (
            isinstance(value, int | float | np.number | np.ndarray) and np.asarray(value).dtype.kind in "iuf"
        )
        return self._perturb(value) if is_numeric else value


def _perturb_last_digits(value: Any) -> Any:
    return value * (1 + 1e-9) if np.asarray(value).dtype.kind == "f" else value


def _perturb_order(value: Any) -> Any:
    return np.roll(value, 1) if np.ndim(value) else value + 1


def record_handout(context: GradingContext) -> tuple[bytes, list[str]]:
    """Return the pickled Recording, and the ids of the checks that use the reference."""
    questions = {key: [c for c in checks if c.public] for key, checks in context.suite.questions.items()}
    hidden_check_counts = {
        key: len(checks) - len(questions[key]) for key, checks in context.suite.questions.items()
    }
    public_checks = [check for checks in questions.values() for check in checks]
    if not (public_checks or context.assignment.rubric.imported_from):
        raise CourseError(
            f"{context.assignment.format_location('questions')}: no question has `public` checks to hand out."
        )
    baseline = context.baseline
    # The value of a graded variable is the solution itself.
    calls = {
        check.id: [
            call._replace(reply=None)
            for call in baseline.calls.get(check.id, ())
            if call.sequence and call.sequence[0].path[0] not in baseline.plan.variables
        ]
        for check in public_checks
    }
    plan = baseline.plan
    if plan.replay and plan.replay.seed_variable:  # Its value is secret, and the starter assigns another.
        plan = structs.replace(plan, replay=structs.replace(plan.replay, seed=None, seed_variable=""))
    public_baseline = replace(
        baseline,
        plan=plan,
        calls=calls,
        labels_by_check={key: baseline.labels_by_check[key] for key in calls},
        in_place_checks=baseline.in_place_checks & calls.keys(),
        plain_checks=baseline.plain_checks & calls.keys(),
        operators={key: operations for key, operations in baseline.operators.items() if key in calls},
        reference_names=baseline.reference_names and frozenset(baseline.plan.names),
        shared=baseline.shared.select_checks(calls),
        cache=None,
        warnings=[],
        nondeterministic_names=set(baseline.nondeterministic_names),
    )
    recording = Recording(questions, hidden_check_counts, public_baseline)
    if context.reference_module and context.assignment.reference_directory:
        recording.layout = _describe_public_layout(
            context.assignment, context.reference_module, public_checks
        )
    _reject_reference_use(context.assignment, [check for check in public_checks if check.shared])
    if context.reference_module:
        with course_modules.suppress_output():
            _record_checks(context, recording, [check for check in public_checks if not check.shared])
            _record_diagnosis(context, recording)
    buffer = io.BytesIO()
    _SourceFreePickler(buffer, protocol=5).dump(recording)
    return buffer.getvalue(), list(recording.exchanges)


def _describe_public_layout(assignment: Assignment, package: ModuleType, checks: list[Check]) -> ModuleLayout:
    """Return the layout of the reference `package`, with only the names that the public `checks` mention."""
    test_files = {get_test_file(check.id) for check in checks}
    job_files = select_job_files(assignment, test_files, public=True).contents
    sources = (text for name, text in job_files.items() if name.startswith("assignments/"))
    identifiers = set(re.findall(r"\w+", b"\n".join(sources).decode(errors="replace")))
    return {
        import_name: (prefix, [name for name in names if name in identifiers])
        for import_name, (prefix, names) in describe_layout(package, assignment.package_name).items()
    }


def _reject_reference_use(assignment: Assignment, shared_checks: list[Check]) -> None:
    """Raise CourseError if one of `shared_checks` uses the reference, whose objects cannot be recorded."""
    for check in {get_test_file(check.id): check for check in shared_checks}.values():
        if select_job_files(assignment, [get_test_file(check.id)], public=True).has_reference:
            raise CourseError(
                f"{assignment.format_location('questions', check.question, 'public')}: "
                f"{get_test_file(check.id)} uses the reference, which a handout cannot give to a check with "
                "`isolation: shared`. Compare with literal values, or use `isolation: separate`."
            )


def _record_checks(context: GradingContext, recording: Recording, public_checks: list[Check]) -> None:
    assert context.reference_module
    names = vars(context.reference_module)
    reference = _RecordingSession(names, recording)

    def record_check(check: Check, student: Session, reference: Session) -> Any:
        def make_rng(check: Check, seed: int) -> RecordedRng:
            return RecordedRng(recording.draws.setdefault(check.id, []), seed)

        run = CheckRun(
            check,
            context.baseline.configure_session(student),
            reference,
            "",
            context.assignment.data_directory,
            make_rng,
        )
        return run_check(context.suite, run, write_back=check.id in context.baseline.in_place_checks)

    def make_error(check: Check, reason: str) -> CourseError:
        location = context.assignment.format_location("questions", check.question, "public")
        return CourseError(f"{location}: {check.id} cannot be recorded for the handout: {reason}")

    correct_session = TwinSession(ReferenceTwin(context.assignment, context.reference_module))
    graded_names = {
        name for question_names in context.baseline.names_by_question.values() for name in question_names
    }
    for check in public_checks:
        if error := record_check(check, correct_session, reference).error:
            raise make_error(check, f"{error}. Draw plain data from `rng`, and pass only that.")
    context.suite.teardown_fixtures()
    # A check may take another path after a wrong answer, and ask the reference something else.
    for mistake in context.mistakes:
        mistake_session = LocalSession(course_modules.apply_mistake(context.reference_module, mistake))
        for check in public_checks:
            if any(
                is_name_or_member(mistake.name, name)
                for name in context.baseline.names_by_question[check.question]
            ):
                record_check(check, mistake_session, reference)
        context.suite.teardown_fixtures()
    for check in public_checks:
        if leaked_variables := [
            name
            for label in reference.labels.get(check.id, ())
            if (root := label.partition(".")[0]) in graded_names and root in context.baseline.plan.variables
            if (name := _find_variable(context.reference_module, label))
        ]:
            raise make_error(
                check,
                f"students could read the answer, `reference.{min(leaked_variables)}`. "
                "Make the check hidden, or test only the answer's form.",
            )
    for perturb in (_perturb_last_digits, _perturb_order):
        perturbed_session = _PerturbedSession(names, perturb)
        for check in public_checks:
            if (
                record_check(check, perturbed_session, RecordedReference(recording, rtol=0)).verdict
                == "not_run"
            ):
                raise make_error(
                    check, "what it asks the reference depends on the student's answer. Make it hidden."
                )
        context.suite.teardown_fixtures()


def _find_variable(module: ModuleType, label: str) -> str:
    """Return the prefix of `label` that names a variable of `module` or a submodule, or an empty string."""
    name, _, rest = label.partition(".")
    if isinstance(value := vars(module).get(name), ModuleType):
        return f"{name}.{variable}" if rest and (variable := _find_variable(value, rest)) else ""
    return "" if callable(value) else name


def _record_diagnosis(context: GradingContext, recording: Recording) -> None:
    answer_key, baseline = context.diagnosis.answer_key, recording.baseline
    public_probes = {
        CustomProbe(i)
        for i, function in enumerate(answer_key.registry.functions)
        if function.__module__ == "feedback"
    }
    required_probes: list[tuple[int, Probe]] = []
    for question, graded_names in baseline.names_by_question.items():
        active_tolerances.set(
            get_tolerances(context.assignment, context.assignment.rubric.questions[question])
        )
        required_probes += [
            (REFERENCE_ID, spec.probe)
            for spec in answer_key.registry.plots.get(question, ())
            if spec.probe in public_probes
        ]
        mistakes = [
            mistake
            for mistake in context.mistakes
            if any(is_name_or_member(mistake.name, name) for name in graded_names)
        ]
        for name in dict.fromkeys([*graded_names, *(mistake.name for mistake in mistakes)]):
            top_level_name, custom_probes = name.partition(".")[0], answer_key.registry.probes.get(name, [])
            if top_level_name in baseline.plan.variables or not public_probes.issuperset(custom_probes):
                baseline.nondeterministic_names.add(top_level_name)  # Nothing is then diagnosed.
                continue
            probes = [*custom_probes, *_iter_public_probes(context, recording, question, name)]
            related_mistakes = [mistake for mistake in mistakes if mistake.name == name]
            recording.mistakes += [mistake._replace(function=None) for mistake in related_mistakes]
            required_probes += [
                (solution_id, probe)
                for probe in probes
                for solution_id in (REFERENCE_ID, *(m.number for m in related_mistakes))
            ]
            parameters = tuple(baseline.parameters.get(name, ()))
            required_probes += [
                (REFERENCE_ID, trial)
                for probe in probes
                for _, trial in generate_variations(probe, parameters)
            ]
    recording.mistakes = list(dict.fromkeys(recording.mistakes))
    recording.probe_results = {entry: answer_key.get_reply(*entry) for entry in required_probes}


def _iter_public_probes(
    context: GradingContext, recording: Recording, question: str, name: str
) -> Iterator[Probe]:
    for check in recording.questions[question]:
        calls = recording.baseline.calls[check.id]
        yield from (
            call.sequence
            for call in calls
            if call.is_plain_data and any(s.targets_name(name) for s in call.sequence)
        )
    for extreme in (False, True):
        recording.examples[name, extreme] = context.diagnosis.examples.get_examples(
            question, name, extreme=extreme
        )
        yield from recording.examples[name, extreme]
