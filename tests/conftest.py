import contextlib
import textwrap
from pathlib import Path

import pytest

from grader import Grader, load_course

pytest_plugins = ["tests.homework"]

ROOT = Path(__file__).parent.parent


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Give each worker one contiguous range of tests, so that few module fixtures are built twice.

    `--dist worksteal` cannot go in `addopts`, since pytest also runs an assignment's checks without xdist.
    """
    from xdist.scheduler import WorkStealingScheduling

    return WorkStealingScheduling(config, log) if config.getvalue("dist") == "load" else None


@pytest.fixture(scope="session")
def make_course(tmp_path_factory):
    def write_course(files):
        root = tmp_path_factory.mktemp("course")
        for name, text in {
            "course.yaml": "title: Test course\nseed: a-seed-for-tests-only\n",
            **files,
        }.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return load_course(root)

    return write_course


@pytest.fixture(scope="session")
def get_bundled_grader():
    """A function that returns the Grader of a bundled assignment, which all tests share."""
    graders = {}
    with contextlib.ExitStack() as stack:

        def get_grader(assignment_id):
            if assignment_id not in graders:
                assignment = load_course(ROOT).assignment(assignment_id)
                graders[assignment_id] = stack.enter_context(Grader(assignment, trusted=True))
            return graders[assignment_id]

        yield get_grader
