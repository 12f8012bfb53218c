import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


class LogisticRegression:
    def __init__(self):
        self.coef_ = None
        self.intercept_ = None
        self.losses_ = []

    def fit(self, X, y, lr=0.01, n_iters=1000):
        n, d = X.shape
        self.coef_ = np.zeros(d)
        self.intercept_ = 0
        for i in range(n_iters):
            p = self.predict_proba(X)
            self.losses_.append(-np.mean(y * np.log(p + 1e-9) + (1 - y) * np.log(1 - p + 1e-9)))
            self.coef_ -= lr * X.T @ (p - y) / n
            self.intercept_ -= lr * np.sum(p - y) / n
        return self

    def predict_proba(self, X):
        return sigmoid(X @ self.coef_ + self.intercept_)

    def predict(self, X):
        return (X @ self.coef_ + self.intercept_ >= 0.5).astype(int)
