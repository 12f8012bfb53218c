"""Correct solutions. Each section is run after the reference's source, and replaces what it defines."""

# %% Textbook formulas with a clipped logarithm
import numpy as np


def probabilities(X, w):
    return np.clip(1 / (1 + np.exp(-X.dot(w))), 1e-7, 1 - 1e-7)


def log_likelihood(X, y, w):
    p = probabilities(X, w)
    return np.log(np.prod(p**y * (1 - p) ** (1 - y)))


def likelihood_from_loss(loss, n_samples):
    return np.exp(-loss) ** n_samples


def l2_loss(X, y, w, lam):
    return -log_likelihood(X, y, w) / len(y) + lam * np.linalg.norm(w[1:]) ** 2


def l1_loss(X, y, w, lam):
    return -log_likelihood(X, y, w) / len(y) + lam * sum(abs(w[1:]))


def softmax_loss(X, y, W):
    one_hot = y[:, None] == np.arange(W.shape[1])
    return -np.sum(one_hot * np.log(softmax(X @ W) + 1e-7)) / len(X)


def predict_one_vs_rest(X, W):
    return probabilities(X, W).argmax(axis=1)


# %% Python loops and lists
import math


def dot(a, b):
    return sum(float(x) * float(y) for x, y in zip(a, b, strict=True))


def l2_gradient(X, y, w, lam):
    gradient = [0.0] + [2 * lam * weight for weight in w[1:]]
    for row, label in zip(X.tolist(), y, strict=True):
        error = 1 / (1 + math.exp(-dot(row, w))) - label
        for j, value in enumerate(row):
            gradient[j] += error * value / len(X)
    return gradient


def l1_step(X, y, w, lam, lr):
    moved = [weight - lr * slope for weight, slope in zip(w, l2_gradient(X, y, w, 0), strict=True)]
    for j in range(1, len(moved)):
        moved[j] = 0 if abs(moved[j]) <= lr * lam else moved[j] - math.copysign(lr * lam, moved[j])
    return moved


def train_one_vs_rest(X, y, n_classes, lam, lr, n_iters):
    columns = []
    for k in range(n_classes):
        w = [0.0] * len(X[0])
        for _ in range(n_iters):
            slopes = l2_gradient(X, [int(label == k) for label in y], w, lam)
            w = [weight - lr * slope for weight, slope in zip(w, slopes, strict=True)]
        columns.append(w)
    return [list(row) for row in zip(*columns, strict=True)]


def ordinal_proba(X, w, thresholds):
    table = []
    for row in X:
        below = [0] + [1 / (1 + math.exp(dot(row, w) - cut)) for cut in thresholds] + [1]
        table.append([below[k + 1] - below[k] for k in range(len(below) - 1)])
    return table


# %% Newton's method for one against the rest
import numpy as np


def train_one_vs_rest(X, y, n_classes, lam, lr, n_iters):
    ridge = np.diag([0] + [2 * lam] * (X.shape[1] - 1))
    W = np.zeros((n_classes, X.shape[1]))
    for k, w in enumerate(W):
        for _ in range(10):
            p = 1 / (1 + np.exp(-X @ w))
            w -= np.linalg.solve((X.T * p * (1 - p)) @ X / len(X) + ridge, l2_gradient(X, y == k, w, lam))
    return W.T


# %% All classes at once, from a small random start
import numpy as np


def train_one_vs_rest(X, y, n_classes, lam, lr, n_iters):
    W = np.random.default_rng().normal(0, 0.01, (X.shape[1], n_classes))
    penalised = (np.arange(X.shape[1]) > 0)[:, None]
    for _ in range(n_iters):
        W -= lr * (X.T @ (1 / (1 + np.exp(-X @ W)) - np.eye(n_classes)[y]) / len(y) + 2 * lam * penalised * W)
    return W


# %% Gradients by finite differences
import numpy as np


def slopes(function, at):
    steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([(function(at + step) - function(at - step)) / 2e-6 for step in steps], at.shape)


def l2_gradient(X, y, w, lam):
    return slopes(lambda v: l2_loss(X, y, v, lam), w)


def softmax_gradient(X, y, W):
    return slopes(lambda V: softmax_loss(X, y, V), W)


# %% Single precision, and columns for vectors
import numpy as np


def softmax(Z):
    Z = np.array(Z, dtype=np.float32)
    Z -= Z.max(axis=1)[:, None]
    return np.exp(Z) / np.exp(Z).sum(axis=1)[:, None]


def l1_step(X, y, w, lam, lr):
    moved = (w - lr * l2_gradient(X, y, w, 0)).astype(np.float32)
    moved[1:] -= np.clip(moved[1:], -lr * lam, lr * lam)
    return moved.reshape(-1, 1)


def predict_one_vs_rest(X, W):
    return np.argsort(X.astype(np.float32) @ W.astype(np.float32))[:, -1:]


def equivalent_c(lam, n_samples):
    return np.float32(0.5) / np.float32(lam) / n_samples
