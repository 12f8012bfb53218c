import ast

import numpy as np
import pandas as pd
import pytest

from grader.authoring.audit.mutants import generate_mutants
from grader.authoring.audit.result_transforms import _audit_transform, _audit_wrap
from grader.authoring.source import Solution


@pytest.fixture
def list_mutated_lines(tmp_path):
    def list_mutated_lines(source, graded=()):
        (tmp_path / "hw.py").write_text(source, encoding="utf-8")
        solution = Solution(tmp_path / "hw.py")
        all_mutants = generate_mutants(solution, graded)
        for mutant in all_mutants:
            assert ast.dump(ast.parse(mutant.apply_edit(solution.text))) != ast.dump(solution.tree)
        return [mutant.mutated_line for mutant in all_mutants]

    return list_mutated_lines


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("(é) + (b)", ["(é) - (b)"]),
        ("a -= b", ["a += b"]),
        ("a < b", ["a <= b", "a > b"]),
        ("a and not b", ["a or not b", "a and b"]),
        ("-a.T", ["a.T", "-a"]),
        ("a.mean(axis=1)", ["a.sum(axis=1)", "a.mean(axis=0)", "a.mean(axis=2)"]),
        ("range(n)", ["range(n - 1)"]),
        ("a[:k]", ["a[:k - 1]"]),
        ("f(0.1, True)", ["f(0.15, True)", "f(0.1, False)"]),
        ("print(a + 1)", []),
        ("raise ValueError(a + 1)", []),
    ],
)
def test_each_mutation_operator(list_mutated_lines, line, expected):
    assert list_mutated_lines(f"def f(a: int | None) -> tuple[1]:\n    {line}\n") == expected


def test_starter_code_is_not_mutated(list_mutated_lines):
    assert list_mutated_lines("a = 1\n# BEGIN SOLUTION\nb = 2\n# END SOLUTION\n") == ["b = 3"]
    assert list_mutated_lines("def f(): return 1\nif __name__ == '__main__':\n    f(2)\n") == [
        "def f(): return 2"
    ]


def test_answers_change_form_and_keep_their_values():
    answer = (np.array([0.5, 2.0]), [0.25], "label")
    assert _audit_transform(answer, "lists") == ([0.5, 2.0], [0.25], "label")
    assert [np.shape(part) for part in _audit_transform(answer, "columns")] == [(2, 1), (1, 1), ()]
    assert _audit_transform(answer, "float32")[1].dtype == np.float32
    assert isinstance(_audit_transform(answer, pd)[0], pd.Series)
    assert _audit_transform(answer, 3.0)[0].tolist() == [1.5, 2.0]


def test_only_the_outermost_answer_changes():
    inner = _audit_wrap(lambda: np.ones(2), "lists")
    assert _audit_wrap(lambda: inner() * 2, "lists")() == [2.0, 2.0]


def test_unused_code_is_not_mutated(list_mutated_lines):
    source = (
        "def helper(x): return -x\ndef f(x): return helper(x)\ndef demo(x): return f(x) * x\n"
        "if __name__ == '__main__':\n    demo(1)\n"
    )
    assert list_mutated_lines(source, ["f"]) == ["def helper(x): return x"]
