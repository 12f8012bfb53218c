"""Correct solutions. Each section follows the reference's source, and replaces the names that it defines."""

# %% The formulas as written, with a clipped probability
import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_derivative(z):
    return sigmoid(z) * (1 - sigmoid(z))


def predict_proba(X, w):
    return sigmoid(X.dot(w))


def predict(X, w, threshold=0.5):
    return (predict_proba(X, w) >= threshold).astype(int)


def compute_loss(X, y, w):
    p = np.clip(predict_proba(X, w), 1e-15, 1 - 1e-15)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def compute_gradient(X, y, w):
    return (1 / len(y)) * X.T.dot(predict_proba(X, w) - y)


def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=1000):
    X = np.c_[np.ones(X.shape[0]), X]
    w, losses = np.zeros(X.shape[1]), []
    for _ in range(max_iters):
        w -= learning_rate * compute_gradient(X, y, w)
        losses.append(compute_loss(X, y, w))
    return w, losses


# %% The largest epsilon, added inside the logarithms
def sigmoid(z):
    return 1 / (1 + np.power(np.e, -z))


def compute_loss(X, y, w):
    p = sigmoid(X @ w)
    return -(y @ np.log(p + 1e-7) + (1 - y) @ np.log(1 - p + 1e-7)) / len(y)


# %% The tightest clips
def sigmoid(z):
    return 1 / (1 + np.exp(-np.clip(z, -10, 10)))


def compute_loss(X, y, w):
    p = sigmoid(X @ w)
    return -np.mean(np.where(y == 1, np.log(p), np.log(1 - p)))


# %% Two branches, and exact zeros nudged
def sigmoid(z):
    z = np.asarray(z, dtype=float)
    s = np.empty_like(z)
    s[z >= 0] = 1 / (1 + np.exp(-z[z >= 0]))
    s[z < 0] = np.exp(z[z < 0]) / (1 + np.exp(z[z < 0]))
    return s


def compute_loss(X, y, w):
    p = sigmoid(X @ w)
    p[p == 0], p[p == 1] = 1e-10, 1 - 1e-10
    return -np.log(p**y * (1 - p) ** (1 - y)).mean()


# %% Hyperbolic functions, and labels from logits
def sigmoid(z):
    return 0.5 * (1 + np.tanh(z / 2))


def sigmoid_derivative(z):
    return 0.25 / np.cosh(z / 2) ** 2


def predict(X, w, threshold=0.5):
    return np.where(X @ w > np.log(threshold / (1 - threshold)), 1, 0)


def compute_loss(X, y, w):
    z = X @ w
    return np.mean(np.maximum(z, 0) - y * z + np.log1p(np.exp(-np.abs(z))))


# %% The guarded ratio form, and booleans
def sigmoid(z):
    e = np.exp(np.clip(z, -100, 19))
    return e / (1 + e)


def sigmoid_derivative(z):
    return np.exp(-z) / (1 + np.exp(-z)) ** 2


def predict(X, w, threshold=0.5):
    return predict_proba(X, w) > threshold


# %% Python loops and lists
import math


def sigmoid(z):
    if np.ndim(z):
        return [sigmoid(entry) for entry in z]
    return 1 / (1 + math.exp(-z)) if z >= 0 else math.exp(z) / (1 + math.exp(z))


def sigmoid_derivative(z):
    return [sigmoid_derivative(entry) for entry in z] if np.ndim(z) else sigmoid(z) * sigmoid(-z)


def predict_proba(X, w):
    return [sigmoid(sum(x * weight for x, weight in zip(row, w, strict=True))) for row in X]


def predict(X, w, threshold=0.5):
    return [1 if p > threshold else 0 for p in predict_proba(X, w)]


def compute_loss(X, y, w):
    total = 0
    for p, label in zip(predict_proba(X, w), y, strict=True):
        total -= math.log(max(p if label else 1 - p, 1e-12))
    return total / len(y)


def compute_gradient(X, y, w):
    gradient = [0.0] * len(w)
    for row, p, label in zip(X, predict_proba(X, w), y, strict=True):
        for j, x in enumerate(row):
            gradient[j] += (p - label) * x / len(y)
    return gradient


def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=1000):
    rows = [[1.0, *row] for row in X]
    w, losses = [0.0] * len(rows[0]), []
    while len(losses) < max_iters:
        losses.append(compute_loss(rows, y, w))
        w = [old - learning_rate * slope for old, slope in zip(w, compute_gradient(rows, y, w), strict=True)]
    return [w, losses]


# %% A vectorised scalar function, and rounding
import math

sigmoid = np.vectorize(lambda z: 1 / (1 + math.exp(-max(z, -500))))


def predict(X, w, threshold=0.5):
    return np.round(predict_proba(X, w) - threshold + 0.5)


# %% Column vectors
def predict_proba(X, w):
    return sigmoid(X @ w.reshape(-1, 1))


def compute_loss(X, y, w):
    p, y = np.clip(predict_proba(X, w), 1e-10, 1 - 1e-10), y.reshape(-1, 1)
    return -(y.T @ np.log(p) + (1 - y).T @ np.log(1 - p)) / len(y)


def compute_gradient(X, y, w):
    return X.T @ (predict_proba(X, w) - y.reshape(-1, 1)) / len(y)


def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=1000):
    X = np.hstack([np.ones((len(X), 1)), X])
    w, losses = np.zeros((X.shape[1], 1)), []
    for _ in range(max_iters):
        losses.append(compute_loss(X, y, w))
        w = w - learning_rate * compute_gradient(X, y, w)
    return w, losses


# %% Row vectors, with features by samples
def predict_proba(X, w):
    return sigmoid(w.reshape(1, -1) @ X.T)


def compute_loss(X, y, w):
    A = predict_proba(X, w)
    return -np.sum(y * np.log(A + 1e-9) + (1 - y) * np.log(1 - A + 1e-9), axis=1) / A.shape[1]


def compute_gradient(X, y, w):
    return (predict_proba(X, w) - y) @ X / len(y)


# %% np.matrix
def predict_proba(X, w):
    return np.asmatrix(sigmoid(np.asmatrix(X) * np.asmatrix(w).reshape(-1, 1)))


def compute_loss(X, y, w):
    p, y = predict_proba(X, w), np.asmatrix(y)
    return -(y * np.log(p + 1e-15) + (1 - y) * np.log(1 - p + 1e-15)) / y.size


def compute_gradient(X, y, w):
    return np.asmatrix(X).T * (predict_proba(X, w) - np.asmatrix(y).T) / len(y)


def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=1000):
    X = np.asmatrix(np.insert(X, 0, 1, axis=1))
    w, losses = np.asmatrix(np.zeros(X.shape[1])).T, []
    for _ in range(max_iters):
        w = w - learning_rate * compute_gradient(X, y, w)
        losses.append(compute_loss(X, y, w))
    return w, losses


# %% pandas
import pandas as pd


def predict_proba(X, w):
    return pd.Series(sigmoid(X @ w), name="p")


def compute_gradient(X, y, w):
    return pd.DataFrame(X).mul(predict_proba(X, w) - y, axis=0).mean()


def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=1000):
    table = pd.DataFrame(X)
    table.insert(0, "intercept", 1.0)
    X, w, losses = table.to_numpy(), np.zeros(table.shape[1]), []
    for _ in range(max_iters):
        losses.append(compute_loss(X, y, w))
        w -= learning_rate * compute_gradient(X, y, w).to_numpy()
    return pd.Series(w, index=table.columns), pd.Series(losses, dtype=float)


# %% float32 throughout
def sigmoid(z):
    return 1 / (1 + np.exp(-np.asarray(z, dtype=np.float32)))


def predict_proba(X, w):
    return sigmoid(X.astype(np.float32) @ w.astype(np.float32))


def compute_loss(X, y, w):
    p, y = np.clip(predict_proba(X, w), 1e-7, 1 - 1e-7), y.astype(np.float32)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def compute_gradient(X, y, w):
    return X.T.astype(np.float32) @ (predict_proba(X, w) - y.astype(np.float32)) / len(y)


# %% Labels of -1 and +1, and the argmax of two columns
def predict(X, w, threshold=0.5):
    p = predict_proba(X, w)
    return np.column_stack([(1 - p) * threshold, p * (1 - threshold)]).argmax(axis=1)


def compute_loss(X, y, w):
    return np.logaddexp(0, -(2 * y - 1) * (X @ w)).mean()


def compute_gradient(X, y, w):
    signs = 2 * y - 1
    return -np.einsum("i,ij->j", signs * sigmoid(-signs * (X @ w)), X) / len(y)


# %% A separate intercept, ascent on the likelihood, and progress printed
def gradient_descent_logistic(features, labels, alpha=0.1, epochs=1000, verbose=True):
    b, w, history = 0.0, np.zeros(features.shape[1]), np.zeros(epochs)
    for epoch in range(epochs):
        z = features @ w + b
        history[epoch] = -np.mean(labels * z - np.log(1 + np.exp(z)))
        errors = labels - sigmoid(z)
        b, w = b + alpha * errors.mean(), w + alpha * errors @ features / len(labels)
        if verbose and epoch % 100 == 0:
            print(f"epoch {epoch}: {history[epoch]:.4f}")
    return np.r_[b, w], history


# %% A class, a named tuple, and defaults filled in later
from collections import namedtuple

Fit = namedtuple("Fit", "w losses")


class Trainer:
    def __init__(self, X, y):
        self.X, self.y, self.w = np.insert(X, 0, 1, axis=1), y, np.zeros(X.shape[1] + 1)

    def step(self, learning_rate):
        self.w -= learning_rate * compute_gradient(self.X, self.y, self.w)
        return compute_loss(self.X, self.y, self.w)


def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=None):
    trainer = Trainer(X, y)
    losses = tuple(trainer.step(learning_rate) for _ in range(1000 if max_iters is None else max_iters))
    return Fit(trainer.w, losses)


# %% A gradient by central differences
def compute_gradient(X, y, w):
    steps = 1e-5 * np.eye(len(w))
    return np.array([compute_loss(X, y, w + step) - compute_loss(X, y, w - step) for step in steps]) / 2e-5
