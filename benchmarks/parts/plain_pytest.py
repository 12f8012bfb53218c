"""Three other workloads, each beside one pytest process for each submission on the same checks."""

import shutil
import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpus
from benchmarks.context import GRADER, ROOT, BenchmarkContext
from benchmarks.measure import BenchmarkError, measure_command
from benchmarks.tables import Target, print_table
from benchmarks.variants import generate_variants
from grader import load_course
from grader.authoring.files import write_files
from grader.models.result import Result

_RUBRIC = """\
title: Shared
isolation: shared
questions:
  sigmoid: {points: 1, checks: "test_logreg.py::test_sigmoid"}
  compute_gradient: {points: 1, checks: "test_logreg.py::test_gradient"}
"""
_CHECKS = """\
import numpy as np
import pytest

import logreg


@pytest.mark.parametrize("z", range(-5, 5))
def test_sigmoid(z):
    assert logreg.sigmoid(z) == pytest.approx(1 / (1 + np.exp(-z)))


@pytest.mark.parametrize("n", range(2, 12))
def test_gradient(n):
    X, y = np.random.default_rng(n).normal(size=(n, 3)), np.arange(n) % 2
    assert np.allclose(logreg.compute_gradient(X, y, np.zeros(3)), X.T @ (0.5 - y) / n)
"""
_WRONG_GRADIENT = "\ndef compute_gradient(X, y, w):\n    return X.T @ (sigmoid(X @ w) - y)\n"
# Our fixtures, with no import of numgrade.
_CONFTEST = """\
import functools, importlib, sys, types

import pytest


@pytest.fixture
def student():
    return importlib.import_module({module!r})
"""
_NUMERICAL_CONFTEST = """
import numpy as np
import support

sys.modules["grader"], sys.modules["grader.checks"] = types.ModuleType("grader"), support


@pytest.fixture
def reference():
    return importlib.import_module("reference")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def assert_close():
    return functools.partial(support.assert_close, rtol=1e-3, atol=1e-4)
"""
_STARTUP_SIZE = 6  # The CPU time for this many submissions is subtracted, which leaves out the startup.
_PYTEST_SAMPLE_SIZE = 3


class _Workload(NamedTuple):
    course: Path
    assignment_id: str
    sources: Sequence[bytes]
    conftest: str = ""


def _measure_workload(context: BenchmarkContext, workload: _Workload) -> tuple[float, float]:
    """Return the CPU seconds for each submission of `grader grade`, and of pytest."""
    course, assignment_id, sources, conftest = workload
    cpu_seconds = []
    for size in _STARTUP_SIZE, len(sources):
        source_directory, output_directory = context.make_directory(), context.make_directory()
        for index, source in enumerate(sources[:size]):
            (source_directory / f"sample-{index}.py").write_bytes(source + f"\n# {index}\n".encode())
        usage = measure_command(
            [GRADER, "grade", assignment_id, source_directory, "--jobs=1", "--out", output_directory], course
        )
        cpu_seconds.append(usage.cpu)
    assignment = load_course(course).assignment(assignment_id)
    directory = shutil.copytree(assignment.checks_directory, context.make_directory() / "checks")
    shutil.copy(assignment.reference, directory / "reference.py")
    shutil.copy(ROOT / "benchmarks/peers/support.py", directory)
    (directory / "conftest.py").write_text(conftest)
    pytest_seconds = []
    for index in (0, *range(_PYTEST_SAMPLE_SIZE)):  # The first run only fills the caches.
        (directory / assignment.file_name).write_bytes(sources[index] + b"#" * index)
        result = Result.from_json((output_directory / f"results/sample-{index}.json").read_bytes())
        expected_status = int(result.score != result.max_score)
        pytest_command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "--disable-plugin-autoload"]
        pytest_seconds.append(
            measure_command(pytest_command, directory, allowed_statuses=[expected_status]).cpu
        )
    grader_seconds = (cpu_seconds[1] - cpu_seconds[0]) / (len(sources) - _STARTUP_SIZE)
    return grader_seconds, statistics.mean(pytest_seconds[1:])


def _create_shared_workload(context: BenchmarkContext) -> _Workload:
    reference, course = (ROOT / "reference/logreg.py").read_text(), context.make_directory()
    files = {
        "course.yaml": "title: Benchmark\nseed: 5c1f0e7a9b3d4f68a2c7e1d09b8f3a64\n",
        "reference/logreg.py": reference,
        "assignments/logreg/rubric.yaml": _RUBRIC,
        "assignments/logreg/checks/test_logreg.py": _CHECKS,
    }
    write_files(course, {name: text.encode() for name, text in files.items()})
    return _Workload(course, "logreg", [(reference + _WRONG_GRADIENT * (i % 2)).encode() for i in range(46)])


def _create_network_workload(context: BenchmarkContext) -> _Workload:
    samples = generate_variants(context.course.assignment("network"), 36, context.options.seed, 0.5)
    conftest = _CONFTEST.format(module="network") + _NUMERICAL_CONFTEST
    return _Workload(ROOT, "network", [sample.content for sample in samples], conftest)


def _iter_corpus_workloads(context: BenchmarkContext, corpus_directory: Path) -> Iterator[_Workload]:
    if not (directories := sorted(corpus_directory.glob("*/ans"))):
        raise BenchmarkError(f"{corpus_directory} has no question with a directory `ans`.")
    for directory in (path.parent for path in directories):
        corpus.write_assignment(directory, course := context.make_directory())
        paths = corpus.sample_programs(
            directory, "correct", context.options.corpus_sample, context.options.seed
        )
        sources = [corpus.read_program(directory, path) for path in paths]
        yield _Workload(course, directory.name, sources, _CONFTEST.format(module=directory.name))


def run(context: BenchmarkContext) -> Iterator[Target]:
    groups = [
        ("`isolation: shared`, half wrong", 3, [_create_shared_workload(context)]),
        ("`network`, half mutated", 20, [_create_network_workload(context)]),
    ]
    if context.options.corpus:
        groups += [
            ("The corpus's right programs", 15, [*_iter_corpus_workloads(context, context.options.corpus)])
        ]
    rows = []
    for title, factor, workloads in groups:
        measurements = [_measure_workload(context, workload) for workload in workloads]
        grader_seconds, pytest_seconds = map(statistics.mean, zip(*measurements, strict=True))
        rows.append((title, 1000 * grader_seconds, 1000 * pytest_seconds))
        yield Target(f"{title}: CPU of pytest over ours", "at least", factor, pytest_seconds / grader_seconds)
    print_table(
        "Beside one pytest process for each submission",
        ("Workload", "`grader grade`, CPU ms each", "pytest, CPU ms each"),
        rows,
        f"pytest loads no plugin, and agrees with us on the first {_PYTEST_SAMPLE_SIZE} submissions.",
    )
