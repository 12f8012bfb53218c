"""The checks that you can read and run. The hidden ones ask the same of other inputs."""

import numpy as np
from training import FLAT_X, FLAT_Y, check_defaults, check_run

from grader.checks import as_array

Z = np.array([-7.5, -2.0, 0.0, 0.5, 3.0, 7.5])
X = np.array([[1.0, 0.75], [2.0, 3.0], [-1.0, -2.0], [0.5, -2.0], [3.0, 4.5]])
Y = np.array([1, 0, 0, 1, 0])
W = np.array([1.5, -1.5])


def test_sigmoid(student, reference, assert_close):
    """The sigmoid of a short array."""
    assert_close(student.sigmoid(Z), reference.sigmoid(Z))


def test_sigmoid_of_a_number(student, reference, assert_close):
    """The sigmoid of a single number."""
    assert_close(student.sigmoid(-1.5), reference.sigmoid(-1.5))


def test_sigmoid_of_an_integer_matrix(student, reference, assert_close):
    """The sigmoid of a matrix of integers."""
    z = np.array([[-2, 0, 1], [3, -1, 2]])
    assert_close(student.sigmoid(z), reference.sigmoid(z))


def test_sigmoid_at_extremes(student):
    """The sigmoid of -1000 and of 1000 is between 0 and 1."""
    s = as_array(student.sigmoid(np.array([-1000.0, 1000.0])), (2,))
    assert ((s >= 0) & (s <= 1)).all(), f"Both values should be between 0 and 1, but they are {s}."


def test_derivative(student, reference, assert_close):
    """The slope at the points of a short array."""
    assert_close(student.sigmoid_derivative(Z), reference.sigmoid_derivative(Z))


def test_probabilities(student, reference, assert_close):
    """The probabilities of five samples."""
    assert_close(student.predict_proba(X, W), reference.predict_proba(X, W))


def test_labels(student, reference, assert_close):
    """The labels of five samples, at the default threshold."""
    assert_close(student.predict(X, W), reference.predict(X, W))


def test_labels_at_another_threshold(student, reference, assert_close):
    """The labels of five samples, at a threshold of 0.9."""
    assert_close(student.predict(X, W, 0.9), reference.predict(X, W, 0.9))


def test_loss(student, reference, assert_close):
    """The loss of five samples."""
    assert_close(student.compute_loss(X, Y, W), reference.compute_loss(X, Y, W))


def test_loss_at_extremes(student):
    """The loss of two confident wrong answers is finite and at least 9."""
    answer = student.compute_loss(np.array([[1000.0], [-1000.0]]), np.array([0, 1]), np.array([1.0]))
    loss = as_array(answer, ())
    assert 9 <= loss < np.inf, f"The loss should be finite and at least 9, but it is {loss}."


def test_gradient(student, reference, assert_close):
    """The gradient on five samples."""
    assert_close(student.compute_gradient(X, Y, W), reference.compute_gradient(X, Y, W))


def test_training(student, reference, assert_close):
    """The weights and losses of three steps."""
    check_run(student.gradient_descent_logistic(X, Y, 0.4, 3), reference, assert_close, X, Y, 0.4, 3)


def test_training_does_not_stop_early(student, reference, assert_close):
    """Four steps give four losses, even when there is nothing to learn."""
    arguments = FLAT_X, FLAT_Y, 0.5, 4
    check_run(student.gradient_descent_logistic(*arguments), reference, assert_close, *arguments)


def test_training_for_no_steps(student, reference, assert_close):
    """No steps give the starting weights and no losses."""
    check_run(student.gradient_descent_logistic(X, Y, 0.4, 0), reference, assert_close, X, Y, 0.4, 0)


def test_training_defaults(student, reference, assert_close):
    """The defaults are a learning rate of 0.1 and 1000 steps."""
    check_defaults(student, reference, assert_close)
