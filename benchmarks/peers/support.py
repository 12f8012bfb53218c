"""The prelude of the peers' checks. It replaces our fixtures, and needs only numpy."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np


def as_array(value: Any, shape: tuple[int, ...] | int) -> Any:
    array = np.asarray(value, dtype=float)
    if not isinstance(shape, int):
        assert array.squeeze().shape == tuple(size for size in shape if size != 1), f"Shape {array.shape}."
    return array.reshape(shape)


def assert_close(actual: Any, expected: Any, *, rtol: float, atol: float, what: str = "The answer") -> None:
    # np.testing would cost every peer its import.
    actual = as_array(actual, np.shape(expected))
    assert np.allclose(actual, expected, rtol, atol), f"{what} is {actual}, but should be {expected}."


class Check(NamedTuple):
    function: Callable[..., None]
    parameters: Mapping[str, object]
    seed: int
    rtol: float
    atol: float

    def run(self, student: object, reference: object) -> None:
        code = self.function.__code__
        parameter_names = code.co_varnames[: code.co_argcount]
        fixtures = {
            "student": student,
            "reference": reference,
            "rng": np.random.default_rng(self.seed) if "rng" in parameter_names else None,
            "assert_close": partial(assert_close, rtol=self.rtol, atol=self.atol),
            **self.parameters,
        }
        with warnings.catch_warnings(action="ignore"):  # nbgrader gives no marks for a cell that warns.
            self.function(*(fixtures[name] for name in parameter_names))
