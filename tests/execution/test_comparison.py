from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from grader.checks import as_array, close
from grader.execution.comparison import Comparison, Tolerances, to_numeric_array

FLAT = np.array([0.0, 1.0, 1.0])


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([0, 1, 1], FLAT),
        ((False, True, np.True_), FLAT),
        (FLAT.astype(bool), FLAT),
        (np.float32([0.1]), [0.1]),
        (pd.Series(FLAT, index=[5, 3, 1]), FLAT),
        (pd.DataFrame(FLAT), FLAT),
        (FLAT[:, None], FLAT),
        ([np.array([[0.0]]), 1, np.array([1.0])], FLAT),
        (np.array([[0.5]]), 0.5),
        (Fraction(1, 2), 0.5),
        (Decimal("0.5"), 0.5),
        (sparse.csr_array(np.eye(2)), np.eye(2)),
        ([[1.0, 2.0], [3.0]], (np.array([1, 2]), [3])),
        ({"a": [1]}, {"a": np.ones(1)}),
        (np.array(["a", "b"]), ["a", "b"]),
        ([np.nan, np.inf], [np.nan, np.inf]),
        ([], np.zeros(0)),
        (None, None),
    ],
    ids=str,
)
def test_equivalent_representations_compare_equal(actual, expected):
    assert close(actual, expected)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([], 0.5),
        (None, 0.0),
        (0.0, None),
        ("0.5", 0.5),
        (["0", "1", "1"], FLAT),
        (1.0, np.ones(3)),
        (np.ones(3), 1.0),
        (np.ones((3, 3)), np.ones(3)),
        (np.ones((2, 3)), np.ones((3, 2))),
        (np.ones(6), np.ones((3, 2))),
        (np.nan, 0.5),
        (0.5, np.nan),
        (1e308, np.inf),
        (np.inf, 1e308),
        (-np.inf, np.inf),
        (10**400, 1.0),
        (-0.5, 0.5),
        (0.5 + 1j, 0.5),
        ({0, 1}, [0, 1]),
        ({0: 0, 1: 1}, [0, 1]),
        ((1, 2, 3), (1, 2)),
        ({"a": 1, "b": 2}, {"a": 1}),
        (FLAT, "text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_wrong_answers_differ(actual, expected):
    assert not close(actual, expected)


def test_the_tolerance_scales_with_the_expected_value_only():
    assert close(1.5, 1.0, rtol=0.6)
    assert not close(2.4, 1.0, rtol=0.6)


def test_column_vector_is_flagged_and_can_be_rejected():
    lenient = Comparison(Tolerances())
    assert lenient.find_difference(FLAT[:, None], FLAT) is None
    assert lenient.reshaped
    assert Comparison(Tolerances(), exact_shape=True).find_difference(FLAT[:, None], FLAT).aspect == "shape"


def test_as_array_coerces_but_never_broadcasts():
    assert as_array([[1], [2]], (-1,)).tolist() == [1.0, 2.0]
    assert as_array([[3]], ()) == 3
    with pytest.raises(AssertionError, match=r"a single number, but should be an array of shape \(2,\)"):
        as_array(1.0, (2,))


def test_value_that_refuses_conversion_is_not_numeric():
    class RandomKey:  # As `jax.random.key` gives.
        def __array__(self, dtype=None, copy=None):
            raise TypeError("it has no numpy dtype")

    assert to_numeric_array(RandomKey()) is None


def test_dates_are_equal_in_any_unit():
    days = np.array(["2020-01-01", "2020-01-02"], "M8[D]")
    assert close(days.astype("M8[us]"), days) and not close(days[::-1], days)
    assert close(days[0].astype("M8[s]").item(), pd.Timestamp("2020-01-01"))
