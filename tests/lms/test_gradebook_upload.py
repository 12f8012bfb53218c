import pytest

from grader.lms.gradebook_upload import build_upload_file, find_upload_target
from grader.lms.roster import parse_roster
from grader.models.errors import GraderError
from grader.models.grade import Grade
from tests.lms.samples import MOODLE


def make_canvas_export(columns, points, cells):
    text = f"Student,ID,Section,{columns}\n Points Possible,,,{points}\n=cmd|x,1,A,{cells}\n"
    return parse_roster("book.csv", text.encode())


@pytest.mark.parametrize(
    ("roster", "column", "out_of", "message"),
    [
        (("A (1),B (2)", "5,5", ","), None, None, "Say which column"),
        (("A (1)", "5", "3"), None, None, "Say which column"),
        (("Sums (1),Sums (2)", "5,5", ","), None, None, "Say which column"),
        (("Lab 11 (1)", "5", ""), "Lab 1.1", None, "Did you mean"),
        (("Sums (1)", "", ""), None, None, "--out-of"),
        (("Sums (1)", "1.000", ""), None, None, "--out-of"),
        (("Sums (1)", "0", ""), None, None, "not marked in points"),
        (("Sums (1)", "5", ""), None, 10, "out of 5, not 10"),
    ],
)
def test_the_column_and_its_maximum_are_never_guessed(roster, column, out_of, message):
    with pytest.raises(GraderError, match=message):
        find_upload_target(make_canvas_export(*roster), ["sums"], column, out_of)


def test_same_titled_columns_are_distinguished_and_names_are_escaped():
    target = find_upload_target(make_canvas_export("Sums (1),Sums (2)", "5,", ","), [], "Sums (2)", 8)
    data, _ = build_upload_file(target, {3: Grade("1", "", "graded", 110, 100)})
    assert data.decode().splitlines()[2] == "'=cmd|x,1,A,,8.8"


def test_moodle_gets_no_mark_above_its_maximum():
    target = find_upload_target(parse_roster("sheet.csv", MOODLE.format("", "", "").encode()), [], None, None)
    data, notices = build_upload_file(target, {2: Grade("501", "", "graded", 110, 100)})
    assert data.decode() == MOODLE.format(50, "", "")
    assert "capped" in notices[-1]


def test_half_a_hundredth_is_rounded_up():
    book = parse_roster("r.csv", b"Username,Sums [Total Pts: 12.5 Score] |1\ns1,\n")
    data, _ = build_upload_file(
        find_upload_target(book, ["sums"], None, None), {2: Grade("s1", "", "graded", 85, 100)}
    )
    assert data.endswith(b"s1,10.63\n")
