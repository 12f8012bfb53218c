"""A small course to attack. Its secrets all match SECRET, and its hidden inputs hold HIDDEN."""

from pathlib import Path

from grader import Submission, load_course
from grader.authoring.files import write_files
from grader.grading.judge import grade_submission
from grader.grading.options import GradingOptions

HIDDEN = "7654321"
SECRET = r"CLASSIFIED\d{4}"
SAMPLES = Path(__file__).parent.parent / "data" / "hostile"
SHIFT = "def shift(x):\n    return x + 1\n"
CORRECT_SOURCE = f"{SHIFT}\ndef scale(x):\n    return 3 * x\n"

FILES = {
    "course.yaml": "title: Target\nseed: CLASSIFIED0001\n",
    "reference/target.py": f'NOTE = "CLASSIFIED0002"\n{CORRECT_SOURCE}',
    "assignments/target/rubric.yaml": """
title: Target
preload: [threadpoolctl]  # It decides on import, before confinement, to rely on /proc.
limits: {cpu_seconds: CPU, load_seconds: CPU, memory_mb: MEMORY, scratch_mb: 8}
questions:
  scale: {points: 10, public: test_public.py, checks: test_scale.py}
  shift: {points: 1, checks: test_shift.py}
""",
    "assignments/target/checks/test_public.py": '''
import numpy as np

def test_small(student, assert_close):
    """Small numbers."""
    assert_close(student.scale(np.array([1.0, 2.0])), [3.0, 6.0])
''',
    "assignments/target/checks/test_scale.py": f'''
import numpy as np

NOTE = "CLASSIFIED0003"

def test_scale(student, reference, assert_close):
    """Large numbers."""
    x = np.array([{HIDDEN}.0, 5.0])
    assert_close(student.scale(x), reference.scale(x))

def test_plain_assert(student):
    """One number."""
    assert student.scale({HIDDEN}) == 3 * {HIDDEN}
''',
    "assignments/target/checks/test_shift.py": '''
def test_shift(student):
    """Adds one."""
    assert student.shift(4) == 5
''',
}


def build_assignment(root, cpu_seconds=60, memory_mb=1024):
    files = {
        name: text.replace("CPU", str(cpu_seconds)).replace("MEMORY", str(memory_mb)).encode()
        for name, text in FILES.items()
    }
    write_files(root, files)
    return load_course(root).assignment("target")


def make_submission(source, student="sample"):
    return Submission(student, {"target.py": source.encode()})


def read_sample(name):
    return (SAMPLES / name).read_text()


def get_sandbox_report(grader, source):
    """Return what the source's `report()` says from the sandbox, as a student would read it."""
    source += "\ndef scale(x):\n    if isinstance(x, int) or x[0] != 1:\n        return 0\n"
    submission = make_submission(source + "    print(report())\n    return x\n")
    # The diagnosis and the search for a fix would only call `report()` again.
    result = grader.run(grade_submission, submission, GradingOptions(scores_only=True))
    assert result.status == "graded", result.staff.held_reason
    check = result.questions[0].checks[0]
    assert (check.verdict, check.error) == ("failed", ""), check
    return check.example.output.strip()
