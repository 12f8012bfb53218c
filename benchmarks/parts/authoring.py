"""The instructor's commands before a class: `audit` and `release`."""

from collections.abc import Iterable

from benchmarks import measure
from benchmarks.context import GRADER, MAIN_ASSIGNMENT, ROOT, BenchmarkContext
from benchmarks.tables import Target, print_table


def run(context: BenchmarkContext) -> Iterable[Target]:
    context.warm_up(MAIN_ASSIGNMENT)
    names = context.options.assignments or [MAIN_ASSIGNMENT]
    usages = {f"audit {name}": measure.measure_command([GRADER, "audit", name], ROOT) for name in names}
    usages[f"release {MAIN_ASSIGNMENT}"] = context.handout.usage
    rows = [(f"`grader {command}`", usage.cpu, usage.wall) for command, usage in usages.items()]
    print_table(
        "Preparing an assignment", ("Command", "CPU s", "Wall s"), rows, "`release` includes an audit."
    )
    return ()
