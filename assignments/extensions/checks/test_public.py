"""The checks that you can read and run. The hidden ones ask the same of other inputs."""

import numpy as np

from grader.checks import as_array

X = np.array([[1, 0.5, -1], [1, -1, 0.5], [1, 1, 1], [1, -0.5, -1], [1, 0, 1.5], [1, 1, 0], [1, -1, -0.5]])
Y = np.array([1, 0, 0, 1, 0, 1, 0])
WEIGHTS = np.array([0.5, 0.25, -1.5])
CLASSES = np.array([0, 1, 2, 3, 2, 0, 2])
W = np.array([[0.5, -0.5, 0.25, -1.0], [1.0, -1.0, 0.5, 0.0], [-0.5, 0.25, 1.0, -1.25]])


def test_log_likelihood(student, reference, assert_close):
    """The log-likelihood of seven samples."""
    assert_close(student.log_likelihood(X, Y, WEIGHTS), reference.log_likelihood(X, Y, WEIGHTS))


def test_likelihood_from_loss(student, reference, assert_close):
    """The likelihood of three samples whose mean loss is 0.5."""
    assert_close(student.likelihood_from_loss(0.5, 3), reference.likelihood_from_loss(0.5, 3))


def test_l2_loss(student, reference, assert_close):
    """The L2 loss of seven samples."""
    assert_close(student.l2_loss(X, Y, WEIGHTS, 0.2), reference.l2_loss(X, Y, WEIGHTS, 0.2))


def test_l2_gradient(student, reference, assert_close):
    """The L2 gradient of seven samples."""
    assert_close(student.l2_gradient(X, Y, WEIGHTS, 0.2), reference.l2_gradient(X, Y, WEIGHTS, 0.2))


def test_l1_loss(student, reference, assert_close):
    """The L1 loss of seven samples."""
    assert_close(student.l1_loss(X, Y, WEIGHTS, 0.2), reference.l1_loss(X, Y, WEIGHTS, 0.2))


def test_l1_step(student, reference, assert_close):
    """A step that brings one weight to zero."""
    assert_close(student.l1_step(X, Y, WEIGHTS, 0.8, 0.5), reference.l1_step(X, Y, WEIGHTS, 0.8, 0.5))


def test_softmax(student, reference, assert_close):
    """Three rows of four scores."""
    assert_close(student.softmax(W), reference.softmax(W))


def test_softmax_at_extremes(student, assert_close):
    """Scores of 1000 and of -1000."""
    P = as_array(student.softmax(np.array([[1000.0, 0.0, 0.0], [-1000.0, -1000.0, -1000.0]])), (2, 3))
    assert_close(P, [[1, 0, 0], [1 / 3, 1 / 3, 1 / 3]])


def test_softmax_loss(student, reference, assert_close):
    """The loss of seven samples in four classes."""
    assert_close(student.softmax_loss(X, CLASSES, W), reference.softmax_loss(X, CLASSES, W))


def test_softmax_gradient(student, reference, assert_close):
    """The gradient of seven samples in four classes."""
    assert_close(student.softmax_gradient(X, CLASSES, W), reference.softmax_gradient(X, CLASSES, W))


def test_train_softmax(student, reference, assert_close):
    """Three steps from zeros."""
    arguments = X, CLASSES, 4, 0.5, 3
    assert_close(student.train_softmax(*arguments), reference.train_softmax(*arguments))


def test_train_one_vs_rest(student, reference, assert_close):
    """Four classes, trained until the weights have settled."""
    arguments = X, CLASSES, 4, 0.2, 2.0, 45
    assert_close(student.train_one_vs_rest(*arguments), reference.train_one_vs_rest(*arguments))


def test_predict_one_vs_rest(student, reference, assert_close):
    """The classes of seven samples."""
    assert_close(student.predict_one_vs_rest(X, W), reference.predict_one_vs_rest(X, W))


def test_ordinal_proba(student, reference, assert_close):
    """Seven samples and four ordered classes."""
    arguments = X[:, 1:], WEIGHTS[1:], np.array([-1.0, 0.5, 1.5])
    assert_close(student.ordinal_proba(*arguments), reference.ordinal_proba(*arguments))


def test_equivalent_c(student):
    """C is positive, and a stronger penalty means a smaller C."""
    weak, strong = (as_array(student.equivalent_c(lam, 50), ()) for lam in (0.01, 0.1))
    assert 0 < strong < weak, f"C is {weak} for lam = 0.01 and {strong} for lam = 0.1."
