"""Extensions, drafts, late flags and groups, as an LMS's files state them."""

import pytest

from tests.gradebook.classroom import (
    SOURCE_BY_SCORE,
    read_csv_rows,
    read_feedback,
    read_marks,
    replace_in_file,
)
from tests.lms.samples import MOODLE, write_file

SUBMITTED = "Submitted for grading"
DUE_DATE = "Monday, 1 March 2027, 10:00 PM"
EXTENDED = f"{SUBMITTED} - Graded - Extension granted until: "


def make_worksheet(*entries):
    """Return a worksheet with a row for each (status, due date), all submitted two days late."""
    return "Identifier,Full name,Status,Due date,Grade,Maximum grade,Last modified (submission)\n" + "".join(
        f'Participant {key},Sample {key},"{status} -  - ","{due_date}",,100.00,'
        '"Wednesday, 3 March 2027, 9:00 PM"\n'
        for key, (status, due_date) in enumerate(entries, 1)
    )


def test_moodle_extensions_overrides_and_drafts(grade_download, output_directory):
    worksheet = make_worksheet(
        (f"{SUBMITTED} - 1 day 23 hours late", DUE_DATE),
        (EXTENDED + "Friday, 5 March 2027, 11:59 PM", DUE_DATE),
        (EXTENDED + "Tuesday, 2 March 2027, 11:59 PM", DUE_DATE),
        (SUBMITTED, "Thursday, 4 March 2027, 11:59 PM"),
        ("Draft (not submitted)", DUE_DATE),
    )
    files = {f"Sample {key}_{key}_assignsubmission_file/sums.py": SOURCE_BY_SCORE[100] for key in range(1, 6)}
    assert "draft" in grade_download(files, worksheet, status=3)
    assert read_marks(output_directory) == {"1": 80, "2": 100, "3": 90, "4": 100, "5": "held"}
    assert [row[4] for row in read_csv_rows(output_directory / "upload-moodle.csv")[1:]] == [
        "80",
        "100",
        "90",
        "100",
    ]
    assert len(read_feedback(output_directory / "feedback-moodle.zip")) == 4

    grade_download(files, worksheet, "id,extension,submitted\n2,1 day,\n5,,2027-03-01 12:00\n")
    assert read_marks(output_directory) == {"1": 80, "2": 100, "3": 90, "4": 100, "5": 100}


def test_moodle_in_another_language_holds_drafts_and_penalties_that_an_extension_may_change(
    grade_download, output_directory
):
    time = "woensdag, 3 maart 2027, 21:00"
    entries = [
        ("Ingestuurd om te beoordelen - 1 dag 23 uren te laat", time),
        ("Ingestuurd om te beoordelen - Uitstel tot: vrijdag, 5 maart 2027, 23:59", time),
        ("Concept (niet ingestuurd)", time),
        *[("Geen inzending", "-")] * 3,
    ]
    worksheet = (
        "ID,Naam,Mail,Status,Cijfer,Maximum,Laatst gewijzigd (inzending),Laatst gewijzigd (cijfer)\n"
        + "".join(
            f'Deelnemer {key},Sample {key},{key}@example.org,"{status} -  - ",,"100,00","{submitted}",-\n'
            for key, (status, submitted) in enumerate(entries, 1)
        )
    )
    files = {f"Sample {key}_{key}_assignsubmission_file/sums.py": SOURCE_BY_SCORE[100] for key in range(1, 4)}
    times = "id,submitted,extension\n1,2027-03-03 21:00,\n2,2027-03-03 21:00,{}\n"
    output = grade_download(files, worksheet, times.format(""), status=3)
    assert "draft" in output and "does not state in English" in " ".join(output.split())
    assert list(read_marks(output_directory).values())[:3] == [80, "held", "held"]
    grade_download(files, worksheet, times.format("2027-03-05 23:59"), status=3)
    assert list(read_marks(output_directory).values())[:3] == [80, 100, "held"]


def test_a_plain_directory_without_times_is_on_time_and_the_run_says_so(grade_download, output_directory):
    output = grade_download(
        {"s1.py": SOURCE_BY_SCORE[100], "s2.py": SOURCE_BY_SCORE[100]},
        "id,submitted\ns1,\ns2,2027-03-03 21:00\n",
    )
    assert read_marks(output_directory) == {"s1": 100, "s2": 80}
    assert "no time of submission is known, for: s1." in " ".join(output.split())


def test_group_feedback_omits_individual_comments(grade_download, output_directory):
    files = {"Team A_7_assignsubmission_file/sums.py": SOURCE_BY_SCORE[60]}
    write_file(
        output_directory / "marks.csv",
        "student,question,score,reason\n501,total,10,Medical note\n504,total,0,Absent\n",
    )
    grade_download(files, MOODLE.format("", "", ""))
    assert read_marks(output_directory) == {"501": 10, "502": 60, "503": "missing", "504": 0}
    ((path, content),) = read_feedback(output_directory / "feedback-moodle.zip").items()
    assert path == "Team A_7_assignsubmission_file/feedback.html"
    assert b"Medical note" not in content and b"Your own grade is in the gradebook" in content


def test_group_feedback_is_omitted_without_a_group_id(grade_download, output_directory):
    assert "no group id" in grade_download({"Team A.py": SOURCE_BY_SCORE[60]}, MOODLE.format("", "", ""))
    assert not (output_directory / "feedback-moodle.zip").exists()


@pytest.mark.parametrize(("extension", "expected"), [("", 70), ("1 day", 80), ("1 week", 100)])
def test_canvas_late_flag_is_held_until_the_time_is_given(
    grade_download, output_directory, extension, expected
):
    files = {"one_LATE_101_9001_sums.py": SOURCE_BY_SCORE[100], "two_102_9002_sums.py": SOURCE_BY_SCORE[60]}
    roster = f"id,extension,submitted\n101,{extension},{{}}\n102,,\n"
    assert "`submitted`" in grade_download(files, roster.format(""), status=3)
    assert read_marks(output_directory) == {"101": "held", "102": 60}
    grade_download(files, roster.format("2027-03-04 12:00"))
    assert read_marks(output_directory) == {"101": expected, "102": 60}


def test_canvas_late_flag_suffices_for_a_flat_penalty(grade_download, output_directory, sums_course):
    replace_in_file(
        sums_course / "course.yaml", "grace_minutes: 10, percent_per_day: 10", "percent_per_day: 30"
    )
    gradebook = "Student,ID,Section,Simple sums (7)\nPoints Possible,,,100\nOne,101,A,\n"
    output = grade_download({"one_LATE_101_9001_sums.py": SOURCE_BY_SCORE[100]}, gradebook)
    assert read_marks(output_directory) == {"101": 70}
    assert "deducts a second penalty for: 101." in " ".join(output.split())
