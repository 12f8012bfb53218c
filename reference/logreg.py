"""Logistic regression from scratch.

X has shape (n, d), one row for each sample. y has shape (n,) and holds 0 and 1. w has shape (d,).
No function changes its arguments.
"""

import numpy as np


def sigmoid(z: float | np.ndarray) -> np.ndarray:
    """Return 1 / (1 + e^-z), entry by entry, for a number or an array of any shape."""
    # e^-z overflows below z = -709. Its logarithm does not, and logaddexp(0, -z) is log(1 + e^-z).
    s: np.ndarray = np.exp(-np.logaddexp(0, -np.asarray(z)))
    return s


def sigmoid_derivative(z: float | np.ndarray) -> np.ndarray:
    """Return the slope of the sigmoid at z, entry by entry."""
    s = sigmoid(z)
    slope: np.ndarray = s * (1 - s)
    return slope


def predict_proba(X: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return each sample's probability of class 1, shape (n,). X is used as given."""
    return sigmoid(np.dot(X, w))


def predict(X: np.ndarray, w: np.ndarray, threshold: float = 0.5) -> np.ndarray:
    """Return 1 where the probability is above the threshold and 0 elsewhere, shape (n,)."""
    return (predict_proba(X, w) > threshold).astype(int)


def compute_loss(X: np.ndarray, y: np.ndarray, w: np.ndarray) -> float:
    """Return the mean cross-entropy, with the natural logarithm."""
    # A probability rounds to exactly 1 above z = 37, and log(1 - p) is then infinite. So use the logits:
    # -log(p) = log(1 + e^-z) and -log(1 - p) = log(1 + e^z).
    z = np.dot(X, w)
    losses = y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)
    return float(losses.mean())


def compute_gradient(X: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return the gradient of the mean cross-entropy with respect to w, shape (d,)."""
    # The slope of one sample's loss with respect to its logit is p - y.
    residuals = predict_proba(X, w) - y
    gradient: np.ndarray = np.transpose(X) @ residuals / len(y)
    return gradient


def gradient_descent_logistic(
    X: np.ndarray, y: np.ndarray, learning_rate: float = 0.1, max_iters: int = 1000
) -> tuple[np.ndarray, list[float]]:
    """Put a column of ones before X, start at zero and take exactly max_iters full-batch steps.

    Return (w, losses): the d + 1 weights, intercept first, and one loss for each step.
    """
    X = np.column_stack([np.ones(len(X)), X])
    w = np.zeros(X.shape[1])
    losses = []
    for _ in range(max_iters):
        losses.append(compute_loss(X, y, w))
        w = w - learning_rate * compute_gradient(X, y, w)
    return w, losses
