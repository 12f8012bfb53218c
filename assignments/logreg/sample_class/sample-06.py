import matplotlib.pyplot as plt
import numpy as np

table = np.loadtxt("C:/Users/student/Desktop/admissions.txt", delimiter=",")
features, admitted = table[:, :2], table[:, 2]


def sigmoid(z):
    return 1 / (1 + np.e ** (-z))


def sigmoid_derivative(z):
    return np.exp(-z) / (1 + np.exp(-z)) ** 2


def predict_proba(X, w):
    return sigmoid(X.dot(w))


def predict(X, w, threshold=0.5):
    return np.round(predict_proba(X, w))


def compute_loss(X, y, w):
    m = X.shape[0]
    h = predict_proba(X, w)
    return (-1 / m) * np.sum(y * np.log(h) + (1 - y) * np.log(1 - h))


def compute_gradient(X, y, w):
    m = X.shape[0]
    return (1 / m) * X.T.dot(predict_proba(X, w) - y)


def gradient_descent_logistic(X, y, learning_rate=0.1, max_iters=1000):
    X = np.hstack((np.ones((X.shape[0], 1)), X))
    w = np.zeros(X.shape[1])
    J = []
    for i in range(max_iters):
        J.append(compute_loss(X, y, w))
        w = w - learning_rate * compute_gradient(X, y, w)
        if i % 100 == 0:
            print("iteration", i, "cost", J[-1])
    return w, J


rate = float(input("Learning rate? "))
weights, J = gradient_descent_logistic(features, admitted, rate, 100000)
plt.plot(J)
plt.show()
