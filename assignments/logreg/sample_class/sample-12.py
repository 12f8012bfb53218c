import math

import numpy as np


def sigmoid(z):
    return 1 / (1 + math.exp(-z))


def sigmoid_derivative(z):
    s = sigmoid(z)
    return s * (1 - s)


def predict_proba(X, w):
    return sigmoid(X @ w)


def predict(X, w, threshold=0.5):
    print(predict_proba(X, w) > threshold)


def compute_loss(X, y, w):
    # TODO
    return 0.0


def compute_gradient(X, y, w):
    raise NotImplementedError
