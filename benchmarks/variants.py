"""Classes for the assignments that have no `SolutionGenerator`, made from the assignment's own solutions."""

import random
from collections.abc import Iterable
from pathlib import Path

from benchmarks.classes import Sample
from grader.authoring.audit.mutants import generate_mutants
from grader.authoring.audit.solutions import load_alternatives, make_submission
from grader.authoring.source import Solution
from grader.config import Assignment


def generate_variants(assignment: Assignment, size: int, seed: int, wrong_share: float) -> list[Sample]:
    """Return correct solutions and mutants of the reference. `faulty_questions` holds a mutant's line.

    A few mutants are equivalent to the reference, so only the others are known to be correct.
    """
    rng, solution = random.Random(seed), Solution(assignment.reference)
    correct_sources = [solution.text, *load_alternatives(assignment).values()]
    mutations = generate_mutants(solution)
    mutant_indices = set(rng.sample(range(size), round(size * wrong_share)))
    samples = []
    for index in range(size):
        if index in mutant_indices:
            mutation = rng.choice(mutations)
            source = mutation.apply_edit(solution.text)
            samples.append(_make_unique_sample(assignment, index, source, [mutation.mutated_line]))
        else:
            samples.append(_make_unique_sample(assignment, index, rng.choice(correct_sources)))
    return samples


def generate_reference_copies(assignment: Assignment, size: int) -> list[Sample]:
    source = Solution(assignment.reference).text
    return [_make_unique_sample(assignment, index, source) for index in range(size)]


def _make_unique_sample(
    assignment: Assignment, index: int, source: str, mutated_lines: Iterable[str] = ()
) -> Sample:
    """Append a statement to `source` that makes its bytes and its syntax tree unique to `index`."""
    student = f"sample-{index + 1:05}"
    files = make_submission(assignment, f"{source}\n\n# %%\nAUTHOR = {student!r}\n").files
    name = assignment.file_name
    return Sample(student, student + Path(name).suffix, files[name], frozenset(mutated_lines))
