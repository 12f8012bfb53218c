"""The package for Gradescope: writing it, and its `run_autograder` on one submission."""

import compileall
import json
import os
import shutil
from collections.abc import Iterable

from benchmarks import measure
from benchmarks.classes import Sample, generate_class, write_samples
from benchmarks.context import GRADER, MAIN_ASSIGNMENT, ROOT, BenchmarkContext, verify_scores
from benchmarks.measure import BenchmarkError, ResourceUsage
from benchmarks.tables import Target, print_table


def run(context: BenchmarkContext) -> Iterable[Target]:
    context.warm_up(MAIN_ASSIGNMENT)
    directory = context.make_directory()
    package = directory / "autograder.zip"
    export = measure.measure_command(
        [GRADER, "export", "gradescope", MAIN_ASSIGNMENT, "--out", package], ROOT
    )
    shutil.unpack_archive(package, directory / "source")
    shutil.copy(directory / "source/run_autograder", directory)
    # Our environment stands in for the one that setup.sh installs. That script also compiles the engine.
    env = {"PATH": f"{GRADER.parent}{os.pathsep}{os.environ['PATH']}"}
    compileall.compile_dir(directory / "source", quiet=1)
    (directory / "submission_metadata.json").write_text(json.dumps({"created_at": "2000-01-01T00:00:00Z"}))

    def measure_autograder(sample: Sample) -> ResourceUsage:
        shutil.rmtree(directory / "submission", ignore_errors=True)
        write_samples([sample], directory / "submission")
        usage = measure.measure_command(["sh", "run_autograder"], directory, env=env)
        results = json.loads((directory / "results/results.json").read_text())
        if "score" not in results:
            raise BenchmarkError(f"The package gave no mark: {results['output']}")
        max_score = sum(test.get("max_score", 0) for test in results["tests"])
        verify_scores("The package", {sample.student: results["score"] == max_score}, [sample])
        return usage

    _, *usages = map(
        measure_autograder, generate_class(MAIN_ASSIGNMENT, context.options.repeats + 1, context.options.seed)
    )
    graded = measure.get_median_usage(usages)
    print_table(
        "A host's package",
        ("Command", "CPU s", "Wall s"),
        [
            (f"`grader export gradescope {MAIN_ASSIGNMENT}`", export.cpu, export.wall),
            (f"`run_autograder`, median of {len(usages)} submissions", graded.cpu, graded.wall),
        ],
    )
    return ()
