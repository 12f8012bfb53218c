import pytest
from click.testing import CliRunner

from grader.cli import main
from grader.gradebook.batch import Settings, grade_class
from grader.models.errors import GraderError

CORRECT_SOURCE = "def first(x):\n    return x + 1\ndef second(x):\n    return 2 * first(x)\n"
SUBMISSIONS = {
    "s1": CORRECT_SOURCE,
    "s2": CORRECT_SOURCE.replace("2 *", "3 *"),
    "s3": CORRECT_SOURCE.replace("+", "-"),
}
RUBRIC = """
    title: Homework 1
    questions:
      first: {points: 2, inputs: {cases: [[1]]}}
      second: {points: 3, inputs: {cases: [[1]]}}
      why: {title: Explain it, points: 5, written: true}
"""
NBGRADER = """\
assignment,duedate,timestamp,student_id,last_name,first_name,email,raw_score,late_submission_penalty,score,max_score
hw,,2020-01-01 10:00:00,s1,,,,5.0,1.0,4.0,10.0
hw,,,s2,,,,5.0,0.0,5.0,10.0
hw,,,s3,,,,3.0,0.0,3.0,10.0
hw,,,absent,,,,0.0,0.0,0.0,10.0
hw2,,,s3,,,,9.0,0.0,9.0,10.0
"""
OTTER = """\
file,first,second,total_points_earned,percent_correct,grading_status
points-per-question,2.0,3.0,5.0,1.0,--
s1.py,2.0,3.0,5.0,1.0,Completed
s2.py,2.0,3.0,5.0,1.0,Completed
s3.py,0.0,0.0,0.0,0.0,Completed
"""
GRADESCOPE = """\
Name,SID,Email,Total Score,Max Points,Status,Submission ID,1: Autograder (5.0 pts),2: Explain it (5.0 pts)
Sample 1,s1,s1@example.org,9.0,10.0,Graded,11,5.0,4.0
Sample 2,S2,s2@example.org,2.0,10.0,Graded,12,2.0,0.0
Sample 3,s3,s3@example.org,,10.0,Missing,,,
Sample 4,s4,s4@example.org,1.0,10.0,Graded,14,1.0,0.0
"""


@pytest.fixture(scope="module")
def assignment(make_course):
    files = {f"assignments/hw/sample_class/{key}.py": code for key, code in SUBMISSIONS.items()}
    return make_course(
        {"assignments/hw/rubric.yaml": RUBRIC, "reference/hw.py": CORRECT_SOURCE, **files}
    ).assignment("hw")


@pytest.fixture
def compare_export(assignment, tmp_path):
    def compare_export(text):
        (path := tmp_path / "export.csv").write_text(text)
        source, output_directory = assignment.directory / "sample_class", assignment.root / "out"
        return grade_class(assignment, source, output_directory, Settings(compare=path, jobs=1)).comparison

    return compare_export


def list_differences(comparison):
    return [(d.student, d.question, d.exported_score, d.score) for d in comparison.differences]


def test_nbgrader_totals_are_traced_to_a_question(compare_export):
    comparison = compare_export(NBGRADER)
    assert list_differences(comparison) == [("s1", "late penalty", 1, 0), ("s2", "total", 5, 2)]
    assert "`second` (-3)" in comparison.differences[1].cause
    assert "`why`" not in comparison.differences[1].cause
    assert comparison.equal_count == 1


@pytest.mark.parametrize(
    "text",
    [OTTER, OTTER.replace(",", ";").replace(".0", ",0"), OTTER.replace("\n", ",Remarks\n") + "Total,4,6,10"],
)
def test_otter_questions_are_compared_one_by_one(compare_export, text):
    comparison = compare_export(text)
    assert list_differences(comparison) == [("s2", "second", 3, 0), ("s3", "second", 0, 3)]
    assert "rubric.yaml::test_second_hidden_case_1: failed" in comparison.differences[0].cause
    assert "Follow-through" in comparison.differences[1].cause


def test_otter_failure_and_unknown_question_are_named(compare_export):
    comparison = compare_export(OTTER.replace("second", "q2").replace("0.0,Completed", "0.0,Timed out"))
    assert [d.cause for d in comparison.differences] == [
        "otter-grader also gives points for q2.",
        "otter-grader failed on it: Timed out",
    ]
    assert "No question here is called q2" in comparison.notices[0]


def test_gradescope_columns_and_students_are_matched(compare_export):
    comparison = compare_export(GRADESCOPE)
    assert list_differences(comparison) == [
        ("s4", "total", 1, None),
        ("s1", "why", 4, 0),
        ("s3", "total", None, 3),
    ]
    assert "awaits marking" in comparison.differences[1].cause


def test_repeated_and_omitted_students_do_not_count_as_equal(compare_export):
    comparison = compare_export(OTTER.replace("s2.py", "s1.py"))
    assert comparison.equal_count == 0
    assert ("s2", "total", None, 2) in list_differences(comparison)
    assert "s1 is on the lines 3, 4" in comparison.notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student,mark\ns1,5\n", "has no header row"),
        (OTTER.replace("s2.py,2.0", "s2.py,nan"), "export.csv:4: 'nan' under 'first' is not a number"),
        (NBGRADER.replace("hw,", "hw3,"), "hw2, hw3, and it is unclear"),
        (GRADESCOPE.partition("\n")[0], "lists no student"),
    ],
)
def test_invalid_export_is_rejected(compare_export, text, message):
    with pytest.raises(GraderError, match=message):
        compare_export(text)


def test_command_prints_the_differences(assignment, tmp_path):
    (path := tmp_path / "final_grades.csv").write_text(OTTER)
    arguments = ["grade", "hw", assignment.directory / "sample_class", "--out", assignment.root / "out"]
    arguments += ["--course", assignment.root, "--compare", path]
    output = CliRunner().invoke(main, list(map(str, arguments))).output
    assert "Students who agree: 1. Students who differ: 2." in output
    assert "s2, second: 3 there, 0 here." in output
