"""Whatever a function returns, it is marked: no answer may break the comparison or the diagnosis."""

import pytest

from grader import Submission
from tests.result_helpers import get_scores

UNUSUAL_VALUES = """
None; (); []; {}; 'text'; b'x'; True; 1j; 10**400; float('nan'); np.inf; np.zeros(0); np.zeros((0, 3)); [[], []]
[[1], [2, 3]]; (None, None); ('a', 'b', 'c'); ([], [], []); (np.zeros((2, 2)), {}); (1j, [1j]); (0, 1, 2); {1, 2}
np.array(['a']); np.array([None]); np.array(None); np.full(3, np.nan); np.zeros((1,) * 30); [10**400]; object(); len
[object()]; (object(), object()); (x for x in 'ab'); range(10**12); np.datetime64('2027'); np.zeros(2, 'M8[s]')
np.zeros(2, 'i4,f4'); np.ma.masked; np.matrix([[1, 2]]); slice(1); {(1, 2): [3]}; __import__('decimal').Decimal('sNaN')
__import__('fractions').Fraction(10**400); np.random.default_rng(0); '\\ud800'; args; args[0]; args[::-1]; [args] * 99
"""


@pytest.mark.parametrize("assignment", ["logreg", "metrics"])
def test_unusual_values_score_zero_and_are_not_held(get_bundled_grader, assignment):
    grader = get_bundled_grader(assignment)
    names = list(grader.assignment.rubric.questions)
    sources = {
        answer: "import numpy as np\n" + "".join(f"def {name}(*args): return {answer}\n" for name in names)
        for line in UNUSUAL_VALUES.strip().splitlines()
        for answer in line.split("; ")
    }
    submissions = [
        Submission(answer, {f"{assignment}.py": source.encode()}) for answer, source in sources.items()
    ]
    for result in grader.grade_all(submissions):
        assert set(get_scores(result).values()) == {0}, result.student
        assert all(question.findings for question in result.questions), result.student
        assert result.from_json(result.to_json()) == result
