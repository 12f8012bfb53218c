import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def cross_entropy(X, y, w):
    p = sigmoid(X @ w)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def l2_loss(X, y, w, lam):
    return cross_entropy(X, y, w) + lam * np.sum(w ** 2)


def l2_gradient(X, y, w, lam):
    return X.T @ (sigmoid(X @ w) - y) / len(y) + 2 * lam * w


def train_one_vs_rest(X, y, n_classes, lam, lr, n_iters):
    models = []
    for k in range(n_classes):
        w = np.zeros(X.shape[1])
        for _ in range(n_iters):
            w = w - lr * l2_gradient(X, np.where(y == k, 1, 0), w, lam)
        models.append(w)
    return np.array(models).T


def predict_one_vs_rest(X, W):
    return np.argmax(sigmoid(X @ W), axis=1)
