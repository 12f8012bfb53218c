"""How the time for one submission grows with the number of questions."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.context import GRADER, BenchmarkContext
from benchmarks.measure import compute_marginal_cpu, measure_command
from benchmarks.tables import Target, print_table
from grader.authoring.files import write_files

_QUESTION_COUNTS = (50, 200)
_CLASS_SIZE = 21
_CHECK = """
def test_f{index}(student, reference, rng, assert_close):
    x = rng.normal(size=5)
    assert_close(student.f{index}(x), reference.f{index}(x))
"""


def write_course(directory: Path, question_count: int) -> None:
    """Write the assignment `hw`, and a class in which each student has a tenth of the functions wrong."""
    indices = range(question_count)

    def generate_source(faulty_remainder: int | None) -> str:
        operators = ["-" if index % 10 == faulty_remainder else "+" for index in indices]
        return "".join(
            f"def f{index}(x):\n    return x {operators[index]} {index + 1}\n" for index in indices
        )

    questions = "".join(
        f"  f{index}: {{points: 1, checks: 'test_hw.py::test_f{index}'}}\n" for index in indices
    )
    files = {
        "course.yaml": "title: Benchmark\nseed: a-seed-for-benchmarks-only\n",
        "reference/hw.py": generate_source(None),
        "assignments/hw/rubric.yaml": f"title: Many questions\nquestions:\n{questions}",
        "assignments/hw/checks/test_hw.py": "".join(_CHECK.format(index=index) for index in indices),
        "one/sample-0.py": generate_source(0),
        **{f"class/sample-{n}.py": f"{generate_source(n % 10)}# {n}\n" for n in range(_CLASS_SIZE)},
    }
    write_files(directory, {name: text.encode() for name, text in files.items()})


def run(context: BenchmarkContext) -> Iterator[Target]:
    cpu_seconds = []
    for question_count in _QUESTION_COUNTS:
        write_course(directory := context.make_directory(), question_count)
        samples = []
        for _ in range(3):
            one, many = (
                measure_command(
                    [GRADER, "grade", "hw", source, "--jobs=1", "--out", context.make_directory()], directory
                )
                for source in ("one", "class")
            )
            samples.append(compute_marginal_cpu(one, many, _CLASS_SIZE))
        cpu_seconds.append(statistics.median(samples))
    rows = [(count, 1000 * cpu) for count, cpu in zip(_QUESTION_COUNTS, cpu_seconds, strict=True)]
    print_table("Many questions", ("Questions", "CPU ms for each further submission"), rows)
    yield Target("CPU for 200 questions over 50", "at most", 4.4, cpu_seconds[1] / cpu_seconds[0])
