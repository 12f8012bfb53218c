import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def cross_entropy(X, y, w):
    p = sigmoid(X @ w)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def l2_loss(X, y, w, lam):
    return cross_entropy(X, y, w) + lam * np.sum(w[1:] ** 2)


def l2_gradient(X, y, w, lam):
    penalised = w.copy()
    penalised[0] = 0
    return X.T @ (sigmoid(X @ w) - y) / len(y) + 2 * lam * penalised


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


def log_likelihood(X, y, w):
    return -len(y) * cross_entropy(X, y, w)


def likelihood_from_loss(loss, n_samples):
    return np.exp(-loss * n_samples)


def l1_loss(X, y, w, lam):
    return cross_entropy(X, y, w) + lam * np.abs(w[1:]).sum()


def l1_step(X, y, w, lam, lr):
    v = w - lr * X.T @ (sigmoid(X @ w) - y) / len(y)
    for j in range(1, len(v)):
        v[j] = np.sign(v[j]) * max(abs(v[j]) - lr * lam, 0)
    return v


def softmax(Z):
    e = np.exp(Z - np.max(Z, axis=0))
    return e / np.sum(e, axis=0)


def softmax_loss(X, y, W):
    return -np.mean(np.log(softmax(X @ W)[range(len(y)), y]))


def softmax_gradient(X, y, W):
    P = softmax(X @ W)
    P[range(len(y)), y] -= 1
    return X.T @ P / len(y)


def train_softmax(X, y, n_classes, lr, n_iters):
    W = np.zeros((X.shape[1], n_classes))
    for _ in range(n_iters):
        W = W - lr * softmax_gradient(X, y, W)
    return W


def ordinal_proba(X, w, thresholds):
    edges = np.concatenate([[-np.inf], thresholds, [np.inf]])
    below = sigmoid(edges[None, :] + (X @ w)[:, None])
    return below[:, 1:] - below[:, :-1]
