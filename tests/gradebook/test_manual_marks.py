"""marks.csv: overrides, written answers, held students and stale marks."""

import hashlib
import json

import pytest

from grader.lms.spreadsheets import to_xlsx_bytes
from tests.gradebook.classroom import (
    MARKS_HEADER,
    SOURCE_BY_SCORE,
    load_result,
    read_csv_rows,
    read_marks,
    replace_in_file,
    take_snapshot,
)
from tests.lms.samples import write_file

ROSTER = "id\na\nb\n"


@pytest.mark.parametrize("runs_between", [True, False])
@pytest.mark.parametrize(("filename", "expected"), [("b.py", 60), ("b.rar", "held")])
def test_total_for_missing_student_is_held_once_work_arrives(
    grade_download, output_directory, runs_between, filename, expected
):
    files = {"a.py": SOURCE_BY_SCORE[100]}
    grade_download(files, ROSTER)
    write_file(output_directory / "marks.csv", MARKS_HEADER + "b,total,0,No submission,\n")
    if runs_between:
        grade_download(files, ROSTER)
        assert read_marks(output_directory)["b"] == 0
    files[filename] = SOURCE_BY_SCORE[60]
    for _ in range(2):
        grade_download(files, ROSTER, status=3)
        assert read_marks(output_directory) == {"a": 100, "b": "held"}
    write_file(output_directory / "marks.csv", MARKS_HEADER + "b,total,0,Past the cut-off,\n")
    grade_download(files, ROSTER)
    assert read_marks(output_directory)["b"] == 0
    write_file(output_directory / "marks.csv", MARKS_HEADER)
    grade_download(files, ROSTER, status=3 if expected == "held" else 0)
    assert read_marks(output_directory)["b"] == expected


def test_total_for_refused_archive_is_held_once_it_is_replaced(grade_download, output_directory):
    grade_download({"a.rar": "first"}, status=3)
    write_file(output_directory / "marks.csv", MARKS_HEADER + "a,total,65,Graded by hand,\n")
    grade_download({"a.rar": "first"})
    assert read_marks(output_directory) == {"a": 65}
    grade_download({"a.rar": "other"}, status=3)
    assert read_marks(output_directory) == {"a": "held"}


def test_total_for_refused_archive_stored_by_first_release_still_applies(grade_download, output_directory):
    write_file(output_directory / "marks.csv", MARKS_HEADER + "a,total,65,Graded by hand,\n")
    grade_download({"a.rar": "first"})
    path = output_directory / ".numgrade/marked.json"
    write_file(path, json.dumps(dict.fromkeys(json.loads(path.read_text()), hashlib.sha256().hexdigest())))
    grade_download({"a.rar": "first"})
    assert read_marks(output_directory) == {"a": 65}


def test_stale_comment_is_omitted_without_holding_the_grade(grade_download, output_directory):
    grade_download({"a.py": SOURCE_BY_SCORE[60]})
    write_file(output_directory / "marks.csv", MARKS_HEADER + "a,,,,Fix the square\n")
    assert "Stale rows" in grade_download({"a.py": SOURCE_BY_SCORE[100]})
    assert read_marks(output_directory) == {"a": 100}
    assert "Fix the square" not in (output_directory / "reports/a.html").read_text("utf-8")


def test_overrides_need_no_regrade_survive_one_and_go_stale(
    grade, source, output_directory, grader_start_options
):
    grade("sums", source, output_directory)
    text = MARKS_HEADER + '7,Square,"30,5",Copied a line,\nb,,,,Well laid out\n'
    write_file(output_directory / "marks.csv", text)
    assert "007: 100 -> 90.5 (manual marks changed)" in grade("sums", source, output_directory)
    assert len(grader_start_options) == 1
    assert "Copied a line" in (output_directory / "reports/007.html").read_text("utf-8")
    assert "Well laid out" in (output_directory / "reports/b.html").read_text("utf-8")

    write_file(source / "007.py", SOURCE_BY_SCORE[40])
    assert "changed since staff marked it, for: 007." in grade("sums", source, output_directory, status=3)
    assert read_marks(output_directory)["007"] == "held"
    assert (output_directory / "marks.csv").read_text() == text
    replace_in_file(output_directory / "marks.csv", "a line", "a line, still")
    assert "changed since" not in grade("sums", source, output_directory)
    assert read_marks(output_directory)["007"] == 30.5


def test_a_mark_belongs_to_the_submission_that_staff_saw(grade, source, output_directory):
    grade("sums", source, output_directory)
    write_file(output_directory / "marks.csv", MARKS_HEADER + "b,square,10,Appeal,\n")
    write_file(source / "b/sums.py", SOURCE_BY_SCORE[0])
    assert "changed since staff marked it, for: b." in grade("sums", source, output_directory, status=3)


def test_manual_total_applies_to_held_absent_and_group_students(grade, source, output_directory, tmp_path):
    write_file(source / "d.zip", "damaged")
    roster = write_file(tmp_path / "r.csv", "id,group\nd,\ne,\nf,\nb1,b\nb2,b\n")
    lines = ["d,total,55,Sent by mail", "e,total,0,Nothing came", "b,total,70,Appeal", "b2,total,35,Absent"]
    write_file(output_directory / "marks.csv", MARKS_HEADER + ",\n".join([*lines, ""]))
    grade("sums", source, output_directory, "--roster", roster)
    assert read_marks(output_directory) == {
        "007": 100,
        "b1": 70,
        "b2": 35,
        "c": 40,
        "d": 55,
        "e": 0,
        "f": "missing",
    }


def test_every_error_in_the_marks_is_reported_before_anything_changes(
    grade, source, output_directory, tmp_path
):
    roster = write_file(tmp_path / "r.csv", "id,name\nb,Sample Two\nc,Sample Three\n")
    grade("sums", source, output_directory, "--roster", roster)
    problems = {
        "x,square,1,r": "no student 'x'",
        "b,sqare,1,r": "Did you mean 'square'",
        "b,square,41,r": "from 0 to 40",
        "b,square,+2,r": "not a plain number",
        "b,square,4/5,r": "not a plain number",
        "b,square,1,": "needs a reason",
        "b,square,,r": "a reason but no score",
        "b,,1,r": "no question ''",
        "b,square,1,r,Sample Three": "b is Sample Two, not Sample Three",
        "b,total,17,r,,20": "out of 100, not 20",
        "b,square,5,r,,10": "out of 40, not 10",
        "c,square,2,r": "also has a score for this at marks.csv:2",
    }
    valid_rows = "student,question,score,reason,name,out of\nc,square,1,r,,40\n"
    write_file(output_directory / "marks.csv", valid_rows + "\n".join(problems))
    before = take_snapshot(output_directory)
    output = grade("sums", source, output_directory, "--roster", roster, status=1).splitlines()
    for number, (line, expected) in enumerate(zip(output, problems.values(), strict=True), 3):
        assert f"marks.csv:{number}: " in line and expected in line
    assert take_snapshot(output_directory) == before


def test_ungraded_written_answer_excludes_student_from_upload(grade, essays, output_directory, tmp_path):
    gradebook = write_file(
        tmp_path / "r.csv",
        "Username,Essay Points Grade <MaxPoints:10>,End-of-Line Indicator\n007,,#\nsämple,,#\n",
    )
    assert "007: To be marked: why" in grade("essay", essays, output_directory, "--roster", gradebook)
    assert read_csv_rows(output_directory / "marks.csv")[1:] == [
        [key, "", "why", "", "10", "", ""] for key in ("007", "sämple")
    ]
    write_file(
        output_directory / "marks.xlsx", to_xlsx_bytes([["Student", "Question", "Score"], [7, "why", 5]])
    )
    grade("essay", essays, output_directory, "--roster", gradebook)
    assert read_marks(output_directory) == {"007": 95, "sämple": "awaiting"}
    assert read_csv_rows(output_directory / "upload-brightspace.csv")[1:] == [["007", "9.5", "#"]]


@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ";"), ("utf-16", "\t"), ("utf-8-sig", ",")])
def test_rows_are_added_to_the_marks_as_staff_saved_them(
    grade, essays, output_directory, encoding, separator
):
    saved = "Marks\r\nScore|Student|Private|Question|Comment\r\n8|7|mine|why|Très bien".replace(
        "|", separator
    )
    write_file(output_directory / "marks.csv", saved.encode(encoding))
    grade("essay", essays, output_directory)
    assert (output_directory / "marks.csv").read_bytes() == (
        saved + "\r\n|sämple||why|\r\n".replace("|", separator)
    ).encode(encoding)
    assert (
        read_marks(output_directory)["007"],
        load_result(output_directory, "007")["questions"][-1]["comment"],
    ) == (98, "Très bien")


def test_question_marks_grade_a_held_student_once_they_are_complete(grade_download, output_directory):
    files = {"a.rar": "archive"}
    grade_download(files, status=3)
    assert read_csv_rows(output_directory / "files.csv")[1] == ["a.rar", "held", "a"]
    assert "an archive other than a zip" in (output_directory / "reports/a.html").read_text(encoding="utf-8")

    write_file(output_directory / "marks.csv", MARKS_HEADER + "a,double,50,By hand\n")
    assert "once these questions have a score too: square" in grade_download(files, status=3)
    write_file(output_directory / "marks.csv", MARKS_HEADER + "a,double,50,By hand\na,square,25,By hand\n")
    grade_download(files)
    assert read_marks(output_directory) == {"a": 75}
    assert read_csv_rows(output_directory / "files.csv")[1] == ["a.rar", "graded", "a"]


def test_a_zero_without_a_submission_is_in_neither_the_count_nor_the_mean(grade_download, output_directory):
    write_file(output_directory / "marks.csv", MARKS_HEADER + "c,total,0,No submission\n")
    output = grade_download({"a.py": SOURCE_BY_SCORE[100], "b.py": SOURCE_BY_SCORE[60]}, "id\na\nb\nc\n")
    page = (output_directory / "index.html").read_text(encoding="utf-8")
    assert read_marks(output_directory) == {"a": 100, "b": 60, "c": 0}
    assert 'Handed in</dt><dd><a href="#students">2<' in page
    assert "Mean 80%" in output
    assert "Mean</dt><dd>80%" in page
    assert page.count("Mean<") == 1
