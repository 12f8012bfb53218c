import io
from datetime import datetime, timedelta

import pytest
import xlsxwriter

from grader.config.rubric import Question, Rubric
from grader.config.timestamps import parse_time
from grader.lms.roster import choose_track, parse_roster
from grader.lms.roster_matching import merge_rosters
from grader.lms.spreadsheets import to_xlsx_bytes
from grader.models.errors import GraderError
from tests.lms.samples import to_bytes

CLEAN = "id,name,track,extension\n0042,Sämple One,core,2\n0043,Sample Two,advanced,\n"
EXPECTED = [("0042", "Sämple One", "core", timedelta(days=2)), ("0043", "Sample Two", "advanced", None)]


def make_roster(content):
    return parse_roster("class.csv", to_bytes(content))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode("utf-8-sig"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("ä", "a\u0308"),
        "sep=;\nStudent list, autumn\n\n" + CLEAN.replace(",", ";").replace("\n", "\n;;;\n"),
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("id,name,track", "Student ID,FULL NAME,Track"),
        "Last name,First name,SID,Track,Extension\nOne,Sämple,0042,core,48 hours\nTwo,Sample,0043,advanced\n",
        to_xlsx_bytes([["Class list"], [], *(line.split(",") for line in CLEAN.splitlines())]),
    ],
    ids=range(11),
)
def test_all_file_formats_parse_to_the_same_people(content):
    assert [(p.key, p.name, p.track, p.extension) for p in make_roster(content).people] == EXPECTED


def test_numbers_in_a_workbook_are_ids_without_a_fraction():
    assert make_roster(to_xlsx_bytes([["id"], [4107.0]])).people[0].key == "4107"


def test_spreadsheet_artifacts_are_stripped_from_ids():
    assert [person.key for person in make_roster('id\n4107.0\n\'01\n#02\n="03"\n').people] == [
        "4107",
        "01",
        "02",
        "03",
    ]


def test_a_row_of_totals_does_not_hide_a_worksheet():
    parsed_roster = make_roster("Identifier,Grade\nParticipant 1,\nParticipant 2,\nTotal,0\n")
    assert (parsed_roster.lms, list(parsed_roster.by_key)) == ("moodle", ["1", "2"])


def test_an_id_is_found_despite_case_and_zeros_unless_two_fit():
    parsed_roster = make_roster("id,email\n0042,a@example.org\n07,b@example.org\n007,c@example.org\n")
    assert parsed_roster.find("42").key == parsed_roster.find("A@Example.org").key == "0042"
    assert parsed_roster.find("07").email == "b@example.org"
    assert parsed_roster.find("7") is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0042,core\n0043,core\n", "no header row"),
        ("id,track\n", "lists no students"),
        ("id,track\n1,core\n1,advanced\n", "class.csv:3: '1' is also on line 2"),
        ("id,track,Track\n1,core,advanced\n", "two columns"),
        ("id,track\n1.23457E+11,core\n", "rounded"),
        ("id,name,track\n1,One, Sample,core\n", "more cells"),
        ('id,name\n1,"Sample\n2,Other\n', "class.csv:2: Check the quotes"),
        ("id,extension\n1,01/02/2027\n", "class.csv:2: '01/02/2027' could mean more than one"),
        ("id,extension\n1,yes\n", "not a date"),
        (b"PK\x03\x04 cut short", "workbook"),
    ],
)
def test_invalid_roster_error_names_the_cause(content, message):
    with pytest.raises(GraderError, match=message):
        make_roster(content)


def test_a_workbooks_deadline_lasts_its_minute_and_a_time_of_submission_does_not():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "extension", "submitted"])
        sheet.write_row(1, 0, ["7", datetime(2027, 3, 5, 23, 59), datetime(2027, 3, 5, 9, 30)])
    (person,) = make_roster(data.getvalue()).people
    assert person.extension == datetime(2027, 3, 5, 23, 59, 59)
    assert parse_time(person.submitted, deadline=False) == datetime(2027, 3, 5, 9, 30)


def test_the_default_track_applies_only_when_no_roster_gives_tracks():
    rubric = Rubric("", {"a": Question(1)}, tracks=("core", "advanced"), default_track="core")
    assert choose_track(rubric, "ADVANCED", roster_gives_tracks=True) == "advanced"
    assert choose_track(rubric, None, roster_gives_tracks=False) == "core"
    with pytest.raises(GraderError, match="no track"):
        choose_track(rubric, None, roster_gives_tracks=True)
    with pytest.raises(GraderError, match="Did you mean 'advanced'"):
        choose_track(rubric, "advnced", roster_gives_tracks=True)


CANVAS = (
    'Student,ID,SIS User ID,Section\n"One, Sample",11,12,A\n"Two, Sample",12,99,A\n"Two, Sample",13,98,A\n'
)


def test_a_second_roster_adds_to_the_download():
    both = merge_rosters(
        [make_roster("id,name,track\n12,Sample One,core\n98,,advanced\n"), make_roster(CANVAS)]
    )
    assert both.lms == "canvas"
    assert {p.key: p.track for p in both.people} == {"11": "core", "12": None, "13": "advanced"}


@pytest.mark.parametrize("second", ["id,track\n12,core\n", "name,track\nSample Two,core\n"])
def test_a_second_roster_that_fits_two_people_is_an_error(second):
    with pytest.raises(GraderError, match=r"fits 1\d .* and 1\d"):
        merge_rosters([make_roster(CANVAS), make_roster(second)])


BRIGHTSPACE = "OrgDefinedId,Username,Last Name,First Name,Lab Points Grade,End-of-Line Indicator\n"


@pytest.mark.parametrize("row", ["Total,,,,9,", "TOTAL:,2,,,9,#", ",,Class average,,9,", "Total (2),,,,,"])
def test_summary_row_is_not_a_student(row):
    roster = make_roster(f"{BRIGHTSPACE}#1,#s1,Sum,,,#\n#2,#total,Mean,S,,#\n{row}\n")
    assert [person.key for person in roster.people] == ["1", "2"]
    assert len(roster.table.rows) == 2


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Zoë Müller", "mac_roman"), ("José", "mac_roman"), ("Łukasz Wałęsa", "cp1250"), ("李明", "gbk")],
)
def test_garbled_name_is_refused(name, encoding):
    with pytest.raises(GraderError, match="not UTF-8"):
        make_roster(f"id,name\n1,{name}\n".encode(encoding))


@pytest.mark.parametrize(
    "name", ["Zoë Müller", "João Conceição", "Seán O\u2019Brien", "Šimon Žák", "Mª José"]
)
def test_cp1252_name_is_read_and_quoted(name):
    roster = make_roster(f"id,name\n1,{name}\n".encode("cp1252"))
    assert roster.people[0].name == name
    assert f"Windows-1252, not UTF-8, which gives '{name}'" in roster.notices[0]
