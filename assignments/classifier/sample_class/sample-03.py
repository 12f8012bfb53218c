"""An unseeded uniform start, predictions in a list, and no guard on the logarithm."""
import numpy as np


class LogisticRegression:
    def sigmoid(self, t):
        return 1.0 / (1.0 + np.exp(-t))

    def add_ones(self, X):
        return np.hstack([np.ones((len(X), 1)), X])

    def fit(self, X, y, lr=0.01, n_iters=1000):
        X = self.add_ones(X)
        self.weights = np.random.uniform(size=X.shape[1])
        self.losses_ = []
        for _ in range(n_iters):
            self.weights -= lr * np.dot(X.T, self.sigmoid(np.dot(X, self.weights)) - y) / len(y)
            h = self.sigmoid(np.dot(X, self.weights))
            self.losses_.append((-y * np.log(h) - (1 - y) * np.log(1 - h)).mean())
        self.intercept_ = self.weights[0]
        self.coef_ = self.weights[1:]

    def predict_proba(self, X):
        return self.sigmoid(np.dot(self.add_ones(X), self.weights))

    def predict(self, X):
        return [1 if p > 0.5 else 0 for p in self.predict_proba(X)]
