"""State shared by the benchmarks: options, a temporary directory and graded classes."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarks.classes import Sample, generate_class, write_samples
from benchmarks.measure import BenchmarkError, Command, ResourceUsage, get_core_count, measure_command
from benchmarks.peers.peer import Suite
from benchmarks.peers.suite import write_suite
from benchmarks.variants import generate_variants
from grader import load_course
from grader.models.result import Result

ROOT = Path(__file__).parent.parent
GRADER = Path(sys.executable).with_name("grader")
MAIN_ASSIGNMENT = "logreg"


@dataclass(frozen=True)
class Options:
    cache: Path
    seed: int = 1
    class_sizes: Sequence[int] = (200, 1000)
    sample: int = 8
    sizes: Sequence[int] = (1, 100, 1000, 10_000)
    longest: float = 30
    assignments: Sequence[str] = ()
    lab_size: int = 40
    repeats: int = 15
    uploads: int = 500
    corpus: Path | None = None
    corpus_sample: int = 1000


class GradedClass(NamedTuple):
    samples: Sequence[Sample]
    command: Command
    output_directory: Path
    usage: ResourceUsage
    has_full_score: Mapping[str, bool]  # Whether each student has every automatic mark.
    confinement: str

    @property
    def cpu_per_submission(self) -> float:
        return self.usage.cpu / len(self.samples)

    @property
    def wall_per_submission(self) -> float:
        return self.usage.wall / len(self.samples)


class Handout(NamedTuple):
    directory: Path
    usage: ResourceUsage  # Of `grader release`.


class BenchmarkContext:
    def __init__(self, options: Options, temporary_directory: Path) -> None:
        self.options, self._temporary_directory = options, temporary_directory
        self.course = load_course(ROOT)
        self.assignment = self.course.assignment(MAIN_ASSIGNMENT)
        self._graded: dict[tuple[str, int, float, int], GradedClass] = {}

    def make_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._temporary_directory))

    @cached_property
    def suite(self) -> Suite:
        return write_suite(self.assignment, self.make_directory())

    @cached_property
    def handout(self) -> Handout:
        output_directory = self.make_directory()
        return Handout(
            output_directory / MAIN_ASSIGNMENT,
            measure_command([GRADER, "release", MAIN_ASSIGNMENT, "--out", output_directory], ROOT),
        )

    def get_graded_class(
        self, assignment_id: str, size: int, *, wrong_share: float = 0.5, core_count: int | None = None
    ) -> GradedClass:
        """Grade a generated class. Parts that need the same class share one measurement."""
        key = assignment_id, size, wrong_share, core_count or get_core_count()
        if key not in self._graded:
            seed = self.options.seed
            if assignment_id == MAIN_ASSIGNMENT:
                samples = generate_class(MAIN_ASSIGNMENT, size, seed, wrong_share)
            else:
                samples = generate_variants(self.course.assignment(assignment_id), size, seed, wrong_share)
            self._graded[key] = self.grade_samples(assignment_id, samples, core_count)
        return self._graded[key]

    def warm_up(self, assignment_id: str) -> None:
        """Have bytecode, fonts and files cached, as they are for the peers."""
        self.get_graded_class(assignment_id, 2)

    def grade_samples(
        self, assignment_id: str, samples: Sequence[Sample], core_count: int | None = None
    ) -> GradedClass:
        """Run `grader grade` into a new directory, and verify its scores against the labels of `samples`."""
        directory = self.make_directory()
        source, output_directory = directory / "class", directory / "graded"
        write_samples(samples, source)
        command: Command = [GRADER, "grade", assignment_id, source, "--out", output_directory]
        usage = measure_command(command, ROOT, core_count=core_count, measure_memory=True)
        has_full_score, confinements = {}, set()
        for sample in samples:
            result = Result.from_json((output_directory / "results" / f"{sample.student}.json").read_bytes())
            has_full_score[sample.student] = all(q.score in (None, q.max_score) for q in result.questions)
            confinements.add(result.provenance.confinement if result.provenance else "none")
        labelled_samples = [
            sample for sample in samples if assignment_id == MAIN_ASSIGNMENT or not sample.faulty_questions
        ]
        verify_scores("numgrade", has_full_score, labelled_samples)
        return GradedClass(
            samples, command, output_directory, usage, has_full_score, ", ".join(sorted(confinements))
        )


def verify_scores(grader: str, has_full_score: Mapping[str, bool], samples: Sequence[Sample]) -> None:
    """A grader's time counts only if it gives full marks to the right submissions, and to no others."""
    if mismatches := [
        s.student for s in samples if has_full_score.get(s.student) != (not s.faulty_questions)
    ]:
        raise BenchmarkError(
            f"{grader} disagrees with the truth on {len(mismatches)} of {len(samples)} submissions: "
            + ", ".join(mismatches[:10])
        )
