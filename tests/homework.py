import contextlib
import textwrap

import pytest

from grader import Grader, Submission


class Homework:
    """A Grader for a small assignment `hw`, which takes source text."""

    def __init__(self, grader):
        self.grader, self.assignment = grader, grader.assignment

    def __call__(self, source, *, detailed=False, track=None, **files):
        files = {"hw.py": source} | {f"{name}.py": text for name, text in files.items()}
        encoded = {name: textwrap.dedent(text).encode() for name, text in files.items()}
        return self.grader.grade(Submission("sample", encoded, track), detailed)


@pytest.fixture(scope="module")
def homework(make_course):
    with contextlib.ExitStack() as stack:

        def make_homework(rubric, checks, reference=None, *, modules=None, data=None):
            """`modules` maps a module in the assignment's directory, such as `mistakes`, to its source."""
            files = {"assignments/hw/rubric.yaml": rubric}
            checks = checks if isinstance(checks, dict) else {"test_hw.py": checks}
            files |= {f"assignments/hw/checks/{name}": text for name, text in checks.items()}
            files |= {f"assignments/hw/{name}.py": text for name, text in (modules or {}).items()}
            files |= {f"assignments/hw/data/{name}": text for name, text in (data or {}).items()}
            if reference:
                files["reference/hw.py"] = reference
            assignment = make_course(files).assignment("hw")
            return Homework(stack.enter_context(Grader(assignment, jobs=1, trusted=True)))

        yield make_homework
