"""One class of `logreg` under other conditions: again, without mistakes, and on one core."""

from collections.abc import Iterator

from benchmarks import measure
from benchmarks.context import MAIN_ASSIGNMENT, ROOT, BenchmarkContext
from benchmarks.tables import Target, format_number, print_table


def run(context: BenchmarkContext) -> Iterator[Target]:
    size = max(context.options.class_sizes)
    context.warm_up(MAIN_ASSIGNMENT)
    graded = context.get_graded_class(MAIN_ASSIGNMENT, size)
    first_run, page = graded.usage, graded.output_directory / "index.html"
    rerun = measure.get_median_usage(measure.measure_command(graded.command, ROOT) for _ in range(3))
    page.unlink()
    rebuilt = measure.measure_command(graded.command, ROOT)
    perfect = context.get_graded_class(MAIN_ASSIGNMENT, size, wrong_share=0).usage
    usages = {
        "Half of the class wrong": first_run,
        "Re-run, nothing changed": rerun,
        f"Re-run, with the class page ({format_number(page.stat().st_size / 1e6)} MB) rebuilt": rebuilt,
        "Nobody wrong": perfect,
    }
    yield Target(
        f"Wall time of a re-run of {size:,} over the first", "at most", 0.1, rerun.wall / first_run.wall
    )
    yield Target(
        "Wall time of a half-wrong class over a perfect one", "at most", 2, first_run.wall / perfect.wall
    )
    if measure.get_core_count() > 1:
        one_core = usages["Half wrong, pinned to one core"] = context.get_graded_class(
            MAIN_ASSIGNMENT, size, core_count=1
        ).usage
        two_cores = usages["Half wrong, pinned to two cores"] = context.get_graded_class(
            MAIN_ASSIGNMENT, size, core_count=2
        ).usage
        yield Target("Speed on two cores over one", "at least", 1.8, one_core.wall / two_cores.wall)
    rows = [(title, usage.cpu, usage.wall) for title, usage in usages.items()]
    print_table(f"`grader grade {MAIN_ASSIGNMENT}` on {size:,} submissions", ("Run", "CPU s", "Wall s"), rows)
