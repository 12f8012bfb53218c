import numpy as np
from problems import make_close_scores, make_real_scores, make_scores

from grader.checks import as_array

# Its best cut moves with the ratio of the costs, and with counts against rates.
RANKING = (1, 0), (0, 1), (2, 0), (0, 2), (1, 0), (0, 3), (1, 0), (0, 2)


def check_cost(student, reference, assert_close, y_true, scores, cost_fp, cost_fn):
    def cost(t):
        called = scores >= t
        return cost_fp * np.sum(called & (y_true == 0)) + cost_fn * np.sum(~called & (y_true == 1))

    t = as_array(student.best_threshold(y_true, scores, cost_fp, cost_fn), ())
    assert not np.isnan(t), "The threshold is NaN."
    assert_close(cost(t), cost(reference.best_threshold(y_true, scores, cost_fp, cost_fn)), what="the cost")


def test_costs(student, reference, rng, assert_close):
    """The threshold reaches the lowest cost."""
    problem = make_scores(rng, RANKING)
    for costs in (5.0, 2.0), (0.8, 2.0), (1.0, 5.0):
        check_cost(student, reference, assert_close, *problem, *costs)


def test_tied_scores(student, reference, rng, assert_close):
    """The threshold cannot part tied scores."""
    y_true, scores = make_scores(rng, ((2, 0), (1, 1), (0, 2), (1, 0), (0, 1)))
    # However a sort orders the tied pair, one of these two puts its positive first.
    swapped = np.where(scores == np.unique(scores)[-2], 1 - y_true, y_true)
    for labels in y_true, swapped:
        check_cost(student, reference, assert_close, labels, scores, 3.0, 2.0)


def test_nothing_positive(student, reference, rng, assert_close):
    """The threshold may call nothing positive."""
    y_true, scores = make_scores(rng, ((0, 1), (2, 0), (0, 3), (1, 0)))
    for shifted in scores, scores + 20:  # No fixed number is above all scores.
        check_cost(student, reference, assert_close, y_true, shifted, 7.0, 2.0)


def test_everything_positive(student, reference, rng, assert_close):
    """The threshold may call everything positive."""
    y_true, scores = make_scores(rng, ((2, 0), (0, 3), (1, 0), (0, 1), (1, 0)))
    for shifted in scores, scores - 20:
        check_cost(student, reference, assert_close, y_true, shifted, 2.0, 9.0)


def test_close_scores(student, reference, rng, assert_close):
    """The threshold can fall between close scores."""
    check_cost(student, reference, assert_close, *make_close_scores(rng), 2.0, 3.0)


def test_any_real_scores(student, reference, rng, assert_close):
    """The threshold is right for scores that are not probabilities."""
    check_cost(student, reference, assert_close, *make_real_scores(rng), 2.0, 3.0)
