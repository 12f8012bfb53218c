"""Correct solutions. Each section is run after the reference's source, and replaces what it defines."""

# %% An unseeded uniform start, a clipped logarithm and lists
import numpy as np


class LogisticRegression:
    def fit(self, X, y, lr=0.01, n_iters=1000):
        self.coef_ = np.random.uniform(-1, 1, X.shape[1])
        self.intercept_ = np.random.uniform(-1, 1)
        self.losses_ = []
        for _ in range(n_iters):
            p = np.clip(self.predict_proba(X), 1e-7, 1 - 1e-7)
            self.losses_.append(-np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)))
            self.coef_ -= lr * np.dot(X.T, p - y) / len(X)
            self.intercept_ -= lr * np.mean(p - y)

    def predict_proba(self, X):
        return 1 / (1 + np.exp(-(np.dot(X, self.coef_) + self.intercept_)))

    def predict(self, X):
        return [1 if p >= 0.5 else 0 for p in self.predict_proba(X)]


# %% scikit-learn's shapes, a normal start, and the loss after each step
import numpy as np


class LogisticRegression:
    def fit(self, X, y, lr=0.01, n_iters=1000):
        rng = np.random.default_rng()
        self.coef_, self.intercept_ = rng.standard_normal((1, X.shape[1])), rng.standard_normal(1)
        self.losses_ = np.empty(n_iters)
        for step in range(n_iters):
            errors = self.predict_proba(X)[:, 1] - y
            self.coef_ -= lr * (errors[:, None] * X).mean(axis=0)
            self.intercept_ -= lr * errors.mean()
            self.losses_[step] = -np.log(self.predict_proba(X)[np.arange(len(y)), y] + 1e-15).mean()
        return self

    def predict_proba(self, X):
        p = 0.5 + np.tanh((X @ self.coef_.T + self.intercept_) / 2) / 2
        return np.hstack([1 - p, p])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


# %% One column of weights that starts at ones, read through properties
import numpy as np


class LogisticRegression:
    def __init__(self, threshold=0.5):
        self.threshold = threshold

    @property
    def coef_(self):
        return self.theta[:-1].T

    @property
    def intercept_(self):
        return self.theta[-1]

    def fit(self, X, y, lr=0.01, n_iters=1000):
        design, y = np.c_[X, np.ones(len(X))], y.reshape(-1, 1)
        self.theta, self.losses_ = np.ones((design.shape[1], 1)), []
        while len(self.losses_) < n_iters:
            p = self.predict_proba(X)
            self.losses_.append(-(y.T @ np.log(p) + (1 - y).T @ np.log(1 - p)) / len(y))
            self.theta = self.theta + lr / len(y) * design.T @ (y - p)
        return self.losses_

    def predict_proba(self, X):
        return 1 / (1 + np.exp(-np.clip(np.c_[X, np.ones(len(X))] @ self.theta, -10, 10)))

    def predict(self, X):
        return self.predict_proba(X) > self.threshold


# %% Python loops, from as far away as the task allows
import math
import random


class LogisticRegression:
    def probability(self, row):
        score = self.intercept_ + sum(weight * value for weight, value in zip(self.coef_, row, strict=True))
        return 1 / (1 + math.exp(-score)) if score > 0 else math.exp(score) / (1 + math.exp(score))

    def fit(self, X, y, lr=0.01, n_iters=1000):
        rows, labels = X.tolist(), y.tolist()
        self.intercept_, *self.coef_ = (random.choice([-5, 5]) for _ in range(len(rows[0]) + 1))
        self.losses_ = []
        for _ in range(n_iters):
            probabilities, total = self.predict_proba(rows), 0
            for row, label, p in zip(rows, labels, probabilities, strict=True):
                total -= math.log(max(p if label else 1 - p, 1e-12))
                self.intercept_ -= lr * (p - label) / len(rows)
                for j, value in enumerate(row):
                    self.coef_[j] -= lr * (p - label) * value / len(rows)
            self.losses_.append(total / len(rows))

    def predict_proba(self, X):
        return [self.probability(row) for row in X]

    def predict(self, X):
        return [round(p) for p in self.predict_proba(X)]


# %% Single precision, with labels of -1 and 1 inside
import numpy as np


class LogisticRegression:
    def fit(self, X, y, lr=0.01, n_iters=1000):
        signed = (np.c_[np.ones(len(X)), X] * (2 * y - 1)[:, None]).astype(np.float32)
        self.w = np.random.RandomState(0).normal(0, 0.01, signed.shape[1]).astype(np.float32)
        self.losses_ = []
        for _ in range(n_iters):
            margins = signed @ self.w
            self.losses_.append(np.logaddexp(0, -margins).mean())
            self.w += np.float32(lr) * (signed / (1 + np.exp(margins))[:, None]).mean(axis=0)
        self.intercept_, self.coef_ = self.w[0], self.w[1:]

    def predict_proba(self, X):
        return 1 / (1 + np.exp(-self.w[0] - X.astype(np.float32) @ self.w[1:]))

    def predict(self, X):
        return np.rint(self.predict_proba(X))


# %% A dataclass that starts at the classes' log-odds, with the loss at the end of each step
from dataclasses import dataclass, field

import numpy as np


@dataclass
class LogisticRegression:
    coef_: np.ndarray | None = None
    intercept_: float = 0.0
    losses_: list = field(default_factory=list)

    def scores(self, X):
        return X @ self.coef_ + self.intercept_

    def fit(self, X, y, lr=0.01, n_iters=1000, verbose=True):
        self.coef_, self.intercept_ = np.zeros(X.shape[1]), np.log(y.mean() / (1 - y.mean()))
        self.losses_.clear()
        for step in range(n_iters):
            errors = self.predict_proba(X) - y
            self.coef_ = self.coef_ - lr * errors @ X / y.size
            self.intercept_ = self.intercept_ - lr * errors.mean()
            self.losses_.append(np.logaddexp(0, np.where(y, -1, 1) * self.scores(X)).mean())
            if verbose and step % 100 == 0:
                print(step, self.losses_[-1])
        return self

    def predict_proba(self, X):
        return np.exp(-np.logaddexp(0, -self.scores(X)))

    def predict(self, X):
        return (self.scores(X) >= 0).astype(int)
