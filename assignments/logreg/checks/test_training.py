import numpy as np
from problems import make_training_set
from training import FLAT_X, FLAT_Y, check_defaults, check_run, get_expected_losses, unpack_answer


def test_weights(student, reference, rng, assert_close):
    """Training reaches the right weights."""
    # The second set is larger than the usual mini-batch.
    for n, d, learning_rate, steps in (11, 3, 0.6, 5), (140, 2, 0.25, 2):
        arguments = *make_training_set(rng, n, d), learning_rate, steps
        w, _ = unpack_answer(student.gradient_descent_logistic(*arguments))
        assert_close(w, reference.gradient_descent_logistic(*arguments)[0], what="w")


def test_losses(student, reference, rng, assert_close):
    """Training records one loss for each step."""
    for n, d, learning_rate, steps in (10, 2, 0.8, 4), (4, 5, 0.4, 2):
        arguments = *make_training_set(rng, n, d), learning_rate, steps
        _, losses = unpack_answer(student.gradient_descent_logistic(*arguments))
        assert_close(losses, get_expected_losses(losses, reference, *arguments), what="losses")


def test_no_early_stop(student, reference, assert_close):
    """Training takes every step, even when the loss no longer falls."""
    # Any tolerance is met at once here. Twelve steps outlast a patience of ten.
    arguments = FLAT_X, FLAT_Y, 0.3, 12
    check_run(student.gradient_descent_logistic(*arguments), reference, assert_close, *arguments)
    # The gradient is 1e-7, so any tolerance is met. Even if `losses` is padded, the weights show the stop.
    X, y = np.array([[-2e-7], [2e-7]]), np.array([0, 1])
    earlier, later = (
        unpack_answer(student.gradient_descent_logistic(X, y, 0.5, steps))[0] for steps in (20, 21)
    )
    assert not np.array_equal(earlier, later), "Take every step, even when the loss barely falls."


def test_no_steps(student, reference, rng, assert_close):
    """Training for no steps gives the starting weights and no losses."""
    arguments = *make_training_set(rng, 7, 2), 0.5, 0
    check_run(student.gradient_descent_logistic(*arguments), reference, assert_close, *arguments)


def test_defaults(student, reference, assert_close):
    """Training has the stated defaults."""
    check_defaults(student, reference, assert_close)
