"""Audit steps that verify that correct solutions receive full marks."""

from msgspec.structs import replace

from grader.authoring.audit import solutions
from grader.authoring.audit.findings import Section
from grader.authoring.audit.trial_runner import TrialRunner, describe_first_failure, list_failed_questions
from grader.authoring.audit.trials import ExpectedVerdict, run_trial
from grader.grading.pool import Grader

CPU_HEADROOM_FACTOR = 10  # Minimum ratio of a CPU limit to the slowest correct solution's time.
REFERENCE_LABEL = "the reference"
FLOAT32_REFERENCE_LABEL = "the reference as float32"


def audit_reference(runner: TrialRunner) -> Section:
    section = Section("Reference")
    if runner.solution is None:
        section.summary = "there is none, so only alternatives.py can show that the checks can be passed"
        return section
    solution, summary, rubric = runner.solution, runner.call_summary, runner.assignment.rubric
    trials = {REFERENCE_LABEL: runner.make_trial(solution.text)}
    forms = [form for form in solutions.RESULT_FORMATS if form not in rubric.forbid]
    if not summary.graded_names:  # A script has no results to convert, and would only import pandas.
        forms = [form for form in forms if form != "pandas"]
    trials |= {f"{REFERENCE_LABEL} as {form}": runner.make_transformed_trial(form) for form in forms}
    outcomes = runner.run_trials({name: trial._replace(measure=True) for name, trial in trials.items()})
    runner.correct_outcomes |= outcomes
    if (reference_outcome := outcomes[REFERENCE_LABEL]).held_reason or reference_outcome.failures:
        section.summary = "it does not get full marks"
        advice = "It must keep the rules that students do: `forbid`, the limits, and the listed data files."
        section.problems.append(
            f"Handed in, the reference fails. {describe_first_failure(reference_outcome)}\n{advice}"
        )
        return section
    for form in forms:
        outcome = outcomes[f"{REFERENCE_LABEL} as {form}"]
        if outcome.held_reason:
            section.problems.append(f"With answers as {form}: {describe_first_failure(outcome)}")
        advice = "Compare with `assert_close`, or read the answer with `as_array`."
        if form == "float32":
            advice = "The tolerance is too tight: use at least rtol 1e-5."
        for question_id in list_failed_questions(outcome):
            problem = (
                f"{runner.locate_question(question_id)}: right answers as {form} fail. "
                f"{describe_first_failure(outcome, question_id)} {advice}"
            )
            runner.accepted_findings.report_problem(section, f"{question_id} as {form}", problem)
    for name in (REFERENCE_LABEL, FLOAT32_REFERENCE_LABEL):
        if not outcomes[name].failures:
            runner.expected_verdicts.append(ExpectedVerdict(name, "right", trials[name]))
    section.summary = (
        f"full marks{', but not in every form' if section.problems else ', also as ' + ', '.join(forms)}"
    )
    return section


def audit_alternatives(runner: TrialRunner) -> Section:
    sources = solutions.load_alternatives(runner.assignment)
    trials = {f"the alternative '{title}'": runner.make_trial(source) for title, source in sources.items()}
    outcomes = runner.run_trials({name: trial._replace(measure=True) for name, trial in trials.items()})
    runner.correct_outcomes |= outcomes
    section = Section("Alternatives")
    for name, outcome in outcomes.items():
        if outcome.held_reason or outcome.failures:
            advice = "If it is right, widen the tolerance or make the check accept it."
            section.problems.append(f"The checks fail {name}. {describe_first_failure(outcome)} {advice}")
        else:
            runner.expected_verdicts.append(ExpectedVerdict(name, "right", trials[name]))
    section.summary = f"{len(trials) - len(section.problems)} of {len(trials)} get full marks"
    if not trials:
        section.summary = "none. Other right solutions in alternatives.py would show that the checks are fair"
        if runner.solution is None:
            section.problems.append(
                "Nothing shows that the checks can be passed. Add a reference, or one there."
            )
    return section


def audit_cpu_limits(runner: TrialRunner) -> Section:
    section = Section("CPU limits", "nothing was measured")
    rubric = runner.assignment.rubric
    limit_usages = []
    for question_id in runner.questions:
        limit = rubric.questions[question_id].cpu_seconds or rubric.limits.cpu_seconds
        times = [
            (check.cpu_seconds, name, check.id)
            for name, outcome in runner.correct_outcomes.items()
            for check in outcome.checks
            if check.question == question_id and check.cpu_seconds is not None
        ]
        if not times:
            continue
        seconds, name, check_id = max(times)
        limit_usages.append((seconds / limit, seconds, limit, question_id))
        if seconds * CPU_HEADROOM_FACTOR > limit:
            section.problems.append(
                f"{runner.locate_question(question_id)}: "
                f"{name} takes {seconds:.2f} s of {limit:g} s in {check_id}. "
                f"Set `cpu_seconds: {seconds * CPU_HEADROOM_FACTOR * 1.5:.2g}`, or make the check smaller."
            )
    if limit_usages:
        _, seconds, limit, question_id = max(limit_usages)
        section.summary = f"the closest is '{question_id}', with {seconds:.3f} s of {limit:g} s"
    section.problems += _find_slow_statements(runner)
    return section


def _find_slow_statements(runner: TrialRunner) -> list[str]:
    if not runner.call_summary.run_all:
        return []
    assignment, rubric = runner.assignment, runner.assignment.rubric
    seconds = rubric.limits.load_seconds / CPU_HEADROOM_FACTOR
    stricter_assignment = replace(
        assignment, rubric=replace(rubric, limits=replace(rubric.limits, load_seconds=seconds))
    )
    with Grader(stricter_assignment, jobs=1, trusted=True) as grader:
        return [
            f"{assignment.format_location('limits', 'load_seconds')}: "
            f"a statement of {expected.name} needs over "
            f"{seconds:g} s. Raise `load_seconds`, or list slow imports under `preload`."
            for expected in runner.expected_verdicts
            if expected.verdict == "right" and grader.run(run_trial, expected.trial).failures
        ]


def audit_deprecations(runner: TrialRunner) -> Section:
    messages = runner.call_summary.deprecations
    section = Section("Deprecation warnings", str(len(messages) or "none"))
    for message in messages:
        problem = f"The reference or a check uses something that a library will drop: {message}"
        runner.accepted_findings.report_problem(section, f"deprecated: {message[:60].strip()}", problem)
    return section
