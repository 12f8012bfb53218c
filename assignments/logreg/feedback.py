"""What the task leaves open, the examples that show a failure, and the plots."""

import inspect

import numpy as np

from grader.checks import as_array, close, examples, plot, probe, same_answer

A = np.array
Z = A([-1.0, 0.0, 2.0])
X = A([[1.0, 2.0], [2.0, 1.0], [-1.0, 0.5]])
Y = A([1, 0, 0])
W = A([1.0, -0.4])
ONE = A([1.0])

for name in "sigmoid", "sigmoid_derivative":
    examples(
        name, (2.0,), (Z,), (A([-7.5, -4.0, 7.5]),), (A([-1, 0, 2]),), (A([[-1.0, 0.0], [1.0, 2.0]]),), (2,)
    )
    examples(name, (A([[[-1.0], [2.0]]]),))
examples("sigmoid", (A([-1000.0, 1000.0]),), stability=True)
examples("predict_proba", (X, W), (X[:1], W))
examples("predict", (X, W), (X, -W), (X, W, 0.75), (X, W, 0.3), (X[:1], W))
examples("compute_loss", (X, Y, W), (A([[-7.5]]), A([1]), ONE), (A([[7.5], [-7.5]]), A([0, 1]), ONE))
for logit, label in (1000.0, 0), (-1000.0, 1), (1000.0, 1), (-1000.0, 0):
    examples("compute_loss", (A([[logit]]), A([label]), ONE), stability=True)
examples("compute_gradient", (X, Y, W), (X[:1], Y[:1], W))

FLAT = A([[1.0], [1.0]]), A([0, 1])  # The starting weights are already the best.
examples(
    "gradient_descent_logistic",
    (X, Y, 0.5, 2),
    (X, Y, 0.5, 0),
    (*FLAT, 0.5, 3),
    (*FLAT, 0.5, 12),
    (X, Y, 1.0, 4),
)


@same_answer("sigmoid")
def same_sigmoid(a, b, z):
    """At extreme logits, only being between 0 and 1 counts."""
    a, b = as_array(a, np.shape(z)), as_array(b, np.shape(z))
    return np.abs(z).max() > 8 and np.array_equal((a >= 0) & (a <= 1), (b >= 0) & (b <= 1))


@same_answer("compute_loss")
def same_loss(a, b, X, y, w):
    """At extreme logits, only being finite counts, and being large if a sample is misclassified."""
    z = X @ w
    floor = 9 if ((z > 0) != y).any() else -np.inf
    first, second = (
        loss >= floor if np.isfinite(loss) else None for loss in (as_array(a, ()), as_array(b, ()))
    )
    return np.abs(z).max() > 8 and first == second


@same_answer("gradient_descent_logistic")
def same_run(a, b, *arguments):
    """Losses that are recorded after each step run one place ahead of those recorded before it."""
    first, second = as_array(a[1], (-1,)), as_array(b[1], (-1,))
    shifted = close(first[1:], second[:-1]) or close(first[:-1], second[1:])
    return (
        close(np.ravel(a[0]), np.ravel(b[0]))
        and len(first) == len(second)
        and (shifted or close(first, second))
    )


# One run of training, with its right weights and its losses from before the first step to after the last.
RUN_X = A([[1.0, 2.0], [2.0, 0.5], [-1.0, 0.5], [0.5, -1.5], [1.5, 1.0], [-0.5, 2.5], [2.5, -1.0]])
RUN_Y = A([0, 1, 0, 1, 0, 0, 0])
RUN_W = [-0.31606, -0.059848, -0.6259177]
RUN_LOSSES = [0.6931472, 0.5778769, 0.5285745, 0.5040099, 0.4901469]


@probe("gradient_descent_logistic")
def first_fault(solution):
    """Describe only the first thing that is wrong with training, so that a second fault cannot hide it."""
    train = solution.gradient_descent_logistic
    answer = train(RUN_X, RUN_Y, 0.6, 4)
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        return "not a pair", answer
    w, losses = answer
    if not close(w, RUN_W):
        return wrong_weights(train, w, losses)
    if not (close(losses, RUN_LOSSES[:-1]) or close(losses, RUN_LOSSES[1:])):
        return "losses", np.ravel(losses)
    return special_cases(train)


def wrong_weights(train, w, losses):
    if close(losses, RUN_W):
        return "swapped"
    if np.size(losses) > 8 and close(train(RUN_X, RUN_Y, 0.6, 2)[0], w):
        return "ignores max_iters"
    if np.size(w) == 3 * len(RUN_Y):
        return "has weights for each sample"
    try:
        start = train(*FLAT, 0.0, 0)[0]
    except Exception:
        start = train(*FLAT, 0.0, 1)[0]
    if np.any(np.nan_to_num(np.ravel(start))):
        return "does not start at zero"
    if not close(np.ravel(train(RUN_X[::-1], RUN_Y[::-1], 0.6, 4)[0]), np.ravel(w)):
        return "depends on the order of the samples"
    return "weights", np.ravel(w)


def special_cases(train):
    if not close(train(*FLAT, 0.3, 12)[1], [RUN_LOSSES[0]] * 12):
        return "stops early"
    # Repeating every sample leaves a mean as it was.
    if not close(train(RUN_X.repeat(20, axis=0), RUN_Y.repeat(20), 0.6, 4)[0], RUN_W):
        return "differs on many samples"
    defaults = [parameter.default for parameter in inspect.signature(train).parameters.values()][2:4]
    if None not in defaults and defaults != [0.1, 1000]:
        return "has other defaults"
    try:
        w, losses = train(RUN_X, RUN_Y, 0.6, 0)
    except Exception:
        return "raises without steps"
    return "right" if close(w, np.zeros(3)) and close(losses, []) else "steps when asked for none"


@plot("sigmoid", "Your sigmoid", x="z", y="sigmoid(z)")
def sigmoid_curve(solution):
    z = np.linspace(-6, 6, 25)
    return z, solution.sigmoid(z)


@plot("gradient_descent_logistic", "Your loss during training", x="steps taken", y="loss")
def loss_curve(solution):
    losses = as_array(solution.gradient_descent_logistic(RUN_X, RUN_Y, 0.6, 6)[1], (-1,))
    recorded_after = close(losses[0], RUN_LOSSES[1])
    return np.arange(len(losses)) + recorded_after, losses
