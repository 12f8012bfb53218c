"""The extensions assignment: its reference, its tracks, and the marks that it gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier

from grader.lms.roster import read_roster
from reference import extensions as ref
from tests.course.samples import ASSIGNMENTS, grade_sample, list_sample_names, read_sample
from tests.course.scikit import make_converged_model

NO_EXTRA = {"equivalent_c": "missing_name"}
SAMPLES = {
    "sample-01.py": (104, {}),
    "sample-02.py": (100, NO_EXTRA),
    "sample-03.py": (100, NO_EXTRA),
    "sample-04.py": (
        45,
        {"l2_loss": "intercept_penalised", "l2_gradient": "intercept_penalised", **NO_EXTRA},
    ),
    "sample-05.py": (70, {"l2_gradient": "intercept_zeroed", "equivalent_c": "plain_reciprocal"}),
    "sample-06.py": (88.5, {"l1_step": "shrinkage_without_rate", "softmax": "no_shift", **NO_EXTRA}),
    "sample-07.py": (82, {"softmax": "wrong_axis", "ordinal_proba": "score_added", **NO_EXTRA}),
    "sample-08.py": (59, {"l2_gradient": "factor_two_missing", "predict_one_vs_rest": "first_above_half"}),
}

N = 90
_rng = np.random.default_rng(0)
FEATURES = _rng.normal(size=(N, 4))
X = np.column_stack([np.ones(N), FEATURES])
WEIGHTS = np.array([0.6, 1.5, -2.0, 0.0, 0.0])
Y = (_rng.logistic(size=N) < X @ WEIGHTS).astype(int)
W = _rng.normal(0, 0.7, (5, 3))
CLASSES = np.argmax(X @ W + _rng.gumbel(size=(N, 3)), axis=1)


def test_losses_match_scikit_learn():
    loss = log_loss(Y, special.expit(X @ WEIGHTS))
    probabilities = stats.bernoulli.pmf(Y, special.expit(X @ WEIGHTS))
    assert_allclose(ref.log_likelihood(X, Y, WEIGHTS), np.log(probabilities).sum())
    assert_allclose(ref.likelihood_from_loss(loss, N), probabilities.prod())
    assert_allclose(ref.l2_loss(X, Y, WEIGHTS, 0.1), loss + 0.1 * (1.5**2 + 2**2))
    assert_allclose(ref.l1_loss(X, Y, WEIGHTS, 0.1), loss + 0.1 * (1.5 + 2))
    assert_allclose(ref.softmax(X @ W), special.softmax(X @ W, axis=1))
    assert_allclose(ref.softmax_loss(X, CLASSES, W), log_loss(CLASSES, special.softmax(X @ W, axis=1)))


def test_the_gradients_agree_with_finite_differences():
    numeric_gradient = optimize.approx_fprime(WEIGHTS, lambda w: ref.l2_loss(X, Y, w, 0.1))
    assert_allclose(ref.l2_gradient(X, Y, WEIGHTS, 0.1), numeric_gradient, atol=1e-6)
    numeric_gradient = optimize.approx_fprime(
        W.ravel(), lambda flat: ref.softmax_loss(X, CLASSES, flat.reshape(W.shape))
    )
    assert_allclose(ref.softmax_gradient(X, CLASSES, W).ravel(), numeric_gradient, atol=1e-6)


def test_proximal_steps_reach_scikit_learns_sparse_fit():
    lam, w = 0.06, np.zeros(5)
    for _ in range(300):
        w = ref.l1_step(X, Y, w, lam, 1.5)
    expected = make_converged_model(C=1 / (N * lam), l1_ratio=1, solver="saga", random_state=0)
    expected.fit(FEATURES, Y)
    assert_allclose(w, [*expected.intercept_, *expected.coef_[0]], rtol=1e-5)
    assert (w == 0).sum() == 2


def test_softmax_training_reaches_scikit_learns_fit():
    expected = make_converged_model(C=np.inf).fit(FEATURES, CLASSES)
    actual = ref.softmax(X @ ref.train_softmax(X, CLASSES, 3, 1.5, 600))
    assert_allclose(actual, expected.predict_proba(FEATURES), atol=1e-5)


def test_one_vs_rest_is_scikit_learns_at_the_equivalent_c():
    expected = OneVsRestClassifier(make_converged_model(C=ref.equivalent_c(0.03, N))).fit(FEATURES, CLASSES)
    actual = ref.train_one_vs_rest(X, CLASSES, 3, 0.03, 2.0, 150)
    assert_allclose(X @ actual, expected.decision_function(FEATURES), atol=1e-5)
    assert (ref.predict_one_vs_rest(X, actual) == expected.predict(FEATURES)).all()


def test_ordered_classes_are_slices_of_a_logistic_distribution():
    thresholds = np.array([-np.inf, -1.0, 0.2, 2.0, np.inf])
    slices = np.diff(stats.logistic.cdf(thresholds, loc=(FEATURES @ WEIGHTS[1:])[:, None]))
    assert_allclose(ref.ordinal_proba(FEATURES, WEIGHTS[1:], thresholds[1:-1]), slices, atol=1e-12)


def test_each_track_is_out_of_100(get_bundled_grader):
    rubric = get_bundled_grader("extensions").assignment.rubric
    assert [rubric.get_max_score(track) for track in ("core", "advanced")] == [100, 100]
    assert rubric.get_points_by_question("advanced").keys() == rubric.questions.keys()


def test_every_sample_has_an_expected_result():
    assert list_sample_names("extensions") == SAMPLES.keys()


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_has_expected_score_and_findings_on_its_track(get_bundled_grader, name):
    track = read_roster(ASSIGNMENTS / "extensions" / "roster.csv").find(name.removesuffix(".py")).track
    assert (
        grade_sample(get_bundled_grader("extensions"), read_sample("extensions", name, track))
        == SAMPLES[name]
    )
