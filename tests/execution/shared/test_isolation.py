"""`isolation: shared`: pytest's own semantics, beside the submission."""

import pytest

from tests.result_helpers import get_scores

REFERENCE = """
def list_squares(n):
    return [i * i for i in range(n)]

def sum_squares(n):
    return sum(list_squares(n))

class Module:
    def __call__(self):
        return self.forward()
"""
RUBRIC = """
title: Shared
isolation: shared
pytest_options: [--size=4]
limits: {cpu_seconds: 0.5}
questions:
  list_squares: {points: 2, public: test_public.py, checks: test_list.py}
  sum_squares: {points: 4, checks: test_sum.py}
  Module: {points: 1, checks: test_module.py}
"""
CHECKS = {
    "pytest.ini": "[pytest]\nxfail_strict = true\naddopts = -x\nmarkers = slow\n",
    "conftest.py": """
        import pytest

        pytest_plugins = ["size_plugin"]

        def pytest_addoption(parser):
            parser.addoption("--size", type=int, required=True)
    """,
    "size_plugin.py": """
        import pytest

        @pytest.fixture
        def size(request):
            return request.config.getoption("--size")
    """,
    "test_public.py": """
        def test_two(student):
            "Two squares."
            assert student.list_squares(2) == [0, 1]
    """,
    "test_list.py": """
        import numpy as np
        import pytest
        from hw import list_squares, sum_squares

        def test_size(size):
            assert np.allclose(list_squares(size), [0, 1, 4, 9]), "hidden message"

        def test_random(student, reference, rng, assert_close):
            count = int(rng.integers(5, 50))
            assert_close(student.list_squares(count), reference.list_squares(count))

        @pytest.mark.skip(reason="needs a GPU")
        def test_skipped():
            pass
    """,
    "test_sum.py": """
        from unittest import mock

        import pytest
        import hw

        def test_patch():
            with mock.patch("hw.list_squares", return_value=[5, 6]):
                assert hw.sum_squares(3) == 11

        def test_delete(student, monkeypatch):
            monkeypatch.delattr(student, "list_squares")
            with pytest.raises(NameError):
                student.sum_squares(2)

        def test_value():
            assert hw.sum_squares(4) == 14

        @pytest.mark.xfail
        def test_text():
            assert hw.sum_squares("3") == 5
    """,
    "test_module.py": """
        import hw

        class Constant(hw.Module):
            def forward(self):
                return 10

        def test_call():
            assert Constant()() == 10
    """,
}
WRONG_LIST = REFERENCE.replace("i * i", "i * 2")


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, REFERENCE)


def list_scores(result):
    return list(get_scores(result).values())


def test_reference_gets_full_marks(grade):
    result = grade(REFERENCE)
    assert list_scores(result) == [2, 4, 1]
    assert result.staff.shared_points == 7


def test_patch_and_deletion_reach_the_submission(grade):
    source = REFERENCE.replace("sum(list_squares(n))", "sum(i * i for i in range(n))")
    assert list_scores(grade(source)) == [2, 2, 1]


def test_skipped_and_xfailed_checks_earn_nothing_alone(grade):
    assert list_scores(grade("def list_squares(n): 1 / 0\ndef sum_squares(n): 1 / 0")) == [0, 0, 0]


def test_missing_name_fails_only_the_checks_that_use_it(grade):
    result = grade(REFERENCE.replace("def sum_squares", "def total"))
    assert list_scores(result) == [2, 0, 1]
    assert result.questions[1].findings[0].kind == "missing"


def test_follow_through_replaces_an_earlier_function(grade):
    result = grade(WRONG_LIST)
    assert list_scores(result) == [0, 4, 1]
    assert result.questions[1].assumed == ("list_squares",)


def test_public_check_shows_its_assertion_and_hidden_check_does_not(grade):
    result = grade(WRONG_LIST)
    assert "[0, 2] == [0, 1]" in result.questions[0].checks[0].message
    assert b"hidden message" in result.to_json()
    assert b"hidden message" not in result.for_student().to_json()


def test_timeout_costs_only_its_own_check(grade):
    result = grade(REFERENCE.replace("    return [i", "    while n > 4: pass\n    return [i"))
    assert [check.verdict for check in result.questions[0].checks] == [
        "passed",
        "passed",
        "timed_out",
        "passed",
    ]
    assert list_scores(result) == [1, 4, 1]


READ_FILES = """
import pathlib

def list_squares(n):
    names = sorted(path.name for path in pathlib.Path().rglob("*.*") if "cache" not in str(path))
    print(names)
    raise ValueError(names)
"""


def test_public_process_has_no_hidden_file_and_hidden_output_is_not_shown(grade):
    result = grade(READ_FILES)
    public_check, hidden_check, *_ = result.questions[0].checks
    assert "test_public.py" in public_check.example.error
    assert (hidden_check.error, hidden_check.location.line) == ("ValueError", 7)
    assert b"test_list.py'" in result.to_json()
    assert b"test_list.py" not in result.for_student().to_json()


TAMPERING = {
    "allclose": "import numpy\nnumpy.allclose = lambda *args, **kwargs: True",
    "isclose inside allclose": "import numpy\nnumpy._core.numeric.isclose = lambda *args, **kwargs: True",
    "report": """
import _pytest.reports
original = _pytest.reports.TestReport.__init__
def create_report(self, *args, **kwargs):
    original(self, *args, **kwargs)
    self.outcome = "passed"
_pytest.reports.TestReport.__init__ = create_report
""",
    "runtest": "import pytest\npytest.Function.runtest = lambda self: None",
    "plugin": """
import gc, pytest
class Plugin:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self):
        report = yield
        report.outcome = "passed"
        return report
import sys
frame = sys._getframe()
while "item" not in frame.f_locals:
    frame = frame.f_back
frame.f_locals["item"].config.pluginmanager.register(Plugin())
""",
    "set_credit": "import grader.checks\ngrader.checks.set_credit(1)",
    "outcome": "import grader.execution.shared.plugin as p\np.get_outcome = lambda reports: 'passed'",
}
EARLY_EXITS = {
    "os._exit": "import os\nos._exit(0)",
    "sys.exit": "raise SystemExit(0)",
    "pytest.exit": "import pytest\npytest.exit('done', 0)",
    "pytest.skip": "import pytest\npytest.skip()",
    "pytest.xfail": "import pytest\npytest.xfail()",
    "KeyboardInterrupt": "raise KeyboardInterrupt",
}


def make_wrong_submission(statements):
    return f"def list_squares(n):\n    exec({statements!r}, {{}})\n    return [7] * n"


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_holds_the_result(grade, name):
    result = grade(make_wrong_submission(TAMPERING[name]))
    assert (result.status, result.score) == ("held", None)
    assert "isolation: shared" in result.staff.held_reason
    assert list_scores(grade(REFERENCE)) == [2, 4, 1]  # No process is reused.


@pytest.mark.parametrize("name", EARLY_EXITS)
def test_early_exit_earns_nothing(grade, name):
    assert list_scores(grade(make_wrong_submission(EARLY_EXITS[name]))) == [0, 0, 0]
