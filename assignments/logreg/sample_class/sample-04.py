import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_derivative(z):
    s = sigmoid(z)
    return s * (1 - s)


def predict_proba(X, w):
    return sigmoid(X @ w)


def predict(X, w, threshold=0.5):
    return (predict_proba(X, w) >= threshold).astype(int)


def compute_loss(X, y, w):
    p = np.clip(predict_proba(X, w), 1e-15, 1 - 1e-15)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def compute_gradient(X, y, w):
    errors = predict_proba(X, w) - y
    return np.dot(X.T, errors)


def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=1000):
    X = np.c_[np.ones(len(X)), X]
    w = np.zeros(X.shape[1])
    losses = []
    for _ in range(max_iters):
        w -= learning_rate * compute_gradient(X, y, w)
        losses.append(compute_loss(X, y, w))
    return w, losses
