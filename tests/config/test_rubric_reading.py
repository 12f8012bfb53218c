from datetime import datetime

import pytest

from grader.config import load_course
from grader.models.errors import CourseError
from tests.lms.samples import write_directory

COURSE = "title: Sample course\nseed: 0123\ntimezone: Europe/Berlin\n"
QUESTION = "questions:\n  f: {points: 1, checks: test_f.py}\n"


@pytest.fixture
def load_assignment(tmp_path):
    def load_assignment(rubric, course=COURSE, files=None):
        files = {"course.yaml": course, "assignments/hw/rubric.yaml": rubric, **(files or {})}
        return load_course(write_directory(tmp_path, files)).assignment("hw")

    return load_assignment


@pytest.fixture
def list_errors(load_assignment):
    def list_errors(*args, **kwargs):
        with pytest.raises(CourseError) as raised:
            load_assignment(*args, **kwargs)
        return str(raised.value).replace("assignments/hw/", "").split("\n")

    return list_errors


def test_the_type_decides_what_a_scalar_means(load_assignment):
    assignment = load_assignment(
        "title: 1:30\ntolerance: {rtol: 1e-6}\ntracks: [no, 010]\n"
        "questions:\n  007: {points: 010, written: yes, title: 1.10}\n"
    )
    rubric, question = assignment.rubric, assignment.rubric.questions["007"]
    assert (assignment.seed, rubric.title, rubric.tracks) == ("0123", "1:30", ("no", "010"))
    assert (rubric.tolerance.rtol, question.points, question.written, question.title) == (
        1e-6,
        10,
        True,
        "1.10",
    )


def test_all_errors_are_reported_together_with_line_and_hint(list_errors):
    assert list_errors(
        "title: T\n"
        "tolerance: {rtol: -1}\n"
        "default_track: cor\n"
        "tracks: [core]\n"
        "questions:\n"
        "  f:\n"
        "    pionts: 3\n"
        "    checks: [{select: a.py, kind: egde}]\n"
        "  g: {points: 2}\n"
        "  h: {points: ten, checks: b.py}\n"
        "  g: {points: 2, checks: c.py}\n"
        "data: {students: [train.csv]}\n"
    ) == [
        "rubric.yaml:2: 'rtol' cannot be -1. Make it at least 0.",
        "rubric.yaml:3: unknown track 'cor'. Did you mean 'core'?",
        "rubric.yaml:7: unknown key 'pionts' in 'f'. Did you mean 'points'?",
        "rubric.yaml:8: 'kind' cannot be 'egde'. Did you mean 'edge'?",
        "rubric.yaml:9: nothing marks 'g'. Give it `checks`, `inputs` or `written: true`.",
        "rubric.yaml:10: 'points' cannot be 'ten'. Give it a number or `key: value` lines.",
        "rubric.yaml:11: 'g' is also on line 9. Keep one of them.",
        "rubric.yaml:12: there is no file data/train.csv. Put it there.",
    ]


@pytest.mark.parametrize(
    ("rubric", "expected"),
    [
        ("", "rubric.yaml:1: the file is empty"),
        ("- a\n", "the file cannot hold a list"),
        (QUESTION, "has no 'title'"),
        ("title: T\nquestions: {}\n", ":2: 'questions' is empty"),
        ("title: T\nquestions:\n\tf: {}\n", ":3: not valid YAML"),
        ("title: A: b\n" + QUESTION, ":1: not valid YAML"),
        ("title: T\nforbid: [a, b\n" + QUESTION, ":2: not valid YAML"),
        ("title: T\x07\n" + QUESTION, "control characters"),
        ("title: T\nforbid: scipy, torch\n" + QUESTION, "as in [first, second]"),
        ("title: T\nlimits: {memory_mb: 1.5}\n" + QUESTION, "a whole number"),
        ("title: T\nlimits:\n  cpu_seconds: 2,5\n" + QUESTION, "no unit or comma"),
        ("title: T\nlimits: {cpu_seconds: .nan}\n" + QUESTION, "cannot be '.nan'"),
        ("title: T\nsubmission: ../hw.py\n" + QUESTION, "cannot be handed in"),
        ("title: T\nlate: {deadline: 03/04/2027}\n" + QUESTION, "more than one date"),
        ("title: T\ndata: {judge: [../rubric.yaml]}\n" + QUESTION, "not inside data/"),
        (
            "title: T\ndata: {students: [a.csv], judge: [./a.csv]}\n" + QUESTION,
            "already listed under 'students'",
        ),
        ("title: T\ndata: {students: [./]}\n" + QUESTION, "not inside data/"),
        ("title: T\ndata: {students: [A.cvs]}\n" + QUESTION, "Did you mean 'a.csv'?"),
        ("title: T\ntracks: [a, b]\nquestions:\n  f: {points: {a: 1}, checks: t.py}\n", "differ: a 1, b 0"),
        ("title: T\nquestions:\n  f: {points: 1, written: true, checks: t.py}\n", "two questions"),
        ("title: &a [*a]\n" + QUESTION, "counting aliases"),
        ("title: " + "[" * 50 + "]" * 50, "40 levels"),
        ("title: " + "[" * 100_000, "rubric.yaml:1: "),
        ("```yaml\ntitle: T\n```\n", "backticks"),
        ("title: T\n" + "#" * 2_000_000, "over 2 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_one_typo_gives_one_error(list_errors, rubric, expected):
    (error,) = list_errors(rubric, files={"assignments/hw/data/a.csv": "1\n"})
    assert expected in error


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("{arguments: {w: [d], X: [n, d]}}", "takes (X, w, scale)"),
        ("{arguments: {X: [n, d]}}", "takes (X, w, scale)"),
        ("{cases: [[1]]}", "this case has 1"),
        ("{public_cases: [[1, 2]]}", "no hidden check"),
        ("{arguments: {X: [n], w: [2n]}}", "has the size '2n'"),
        ("{arguments: {X: [n], w: {range: [0, k]}}}", "unknown size 'k'"),
        ("{arguments: {X: [n], w: {range: [1, 0]}}}", "backwards"),
        ("{arguments: {X: [n], w: {range: [1]}}}", "no pair"),
        ("{arguments: {X: [n], w: {value: 1, choice: [2]}}}", "two ways"),
        ("{arguments: {X: [n], w: [n]}, sizes: {N: 3}}", "Did you mean 'n'?"),
    ],
)
def test_wrong_inputs(list_errors, inputs, expected):
    rubric = f"title: T\nquestions:\n  f:\n    points: 1\n    inputs: {inputs}\n"
    (error,) = list_errors(rubric, files={"reference/hw.py": "def f(X, w, scale=1): ...\n"})
    assert error.startswith("rubric.yaml:5: ") and expected in error


def test_alias_expansion_is_bounded(load_assignment, list_errors):
    rubric = "title: T\nquestions:\n  f: &f {points: 1, checks: a.py}\n  g: {<<: *f, checks: b.py}\n"
    question = load_assignment(rubric).rubric.questions["g"]
    assert (question.points, question.checks) == (1, "b.py")
    levels = [f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]" for i in range(30)]
    assert "counting aliases" in list_errors("\n".join(["a0: &a0 [1]", *levels]))[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_file_encodings_are_accepted(load_assignment, encoding):
    text = "Title: Régression\nforbid: scipy\nquestions:\n"
    text += "  f: {points: 1, checks: a.py, credit: All-or-nothing}\n"
    rubric = load_assignment(text.replace("\n", "\r\n").encode(encoding)).rubric
    assert (rubric.title, rubric.forbid) == ("Régression", ("scipy",))
    assert rubric.questions["f"].credit == "all_or_nothing"


def test_the_rubric_overrides_the_late_policy_key_by_key(load_assignment):
    course = COURSE + "late: {percent_per_day: 10, max_percent: 50}\n"
    late = load_assignment(
        "title: T\nlate: {deadline: 31 March 2027, max_percent: 0}\n" + QUESTION, course
    ).late
    assert (late.deadline, late.percent_per_day, late.max_percent) == (
        datetime(2027, 3, 31, 23, 59, 59),
        10,
        0,
    )


def test_a_time_needs_a_zone(load_assignment, list_errors):
    course = "title: C\nseed: s\n"
    (error,) = list_errors("title: T\nlate: {deadline: 2027-03-31 12:00}\n" + QUESTION, course)
    assert error.startswith("rubric.yaml:2: this time has no zone")
    assert load_assignment(
        "title: T\nlate:\n  deadline: 2027-03-31 12:00 +02:00\n" + QUESTION, course
    ).late.deadline.tzinfo
    assert list_errors("", course + "timezone: berlin\n") == [
        "course.yaml:3: unknown time zone 'berlin'. Did you mean 'Europe/Berlin'?"
    ]


def test_nested_values_have_line_numbers(load_assignment):
    assignment = load_assignment(
        "title: T\nquestions:\n  f:\n    points: 1\n    checks:\n      - a.py\n      - b.py\n"
    )
    assert assignment.format_location("questions", "f", "checks", 1) == "assignments/hw/rubric.yaml:7"
    assert assignment.format_location("questions", "f", "tolerance") == "assignments/hw/rubric.yaml:3"


def test_finding_the_course_and_the_assignment(load_assignment, tmp_path):
    with pytest.raises(CourseError, match="grader init"):
        load_course(tmp_path)
    course = load_course(load_assignment("title: T\n" + QUESTION).directory)
    assert (course.root, course.list_assignment_ids()) == (tmp_path, ["hw"])
    with pytest.raises(CourseError, match="Did you mean 'hw'"):
        course.assignment("HW")
