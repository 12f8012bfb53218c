"""Matching a download's files to students."""

import sys
from pathlib import Path

import pytest

from grader.config.assignment import Assignment
from grader.config.policies import LatePolicy
from grader.config.rubric import Question, Rubric
from grader.lms.class_source import open_download
from grader.lms.roster import parse_roster
from grader.lms.student_submissions import find_students
from grader.models.errors import GraderError
from tests.lms.samples import make_zip, write_directory, write_file

ASSIGNMENT = Assignment(
    id="work",
    root=Path(),
    rubric=Rubric("", {"a": Question(1)}),
    seed="",
    timezone=None,
    late=LatePolicy(),
    lines={},
)


class ParsedDownload:
    def __init__(self, path, roster="", **options):
        roster = parse_roster("class.csv", roster.encode()) if roster else None
        is_known_id = roster.find_all if roster else lambda key: False
        with open_download(path, ASSIGNMENT, is_known_id=is_known_id, **options) as download:
            people = find_students(download, roster)
            submissions = [student.read_submission() for student in people.students]
        self.layout = download.layout
        self.students = {student.key: student for student in people.students}
        self.files = {parsed.student: parsed.files for parsed in submissions if not parsed.refusal}
        self.held = {parsed.student: parsed.refusal for parsed in submissions if parsed.refusal}
        self.rows = {student.key: student.person and student.person.key for student in people.students}
        self.missing = [person.key for person in people.missing]
        self.file_statuses = {path: status for path, status, _ in people.files}


@pytest.fixture(params=["zip", "unpacked"])
def parse_download(request, tmp_path):
    def parse_download(files, roster="", **options):
        if request.param == "zip":
            parsed = ParsedDownload(write_file(tmp_path / "download.zip", make_zip(files)), roster, **options)
        else:
            parsed = ParsedDownload(write_directory(tmp_path / "download", files), roster, **options)
        assert len(parsed.file_statuses) == len(files), "Every file is accounted for."
        return parsed

    return parse_download


def test_plain_directory(parse_download):
    parsed = parse_download(
        {"a.b.py": "1", "b.ipynb": "2", "c.zip": make_zip({"x.py": "3"}), "d/x.py": "4", "notes.pdf": ""}
    )
    assert parsed.files == {
        "a.b": {"a.b.py": b"1"},
        "b": {"b.ipynb": b"2"},
        "c": {"x.py": b"3"},
        "d": {"x.py": b"4"},
    }
    assert parsed.file_statuses["notes.pdf"] == "unmatched"


def test_two_submissions_for_one_student_are_held(parse_download):
    files = {"a.py": "", "a.ipynb": "", "7.py": "", "seven.py": "", "c.py": ""}
    parsed = parse_download(files, "id,username\n6,a\n7,seven\n8,c\n9,d\n")
    assert sorted(parsed.held) == ["7", "a", "seven"]
    assert "a.ipynb, a.py" in parsed.held["a"]
    assert (parsed.rows["7"], parsed.rows["seven"], parsed.missing) == (None, None, ["9"])


def test_a_wrapping_directory_is_not_a_student(tmp_path):
    wrapped = write_file(tmp_path / "1.zip", make_zip({"all/a.py": "", "all/b.py": ""}))
    single_student = write_file(tmp_path / "2.zip", make_zip({"a/work.py": "", "a/b.py": ""}))
    assert list(ParsedDownload(wrapped).files) == ["a", "b"]
    assert list(ParsedDownload(single_student).files) == ["a"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_is_held_and_an_empty_directory_is_a_submission(tmp_path):
    write_file(tmp_path / "a.py", "")
    (tmp_path / "b.py").symlink_to("a.py")
    (tmp_path / "c").mkdir()
    parsed = ParsedDownload(tmp_path)
    assert (parsed.files, parsed.held) == ({"a": {"a.py": b""}, "c": {}}, {"b": "'b.py' is a link."})


def test_unambiguous_checkout_prefix_is_stripped(tmp_path):
    files = {f"lab-3-{login}/{name}": "" for login in ("s-1", "s-2") for name in ("work.py", ".git/HEAD")}
    assert list(ParsedDownload(write_directory(tmp_path / "lab-3-submissions", files)).files) == [
        "s-1",
        "s-2",
    ]
    other = write_directory(tmp_path / "repos", files)
    assert list(ParsedDownload(other).files) == ["lab-3-s-1", "lab-3-s-2"]
    assert ParsedDownload(other, "id,github\n9,S-1\n", prefix="lab-3-").rows == {"s-1": "9", "s-2": None}


def test_an_empty_source_is_an_error(tmp_path):
    with pytest.raises(GraderError, match="holds no submissions"):
        ParsedDownload(write_directory(tmp_path, {"notes.pdf": ""}))


def test_canvas(parse_download):
    parsed = parse_download(
        {
            "onesämple_LATE_101_9001_work-2.py": "a",
            "onesämple_LATE_101_9002_my_helper-1.py": "b",
            "onesämple_102_9003_work.py": "old",
            "onesämple_102_9010_work-1.py": "new",
            "नमूना_103_9004_20270001_work.py": "c",
            "team_7_104_9005_work.py": "d",
            "2027_105_9006_work.py": "e",
            "late_106_9007_work.py": "f",
            "LATE_anon_Xy12z_9008_work.py": "g",
            "anon_12345_9009_1_work.py": "h",
            "threesample_107_text.html": "",
            "stray.py": "",
        }
    )
    assert parsed.layout == "canvas"
    assert parsed.files == {
        "101": {"work.py": b"a", "my_helper.py": b"b"},
        "102": {"work.py": b"new"},
        "103": {"20270001_work.py": b"c"},
        "104": {"work.py": b"d"},
        "105": {"work.py": b"e"},
        "106": {"work.py": b"f"},
        "anon_Xy12z": {"work.py": b"g"},
        "anon_12345": {"1_work.py": b"h"},
    }
    assert list(parsed.held) == ["107"]
    assert [key for key, student in parsed.students.items() if student.raw_submission.flagged_late] == [
        "101",
        "anon_Xy12z",
    ]
    assert (parsed.file_statuses["onesämple_102_9003_work.py"], parsed.file_statuses["stray.py"]) == (
        "superseded",
        "unmatched",
    )


@pytest.mark.parametrize("roster", ["", "id\n102\n"])
@pytest.mark.parametrize("name", ["102_9999_work.py", "x_LATE_102_9999_work.py", "anon_102_9999_work.py"])
def test_a_file_name_cannot_claim_another_students_id(parse_download, name, roster):
    parsed = parse_download({f"onesample_101_9001_{name}": "a", "twosample_102_9002_work.py": "b"}, roster)
    assert parsed.files == {"101": {name: b"a"}, "102": {"work.py": b"b"}}


def test_a_brightspace_number_is_not_taken_for_an_id_in_an_export_without_names(parse_download):
    files = {"301-77 - Sample One - Mar 1, 2027 915 PM/work.py": ""}
    assert parse_download(files, "OrgDefinedId,End-of-Line Indicator\n#301,#\n").rows == {"301": None}


def test_canvas_ids_are_matched_to_canvas_ids_alone(parse_download):
    roster = 'Student,ID,SIS User ID,Section\n"One, Sample",101,102,A\n"Two, Sample",500,101,A\n'
    parsed = parse_download({"onesample_101_1_work.py": "", "twosample_102_2_work.py": ""}, roster)
    assert (parsed.rows, parsed.missing) == ({"101": "101", "102": None}, ["500"])


def test_lms_id_is_not_matched_to_another_student_number(parse_download):
    files = {"onesample_101_1_work.py": "", "threesample_102_2_work.py": ""}
    parsed = parse_download(files, "id,name\n101,Sample Two\n102,Sample Four\n555,Sample One\n")
    assert parsed.rows == {"101": "555", "102": None}


def test_a_tutorial_group_shares_no_marks(parse_download):
    parsed = parse_download({"1.py": "a", "team-b.py": "b"}, "id,group\n1,1\n2,1\n3,Team B\n4,Team B\n")
    assert (parsed.rows, parsed.missing) == ({"1": "1", "3": "3", "4": "4"}, ["2"])


@pytest.mark.parametrize("separator", ["/", "_/", "_"])
def test_moodle(parse_download, separator):
    parsed = parse_download(
        {
            f"Sämple One_501_assignsubmission_file{separator}my_work.py": "a",
            f"Sämple One_502_assignsubmission_file{separator}work.py": "b",
            f"Sample Two_503_assignsubmission_onlinetext{separator}onlinetext.html": "",
            f"Default group_assignsubmission_file{separator}work.py": "c",
        }
    )
    assert parsed.files == {
        "501": {"my_work.py": b"a"},
        "502": {"work.py": b"b"},
        "Default group": {"work.py": b"c"},
    }
    assert list(parsed.held) == ["503"]


def test_a_moodle_group_number_is_not_taken_for_a_participant(parse_download):
    files = {"Team A_503_assignsubmission_file/w.py": "a", "Team X_504_assignsubmission_file/w.py": "x"}
    rows = [
        "501,Sample One,Team A",
        "502,Sample Two,Team A",
        "503,Sample Three,Team B",
        "504,Sample Four,Team B",
    ]
    parsed = parse_download(
        files, "Identifier,Full name,Group,Grade\n" + "".join(f"Participant {row},\n" for row in rows)
    )
    assert parsed.rows == {"501": "501", "502": "502", "504": None}
    assert "not their name" in parsed.students["504"].unmatched_reason
    assert parsed.missing == ["503", "504"]


def test_anonymous_moodle_in_another_language(parse_download):
    header = "ID,Status,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)\n"
    parsed = parse_download(
        {"Teilnehmerin_501_assignsubmission_file/w.py": ""}, header + 'Teilnehmer/in501,,,"10,00",-,-\n'
    )
    assert parsed.rows == {"501": "501"}


def test_blackboard(parse_download):
    receipt = "Name: Sämple One (s_one)\nFiles:\n\tOriginal filename: wörk.py\n\tFilename: {}\n"
    first, second = "Lab_3_s_one_attempt_2027-03-01-10-00-00", "Lab_3_s_one_attempt_2027-03-02-10-00-00"
    parsed = parse_download(
        {
            f"{first}.txt": receipt.format(""),
            f"{first}_work.py": "old",
            f"{second}.txt": receipt.format(f"{second}_w3f8rk.py"),
            f"{second}_w3f8rk.py": "new",
            "Lab_3_s_one_attempt_2027-03-03-10-00-00_essay.pdf": "",
            "Lab_3_s_two_attempt_2027-03-01-11-00-00_my_work.py": "b",
        }
    )
    assert parsed.files == {"s_one": {"wörk.py": b"new"}, "s_two": {"my_work.py": b"b"}}
    assert (parsed.students["s_one"].name, parsed.students["s_one"].raw_submission.submitted.day) == (
        "Sämple One",
        2,
    )
    assert parsed.file_statuses[f"{first}_work.py"] == "superseded"


@pytest.mark.parametrize("separator", ["/", " - "])
def test_brightspace(parse_download, separator):
    files = {
        f"301-77 - Sämple One - Mar 1, 2027 1005 PM{separator}work - copy.py": "new",
        f"301-78 - Sämple One - Mar 1, 2027 915 PM{separator}work.py": "old",
        f"302-77 - Sample Two - Mar 1, 2027 915 PM{separator}work.py": "b",
        f"303-77 - Sample Three - Mar 1, 2027 915 PM{separator}work.py": "c",
        f"304-77 - Sample Three - Mar 1, 2027 915 PM{separator}work.py": "d",
        f"305-77 - Sample Five - 1 févr. 2027 915{separator}work.py": "",
        f"305-77 - Sample Five - 2 févr. 2027 915{separator}work.py": "",
        "index.html": "",
    }
    people = ["#1,One,Sample", "#2,Two,Sample", "#3,Two,Sample", "#4,Three,Sample"]
    parsed = parse_download(
        files, "OrgDefinedId,Last Name,First Name,End-of-Line Indicator\n" + ",#\n".join([*people, ""])
    )
    assert parsed.files["301"] == {"work - copy.py": b"new"}
    assert parsed.rows == {"301": "1", "302": None, "303": None, "304": None, "305": None}
    assert list(parsed.held) == ["305"]


METADATA = """---
submission_1:
  :submitters:
  - :name: Sample One
    :sid: 0123
    :email: one@example.org
  - :name: Sample Two
    :sid:
    :email: two@example.org
  :results:
    output: |
      text

  :history:
  - :id: 5
  :created_at: 2027-03-01 21:15:09.000000000 -08:00
submission_2:
  :submitters: []
submission_3:
  :submitters:
  - {":name": Sample Three, ":sid": "9", ":email": three@example.org}
  :created_at: 2027-03-01 21:15:09.000000000 Z
submission_4:
  :submitters:
  - {":name": Sample Four, ":sid": "9", ":email": four@example.org}
  :created_at: 2027-03-02 21:15:09.000000000 Z
"""


def test_gradescope(parse_download):
    files = {f"assignment_9_export/submission_{n}/work.py": str(n) for n in range(1, 5)}
    parsed = parse_download(files | {"assignment_9_export/submission_metadata.yml": METADATA})
    assert {key: files["work.py"] for key, files in parsed.files.items()} == {
        "0123": b"1",
        "two@example.org": b"1",
        "submission_2": b"2",
    }
    assert list(parsed.held) == ["9"], "Two people typed the same number."
    assert parsed.students["0123"].raw_submission.submitted.isoformat() == "2027-03-01T21:15:09-08:00"


def test_path_traversal_affects_only_that_student(tmp_path):
    files = {"A_1_assignsubmission_file/../../x.py": "", "B_2_assignsubmission_file/w.py": "", "../y.py": ""}
    parsed = ParsedDownload(write_file(tmp_path / "download.zip", make_zip(files)))
    assert (list(parsed.held), list(parsed.files), parsed.file_statuses["../y.py"]) == (
        ["1"],
        ["2"],
        "unmatched",
    )


def test_nbgrader_directory_of_another_assignment_is_named(parse_download):
    files = {"submitted/sample/ps1/a.ipynb": "{}", "submitted/sample/ps1/timestamp.txt": "2027-03-01 12:00"}
    with pytest.raises(GraderError, match="The submissions are for ps1"):
        parse_download(files)
