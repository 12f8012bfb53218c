"""`grader grade` on plain directories: first runs, re-runs, late penalties and tracks."""

import json
import shutil

from python_calamine import CalamineWorkbook

from grader.config import load_course
from grader.gradebook.output_directory import open_output_directory
from grader.grading.scoring import build_held_result
from tests.gradebook.classroom import (
    CHECKS,
    ESSAY_NOTEBOOK,
    MARKS_HEADER,
    SOURCE_BY_SCORE,
    load_result,
    read_marks,
    replace_in_file,
    take_snapshot,
)
from tests.lms.samples import make_zip, write_file


def test_a_directory_gives_results_reports_grades_and_a_class_page(
    grade, source, output_directory, grader_start_options
):
    grade("sums", source, output_directory, "--jobs=2", "--scheduler=somewhere")
    assert read_marks(output_directory) == {"007": 100, "b": 60, "c": 40}
    assert grader_start_options == [
        {"jobs": 2, "trusted": True, "private": (source, output_directory), "scheduler": "somewhere"}
    ]
    assert (load_result(output_directory, "b")["student"], load_result(output_directory, "b")["score"]) == (
        "b",
        60,
    )
    assert "staff/b.html" in (output_directory / "index.html").read_text("utf-8")
    assert "test_square" in (output_directory / "staff/b.html").read_text("utf-8")
    assert "test_square" not in (output_directory / "reports/b.html").read_text("utf-8")
    with CalamineWorkbook.from_path(output_directory / "grades.xlsx") as book:
        assert book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1][:4] == [
            "007",
            "",
            "graded",
            100,
        ]


def test_a_second_run_starts_no_judge_and_writes_nothing(
    grade, source, output_directory, grader_start_options
):
    write_file(source / "d.zip", "damaged")
    grade("sums", source, output_directory, status=3)
    before = take_snapshot(output_directory)
    assert "This run graded 0" in grade("sums", source, output_directory, status=3)
    assert (len(grader_start_options), take_snapshot(output_directory)) == (1, before)


def test_lost_or_damaged_files_are_made_again(grade, source, output_directory):
    grade("sums", source, output_directory)
    names = ("reports/b.html", "staff/c.html", "results/007.json", "grades.csv")
    before = [(output_directory / name).read_bytes() for name in names]
    (output_directory / names[0]).unlink()
    for name in (*names[1:], ".numgrade/raw/b.json"):
        write_file(output_directory / name, "")
    assert "This run graded 1" in grade("sums", source, output_directory)
    assert [(output_directory / name).read_bytes() for name in names] == before


def test_only_changed_submissions_are_graded_and_changes_are_explained(
    grade, source, output_directory, sums_course
):
    grade("sums", source, output_directory)
    write_file(source / "b/sums.py", SOURCE_BY_SCORE[100])
    output = grade("sums", source, output_directory)
    assert "This run graded 1" in output and "b: 60 -> 100 (submission changed)" in output
    assert [
        json.loads(path.read_bytes())["score"] for path in (output_directory / "history/b").iterdir()
    ] == [60]

    write_file(sums_course / "assignments/sums/checks/test_sums.py", CHECKS.replace("(3) == 9", "(1) == 1"))
    write_file(source / "d.py", SOURCE_BY_SCORE[0])
    assert "This run graded 4" in grade("sums", source, output_directory)
    write_file(sums_course / "assignments/sums/checks/test_sums.py", CHECKS)
    output = grade("sums", source, output_directory)
    assert "d: 40 -> 0 (checks changed)" in output and output.count("->") == 1


def test_removed_student_is_dropped_from_every_export(grade, source, output_directory):
    grade("sums", source, output_directory)
    write_file(output_directory / "marks.csv", MARKS_HEADER + "b,square,10,Appeal,\n")
    shutil.rmtree(source / "b")
    output = grade("sums", source, output_directory)
    assert "b: 60 -> removed" in output and "marks.csv:2 is not used" in output
    assert list(read_marks(output_directory)) == ["007", "c"]
    assert [path.parent.name for path in output_directory.glob("*/b.*")] == []
    assert len(list((output_directory / "history/b").iterdir())) == 1


def test_keys_that_differ_in_case_get_files_of_their_own(grade, tmp_path, output_directory):
    archive = write_file(
        tmp_path / "class.zip",
        make_zip(
            {"ab.py": SOURCE_BY_SCORE[100], "AB.py": SOURCE_BY_SCORE[0], "=a:1.py": SOURCE_BY_SCORE[60]}
        ),
    )
    grade("sums", archive, output_directory)
    assert read_marks(output_directory) == {"ab": 100, "AB": 0, "'=a:1": 60}
    assert len({path.name.lower() for path in (output_directory / "reports").iterdir()}) == 3


def test_a_held_result_has_no_mark_and_is_tried_again(
    grade, source, output_directory, sums_course, get_shared_grader, monkeypatch
):
    assignment = load_course(sums_course).assignment("sums")
    with monkeypatch.context() as patch:

        def hold_all(submissions):
            return (build_held_result(assignment, each, "The judge died.") for each in submissions)

        patch.setattr(get_shared_grader(assignment), "grade_all", hold_all)
        assert "b: The judge died." in grade("sums", source, output_directory, status=3)
    assert set(read_marks(output_directory).values()) == {"held"}
    assert "b: held -> 60" in grade("sums", source, output_directory)


def test_the_late_policy_changes_without_a_regrade(
    grade, source, output_directory, sums_course, tmp_path, grader_start_options
):
    roster = write_file(tmp_path / "times.csv", "id,submitted\n7,2027-03-02 09:00\nb,2027-03-01 09:00\n")
    assert "known, for: c" in grade("sums", source, output_directory, "--roster", roster)
    assert read_marks(output_directory) == {"007": 90, "b": 60, "c": 40}
    replace_in_file(sums_course / "course.yaml", "percent_per_day: 10", "percent_per_day: 25")
    assert "007: 90 -> 75 (late penalty changed)" in grade(
        "sums", source, output_directory, "--roster", roster
    )
    assert len(grader_start_options) == 1
    assert "Give that --roster again" in grade("sums", source, output_directory, status=1)


def test_a_deadline_includes_the_whole_of_its_minute(grade, source, output_directory, tmp_path):
    times = "7,2027-03-01 22:10:59,\nb,2027-03-01 22:11,\nc,2027-03-06 00:09:30,2027-03-05 23:59\n"
    grade(
        "sums",
        source,
        output_directory,
        "--roster",
        write_file(tmp_path / "times.csv", f"id,submitted,extension\n{times}"),
    )
    assert read_marks(output_directory) == {"007": 100, "b": 54, "c": 40}


def test_an_extension_that_fits_two_students_is_an_error(
    grade, source, output_directory, sums_course, tmp_path
):
    replace_in_file(sums_course / "course.yaml", "max_percent: 30", "extensions: {'007': 2027-04-01}")
    roster = write_file(tmp_path / "r.csv", "id,student number\n007,1\nz,007\n")
    assert "'007' fits 007 and z" in grade("sums", source, output_directory, "--roster", roster, status=1)


def test_a_rosters_columns_that_are_not_read_are_named(grade, source, output_directory, tmp_path):
    times = write_file(tmp_path / "times.csv", "ID,Submitted\nb,2027-03-02 09:00\n")
    extra = write_file(tmp_path / "extra.csv", "ID,First name,More time,\nb,Sample,2 days,\n")
    output = grade("sums", source, output_directory, "--roster", times, "--roster", extra)
    assert "These columns are not read: 'More time' in extra.csv." in output


def test_a_missing_or_unknown_track_holds(grade, essays, output_directory, tmp_path):
    for key in "cde":
        write_file(essays / f"{key}.ipynb", ESSAY_NOTEBOOK)
    grade("essay", essays, output_directory)
    assert {load_result(output_directory, key)["track"] for key in read_marks(output_directory)} == {"core"}
    roster = write_file(tmp_path / "r.csv", "id,track\n007,Advanced\nsämple,core\nc,\nd,expert\n")
    output = grade("essay", essays, output_directory, "--roster", roster, status=3)
    assert [load_result(output_directory, key)["score"] for key in ("007", "sämple", "c", "d", "e")] == [
        50,
        90,
        None,
        None,
        None,
    ]
    assert (
        "This run graded 1" in output and "no track 'expert'" in output and "e is not on the roster" in output
    )


def test_a_directory_serves_one_assignment_and_one_run(grade, source, essays, output_directory, tmp_path):
    grade("sums", source, output_directory)
    before = take_snapshot(output_directory)
    assert "holds the results of 'sums'" in grade("essay", essays, output_directory, status=1)
    with open_output_directory(output_directory, "sums"):
        assert "Another run" in grade("sums", source, output_directory, status=1)
    assert "would be overwritten" in grade(
        "sums", source, output_directory, "--roster", output_directory / "grades.csv", status=1
    )
    assert take_snapshot(output_directory) == before
    unrelated_file = write_file(tmp_path / "mine/grades.csv", "mine")
    assert "would be overwritten" in grade("sums", source, unrelated_file.parent, status=1)
    assert "mixed with the results" in grade("sums", source, source, status=1)


def test_an_output_directory_inside_the_source_is_no_student(grade, source):
    for _ in range(2):
        grade("sums", source, source / "out")
    assert list(read_marks(source / "out")) == ["007", "b", "c"]


def test_regrade_ignores_stored_results(grade_download):
    files = {"a.py": SOURCE_BY_SCORE[60]}
    grade_download(files)
    assert "This run graded 0" in grade_download(files)
    assert "This run graded 1" in grade_download(files, options=["--regrade"])
