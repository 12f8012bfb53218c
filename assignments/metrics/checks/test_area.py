from problems import (
    BAD,
    BAD_WITH_TIES,
    GOOD,
    GOOD_WITH_TIES,
    make_close_scores,
    make_real_scores,
    make_scores,
)


def test_distinct_scores(student, reference, rng, assert_close):
    """The area is right when all scores differ."""
    for problem in make_scores(rng, GOOD), make_scores(rng, BAD):
        assert_close(student.roc_auc(*problem), reference.roc_auc(*problem))


def test_tied_scores(student, reference, rng, assert_close):
    """A tie between the classes counts half."""
    for problem in make_scores(rng, GOOD_WITH_TIES), make_scores(rng, BAD_WITH_TIES):
        assert_close(student.roc_auc(*problem), reference.roc_auc(*problem))


def test_close_scores(student, reference, rng, assert_close):
    """The area tells close scores apart."""
    y_true, scores = make_close_scores(rng)
    for scaled in scores, scores / 2**16:  # A confident model's probabilities can all be tiny.
        assert_close(student.roc_auc(y_true, scaled), reference.roc_auc(y_true, scaled))


def test_any_real_scores(student, reference, rng, assert_close):
    """The area is right for scores that are not probabilities."""
    problem = make_real_scores(rng)
    assert_close(student.roc_auc(*problem), reference.roc_auc(*problem))
