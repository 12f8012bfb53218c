import subprocess
import sys

import pytest

from grader import Grader, Submission, report
from grader.models.errors import CourseError
from tests.result_helpers import get_finding_codes, get_question, get_scores

REFERENCE = """\
import sys

# BEGIN SOLUTION
if len(sys.argv) != 2:
    sys.exit(2)
print(int(sys.argv[1]) * sum(map(int, sys.stdin.read().split())))
# END SOLUTION
"""
COURSE = {
    "reference/hw.py": REFERENCE,
    "assignments/hw/README.md": "# Scale the sum\n",
    "assignments/hw/rubric.yaml": """
        title: Script
        run: script
        questions:
          total: {points: 2, public: test_public.py, checks: test_hidden.py::test_total}
          usage: {points: 1, checks: test_hidden.py::test_usage}
    """,
    "assignments/hw/checks/test_public.py": """
        from grader.checks import run_script

        def test_example():
            expected = run_script(2, stdin="1 2", reference=True)
            assert run_script(2, stdin="1 2").stdout == expected.stdout == "6\\n"
    """,
    "assignments/hw/checks/test_hidden.py": """
        from grader.checks import run_script

        def test_total():
            process = run_script(3, stdin="31337\\n-7\\n")
            assert (process.returncode, process.stdout) == (0, "93990\\n")

        def test_usage():
            assert run_script().returncode == 2
    """,
}
# It reports what two runs gave, so that a test can compare that with a real interpreter.
ECHO_CHECK = """
    from grader.checks import run_script, set_credit

    def test_echo():
        processes = [run_script("a b", "-n", stdin="1\\ncafé\\n") for _ in range(2)]
        outcomes = [(p.returncode, p.stdout, p.stderr.splitlines()[-1:]) for p in processes]
        set_credit(1, repr(outcomes), show_hidden=True)
"""
SCRIPTS = [
    "import sys\nprint(sys.argv, __name__, input('n? '), input())\ninput()",
    "import os, sys\nsys.stdout.buffer.write(open(0, 'rb').read())\nos.write(2, b'raw')",
    "import argparse\nargparse.ArgumentParser(prog='p').parse_args()",
    "import helper\nhelper.calls.append(1)\nprint(helper.calls)\nexit(-1)",
    "import atexit, sys\natexit.register(print, 'last')\nsys.exit('failed')",
    "import os\nprint('flushed', flush=True)\nos._exit(7)",
    "import logging\nlogging.basicConfig(level='INFO')\nlogging.info('logged')",
    "import threading\nthreading.Timer(0.01, print, ['late']).start()",
    "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-8')\nprint('wrapped')",
    "import os, sys\nprint(os.environ.get('X'))\nos.environ['X'] = '1'\nsys.stdout.close()",
    "print('5 °C ± 2')",
    "print('never')\nprint('unclosed'",
]


@pytest.fixture(scope="module")
def grade(make_course):
    with Grader(make_course(COURSE).assignment("hw"), jobs=1, trusted=True) as grader:
        yield lambda code, name="hw.py": grader.grade(Submission("s", {name: code.encode()}))


@pytest.fixture(scope="module", params=["separate", "shared"])
def echo_grader(make_course, request):
    rubric = f"title: T\nrun: script\nisolation: {request.param}\n"
    rubric += "questions: {echo: {points: 1, public: [{select: test_echo.py, weight: 1}]}}"
    files = {"assignments/hw/rubric.yaml": rubric, "assignments/hw/checks/test_echo.py": ECHO_CHECK}
    with Grader(
        make_course(files | {"reference/hw.py": "pass"}).assignment("hw"), jobs=1, trusted=True
    ) as grader:
        yield grader


@pytest.mark.parametrize("script", SCRIPTS)
def test_script_behaves_as_in_a_new_interpreter(echo_grader, tmp_path, script):
    files = {"hw.py": script.encode(), "helper.py": b"print('imported')\ncalls = []"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "hw.py", "a b", "-n"]
    process = subprocess.run(command, cwd=tmp_path, input="1\ncafé\n", capture_output=True, encoding="utf-8")
    expected = (process.returncode, process.stdout, process.stderr.splitlines()[-1:])
    question = get_question(echo_grader.grade(Submission("s", files)), "echo")
    assert question.checks[0].feedback == repr([expected] * 2)


def test_script_is_marked_on_output_and_exit_status(grade):
    assert get_scores(grade(REFERENCE, "hw (1).py")) == {"total": 2, "usage": 1}
    assert get_scores(grade(REFERENCE.replace("exit(2)", "exit(0)"))) == {"total": 2, "usage": 0}


def test_report_shows_only_the_public_run(grade):
    result = grade(REFERENCE.replace("sum(", "max("))
    text = report.terminal(result.for_student())
    assert get_scores(result)["total"] == 0
    assert "run_script('2', stdin='1 2')" in text
    assert b"31337" not in result.for_student().to_json()


def test_endless_script_times_out(make_course):
    rubric = COURSE["assignments/hw/rubric.yaml"] + "    limits: {cpu_seconds: 0.1}\n"
    assignment = make_course(COURSE | {"assignments/hw/rubric.yaml": rubric}).assignment("hw")
    with Grader(assignment, jobs=1, trusted=True) as grader:
        result = grader.grade(Submission("s", {"hw.py": f"{REFERENCE}while True: pass".encode()}))
    assert get_scores(result) == {"total": 0, "usage": 1}
    assert get_finding_codes(result, "total") == ["timed_out"]


def test_forbid_is_rejected(make_course):
    rubric = COURSE["assignments/hw/rubric.yaml"] + "    forbid: [numpy]\n"
    with pytest.raises(CourseError, match="`forbid` is not enforced"):
        make_course(COURSE | {"assignments/hw/rubric.yaml": rubric}).assignment("hw")
