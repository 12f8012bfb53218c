"""A notebook assignment, graded by nbgrader or otter-grader, and by us after `grader import`."""

import csv
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from benchmarks.context import GRADER, BenchmarkContext
from benchmarks.measure import BenchmarkError, ResourceUsage, compute_marginal_cpu, measure_command
from benchmarks.peers import notebook_course
from benchmarks.peers.kernels import OTTER_BATCH, Nbgrader, Otter
from benchmarks.peers.notebook_course import NOTEBOOK_NAME
from benchmarks.peers.peer import Peer
from benchmarks.tables import Target, print_table
from grader.authoring.files import write_files
from grader.models.result import Result

_CLASS_SIZE = 100
_PEER_CLASS_SIZE = 6
type Scores = dict[str, float]
type GradeClass = Callable[[Mapping[str, str]], tuple[ResourceUsage, Scores]]


def _write_class(directory: Path, path_template: str, submissions: Mapping[str, str]) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    write_files(directory, {path_template.format(key): text.encode() for key, text in submissions.items()})


def _release_with_nbgrader(peer: Peer, directory: Path) -> tuple[Path, Path, GradeClass]:
    """Return the source notebook, the students' notebook, and a function that grades with `peer`."""
    write_files(directory, {f"source/hw/{NOTEBOOK_NAME}": notebook_course.format_nbgrader_source().encode()})
    peer.run("nbgrader", ["generate_assignment", "hw"], directory)

    def grade_class(submissions: Mapping[str, str]) -> tuple[ResourceUsage, Scores]:
        _write_class(directory / "submitted", f"{{}}/hw/{NOTEBOOK_NAME}", submissions)
        usage = peer.run("nbgrader", ["autograde", "hw", "--force"], directory)
        peer.run("nbgrader", ["export"], directory)
        rows = csv.DictReader((directory / "grades.csv").read_text().splitlines())
        return usage, {row["student_id"]: float(row["score"]) for row in rows}

    return directory / "source/hw" / NOTEBOOK_NAME, directory / "release/hw" / NOTEBOOK_NAME, grade_class


def _release_with_otter(peer: Peer, directory: Path) -> tuple[Path, Path, GradeClass]:
    """Return the master notebook, the students' notebook, and a function that grades with `peer`."""
    (directory / NOTEBOOK_NAME).write_text(notebook_course.format_otter_master())
    peer.run("otter", ["assign", NOTEBOOK_NAME, "dist", "--no-pdfs", "--no-run-tests"], directory)
    next(directory.glob("dist/autograder/*.zip")).rename(directory / "autograder.zip")

    def grade_class(submissions: Mapping[str, str]) -> tuple[ResourceUsage, Scores]:
        _write_class(directory / "class", f"{{}}/{NOTEBOOK_NAME}", submissions)
        usage = peer.run("python", ["-c", OTTER_BATCH], directory)
        return usage, json.loads((directory / "totals.json").read_text())

    return directory / NOTEBOOK_NAME, directory / "dist/student" / NOTEBOOK_NAME, grade_class


def _grade_with_numgrade(course: Path, submissions: Mapping[str, str]) -> tuple[ResourceUsage, Scores]:
    _write_class(course / "class", f"{{}}/{NOTEBOOK_NAME}", submissions)
    output_directory = course / f"graded{len(submissions)}"
    usage = measure_command([GRADER, "grade", "hw", "class", "--out", output_directory], course)
    results = (
        Result.from_json((output_directory / f"results/{key}.json").read_bytes()) for key in submissions
    )
    return usage, {result.student: result.score for result in results if result.score is not None}


def run(context: BenchmarkContext) -> Iterator[Target]:
    rows: list[list[str | float]] = []
    targets = []
    for peer_class, release in ((Nbgrader, _release_with_nbgrader), (Otter, _release_with_otter)):
        peer, course = peer_class(context.options.cache, context.suite), context.make_directory()
        source, released, grade_with_peer = release(peer, context.make_directory())
        (course / "course.yaml").write_text("title: Sample\nseed: a-seed-for-the-benchmark\n")
        import_usage = measure_command([GRADER, "import", source, "--id", "hw"], course)
        submissions = notebook_course.generate_submissions(
            released.read_text(), _CLASS_SIZE, context.options.seed
        )
        # The first run fills the caches. The second shows what a batch pays only once.
        _, (one, _), (many, expected) = (
            grade_with_peer(dict(islice(submissions.items(), count))) for count in (1, 1, _PEER_CLASS_SIZE)
        )
        usage, scores = _grade_with_numgrade(course, submissions)
        _verify_scores(peer.title, expected, scores)
        peer_cpu, cpu = compute_marginal_cpu(one, many, _PEER_CLASS_SIZE), usage.cpu / _CLASS_SIZE
        rows.append([peer.title, 1000 * peer_cpu, 1000 * cpu, peer_cpu / cpu, import_usage.cpu])
        targets.append(Target(f"CPU of {peer.title} over ours, imported", "at least", 10, peer_cpu / cpu))
    print_table(
        "An imported notebook assignment",
        ("Imported from", "Its CPU ms each", "Our CPU ms each", "Times ours", "`grader import`, CPU s"),
        rows,
        f"{len(notebook_course.EXERCISES)} questions with public and hidden tests; half of the submissions "
        f"are wrong. Ours is all of `grader grade` on {_CLASS_SIZE}, with diagnosis and reports. The peer "
        f"grades the first {_PEER_CLASS_SIZE}, with the same marks, and is not charged for starting a batch.",
    )
    yield from targets


def _verify_scores(title: str, expected: Scores, scores: Scores) -> None:
    if len(expected) != _PEER_CLASS_SIZE or any(scores.get(key) != score for key, score in expected.items()):
        raise BenchmarkError(
            f"{title} gives {expected}, and we give { {k: scores.get(k) for k in expected} }."
        )
    full_score = 2 * len(notebook_course.EXERCISES)
    has_full_score = [score == full_score for score in scores.values()]
    if has_full_score != [not index % 2 for index in range(_CLASS_SIZE)]:
        raise BenchmarkError(
            f"Imported from {title}, we do not give full marks to the right submissions alone."
        )
