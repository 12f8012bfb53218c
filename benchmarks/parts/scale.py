"""`grader grade` on every assignment, for classes of growing size."""

from collections.abc import Iterator, Sequence

from benchmarks.context import MAIN_ASSIGNMENT, BenchmarkContext, GradedClass
from benchmarks.measure import get_core_count
from benchmarks.tables import Target, print_table


def run(context: BenchmarkContext) -> Iterator[Target]:
    options = context.options
    rows: list[Sequence[str | float]] = []
    # `network` needs torch.
    default_names = [name for name in context.course.list_assignment_ids() if name != "network"]
    for name in options.assignments or default_names:
        context.warm_up(name)
        completed_runs: list[GradedClass] = []
        for size in sorted(options.sizes):
            if (
                name != MAIN_ASSIGNMENT
                and (forecast := _estimate_duration(completed_runs, size)) > options.longest
            ):
                rows.append((name, size, "", "", f"not run: under {forecast:,.0f}", "", ""))
                continue
            completed_runs.append(graded := context.get_graded_class(name, size))
            usage, wrong_count = graded.usage, size - sum(graded.has_full_score.values())
            rows.append(
                (
                    name,
                    size,
                    wrong_count,
                    usage.cpu,
                    usage.wall,
                    1000 * graded.cpu_per_submission,
                    usage.peak_mb,
                )
            )
        if name == MAIN_ASSIGNMENT:
            yield from _iter_targets(completed_runs)
    print_table(
        "Classes",
        ("Assignment", "Submissions", "Wrong", "CPU s", "Wall s", "CPU ms each", "Peak MB"),
        rows,
        "Memory is the proportional set size of all processes together. "
        f"Apart from `{MAIN_ASSIGNMENT}`, "
        "a class is made of the assignment's right solutions and of mutants of its "
        "reference, each with a statement of its own, "
        f"and is run only if it should take under {options.longest:g} s (`--longest`).",
    )


def _estimate_duration(completed_runs: Sequence[GradedClass], size: int) -> float:
    """Estimate the wall time for `size` submissions. It overestimates, by scaling the start-up cost too."""
    if not completed_runs or len(completed_runs[-1].samples) == 1:
        return 0
    return size * completed_runs[-1].cpu_per_submission / get_core_count()


def _iter_targets(completed_runs: Sequence[GradedClass]) -> Iterator[Target]:
    last = completed_runs[-1]
    for previous in completed_runs[-2:-1]:
        span = f"each at {len(last.samples):,} submissions over {len(previous.samples):,}"
        yield Target(f"CPU {span}", "at most", 1.1, last.cpu_per_submission / previous.cpu_per_submission)
        yield Target(
            f"Wall time {span}", "at most", 1.1, last.wall_per_submission / previous.wall_per_submission
        )
    yield Target(f"Peak MB at {len(last.samples):,} submissions", "at most", 1000, last.usage.peak_mb)
