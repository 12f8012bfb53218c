"""Audit steps that verify that incorrect solutions lose points."""

from grader.authoring import starter
from grader.authoring.audit import solutions
from grader.authoring.audit.findings import Audit, Section
from grader.authoring.audit.mutants import Mutant, generate_mutants
from grader.authoring.audit.trial_runner import TrialRunner, describe_first_failure
from grader.authoring.audit.trials import ExpectedVerdict, Trial, TrialOutcome
from grader.grading.scoring import sum_shared_points

MIN_MUTATION_SCORE = 0.95


def audit_isolation(runner: TrialRunner) -> Section:
    """State how many points depend on checks with `isolation: shared`, on the track that has the most."""
    rubric = runner.assignment.rubric
    checks = {key: [c for c in runner.outline.checks if c.question == key] for key in rubric.questions}
    points, track = max(
        (sum_shared_points(rubric, track, checks), track) for track in rubric.tracks or [None]
    )
    question_ids = [key for key in checks if any(check.shared for check in checks[key])]
    return Section(
        "Isolation",
        f"{points:g} of {rubric.get_max_score(track):g} points depend on `isolation: shared`",
        [f"Hostile code could read or forge the shared checks of {', '.join(question_ids)}."],
    )


def audit_trivial_solutions(runner: TrialRunner) -> Section:
    assignment, summary = runner.assignment, runner.call_summary
    trials = {
        f"returns {name}": runner.make_trial(
            solutions.make_constant_solution(runner.solution, summary.graded_names, summary.variables, value)
        )
        for name, value in (solutions.EMPTY_RESULTS | solutions.CONSTANT_RESULTS).items()
    }
    if summary.public_answers:
        trials["knows only the public answers"] = runner.make_trial(
            solutions.make_lookup_solution(summary.public_answers)
        )
    section = Section("Worthless solutions")
    if runner.solution:
        trials["is the starter"] = runner.make_trial(starter.generate_starter_script(assignment))
        if starter.is_stale(assignment):
            path = starter.get_template_path(assignment).relative_to(assignment.root).as_posix()
            section.details.append(
                f"{path} is missing or out of date. Run: grader new {assignment.id} --starter"
            )
        section.details += [
            f'The starter leaves out "{text[:50]}" as part of an answer. If it is not, give it a heading.'
            for text in starter.list_answer_continuations(assignment)
        ]
    for name, outcome in runner.run_trials(trials).items():
        if name.startswith("returns"):
            runner.trivial_outcomes.append(outcome)
        is_constant = name.removeprefix("returns ") in solutions.CONSTANT_RESULTS
        if outcome.held_reason:
            section.problems.append(f"A solution that {name} gets no mark. {describe_first_failure(outcome)}")
        for question_id, percent in outcome.percent_by_question.items():
            # The right value of a variable is a constant, and may be this one.
            may_be_correct = percent == 100 and is_constant
            if percent and not (
                may_be_correct
                and set(runner.outline.names_by_question[question_id]) <= set(summary.variables)
            ):
                passed_check_id = next(
                    c.id
                    for c in sorted(outcome.checks, key=lambda check: not check.passed)
                    if c.question == question_id and c.weighted
                )
                runner.accepted_findings.report_problem(
                    section,
                    f"{question_id} pays a solution that {name}",
                    f"{runner.locate_question(question_id)}: "
                    f"a solution that {name} earns {percent:g}% of '{question_id}'. "
                    f"Make {passed_check_id} assert more or use other inputs, or give it `kind: edge`.",
                )
        if is_constant:
            zero_score_questions = tuple(
                question_id for question_id, percent in outcome.percent_by_question.items() if not percent
            )
            if zero_score_questions and not summary.variables:
                trial = trials[name]._replace(questions=zero_score_questions)
                runner.expected_verdicts.append(
                    ExpectedVerdict(f"a solution that {name}", "worthless", trial)
                )
    section.summary = "some earn marks" if section.problems else f"{len(trials)} tried, and they earn nothing"
    return section


def audit_known_mistakes(runner: TrialRunner) -> Section:
    section = Section("Known mistakes")
    trials = {
        m: Trial(m, runner.find_questions_grading(m.name) or runner.questions)
        for m in runner.call_summary.mistakes
    }
    outcomes = runner.run_trials(
        {m: trial._replace(measure=True, diagnose=True) for m, trial in trials.items()}
    )
    for mistake, outcome in outcomes.items():
        line = f", line {mistake.line}" if mistake.line else ""
        name = f"mistake {mistake.number + 1} ({mistake.code} in {mistake.name}{line})"
        runner.incorrect_outcomes[name] = outcome
        if outcome.held_reason:
            section.problems.append(f"There is no mark for {name}. {describe_first_failure(outcome)}")
        elif not outcome.loses_points:
            advice = "Add a hidden check whose inputs show it, or tighten the tolerance."
            section.problems.append(f"Full marks go to {name}. {advice}")
        else:
            failing_check = next(check for check in outcome.failures if check.weighted)
            runner.expected_verdicts.append(ExpectedVerdict(name, "wrong", trials[mistake], failing_check))
            if mistake.code not in outcome.diagnosed_codes:
                diagnosis_text = (
                    f"is diagnosed as {', '.join(outcome.diagnosed_codes)}"
                    if outcome.diagnosed_codes
                    else "is not named"
                )
                advice = (
                    "Give the ordinary checks inputs that tell it from the reference and the other mistakes."
                )
                section.problems.append(f"It loses marks, but {name} {diagnosis_text}. {advice}")
    section.summary = f"{len(trials) - len(section.problems)} of {len(trials)} lose marks and are named"
    if not trials:
        section.summary = "none. With a mistakes.py, students are told more of what they did wrong"
    return section


def audit_mutants(runner: TrialRunner, audit: Audit) -> Section:
    section = Section("Mutants")
    solution = runner.solution
    if solution is None or not (all_mutants := generate_mutants(solution, runner.call_summary.graded_names)):
        section.summary = "none could be made"
        return section
    trials = {}
    for mutant in all_mutants:
        related_questions = (
            runner.find_questions_grading(mutant.owner)
            if mutant.owner and not runner.call_summary.run_all
            else ()
        )
        other_questions = tuple(
            question_id
            for question_id in runner.questions
            if related_questions and question_id not in related_questions
        )
        trials[mutant] = runner.make_trial(mutant.apply_edit(solution.text), related_questions)._replace(
            fallback_questions=other_questions, measure=True
        )
    outcomes = runner.run_trials(trials)
    survivors = []
    for mutant, outcome in outcomes.items():
        location = f"{solution.label}:{mutant.line}"
        if outcome.held_reason:
            section.problems.append(
                f"{location}: `{mutant.mutated_line}` gets no mark. {describe_first_failure(outcome)}"
            )
        elif outcome.loses_points:
            audit.killed_mutant_count += 1
            runner.incorrect_outcomes[f"mutant {audit.killed_mutant_count} ({location})"] = outcome
        elif reason := runner.accepted_findings.get_reason(_get_mutant_key(mutant)):
            section.details.append(f"accepted: {location}: {mutant.mutated_line} ({reason})")
        else:
            survivors.append(mutant)
            section.details.append(f"survived: {location}: {mutant.mutated_line}")
    audit.mutant_count = len(all_mutants)
    accepted_count = len(section.details) - len(survivors)
    section.summary = (
        f"{audit.killed_mutant_count} of {len(all_mutants)} caught "
        f"({audit.killed_mutant_count / len(all_mutants):.1%})"
    )
    section.summary += f", {accepted_count} more accepted" if accepted_count else ""
    if survivors:
        lines = "".join(
            dict.fromkeys(
                f"\n  {runner.accepted_findings.format_entry(_get_mutant_key(mutant))}"
                for mutant in survivors
            )
        )
        advice = (
            "Add inputs on which each survivor is wrong. If one is equivalent to the reference, or the task "
            f"allows it, add it under `accept:` in {runner.accepted_findings.label}:{lines}"
        )
        if 1 - len(survivors) / len(all_mutants) < MIN_MUTATION_SCORE:
            section.problems.append(f"Under {MIN_MUTATION_SCORE:.0%} of the mutants are caught. {advice}")
        else:
            section.details.append(advice)
    _report_questions_without_kills(runner, section, outcomes)
    return section


def _get_mutant_key(mutant: Mutant) -> str:
    return f"{mutant.owner}: {mutant.mutated_line}" if mutant.owner else mutant.mutated_line


def _report_questions_without_kills(
    runner: TrialRunner, section: Section, outcomes: dict[Mutant, TrialOutcome]
) -> None:
    for question_id in runner.questions:
        related_mutants = [
            m for m in outcomes if m.owner and question_id in runner.find_questions_grading(m.owner)
        ]
        related_mutants = [
            mutant
            for mutant in related_mutants
            if outcomes[mutant].loses_points
            or not runner.accepted_findings.get_reason(_get_mutant_key(mutant))
        ]
        if related_mutants and all(
            outcome.percent_by_question.get(question_id, 100) == 100 for outcome in outcomes.values()
        ):
            problem = (
                f"{runner.locate_question(question_id)}: '{question_id}' catches no mutant. "
                "Make its checks compare the answer."
            )
            runner.accepted_findings.report_problem(section, f"{question_id} catches no mutant", problem)


def audit_check_coverage(runner: TrialRunner) -> Section:
    """Find checks that cannot fail, and inputs that cannot show a lost sign."""
    section = Section("Checks")
    outcomes = [*runner.trivial_outcomes, *runner.incorrect_outcomes.values()]
    tests_with_failures = {
        check.id.partition("[")[0]
        for outcome in outcomes
        for check in outcome.checks
        if check.assertion_failed
    }
    tests_passing_trivial = {
        check.id.partition("[")[0]
        for trivial_outcome in runner.trivial_outcomes
        for check in trivial_outcome.checks
        if check.passed
    }
    tests = {check.id.partition("[")[0]: check.question for check in runner.outline.checks}
    for test, question_id in tests.items():
        if test in tests_passing_trivial and test not in tests_with_failures:
            problem = (
                f"{runner.locate_question(question_id)}: {test} objected to no wrong solution. "
                "Does it assert anything?"
            )
            runner.accepted_findings.report_problem(section, f"{test} never fails", problem)
    for name, parameter in runner.call_summary.never_negative_parameters:
        runner.accepted_findings.report_problem(
            section,
            f"{name} never gets a negative {parameter}",
            f"No hidden check gives {name} a negative entry in `{parameter}`, so a solution that uses "
            f"abs({parameter}) gets full marks. Use values of mixed sign.",
        )
    section.summary = "some cannot catch enough" if section.problems else f"all {len(tests)} can fail"
    return section
