"""The classifier assignment: its reference, and the marks that it gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from grader.grading.context import reseed_context
from grader.grading.judge import grade_submission
from grader.grading.options import GradingOptions
from reference.classifier import LogisticRegression
from tests.course.samples import grade_sample, list_sample_names, read_sample
from tests.course.scikit import make_converged_model

SAMPLES = {
    "sample-01.py": (100, {}),
    "sample-02.py": (100, {}),
    "sample-03.py": (95, {"fit": "unguarded_log"}),
    "sample-04.py": (70, {"fit": "sum_not_mean"}),
    "sample-05.py": (80, {"fit": "losses_not_reset", "predict": "score_compared_with_half"}),
    "sample-06.py": (85, {"predict_proba": "intercept_left_out"}),
    "sample-07.py": (84, {"fit": "shared_between_instances"}),
    "sample-08.py": (64, {"fit": "wrong_direction"}),
    "sample-09.py": (35, {"fit": "raised"}),
}


def test_the_reference_reaches_scikit_learns_unpenalised_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3))
    y = (rng.logistic(size=80) < X @ [1, -2, 0.5] + 0.7).astype(int)
    expected = make_converged_model(C=np.inf).fit(X, y)
    actual = LogisticRegression()
    actual.fit(X, y, lr=2.0, n_iters=500)
    assert_allclose([actual.intercept_, *actual.coef_], [*expected.intercept_, *expected.coef_[0]], rtol=1e-5)
    assert_allclose(actual.predict_proba(X), expected.predict_proba(X)[:, 1], atol=1e-6)
    assert_allclose(actual.losses_[-1], metrics.log_loss(y, expected.predict_proba(X)))
    assert (actual.predict(X) == expected.predict(X)).all()


def test_every_sample_has_an_expected_result():
    assert list_sample_names("classifier") == SAMPLES.keys()


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_has_expected_score_and_findings(get_bundled_grader, name):
    assert grade_sample(get_bundled_grader("classifier"), read_sample("classifier", name)) == SAMPLES[name]


def grade_with_seed(context, submission, seed):
    return grade_submission(reseed_context(context, seed), submission, GradingOptions(scores_only=True))


def test_a_random_start_without_a_guard_loses_only_the_stability_marks_under_any_seed(get_bundled_grader):
    submission = read_sample("classifier", "sample-03.py")
    for seed in range(50):
        result = get_bundled_grader("classifier").run(grade_with_seed, submission, f"seed {seed}")
        failed = {c.kind for question in result.questions for c in question.checks if c.verdict != "passed"}
        assert (seed, result.score, failed) == (seed, 95, {"stability"})
