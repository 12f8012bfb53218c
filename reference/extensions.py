"""Beyond two classes and the plain loss.

X has shape (n, d), and its first column is all ones, except in `ordinal_proba`. So w[0] is the intercept.
y has shape (n,) and holds integers from 0. W has shape (d, K), one column for each class.
No function changes its arguments. The core track needs only the l2 and one_vs_rest functions.
"""

import numpy as np


def _sigmoid(z: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, -z)))


def _cross_entropies(X: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    z = X @ w
    return np.asarray(np.logaddexp(0, z) - y * z)


def _gradient(X: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    return np.asarray(X.T @ (_sigmoid(X @ w) - y) / len(y))


def log_likelihood(X: np.ndarray, y: np.ndarray, w: np.ndarray) -> float:
    """Return the natural logarithm of the probability that the model gives to all the labels y."""
    return -float(np.sum(_cross_entropies(X, y, w)))


def likelihood_from_loss(loss: float, n_samples: int) -> float:
    """Return the probability of all n_samples labels, given their mean cross-entropy."""
    return float(np.exp(-n_samples * loss))


def l2_loss(X: np.ndarray, y: np.ndarray, w: np.ndarray, lam: float) -> float:
    """Return the mean cross-entropy plus the L2 penalty. The intercept is exempt."""
    return float(np.mean(_cross_entropies(X, y, w)) + lam * np.sum(w[1:] ** 2))


def l2_gradient(X: np.ndarray, y: np.ndarray, w: np.ndarray, lam: float) -> np.ndarray:
    """Return the gradient of `l2_loss` with respect to w, shape (d,)."""
    gradient = _gradient(X, y, w)
    gradient[1:] += 2 * lam * w[1:]
    return gradient


def l1_loss(X: np.ndarray, y: np.ndarray, w: np.ndarray, lam: float) -> float:
    """Return the mean cross-entropy plus the L1 penalty. The intercept is exempt."""
    return float(np.mean(_cross_entropies(X, y, w)) + lam * np.sum(np.abs(w[1:])))


def l1_step(X: np.ndarray, y: np.ndarray, w: np.ndarray, lam: float, lr: float) -> np.ndarray:
    """Return the weights after one proximal gradient step on `l1_loss`, shape (d,)."""
    moved = w - lr * _gradient(X, y, w)
    moved[1:] = np.sign(moved[1:]) * np.maximum(np.abs(moved[1:]) - lr * lam, 0)
    return np.asarray(moved)


def softmax(Z: np.ndarray) -> np.ndarray:
    """Turn each row of scores, shape (n, K), into a row of probabilities."""
    # Shifting a row changes nothing, and keeps every exponent at or below zero.
    powers = np.exp(Z - Z.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def softmax_loss(X: np.ndarray, y: np.ndarray, W: np.ndarray) -> float:
    """Return the mean cross-entropy of the softmax model."""
    Z = X @ W
    return float(np.mean(np.logaddexp.reduce(Z, axis=1) - Z[np.arange(len(y)), y]))


def softmax_gradient(X: np.ndarray, y: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Return the gradient of `softmax_loss` with respect to W, shape (d, K)."""
    return np.asarray(X.T @ (softmax(X @ W) - np.eye(W.shape[1])[y]) / len(y))


def train_softmax(X: np.ndarray, y: np.ndarray, n_classes: int, lr: float, n_iters: int) -> np.ndarray:
    """Start from zeros, take exactly n_iters full-batch steps, and return W."""
    W = np.zeros((X.shape[1], n_classes))
    for _ in range(n_iters):
        W -= lr * softmax_gradient(X, y, W)
    return W


def train_one_vs_rest(
    X: np.ndarray, y: np.ndarray, n_classes: int, lam: float, lr: float, n_iters: int
) -> np.ndarray:
    """Return W, whose column k minimises `l2_loss` for class k against all the others."""
    W = np.zeros((X.shape[1], n_classes))
    for k in range(n_classes):
        is_k = (y == k).astype(int)
        for _ in range(n_iters):
            W[:, k] -= lr * l2_gradient(X, is_k, W[:, k], lam)
    return W


def predict_one_vs_rest(X: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Return, for each sample, the class whose model gives it the highest probability, shape (n,)."""
    return np.asarray(np.argmax(X @ W, axis=1))


def ordinal_proba(X: np.ndarray, w: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return the probabilities of K ordered classes, shape (n, K), given K - 1 increasing thresholds."""
    cumulative = _sigmoid(thresholds - (X @ w)[:, None])
    return np.diff(cumulative, axis=1, prepend=0, append=1)


def equivalent_c(lam: float, n_samples: int) -> float:
    """Extra credit: return the C with which scikit-learn finds the minimum of `l2_loss`."""
    return 1 / (2 * n_samples * lam)
