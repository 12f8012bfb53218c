"""Everything with loops, to see what numpy does for us."""
import math

import numpy as np


def squash(t):
    if t < 0:
        return math.exp(t) / (1 + math.exp(t))
    return 1 / (1 + math.exp(-t))


def sigmoid(z):
    return np.vectorize(squash)(z)


def sigmoid_derivative(z):
    return sigmoid(z) - sigmoid(z) ** 2


def predict_proba(X, w):
    result = []
    for row in X:
        total = 0
        for j in range(len(w)):
            total += row[j] * w[j]
        result.append(squash(total))
    return result


def predict(X, w, threshold=0.5):
    return [p > threshold for p in predict_proba(X, w)]


def compute_loss(X, y, w):
    total = 0
    for p, label in zip(predict_proba(X, w), y):
        if label == 1:
            total -= math.log(p + 1e-9)
        else:
            total -= math.log(1 - p + 1e-9)
    return total / len(y)


def compute_gradient(X, y, w):
    p = predict_proba(X, w)
    return [sum((p[i] - y[i]) * X[i][j] for i in range(len(y))) / len(y) for j in range(len(w))]


def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=1000):
    rows = [[1] + list(row) for row in X]
    w = [0] * len(rows[0])
    history = []
    for step in range(max_iters):
        history.append(compute_loss(rows, y, w))
        g = compute_gradient(rows, y, w)
        w = [w[j] - learning_rate * g[j] for j in range(len(w))]
    return w, history
