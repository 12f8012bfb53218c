"""The marks and the feedback that the logreg and metrics assignments give."""

import copy

import numpy as np
import pytest

from grader import load_course
from grader.checks import close
from grader.execution.comparison import Tolerances, active_tolerances
from grader.grading.course_modules import assignment_environment, load_feedback_registry
from tests.conftest import ROOT
from tests.course.samples import list_sample_names, read_sample
from tests.result_helpers import get_causes

TRAINING = "gradient_descent_logistic"

# The mark, and the code of each finding by question.
SAMPLES = {
    "logreg": {
        "sample-01.py": (100, {}),
        "sample-02.py": (100, {}),
        "sample-03.ipynb": (100, {}),
        "sample-04.py": (80, {"compute_gradient": "sum_not_mean"}),
        "sample-05.py": (85, {"sigmoid": "exponent_sign"}),
        "sample-06.py": (92, {"predict": "threshold_ignored", "compute_loss": "unguarded_log"}),
        "sample-07.ipynb": (
            70,
            {"sigmoid_derivative": "argument_taken_as_probability", "compute_loss": "sum_not_mean"},
        ),
        "sample-08": (98, {TRAINING: "stops_early"}),
        "sample-09.zip": (83, {"predict": "logit_against_threshold", TRAINING: "intercept_last"}),
        "sample-10.py": (80, {"compute_loss": "syntax_error"}),
        "sample-11.py": (65, {"sigmoid": "forbidden_library", "compute_loss": "loss_negated"}),
        "sample-12.py": (
            20,
            {
                "sigmoid": "scalars_only",
                "predict": "no_return",
                "compute_loss": "constant",
                "compute_gradient": "not_written",
                TRAINING: "missing_name",
            },
        ),
    },
    "metrics": {
        "sample-01.py": (100, {}),
        "sample-02.py": (100, {}),
        "sample-03.ipynb": (100, {}),
        "sample-04.py": (85, {"confusion_matrix": "matrix_transposed"}),
        "sample-05.py": (94, dict.fromkeys(["precision", "recall", "f1_score"], "zero_division")),
        "sample-06.py": (94, {"roc_curve": "ties_split"}),
        "sample-07.ipynb": (85, {"accuracy": "percent_for_fraction", "f1_score": "two_missing"}),
        "sample-08": (94, {"roc_curve": "threshold_grid", "best_threshold": "nothing_positive_not_tried"}),
        "sample-09.zip": (65, {"roc_curve": "origin_missing", "best_threshold": "costs_swapped"}),
        "sample-10.py": (90, {"recall": "syntax_error"}),
        "sample-11.py": (70, {"roc_auc": "forbidden_library", "best_threshold": "cost_returned"}),
        "sample-12.py": (
            25,
            {
                "accuracy": "printed_not_returned",
                "precision": "precision_and_recall_swapped",
                "recall": "precision_and_recall_swapped",
                "roc_curve": "no_return",
                "roc_auc": "missing_name",
                "best_threshold": "constant",
            },
        ),
    },
}


@pytest.mark.parametrize("assignment", SAMPLES)
def test_every_sample_has_an_expected_result(assignment):
    assert list_sample_names(assignment) == SAMPLES[assignment].keys()


@pytest.mark.parametrize(("assignment", "name"), [(key, name) for key in SAMPLES for name in SAMPLES[key]])
def test_sample_has_expected_score_and_findings(get_bundled_grader, assignment, name):
    expected_score, codes = SAMPLES[assignment][name]
    result = get_bundled_grader(assignment).grade(read_sample(assignment, name))
    findings = [
        (q.id, finding) for q in result.questions for finding in get_causes(q) if finding.kind != "note"
    ]
    assert (result.score, [(key, finding.code) for key, finding in findings]) == (
        expected_score,
        list(codes.items()),
    )
    assert all(finding.example for _, finding in findings if finding.kind == "mistake")


@pytest.mark.parametrize(
    ("assignment", "plotted"), [("logreg", ["sigmoid", TRAINING]), ("metrics", ["roc_curve"])]
)
def test_a_correct_solution_is_plotted_on_the_expected_curve(get_bundled_grader, assignment, plotted):
    result = get_bundled_grader(assignment).grade(read_sample(assignment, "sample-01.py"))
    plots = {q.id: q.plots[0] for q in result.questions if q.plots}
    assert list(plots) == plotted
    for plot in plots.values():
        expected = np.column_stack([plot.expected.x, plot.expected.y])
        # Drop the last point: a loss recorded after each step goes one step further.
        points = np.column_stack([plot.got.x, plot.got.y])[:-1]
        assert all(np.isclose(point, expected).all(axis=1).any() for point in points)


@pytest.fixture(params=SAMPLES)
def reference_and_registry(request):
    assignment = load_course(ROOT).assignment(request.param)
    tolerance = assignment.rubric.tolerance
    token = active_tolerances.set(Tolerances(tolerance.rtol, tolerance.atol))
    with assignment_environment(assignment) as reference, np.errstate(all="ignore"):
        yield reference, load_feedback_registry(assignment)
    active_tolerances.reset(token)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_mistake_has_a_small_example(reference_and_registry):
    reference, registry = reference_and_registry

    def differs_from_reference(mistake, arguments):
        expected_value = getattr(reference, mistake.name)(*arguments)
        try:
            actual = mistake.function(*copy.deepcopy(arguments))
            is_equivalent = registry.equivalences.get(mistake.name, lambda *_: False)
            return not (close(actual, expected_value) or is_equivalent(actual, expected_value, *arguments))
        except Exception:
            return True

    # These two show only on many samples or many steps.
    mistakes_without_example = {(TRAINING, "mini_batches"), (TRAINING, "wrong_default")}
    missing = [
        (mistake.name, mistake.code)
        for mistake in registry.mistakes
        if not any(
            differs_from_reference(mistake, call)
            for call in registry.examples[mistake.name, mistake.stability]
        )
    ]
    assert [entry for entry in missing if entry not in mistakes_without_example] == []
    assert len({mistake.code for mistake in registry.mistakes}) >= 60


@pytest.mark.parametrize("reference_and_registry", ["logreg"], indirect=True)
def test_training_probe_constants_match_the_reference(reference_and_registry):
    reference, registry = reference_and_registry
    [probe] = registry.probes[TRAINING]
    assert registry.functions[probe.number](reference) == "right"
