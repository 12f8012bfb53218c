"""Logistic regression as an estimator.

X has shape (n, d) and no column of ones. y has shape (n,) and holds 0 and 1.
No method changes its arguments.
"""

import numpy as np


class LogisticRegression:
    """A binary classifier. After `fit` it has `coef_`, `intercept_` and `losses_`."""

    def fit(self, X: np.ndarray, y: np.ndarray, lr: float = 0.01, n_iters: int = 1000) -> None:
        """Start afresh and take n_iters full-batch steps on the mean cross-entropy, recording each loss."""
        raise NotImplementedError

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return each sample's probability of class 1, shape (n,), or of both classes, shape (n, 2)."""
        raise NotImplementedError

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the likelier class of each sample, 0 or 1, shape (n,)."""
        raise NotImplementedError
