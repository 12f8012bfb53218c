"""Audit steps that measure how sensitive the verdicts are to tolerances and seeds."""

from collections import defaultdict
from collections.abc import Mapping

from grader.authoring.audit.fairness import FLOAT32_REFERENCE_LABEL, REFERENCE_LABEL
from grader.authoring.audit.findings import Section
from grader.authoring.audit.trial_runner import TrialRunner, describe_first_failure
from grader.authoring.audit.trials import TrialOutcome

SMALL_ERROR_FACTOR = 1.01  # About what dividing by n - 1 for n does, with a hundred samples.
LARGE_ERROR_FACTOR = 7.0
# Arithmetic in float32 rounds many times, so one rounding must use only a small part of the tolerance.
MAX_ROUNDING_FRACTION = 0.2
_NON_FINITE_MARGIN = 1e100  # Margins above this stand for NaN and infinity.

Tolerance = tuple[str, float, float]  # A question, rtol and atol.


def audit_tolerances(runner: TrialRunner) -> Section:
    section = Section("Tolerances", "error as a multiple of the tolerance, which fails above 1")
    correct_margins = _collect_margins(runner, runner.correct_outcomes)
    incorrect_margins = _collect_margins(runner, runner.incorrect_outcomes)
    for tolerance, margins in correct_margins.items():
        question_id, rtol, atol = tolerance
        max_margin = max(margins.values())
        line = f"{question_id} (rtol {rtol:g}, atol {atol:g}): farthest right {max_margin:.2g}"
        if failing_margins := [
            (margin, name)
            for name, margin in incorrect_margins[tolerance].items()
            if 1 < margin < _NON_FINITE_MARGIN
        ]:
            line += ", nearest wrong {:.3g}: {}".format(*min(failing_margins))
        section.details.append(line)
        # Against an outside answer, the reference itself has an error.
        rounding_fraction = margins.get(FLOAT32_REFERENCE_LABEL, 0) - margins.get(REFERENCE_LABEL, 0)
        if MAX_ROUNDING_FRACTION < rounding_fraction <= 1:
            runner.accepted_findings.report_problem(
                section,
                f"{question_id} is tight",
                f"{runner.locate_question(question_id, 'tolerance')}: "
                f"the tolerance of '{question_id}' is too tight. One rounding to "
                f"float32 uses {rounding_fraction:.0%} of it, so right arithmetic can fail. "
                "Use at least rtol 1e-5.",
            )
    if not correct_margins:
        section.summary = "no margins, since no check uses `assert_close`"
    for question_id in _find_loose_tolerances(runner):
        runner.accepted_findings.report_problem(
            section,
            f"{question_id} is loose",
            f"{runner.locate_question(question_id, 'tolerance')}: "
            f"the tolerance of '{question_id}' is too loose. Answers that are "
            f"{SMALL_ERROR_FACTOR - 1:.0%} too large get full marks. Try rtol 1e-4 and a small atol.",
        )
    return section


def _collect_margins(
    runner: TrialRunner, outcomes: Mapping[str, TrialOutcome]
) -> dict[Tolerance, dict[str, float]]:
    """Return each solution's largest margin under each tolerance."""
    margins_by_tolerance: dict[Tolerance, dict[str, float]] = defaultdict(dict)
    for name, outcome in outcomes.items():
        for check in outcome.checks:
            if check.weighted and check.margin is not None:
                margins = margins_by_tolerance[check.question, *runner.call_summary.tolerances[check.id]]
                margins[name] = max(margins.get(name, 0), check.margin)
    return margins_by_tolerance


def _find_loose_tolerances(runner: TrialRunner) -> list[str]:
    """Return the questions that accept SMALL_ERROR_FACTOR but reject LARGE_ERROR_FACTOR.

    A question that accepts both has integer or scale-invariant answers, or fails other audit steps.
    """
    if runner.solution is None:
        return []
    candidates = list(runner.questions)
    for factor, must_pass in ((SMALL_ERROR_FACTOR, True), (LARGE_ERROR_FACTOR, False)):
        trials = {
            question_id: runner.make_transformed_trial(factor, question_id) for question_id in candidates
        }
        candidates = [
            question_id
            for question_id, outcome in runner.run_trials(trials).items()
            if outcome.loses_points != must_pass
        ]
    return candidates


def audit_other_seeds(runner: TrialRunner, seed_count: int) -> Section:
    section = Section("Other seeds", f"the verdicts hold under {seed_count}" if seed_count else "none tried")
    unstable_verdicts = runner.find_unstable_verdicts(
        [f"audit {index} {runner.assignment.seed}" for index in range(seed_count)]
    )
    # Each is tried again alone, as a submission would be, in case the checks keep state.
    trials = {
        (index, seed): runner.expected_verdicts[index].trial._replace(seed=seed)
        for index, seed in unstable_verdicts
    }
    changed_outcomes: dict[tuple[str, str], list[TrialOutcome]] = defaultdict(list)
    for (index, _), outcome in runner.run_trials(trials).items():
        if not (expected := runner.expected_verdicts[index]).matches_outcome(outcome):
            changed_outcomes[expected.verdict, expected.name].append(outcome)
    for (verdict, name), (first_outcome, *other_outcomes) in changed_outcomes.items():
        if first_outcome.held_reason or verdict == "right":
            description = (
                f"fails. {describe_first_failure(first_outcome)} Keep the inputs away from "
                "where right answers differ."
            )
        elif verdict == "wrong":
            description = "gets full marks. Build inputs that always show it."
        else:
            description = (
                f"earns marks in {', '.join(first_outcome.credited_questions)}. "
                "Build inputs whose answer is never that."
            )
        section.problems.append(
            f"Under {len(other_outcomes) + 1} of {seed_count} other seeds, {name} {description}"
        )
        section.summary = "some verdicts depend on the seed"
    return section
