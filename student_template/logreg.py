"""Logistic regression from scratch.

X has shape (n, d), one row for each sample. y has shape (n,) and holds 0 and 1. w has shape (d,).
No function changes its arguments.
"""

import numpy as np


def sigmoid(z: float | np.ndarray) -> np.ndarray:
    """Return 1 / (1 + e^-z), entry by entry, for a number or an array of any shape."""
    raise NotImplementedError


def sigmoid_derivative(z: float | np.ndarray) -> np.ndarray:
    """Return the slope of the sigmoid at z, entry by entry."""
    raise NotImplementedError


def predict_proba(X: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return each sample's probability of class 1, shape (n,). X is used as given."""
    raise NotImplementedError


def predict(X: np.ndarray, w: np.ndarray, threshold: float = 0.5) -> np.ndarray:
    """Return 1 where the probability is above the threshold and 0 elsewhere, shape (n,)."""
    raise NotImplementedError


def compute_loss(X: np.ndarray, y: np.ndarray, w: np.ndarray) -> float:
    """Return the mean cross-entropy, with the natural logarithm."""
    raise NotImplementedError


def compute_gradient(X: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return the gradient of the mean cross-entropy with respect to w, shape (d,)."""
    raise NotImplementedError


def gradient_descent_logistic(
    X: np.ndarray, y: np.ndarray, learning_rate: float = 0.1, max_iters: int = 1000
) -> tuple[np.ndarray, list[float]]:
    """Put a column of ones before X, start at zero and take exactly max_iters full-batch steps.

    Return (w, losses): the d + 1 weights, intercept first, and one loss for each step.
    """
    raise NotImplementedError
