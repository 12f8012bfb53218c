import pytest

from grader.grading.scoring import redact_hidden_results
from tests.result_helpers import get_finding_codes, get_question, get_scores

RUBRIC = """
    title: Scoring
    tolerance: {rtol: 1e-6}
    tracks: [core, advanced]
    default_track: core
    data: {students: [open.txt], grading: [sealed.txt], judge: [labels.txt]}
    questions:
      half:
        points: {core: 9, advanced: 3}
        tolerance: {rtol: 1e-3}
        public: test_public.py
        checks:
          - {select: test_half, weight: 2}
          - {select: "test_half[8]", weight: 4, tolerance: {rtol: 1e-9}}
          - {select: test_zero, kind: edge, weight: 3}
      strict: {points: {advanced: 6}, credit: all_or_nothing, checks: test_strict}
      read: {points: 1, checks: test_read}
      order: {points: 2, extra_credit: true, checks: test_order}
      why: {points: 5, written: true}
"""
CHECKS = {
    "test_public.py": "def test_small(student, assert_close): assert_close(student.half(2), 1)",
    "test_hw.py": """
        import numpy as np, pytest

        @pytest.mark.parametrize("x", [654321, 8])
        def test_half(student, assert_close, x):
            '''Halves a number.'''
            assert_close(student.half(x), x / 2)

        def test_zero(student): assert student.half(0) == 0

        @pytest.mark.parametrize("x", [1, 2])
        def test_strict(student, x): assert student.strict(x) == x

        def test_read(student, data):
            assert student.read("open.txt") + student.read("sealed.txt") == (data / "labels.txt").read_text()

        def test_order(student):
            values = np.array([3, 1, 2])
            student.order(values)
            assert values.tolist() == [1, 2, 3]
    """,
}
CORRECT_SOURCE = """
def half(x): return x / 2
def strict(x): return x
def read(name): return open(name).read()
def order(values): values.sort()
"""


@pytest.fixture(scope="module")
def grade(homework):
    return homework(
        RUBRIC,
        CHECKS,
        CORRECT_SOURCE,
        data={"open.txt": "ab", "sealed.txt": "XYZZY", "labels.txt": "abXYZZY"},
    )


def test_tracks_extra_credit_and_written_answers(grade):
    core, advanced = (
        grade(CORRECT_SOURCE + "# Answer (why): Because.\n"),
        grade(CORRECT_SOURCE, track="Advanced"),
    )
    assert get_scores(core) == {"half": 9, "read": 1, "order": 2, "why": None}
    assert get_scores(advanced) == {"half": 3, "strict": 6, "read": 1, "order": 2, "why": None}
    assert (core.score, core.max_score, core.final) == (12, 15, False)
    assert get_question(core, "why").written == "Because."
    assert grade(CORRECT_SOURCE, track="expert").status == "held"


def test_weights_and_tolerances_are_inherited_and_overridden(grade):
    assert get_scores(grade(CORRECT_SOURCE + "def half(x): return x * 0.5001"))["half"] == 5


def test_an_edge_check_alone_earns_nothing(grade):
    assert get_scores(grade(CORRECT_SOURCE + "def half(x): return 0.0"))["half"] == 0


def test_all_or_nothing(grade):
    assert get_scores(grade(CORRECT_SOURCE + "def strict(x): return 1", track="advanced"))["strict"] == 0


def test_expected_in_place_mutation_is_required(grade):
    assert get_scores(grade(CORRECT_SOURCE + "def order(values): sorted(values)"))["order"] == 0
    assert get_finding_codes(grade(CORRECT_SOURCE), "order") == []


@pytest.mark.parametrize(
    "leak",
    [
        "def half(x): return x",
        "def half(x): raise ValueError(x, open('sealed.txt').read() if x > 2 else '')",
        "def half(x): raise type(f'E{x}', (Exception,), {})",
        "seen = []\ndef half(x):\n seen.append(x)\n print(seen)\n return 1 if x == 2 else seen",
        "def half(x): return x / 2 + (111111 if x > 2 else 0)",
        "def read(name): raise OSError(open('sealed.txt').read())",
    ],
)
def test_students_see_no_hidden_input_and_staff_do(grade, leak):
    result = grade(CORRECT_SOURCE + leak, detailed=True)
    student_view = result.for_student().to_json().decode()
    assert "XYZZY" not in student_view
    assert "654321" not in student_view
    assert "327160" not in student_view
    assert "half(654321)" in result.to_json().decode()


def test_files_for_the_judge_never_enter_the_sandbox(grade):
    source = "def read(name): return open('labels.txt').read() if name == 'open.txt' else ''"
    question = get_question(grade(CORRECT_SOURCE + source), "read")
    assert (question.score, question.checks[0].error) == (0, "FileNotFoundError")


def test_data_files_do_not_count_against_the_students_limits(homework):
    rubric = "title: Big\nlimits: {scratch_mb: 1}\ndata: {students: [big.txt]}\nquestions: {size: {points: 1, checks: test_hw.py}}"
    correct_source = "def size():\n sum(range(5_000_000))\n return len(open('big.txt').read())"
    check = "def test_size(student): assert student.size() == 3_000_000"
    assert (
        homework(rubric, check, correct_source, data={"big.txt": "x" * 3_000_000})(correct_source).score == 1
    )


def test_data_directory_does_not_count_against_the_file_limit(homework):
    rubric = "title: Many\nlimits: {scratch_files: 100}\ndata: {students: [mail/]}\nquestions: {count: {points: 1, checks: test_hw.py}}"
    source = "import os\ndef count():\n sum(range(9_000_000))\n return len(os.listdir('mail'))"
    check = "def test_count(student): assert student.count() == 150"
    grade = homework(rubric, check, source, data={f"mail/{index}/a.txt": "a" for index in range(150)})
    assert grade(source).score == 1
    assert grade(source.replace(" sum", " for n in range(150): open(str(n), 'w').close()\n sum")).score == 0


def test_the_public_view_is_the_same_whatever_the_hidden_checks_found(grade):
    views = [
        redact_hidden_results(grade(CORRECT_SOURCE + fault))
        for fault in ("", "def half(x): return 1\ndef read(name): pass")
    ]
    assert views[0].questions == views[1].questions
    assert (views[0].score, views[0].hidden_checks_left) == (views[1].score, 5)
