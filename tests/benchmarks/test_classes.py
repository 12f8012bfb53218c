"""The generated classes, and their labels."""

from pathlib import Path

from benchmarks.classes import generate_class
from benchmarks.variants import generate_variants
from grader import Submission, load_course
from tests.conftest import ROOT


def test_a_generated_class_is_seeded_and_varied():
    samples = generate_class("logreg", 200, 1)
    assert samples == generate_class("logreg", 200, 1) != generate_class("logreg", 200, 2)
    assert len({sample.content for sample in samples}) == 200
    assert sum(bool(sample.faulty_questions) for sample in samples) == 100
    assert {Path(sample.file_name).suffix for sample in samples} == {".py", ".ipynb"}


def test_the_judge_agrees_with_a_generated_class(get_bundled_grader):
    for sample in generate_class("logreg", 30, 1):
        result = get_bundled_grader("logreg").grade(
            Submission(sample.student, {sample.file_name: sample.content})
        )
        failed_questions = {q.id for q in result.questions if q.score < q.max_score}
        assert failed_questions == sample.faulty_questions


def test_variants_are_seeded_and_distinct():
    first, second = (generate_variants(load_course(ROOT).assignment("metrics"), 40, 1, 0.5) for _ in range(2))
    assert first == second
    assert len({sample.content for sample in first}) == 40
    assert sum(bool(sample.faulty_questions) for sample in first) == 20
