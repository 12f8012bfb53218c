"""An exception is independent of the solution only if no solution could avoid it."""

import runpy
import types

import pytest

from grader.execution.independent_errors import is_independent_error

HEADER = """
import numpy as np, pytest
def build_matrix(): return np.ones(3).reshape(2, 2)
def call_solution(): return int(hw.echo("a"))
@pytest.mark.parametrize("size", [3])
def test_f(size, answer):
"""


def is_independent(body, tmp_path):
    path = tmp_path / "test_hw.py"
    path.write_text(HEADER + "".join(f"    {line}\n" for line in body.split("\n")))
    solution = types.SimpleNamespace(echo=lambda value: value)
    with pytest.raises((ValueError, IndexError, AssertionError)) as info:
        runpy.run_path(str(path), {"hw": solution})["test_f"](3, "a")
    return is_independent_error(info.value, str(tmp_path))


@pytest.mark.parametrize(
    "body",
    [
        "hw.echo(1)\nint('a')",
        "hw.echo(1)\nraise ValueError('unfinished')",
        "actual = hw.echo(size)\nexpected = np.ones(size).reshape(2, 2)",
        "expected = np.ones(3)\nassert np.allclose(hw.echo(1), expected.reshape(2, 2))",
        "assert hw.echo(1) == build_matrix()",
        "for index in range(3):\n    assert hw.echo(index) == float('1,5')",
    ],
)
def test_independent_error(body, tmp_path):
    assert is_independent(body, tmp_path)


@pytest.mark.parametrize(
    "body",
    [
        "int(answer)",
        "call_solution()",
        "x, y = hw.echo([1])",
        "actual = hw.echo('a')\ntext = actual + ''\nint(text)",
        "items = []\nalias = items\nhw.echo(alias)\nitems[0]",
        "items = []\nassert hw.echo(items) == items[0]",
        "calls = []\ndef record(): calls.append(1)\nhw.echo(record)\ncalls[0]",
        "if hw.echo(1) != 2:\n    raise ValueError('wrong')",
        "if hw.echo(1) == 2:\n    return\nraise ValueError('wrong')",
        "for extra in hw.echo([1]):\n    raise ValueError('not empty')",
        "count = 0\nif hw.echo(0):\n    count = 1\nassert count",
        "assert hw.echo(0), int('a')",
        "hw.echo(0) or int('a')",
        "hw.echo(0)\nnp.loadtxt(['1 2']).reshape(3)",
    ],
)
def test_error_that_a_solution_could_avoid(body, tmp_path):
    assert not is_independent(body, tmp_path)
