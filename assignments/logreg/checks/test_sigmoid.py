import numpy as np
from problems import make_logits

from grader.checks import as_array


def test_values(student, reference, rng, assert_close):
    """The sigmoid is right on arrays."""
    for z in make_logits(rng), make_logits(rng, 3):
        assert_close(student.sigmoid(z), reference.sigmoid(z))


def test_numbers(student, reference, rng, assert_close):
    """The sigmoid takes a single number."""
    for z in rng.uniform(0.5, 3), -int(rng.integers(1, 5)):
        assert_close(student.sigmoid(z), reference.sigmoid(z))


def test_integers(student, reference, rng, assert_close):
    """The sigmoid takes an array of integers."""
    z = rng.permutation(7) - 3
    assert_close(student.sigmoid(z), reference.sigmoid(z))


def test_shape(student, reference, rng, assert_close):
    """The sigmoid keeps the shape of its argument."""
    z = make_logits(rng, 12).reshape(2, 3, 2)
    assert_close(student.sigmoid(z), reference.sigmoid(z))


def test_extremes(student):
    """The sigmoid stays between 0 and 1 at extreme logits."""
    s = as_array(student.sigmoid(np.array([-1000.0, -750.0, -40.0, 40.0, 750.0, 1000.0])), (6,))
    assert ((s >= 0) & (s <= 1)).all()
