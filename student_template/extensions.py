"""Beyond two classes and the plain loss.

X has shape (n, d), and its first column is all ones, except in `ordinal_proba`. So w[0] is the intercept.
y has shape (n,) and holds integers from 0. W has shape (d, K), one column for each class.
No function changes its arguments. The core track needs only the l2 and one_vs_rest functions.
"""

import numpy as np


def log_likelihood(X: np.ndarray, y: np.ndarray, w: np.ndarray) -> float:
    """Return the natural logarithm of the probability that the model gives to all the labels y."""
    raise NotImplementedError


def likelihood_from_loss(loss: float, n_samples: int) -> float:
    """Return the probability of all n_samples labels, given their mean cross-entropy."""
    raise NotImplementedError


def l2_loss(X: np.ndarray, y: np.ndarray, w: np.ndarray, lam: float) -> float:
    """Return the mean cross-entropy plus the L2 penalty. The intercept is exempt."""
    raise NotImplementedError


def l2_gradient(X: np.ndarray, y: np.ndarray, w: np.ndarray, lam: float) -> np.ndarray:
    """Return the gradient of `l2_loss` with respect to w, shape (d,)."""
    raise NotImplementedError


def l1_loss(X: np.ndarray, y: np.ndarray, w: np.ndarray, lam: float) -> float:
    """Return the mean cross-entropy plus the L1 penalty. The intercept is exempt."""
    raise NotImplementedError


def l1_step(X: np.ndarray, y: np.ndarray, w: np.ndarray, lam: float, lr: float) -> np.ndarray:
    """Return the weights after one proximal gradient step on `l1_loss`, shape (d,)."""
    raise NotImplementedError


def softmax(Z: np.ndarray) -> np.ndarray:
    """Turn each row of scores, shape (n, K), into a row of probabilities."""
    raise NotImplementedError


def softmax_loss(X: np.ndarray, y: np.ndarray, W: np.ndarray) -> float:
    """Return the mean cross-entropy of the softmax model."""
    raise NotImplementedError


def softmax_gradient(X: np.ndarray, y: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Return the gradient of `softmax_loss` with respect to W, shape (d, K)."""
    raise NotImplementedError


def train_softmax(X: np.ndarray, y: np.ndarray, n_classes: int, lr: float, n_iters: int) -> np.ndarray:
    """Start from zeros, take exactly n_iters full-batch steps, and return W."""
    raise NotImplementedError


def train_one_vs_rest(
    X: np.ndarray, y: np.ndarray, n_classes: int, lam: float, lr: float, n_iters: int
) -> np.ndarray:
    """Return W, whose column k minimises `l2_loss` for class k against all the others."""
    raise NotImplementedError


def predict_one_vs_rest(X: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Return, for each sample, the class whose model gives it the highest probability, shape (n,)."""
    raise NotImplementedError


def ordinal_proba(X: np.ndarray, w: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return the probabilities of K ordered classes, shape (n, K), given K - 1 increasing thresholds."""
    raise NotImplementedError


def equivalent_c(lam: float, n_samples: int) -> float:
    """Extra credit: return the C with which scikit-learn finds the minimum of `l2_loss`."""
    raise NotImplementedError
