"""From each LMS's archive and gradebook download to the file to upload."""

import pytest

from tests.gradebook.classroom import SOURCE_BY_SCORE, read_csv_rows, read_feedback, read_marks
from tests.lms.samples import MOODLE, make_zip

CANVAS = """\ufeffStudent,ID,SIS User ID,SIS Login ID,Section,Quiz (70),Simple sums (71),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,20.00,(read only)
"One, Sämple",101,0001,s1,A,4.50,{},90
"One, Sämple",102,0002,s2,A,-1.00,{},
"Three, Sample",103,0003,s3,A,EX,{},
"Four, Sample",104,0004,s4,B,,{},
"Five, Sample",105,0005,s5,B,,{},
"Six, Sample",106,0006,s6,B,,EX,
"Seven, Sample",107,0007,s7,B,,3.00,
"""


def test_canvas(grade_download, output_directory):
    files = {
        "onesämple_101_9001_sums-1.py": SOURCE_BY_SCORE[100],
        "onesämple_LATE_102_9002_sums.py": SOURCE_BY_SCORE[60],
        "threesample_LATE_103_9003_sums.py": SOURCE_BY_SCORE[40],
        "teama_105_9004_sums.zip": make_zip({"sums.py": SOURCE_BY_SCORE[60]}),
        "sixsample_106_9005_sums.py": SOURCE_BY_SCORE[100],
        "eightsample_108_9006_sums.zip": b"damaged",
        "gonesample_999_9007_sums.py": SOURCE_BY_SCORE[100],
    }
    download = CANVAS.format("", "", "1.00", "", "") + '"Eight, Sample",108,0008,s8,B,,7.00,\n'
    extras = (
        "Login;Team;Extension;Submitted\ns2;;;2027-03-02 09:00\ns3;;2 days;2027-03-03 09:00\n"
        "s4;Team A;;\ns5;Team A;;\n"
    )
    output = grade_download(files, download, extras, status=3)
    assert (output_directory / "upload-canvas.csv").read_bytes().decode() == CANVAS.format(
        20, 10.8, 8, 12, 12
    )
    assert read_marks(output_directory) == {
        "101": 100,
        "102": 54,
        "103": 40,
        "104": 60,
        "105": 60,
        "106": 100,
        "999": 100,
        "107": "missing",
        "108": "held",
    }
    for expected_text in ("Left out of upload-canvas.csv: 108, 999", "rescaled from 100", "left so: 106"):
        assert expected_text in output
    reports = read_feedback(output_directory / "feedback-canvas.zip")
    assert reports["onesämple_102_9002_feedback.html"] == (output_directory / "reports/102.html").read_bytes()
    assert [name.split("_")[1] for name in reports] == ["101", "102", "103", "105", "106", "999"]


@pytest.mark.parametrize("separator", ["/", "_"])
def test_moodle_groups(grade_download, output_directory, separator):
    # Each group's number is also that of a participant outside it.
    files = {
        f"Team A_503_assignsubmission_file{separator}sums.py": SOURCE_BY_SCORE[60],
        f"Team B_501_assignsubmission_file{separator}sums.py": SOURCE_BY_SCORE[100],
    }
    output = grade_download(files, MOODLE.format("", "", ""))
    assert (output_directory / "upload-moodle.csv").read_bytes().decode() == MOODLE.format(30, 30, 40)
    assert "This run graded 2" in output and "Europe/Berlin" in output and "504 (Sample Four)" in output
    reports = read_feedback(output_directory / "feedback-moodle.zip")
    suffix = "_assignsubmission_file/feedback.html"
    assert list(reports) == [f"Team A_503{suffix}", f"Team B_501{suffix}"]
    assert reports[f"Team B_501{suffix}"] == (output_directory / "reports/503.html").read_bytes()
    assert b"Team A" in reports[f"Team A_503{suffix}"]


def test_moodle_in_german_with_decimal_commas(grade_download, output_directory):
    sheet = (
        "ID;Vollständiger Name;E-Mail-Adresse;Status;Bewertung;Bestwertung;"
        "Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung)\r\n"
        "Teilnehmer/in501;Sämple One;1@example.org;Abgegeben;{};12,50;Montag, 1. März 2027, 21:00;-\r\n"
        "Teilnehmer/in502;Sämple One;2@example.org;Abgegeben;{};12,50;Montag, 1. März 2027, 21:00;-\r\n"
    )
    files = {
        f"Sämple One_{key}_assignsubmission_file_/sums.py": SOURCE_BY_SCORE[n]
        for key, n in ((501, 60), (502, 0))
    }
    download = sheet.format("", "").encode("cp1252")
    assert "language set to English" in grade_download(files, download, status=3)
    assert read_marks(output_directory) == {"501": "held", "502": 0}
    grade_download(files, download, "email,submitted\n1@example.org,2027-03-01 21:00\n")
    assert (output_directory / "upload-moodle.csv").read_bytes().decode() == sheet.format("7,5", "0")


def test_blackboard(grade_download, output_directory):
    def format_sheet(*scores):
        header = ["Last Name", "First Name", "Username", "Total [Total Pts: up to 15 Score] |1"]
        table = [[*header, "Lab_2 [Total Pts: 5 Score] |2", "Lab_3 [Total Pts: 10 Score] |3"]]
        table += [["Sämple", f"No {n}", f"s_{n}", "4.00", "4.00", score] for n, score in enumerate(scores, 1)]
        return "".join("\t".join(f'"{cell}"' for cell in row) + "\r\n" for row in table).encode("utf-16")

    attempts = {"s_1_attempt_2027-02-27": 0, "s_1_attempt_2027-03-01": 100, "s_2_attempt_2027-03-02": 40}
    files = {}
    for attempt, score in attempts.items():
        files[f"Lab_3_{attempt}-21-00-00.txt"] = f"Name: Sample ({attempt[:3]})\n"
        files[f"Lab_3_{attempt}-21-00-00_sums.py"] = SOURCE_BY_SCORE[score]
    grade_download(files, format_sheet("Needs Grading", "Needs Grading", ""))
    assert (output_directory / "upload-blackboard.xls").read_bytes() == format_sheet("10", "3.6", "")
    assert [row[1] for row in read_csv_rows(output_directory / "files.csv")].count("superseded") == 1


def test_brightspace(grade_download, output_directory):
    sheet = (
        "OrgDefinedId,Username,Last Name,First Name,Lab 3 Points Grade <Numeric MaxPoints:25 Weight:5>,"
        "Lab 4 Points Grade <Numeric MaxPoints:5>,End-of-Line Indicator\n"
        "#0001,#s1,One,Sämple,{},,#\n#0002,#s2,Two,Sample,{},,#\n#0003,#s3,Two,Sample,{},,#\n"
    )
    files = {
        "301-77 - Sämple One - Feb 28, 2027 915 PM/sums.py": SOURCE_BY_SCORE[0],
        "301-77 - Sämple One - Mar 1, 2027 1011 PM/sums.py": SOURCE_BY_SCORE[100],
        "302-77 - Sample Two - Mar 1, 2027 915 PM/sums.py": SOURCE_BY_SCORE[60],
        "303-77 - Sample Two - Mar 1, 2027 915 PM/sums.py": SOURCE_BY_SCORE[40],
    }
    download = sheet.format("", "", "")
    assert "No upload file was written" in grade_download(files, download)
    assert not list(output_directory.glob("upload*"))

    output = grade_download(files, download, options=["--column=lab 3"])
    assert (output_directory / "upload-brightspace.csv").read_text("utf-8") == sheet.format(22.5, "", "")
    assert "302 (Sample Two) fits 0002 (Sample Two) and 0003 (Sample Two)" in output

    grade_download(files, download, "id,username\n302,s3\n303,s2\n", options=["--column=lab 3"])
    assert (output_directory / "upload-brightspace.csv").read_text("utf-8") == sheet.format(22.5, 10, 15)


def test_gradescope_to_canvas(grade_download, output_directory):
    def format_metadata(number, time, *ids):
        people = "".join(f"  - :name: Sample\n    :sid: {sid}\n" for sid in ids)
        return f"submission_{number}:\n  :submitters:\n{people}  :created_at: 2027-03-01 {time}.000000000 Z\n"

    metadata = format_metadata(1, "21:00:00", "0001", "0003") + format_metadata(2, "21:30:00", "0002")
    files = {
        "submission_metadata.yml": metadata,
        "submission_1/sums.py": SOURCE_BY_SCORE[60],
        "submission_2/sums.py": SOURCE_BY_SCORE[100],
    }
    grade_download(
        {f"assignment_5_export/{name}": text for name, text in files.items()}, CANVAS.format(*[""] * 5)
    )
    assert (output_directory / "upload-canvas.csv").read_bytes().decode() == CANVAS.format(12, 18, 12, "", "")
