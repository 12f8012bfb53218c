"""Small inputs with which a report shows a failure. None is the lab's own data."""

import numpy as np

from grader.checks import examples

X, Y = np.array([1.0, -2.0, 3.0]), np.array([1, 0, 0])

for name in ("squared_error", "cross_entropy"):
    examples(name, (0.0, X, Y), (1.0, X, Y))
examples("descend", (X, np.array([1, 0, 1]), 0.5, 1), (X, np.array([1, 0, 1]), 0.5, 2))
