"""Small inputs with which a report shows a failure."""

import numpy as np

from grader.checks import examples

X = np.array([[1.0, 1.0, 0.0], [1.0, -1.0, 2.0]])
Y = np.array([1, 0])
WEIGHTS = np.array([1.0, 0.5, -2.0])
LINE = np.array([[1.0, -1.0], [1.0, 0.0], [1.0, 1.0], [1.0, 2.0]])
CLASSES = np.array([0, 2, 1, 2])
W = np.array([[-1.0, -2.0, -0.5], [-2.0, 2.0, 1.0]])

examples("log_likelihood", (X, Y, np.zeros(3)), (X, Y, WEIGHTS))
examples("likelihood_from_loss", (0.5, 4))
for name in ("l2_loss", "l2_gradient", "l1_loss"):
    examples(name, (X, Y, WEIGHTS, 0.1), (X[:1], Y[:1], WEIGHTS, 0.1), (X, Y, WEIGHTS, 0.0))
examples("l1_step", (X, Y, WEIGHTS, 2.0, 0.5), (X, Y, np.zeros(3), 0.1, 0.5))
examples("softmax", (np.array([[0.0, 1.0, 2.0], [1.0, 1.0, 1.0]]),), (np.array([[0, 1], [2, 2]]),))
examples("softmax", (np.array([[1000.0, 999.0], [-1000.0, -999.0]]),), stability=True)
for name in ("softmax_loss", "softmax_gradient"):
    examples(name, (LINE, CLASSES, W), (LINE[:1], CLASSES[:1], W))
examples("train_softmax", *[(LINE, CLASSES, *rest) for rest in ((3, 0.5, 2), (4, 0.5, 1), (3, 0.5, 0))])
examples("train_one_vs_rest", (LINE, CLASSES, 3, 0.25, 1.0, 100), (LINE, CLASSES % 2, 2, 0.25, 1.0, 100))
examples("predict_one_vs_rest", (LINE, W), (LINE[:1], W))
examples(
    "ordinal_proba",
    (np.array([[1.0], [-2.0]]), np.array([0.5]), np.array([-1.0, 2.0])),
    (np.array([[1.0]]), np.array([0.5]), np.array([2.0])),
)
examples("equivalent_c", (0.01, 20))
