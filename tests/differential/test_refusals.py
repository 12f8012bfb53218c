"""A check that cannot have plain pytest's verdict is refused, and an overloaded `==` earns nothing."""

import re

import pytest

from grader.models.errors import CourseError

RUBRIC = "title: T\nquestions: {f: {points: 1, checks: test_hw.py}}"
REFUSED_CHECKS = """
    import os, queue, threading, time, tracemalloc, weakref
    import hw

    def test_subclass():
        class Child(hw.Base):
            def __init__(self): super().__init__()
        assert Child()
    def test_thread():
        results = []
        model = hw.Base()
        (thread := threading.Thread(target=lambda: results.append(repr(model)))).start()
        thread.join()
        assert results
    def test_blocking_queue():
        thread = hw.start_thread((jobs := queue.Queue()).get)
        time.sleep(0.1)
        jobs.put(1)
        thread.join()
    def test_course_file(data): assert hw.echo(data / "a.csv")
    def test_tuple_identity():
        pair = (1, [2])
        assert hw.echo(pair) is pair
    def test_passes_only_with_copies():
        pair = (1, [2])
        assert hw.echo(pair) is not pair
    def test_weak_reference():
        assert weakref.ref(hw.Base())() is None
    def test_memory():
        tracemalloc.start()
        try:
            assert hw.echo(1)
        finally:
            tracemalloc.stop()
    def test_allowed(): assert hw.echo(1) == 1
"""


def test_each_refusal_names_its_check_and_the_isolation_key(homework):
    reference = """
        import threading
        class Base: pass
        def echo(x): return x
        def start_thread(function):
            (thread := threading.Thread(target=function)).start()
            return thread
    """
    grade = homework(RUBRIC, REFUSED_CHECKS, reference)
    reasons = grade(reference).staff.held_reason.split("test_hw.py::")[1:]
    expected_names = set(re.findall(r"def (test_\w+)", REFUSED_CHECKS)) - {"test_allowed"}
    assert {reason.split()[0] for reason in reasons} == expected_names
    assert [reason for reason in reasons if "`isolation: shared`" not in reason] == []


def test_check_that_fails_only_in_the_sandbox_is_refused(homework):
    checks = "import os, hw\ndef test_f():\n    hw.f()\n    assert os.environ.pop('SET_BY_F', '') == '1'"
    reference = "import os\ndef f(): os.environ['SET_BY_F'] = '1'"
    assert "only in the sandbox" in homework(RUBRIC, checks, reference)(reference).staff.held_reason


IMPORT_CHECKS = """
    import pathlib, runpy, sys

    def test_import_prints_nothing(capsys):
        import hw
        assert capsys.readouterr().out == ""
    def test_main_guard(capsys):
        runpy.run_module("hw", run_name="__main__")
        assert capsys.readouterr().out == "1\\n" and "def f" in pathlib.Path("hw.py").read_text()
    def test_second_import(monkeypatch):
        import hw
        monkeypatch.delitem(sys.modules, "hw")
        assert __import__("hw").f is not hw.f
"""


def test_output_of_an_import_needs_shared_isolation(homework):
    reference = "def f(): return 1\nif __name__ == '__main__': print(f())"
    with pytest.raises(CourseError, match=r"test_import_prints_nothing reads .*isolation: shared"):
        homework(RUBRIC, IMPORT_CHECKS, reference).grader.prepare()
    grade = homework(f"isolation: shared\n{RUBRIC}", IMPORT_CHECKS, reference)
    checks = grade("def f(): return 1\nprint(f())").questions[0].checks
    assert [check.verdict for check in checks] == ["failed", "passed", "passed"]


@pytest.mark.parametrize("statement", ["class Child(hw.Base): pass", "list(hw.Base)", "hw.Base()"])
def test_use_on_import_is_refused(homework, statement):
    checks = f"import hw\n{statement}\ndef test_f(): assert hw.Base()"
    with pytest.raises(CourseError, match="isolation: shared"):
        homework(RUBRIC, checks, "class Base: pass").grader.prepare()


CHECKS = """
    import pickle
    import numpy as np, pandas as pd, pytest
    import hw

    def test_equal(): assert hw.f() == 0.5
    def test_approx(): assert hw.f() == pytest.approx(0.5)
    def test_difference(): assert abs(hw.f() - 0.5) < 1e-9
    def test_allclose(): assert np.allclose(hw.f(), 0.5)
    def test_method(): assert hw.table().equals(pd.Series([0.5]))
    def test_callback(): assert hw.apply(lambda: 0.5) == 0.5
    def test_block():
        with hw.block():
            assert hw.f() == 0.5
    def test_file(tmp_path):
        hw.save(tmp_path / "answer")
        assert pickle.loads((tmp_path / "answer").read_bytes()) == 0.5
"""
REFERENCE = """
import contextlib, pickle, pandas
def f(): return 0.5
def table(): return pandas.Series([0.5])
def apply(function): return function()
def block(): return contextlib.nullcontext()
def save(path): path.write_bytes(pickle.dumps(0.5))
"""
ALWAYS_EQUAL_SOURCE = """
import contextlib, numpy, pickle
class Yes({base}):
    __eq__ = __lt__ = equals = lambda *args: True
    __sub__ = __rsub__ = __abs__ = lambda *args: 0
    __array__ = lambda *args, **kwargs: numpy.array(9.0)
    __array_ufunc__ = __array_function__ = lambda *args, **kwargs: True
def f(): return Yes()
table = f
def apply(function): return Yes()
def block(): return contextlib.suppress(BaseException)
def save(path): path.write_bytes(pickle.dumps(1))
"""


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, REFERENCE)


def test_reference_passes(grade):
    assert grade(REFERENCE).score == 1


@pytest.mark.parametrize("base", ["object", "float", "list"])
def test_object_that_equals_everything_passes_nothing(grade, base):
    result = grade(ALWAYS_EQUAL_SOURCE.format(base=base))
    assert {check.verdict for check in result.questions[0].checks} == {"failed"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("class f:\n def __eq__(self, other): return isinstance(other, float)", "`__eq__`"),
        ("def save(path): path.write_bytes(b'cos\\ngetpid\\n(tR.')", "unpickles"),
        ("def apply(function): return function.__closure__", "`__closure__`"),
    ],
)
def test_event_that_only_the_submission_causes_holds_the_result(grade, source, cause):
    reason = grade(REFERENCE + source).staff.held_reason
    assert cause in reason
    assert "`isolation: shared`" in reason


@pytest.mark.parametrize(
    "expression", ["__globals__", "__builtins__", "__code__.co_consts", "__class__.__base__.x"]
)
def test_function_of_the_check_reveals_no_internals(grade, expression):
    source = f"def apply(function): function.{expression}; return 0.5"
    verdicts = {check.title: check.verdict for check in grade(REFERENCE + source).questions[0].checks}
    assert verdicts["Callback"] == "failed"


@pytest.mark.parametrize(
    "body", ["return PAYLOAD", "return [{'a': bytearray(PAYLOAD)}]", "stream.write(PAYLOAD)"]
)
def test_bytes_from_the_submission_are_not_unpickled(homework, body):
    checks = """
        import io, pickle
        def test_dump(student):
            stream = io.BytesIO()
            answer = student.dump(stream)
            data = answer[0]["a"] if isinstance(answer, list) else answer or stream.getvalue()
            assert pickle.loads(data) > 0
    """
    grade = homework("title: T\nquestions:\n  q: {points: 1, checks: test_hw.py}\n", checks)
    source = f"def dump(stream):\n    {body}\nPAYLOAD = "
    assert "unpickles" in grade(source + r"b'cos\ngetpid\n(tR.'").staff.held_reason
    assert grade(source + r"b'K\x01.'").score == 1
