"""Logistic regression as an estimator.

X has shape (n, d) and no column of ones. y has shape (n,) and holds 0 and 1.
No method changes its arguments.
"""

import numpy as np


def _sigmoid(z: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, -z)))


class LogisticRegression:
    """A binary classifier. After `fit` it has `coef_`, `intercept_` and `losses_`."""

    def fit(self, X: np.ndarray, y: np.ndarray, lr: float = 0.01, n_iters: int = 1000) -> None:
        """Start afresh and take n_iters full-batch steps on the mean cross-entropy, recording each loss."""
        self.coef_ = np.zeros(X.shape[1])
        self.intercept_ = 0.0
        self.losses_: list[float] = []
        for _ in range(n_iters):
            z = X @ self.coef_ + self.intercept_
            # Written in z, the loss never takes the logarithm of a probability that has rounded to 0.
            self.losses_.append(float(np.sum(np.logaddexp(0, z) - y * z)) / len(y))
            errors = (_sigmoid(z) - y) / len(y)
            self.coef_ -= lr * (errors @ X)
            self.intercept_ -= lr * float(errors.sum())

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return each sample's probability of class 1, shape (n,), or of both classes, shape (n, 2)."""
        return _sigmoid(X @ self.coef_ + self.intercept_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the likelier class of each sample, 0 or 1, shape (n,)."""
        return np.asarray(X @ self.coef_ + self.intercept_ > 0, dtype=int)
