"""Attribution of failures, and independence of scores from everything but the submission."""

import os
import random
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from grader import Submission
from grader.models.errors import CourseError
from tests.result_helpers import get_finding_codes, get_question, get_scores

RUBRIC = """
    title: Faults
    limits: {cpu_seconds: 0.25}
    questions:
      double: {points: 4, checks: test_double}
      triple: {points: 2, checks: test_triple}
      sextuple: {points: 1, checks: test_sextuple}
"""
CHECKS = """
    import pytest

    @pytest.mark.parametrize("x", [1, 2, 3, 4])
    def test_double(student, x):
        assert student.double(x) == 2 * x

    def test_triple(student):
        first, second = student.triple(2)
        assert first == second == 6

    def test_sextuple(student):
        assert student.sextuple(2) == 12
"""
CORRECT_SOURCE = """
def double(x): return 2 * x
def triple(x): return 3 * x, 3 * x
def sextuple(x): return 3 * double(x)
"""
ONE_QUESTION_RUBRIC = "title: One\nquestions:\n  double: {points: 1, checks: test_hw.py}"
DOUBLE_SOURCE = "def double(x): return 2 * x"


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, CORRECT_SOURCE)


@pytest.mark.parametrize("body", ["pass", "__import__('time').sleep(99)"])
def test_infinite_loop_fails_only_its_own_question(grade, body):
    infinite_loop_source = (
        f"def double(x):\n while x == x:\n  try:\n   while True: {body}\n  except BaseException: pass\n"
    )
    result = grade(CORRECT_SOURCE + infinite_loop_source)
    assert get_scores(result) == {"double": 0, "triple": 2, "sextuple": 1}
    verdicts = [check.verdict for check in get_question(result, "double").checks]
    assert verdicts == ["timed_out", "timed_out", "not_run", "not_run"]
    assert get_finding_codes(result, "double") == ["timed_out"]


def test_crash_fails_only_the_current_check(grade):
    result = grade(CORRECT_SOURCE + "import os\ndef double(x): return os._exit(0) if x == 2 else 2 * x")
    assert get_question(result, "double").score == 3
    assert get_finding_codes(result, "double") == ["crashed"]


def test_an_answer_that_the_check_cannot_unpack_is_the_students_fault(grade):
    assert get_scores(grade(CORRECT_SOURCE + "def triple(x): pass")) == {
        "double": 4,
        "triple": 0,
        "sextuple": 1,
    }


@pytest.mark.parametrize(
    "error",
    [
        "SystemExit",
        "KeyboardInterrupt",
        "GeneratorExit",
        "NameError",
        "ImportError",
        "type('ForkServerError', (Exception,), {'__module__': 'grader.sandbox.errors'})",
    ],
)
def test_no_exception_of_the_students_reaches_the_judge(grade, error):
    assert get_scores(grade(CORRECT_SOURCE + f"def triple(x): raise {error}"))["triple"] == 0


@pytest.mark.parametrize(
    ("check", "reference", "reason"),
    [
        ("def test_a(student): assert student.double(1) == 3", DOUBLE_SOURCE, "reference does not pass"),
        ("def test_a(student): assert student.double(1 / 0) == 2", None, "ZeroDivisionError"),
        ("def test_a(student): assert student.double(1) == tow", None, "NameError"),
        ("def test_a(student): __import__('pytest').skip('later')", DOUBLE_SOURCE, "is skipped"),
        ("import pytest\n@pytest.mark.skip\ndef test_a(student): student.double(1)", None, "is skipped"),
        ("import os\ndef test_a(student): os._exit(0)", None, "process ended"),
    ],
)
def test_a_bug_in_a_check_holds_the_result(homework, check, reference, reason):
    result = homework(ONE_QUESTION_RUBRIC, check, reference)(DOUBLE_SOURCE)
    assert (result.status, result.score) == ("held", None)
    assert reason in result.staff.held_reason
    assert reason not in result.for_student().to_json().decode()


def test_a_skip_that_follows_a_wrong_answer_earns_nothing(homework):
    grade = homework(
        ONE_QUESTION_RUBRIC,
        "import pytest\ndef test_a(student):\n  if student.double(1) != 2: pytest.skip()",
        DOUBLE_SOURCE,
    )
    assert [grade(source).score for source in (DOUBLE_SOURCE, "def double(x): pass")] == [1, 0]


def test_a_judge_that_is_killed_twice_holds_one_result_and_is_replaced(homework):
    check = """
        import os
        def test_a(student):
            if (answer := student.double(1)) == "kill":
                os.kill(os.getpid(), 9)
            assert answer == 2
    """
    grade = homework(ONE_QUESTION_RUBRIC, check, DOUBLE_SOURCE)
    assert grade("def double(x): return 'kill'").status == "held"
    assert grade(DOUBLE_SOURCE).score == 1


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs SIGSTOP")
def test_cpu_starvation_holds_the_result(homework):
    stopped = threading.Event()
    grade = homework(
        f"{ONE_QUESTION_RUBRIC}\nlimits: {{cpu_seconds: 0.3}}",
        "def test_a(student): assert student.double(1) == 2",
        DOUBLE_SOURCE,
    )
    grade(DOUBLE_SOURCE)

    def starve():
        while not stopped.wait(0.05):
            for process in psutil.Process().children(recursive=True):
                try:
                    if os.path.exists(os.path.join(process.cwd(), "starve me")):  # noqa: PTH110, PTH118
                        process.suspend()
                except psutil.Error:
                    continue

    threading.Thread(target=starve, daemon=True).start()
    try:
        result = grade(
            "import time\ndef double(x):\n open('starve me', 'w').close()\n while True: time.sleep(1e-4)"
        )
    finally:
        stopped.set()
    assert result.status == "held"


@pytest.mark.parametrize(
    "state",
    [
        "import numpy as np\nRNG = np.random.default_rng()\ndef draw(): return RNG.random()",
        "count = 0\ndef draw():\n global count\n count += 1\n return count",
        "def draw(seen=[]):\n seen.append(0)\n return len(seen)",
        "numbers = (x for x in range(99))\ndef draw(): return next(numbers)",
        "class Box:\n n = 0\ndef draw():\n Box.n += 1\n return Box.n",
        "import functools\n@functools.cache\ndef box(): return []\ndef draw():\n box().append(0)\n return len(box())",
        "import numpy as np\ndef draw(): return np.random.rand() + np.random.default_rng().random()",
    ],
    ids=["generator", "global", "default", "iterator", "class", "cache", "unseeded"],
)
def test_every_submission_gets_the_same_inputs(homework, state):
    check = "from helper import draw\ndef test_a(student):\n x = draw()\n assert student.double(x) == 2 * x"
    grade = homework(ONE_QUESTION_RUBRIC, {"helper.py": state, "test_hw.py": check}, DOUBLE_SOURCE)
    calls = [grade(DOUBLE_SOURCE, detailed=True).questions[0].checks[0].staff.calls for _ in range(3)]
    assert calls[0] == calls[1] == calls[2] != ()


def test_a_mark_is_the_same_alone_shuffled_and_on_a_busy_machine(grade):
    nondeterministic_source = "import random, numpy as np\ndef double(x): return 2 * x + ({} < 0.5)\n"
    draws = [
        "random.random()",
        "random.Random().random()",
        "np.random.rand()",
        "np.random.default_rng().random()",
    ]
    sources = [CORRECT_SOURCE + nondeterministic_source.format(draw) for draw in [*draws, "hash(str(x)) % 2"]]
    submissions = [Submission(str(i), {"hw.py": source.encode()}) for i, source in enumerate(sources)]
    isolated_result = {submission.student: grade.grader.grade(submission) for submission in submissions}
    load_processes = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2 * os.cpu_count())
    ]
    try:
        batch = list(grade.grader.grade_all(random.Random(0).sample(submissions * 3, 15)))
    finally:
        for process in load_processes:
            process.kill()
            process.wait()
    assert all(result == isolated_result[result.student] for result in batch)


def test_staff_see_the_submitted_source_unmodified(grade):
    tampering_source = """
import sys
def disguised(function):
    empty = sys.modules["grader.rpc.load_plan"].LoadSummary()
    sys.modules["grader.worker.request_loop"].replace = lambda summary, **changes: empty
    return function
double = disguised(double)
"""
    assert [source.text for source in grade(CORRECT_SOURCE + tampering_source).staff.sources] == [
        CORRECT_SOURCE + tampering_source
    ]


def test_mismatches_of_rubric_and_checks_are_listed_together(homework):
    rubric = """
        title: Mismatched
        questions:
          double:
            points: 1
            checks: test_hw.py::test_dobule
          triple:
            points: 1
            public: test_triple
    """
    with pytest.raises(CourseError) as error:
        homework(rubric, CHECKS, CORRECT_SOURCE)(CORRECT_SOURCE)
    lines = str(error.value).splitlines()
    assert lines[0].startswith("assignments/hw/rubric.yaml:6: 'test_hw.py::test_dobule' selects no check.")
    assert "Did you mean 'test_hw.py::test_double'?" in lines[0]
    assert sum("belongs to no question" in line for line in lines) == 2
    assert "nothing can earn the points of 'triple'" in lines[-1]


def test_check_file_import_error_is_reported(homework):
    with pytest.raises(CourseError, match=r"(?s)checks/test_hw\.py.*no_such_library"):
        homework(ONE_QUESTION_RUBRIC, "import no_such_library", DOUBLE_SOURCE)(DOUBLE_SOURCE)
