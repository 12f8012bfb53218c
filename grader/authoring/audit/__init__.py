"""Tests an assignment before students do."""

from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from grader.authoring.audit import fairness, margins, strictness
from grader.authoring.audit.findings import Audit, Section
from grader.authoring.audit.imported import audit_imported
from grader.authoring.audit.predictions import audit_predictions
from grader.authoring.audit.trial_runner import TrialRunner
from grader.config import Assignment
from grader.grading.pool import Grader

__all__ = ["DEFAULT_SEEDS", "Audit", "audit", "is_advisory"]

DEFAULT_SEEDS = 3


def is_advisory(assignment: Assignment) -> bool:
    """Return whether the audit of `assignment` reports weak checks as advice, and not as problems."""
    rubric = assignment.rubric
    return bool(rubric.imported_from or rubric.run == "cells" or assignment.reference_directory)


def audit(assignment: Assignment, seeds: int = DEFAULT_SEEDS, jobs: int | None = None) -> Audit:
    """Grade correct and incorrect solutions of `assignment`, under the course's seed and `seeds` others."""
    if is_advisory(assignment):
        return audit_imported(assignment, jobs)
    audit_result, rubric = Audit(assignment.id), assignment.rubric
    # A trial names its questions, of whichever track, so any track will do.
    assignment = replace(assignment, rubric=replace(rubric, default_track=next(iter(rubric.tracks), None)))
    with Grader(assignment, jobs=jobs, trusted=True) as grader, ThreadPoolExecutor(grader.jobs) as executor:
        if error := grader.prepare().hold_reason:
            audit_result.sections.append(Section("Reference", "every result would be held", problems=[error]))
            return audit_result
        audit_result.sections += audit_predictions(assignment)
        runner = TrialRunner(grader, executor)
        if not runner.questions:
            if not rubric.prediction_scores:
                audit_result.sections.append(Section("Checks", "there are none, so staff mark everything"))
            return audit_result
        if rubric.has_shared_checks:
            audit_result.sections.append(strictness.audit_isolation(runner))
        audit_result.sections.append(fairness.audit_reference(runner))
        reference_outcome = runner.correct_outcomes.get(fairness.REFERENCE_LABEL)
        if reference_outcome and (reference_outcome.held_reason or reference_outcome.failures):
            return audit_result  # Every other solution is built on the reference.
        audit_result.sections += [
            fairness.audit_alternatives(runner),
            strictness.audit_trivial_solutions(runner),
            strictness.audit_known_mistakes(runner),
            strictness.audit_mutants(runner, audit_result),
            strictness.audit_check_coverage(runner),
            margins.audit_tolerances(runner),
            fairness.audit_cpu_limits(runner),
            margins.audit_other_seeds(runner, seeds),
            fairness.audit_deprecations(runner),
        ]
    if unused_keys := runner.accepted_findings.list_unused_keys():
        summary = f"these entries of {runner.accepted_findings.label} match nothing, and can go"
        audit_result.sections.append(Section("Accepted findings", summary, unused_keys))
    return audit_result
