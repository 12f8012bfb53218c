"""The lab's reference notebook: graded by us, and merely executed in a fresh kernel."""

import sys
from collections.abc import Iterator

from benchmarks import measure
from benchmarks.context import BenchmarkContext
from benchmarks.peers.peer import build_jupyter_environment
from benchmarks.tables import Target, print_table
from benchmarks.variants import generate_reference_copies

_KERNEL_COUNT = 3
_EXECUTE_SCRIPT = """\
import sys
import nbclient, nbformat

for _ in range(int(sys.argv[1])):
    nbclient.execute(nbformat.read("lab.ipynb", as_version=4))
"""


def run(context: BenchmarkContext) -> Iterator[Target]:
    lab, size = context.course.assignment("lab"), context.options.lab_size
    (notebook,), directory = generate_reference_copies(lab, 1), context.make_directory()
    for name, data in {"lab.ipynb": notebook.content, **lab.read_data_files(grading=False)}.items():
        (directory / name).write_bytes(data)
    env = build_jupyter_environment(directory)
    _, one, many = (
        measure.measure_command([sys.executable, "-c", _EXECUTE_SCRIPT, str(count)], directory, env=env)
        for count in (1, 1, _KERNEL_COUNT)
    )
    kernel_cpu = measure.compute_marginal_cpu(one, many, _KERNEL_COUNT)

    # The baseline class already starts every judge, so the difference is grading alone.
    baseline_size = 2 * measure.get_core_count()
    context.warm_up(lab.id)
    baseline, full_class = (
        context.grade_samples(lab.id, generate_reference_copies(lab, count))
        for count in (baseline_size, baseline_size + size)
    )
    numgrade_cpu = measure.compute_marginal_cpu(baseline.usage, full_class.usage, size + 1)
    print_table(
        "The lab",
        ("The reference notebook", "CPU ms each"),
        [
            ("Executed in a fresh kernel, with no checks", 1000 * kernel_cpu),
            ("`grader grade`, for one more submission", 1000 * numgrade_cpu),
            (
                f"`grader grade` on {baseline_size + size} submissions, start-up included",
                1000 * full_class.cpu_per_submission,
            ),
        ],
        "The start-up of the program that drives the kernels is not counted.",
    )
    yield Target("CPU of one more lab over a fresh kernel", "at most", 0.2, numgrade_cpu / kernel_cpu)
