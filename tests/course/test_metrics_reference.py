"""The metrics reference against scikit-learn and an exhaustive search."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from assignments.metrics.checks import curves
from reference import metrics

quick_settings = settings(derandomize=True, max_examples=40, deadline=None, database=None)
LABEL = st.integers(0, 1)
label_pairs = st.lists(st.tuples(LABEL, LABEL), min_size=1, max_size=12).map(lambda rows: np.array(rows).T)


@st.composite
def scored_labels(draw):
    """Both classes occur, and ties are common."""
    y_true = [0, 1, *draw(st.lists(LABEL, max_size=12))]
    scores = draw(st.lists(st.integers(-4, 4), min_size=len(y_true), max_size=len(y_true)))
    return np.array(y_true), np.array(scores) / 2


@quick_settings
@given(label_pairs)
def test_counts_and_fractions_agree_with_scikit_learn(labels):
    assert metrics.confusion_matrix(*labels).tolist() == sk.confusion_matrix(*labels, labels=[0, 1]).tolist()
    assert metrics.accuracy(*labels) == pytest.approx(sk.accuracy_score(*labels))
    assert metrics.precision(*labels) == pytest.approx(sk.precision_score(*labels, zero_division=0))
    assert metrics.recall(*labels) == pytest.approx(sk.recall_score(*labels, zero_division=0))
    assert metrics.f1_score(*labels) == pytest.approx(sk.f1_score(*labels, zero_division=0))


@quick_settings
@given(scored_labels())
def test_curve_and_area_agree_with_scikit_learn(problem):
    np.testing.assert_allclose(metrics.roc_curve(*problem), sk.roc_curve(*problem, drop_intermediate=False))
    assert metrics.roc_auc(*problem) == pytest.approx(sk.roc_auc_score(*problem))


@quick_settings
@given(scored_labels())
def test_the_checks_accept_the_shortened_curve_of_scikit_learn(problem):
    shortened = sk.roc_curve(*problem)
    np.testing.assert_allclose(
        curves.find_corners(shortened), curves.find_corners(metrics.roc_curve(*problem))
    )
    assert curves.thresholds_match_rates(shortened, *problem)
    assert not curves.thresholds_match_rates((*shortened[:2], shortened[2] + 10), *problem)


@quick_settings
@given(scored_labels(), st.integers(1, 9), st.integers(1, 9))
def test_no_threshold_is_cheaper_than_the_best(problem, cost_fp, cost_fn):
    y_true, scores = problem

    def compute_cost(t):
        return np.where(y_true == 1, cost_fn * (scores < t), cost_fp * (scores >= t)).sum()

    best = metrics.best_threshold(y_true, scores, cost_fp, cost_fn)
    assert compute_cost(best) == min(map(compute_cost, np.arange(-3, 3, 0.25)))
