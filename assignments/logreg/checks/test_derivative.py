from problems import make_logits


def test_values(student, reference, rng, assert_close):
    """The slope is right on arrays."""
    for z in make_logits(rng), make_logits(rng, 3):
        assert_close(student.sigmoid_derivative(z), reference.sigmoid_derivative(z))


def test_other_forms(student, reference, rng, assert_close):
    """The slope takes a single number, and a matrix of integers."""
    for z in rng.uniform(0.5, 3), rng.permutation(6).reshape(2, 3) - 3:
        assert_close(student.sigmoid_derivative(z), reference.sigmoid_derivative(z))
