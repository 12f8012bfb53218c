"""Times the staff pages for a large class: python -m benchmarks.staff_pages

The class takes `logreg` with a written question added. Its results are those of a few graded submissions,
copied into the database with distinct code and a distinct written answer for each student. A finished regrade
preview changes a tenth of the marks.
"""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
from msgspec.structs import replace

from benchmarks.classes import generate_class
from benchmarks.tables import print_table
from grader import Grader, Result, Submission, load_course
from grader.loader.documents import read_document
from grader.models.result import StaffNotes
from grader.server import sessions
from grader.server.database import Database
from grader.server.grade_state import serialize_summary
from grader.server.keys import KeyStore
from grader.server.tables import Attempt, Delivery, Enrolment, Member, Offering, Regrade, RegradeItem, utc_now
from tests.server.process import ServeProcess

ROOT = Path(__file__).parent.parent
TARGET_SECONDS = 1.0
GRADED_SAMPLE_COUNT = 20
ATTEMPTS_PER_STUDENT = 3
REPEAT_COUNT = 10
FIRST_PAGE_TITLE = "The first class page after start-up"
SIMILARITY_TITLES = ("The first search for similar work", "A later search")  # They have no target.
_WRITTEN_QUESTION = "questions:\n  why: {title: Why the loss is convex, points: 5, written: true}\n"
_ANSWER = "The Hessian is positive semi-definite, so the loss is convex. " * 6


def create_course(directory: Path) -> Path:
    shutil.copytree(ROOT / "assignments/logreg", directory / "assignments/logreg")
    shutil.copytree(ROOT / "reference", directory / "reference")
    shutil.copy(ROOT / "course.yaml", directory)
    rubric = directory / "assignments/logreg/rubric.yaml"
    rubric.write_text(re.sub(r"(?m)^questions:\n", _WRITTEN_QUESTION, rubric.read_text("utf-8")), "utf-8")
    with (directory / "reference/logreg.py").open("a", encoding="utf-8") as file:
        file.write(f"\n# %% [markdown]\n# **Answer (why):** {_ANSWER}\n")
    return directory


def grade_samples(course_directory: Path) -> list[Result]:
    assignment = load_course(course_directory).assignment("logreg")
    track = next(iter(assignment.rubric.tracks), None)
    samples = generate_class("logreg", GRADED_SAMPLE_COUNT, seed=1)
    with Grader(assignment, jobs=1, trusted=True) as grader:
        return [
            grader.grade(Submission(sample.student, {sample.file_name: sample.content}, track))
            for sample in samples
        ]


def populate_database(state_directory: Path, results: Sequence[Result], student_count: int) -> None:
    state_directory.mkdir()
    KeyStore(state_directory / "keys")
    with closing(Database(None, state_directory)) as database, database.write() as db:
        classroom = sessions.get_or_create_owner(db).classroom
        db.add(Offering(classroom_id=classroom.id, assignment="logreg", open=True))
        db.add(regrade := Regrade(classroom_id=classroom.id, assignment="logreg", author="Sample"))
        db.flush()
        samples = generate_class("logreg", student_count, seed=2)
        for index, sample in enumerate(samples):
            staff_notes = StaffNotes(sources=read_document(sample.file_name, sample.content).sources)
            member = Member(
                classroom=classroom, key=f"sample-{index}", name=f"Sample {index}", role="student"
            )
            db.add(enrolment := Enrolment(member=member, assignment="logreg"))
            enrolment.deliveries.append(Delivery(line_item="never-sent"))  # As if launched from an LMS.
            for number in range(1, ATTEMPTS_PER_STUDENT + 1):
                result = results[(index + number) % len(results)]
                questions = tuple(
                    replace(question, written=f"{_ANSWER}{index}") if question.id == "why" else question
                    for question in result.questions
                )
                result = replace(result, student=member.key, questions=questions, staff=staff_notes)
                attempt = Attempt(
                    number=number,
                    submitted=utc_now() - timedelta(hours=ATTEMPTS_PER_STUDENT - number),
                    request_key="",
                    digest=f"{index}-{number}",
                    file_names="logreg.py",
                    summary=serialize_summary(result),
                    result=result.to_json(),
                )
                enrolment.attempts.append(attempt)
                new_result = result if index % 10 else results[(index + number + 1) % len(results)]
                db.add(
                    RegradeItem(regrade_id=regrade.id, attempt=attempt, summary=serialize_summary(new_result))
                )


class Timing(NamedTuple):
    wall_seconds: float
    cpu_seconds: float  # Of the server's main process, with its background threads.


def measure_request(server: ServeProcess, send_request: Callable[[], httpx.Response]) -> Timing:
    process = psutil.Process(server.pid)
    wall_start, cpu_start = time.perf_counter(), sum(process.cpu_times()[:2])
    send_request().raise_for_status()
    return Timing(time.perf_counter() - wall_start, sum(process.cpu_times()[:2]) - cpu_start)


def measure_pages(server: ServeProcess, student_count: int) -> dict[str, list[Timing]]:
    """Return the timing of each request, by page."""
    with httpx.Client(timeout=300, follow_redirects=True) as http:
        base_url = f"{http.get(server.link).url}a/logreg"
        timings = {FIRST_PAGE_TITLE: [measure_request(server, lambda: http.get(f"{base_url}/class"))]}
        while http.get(f"{base_url}/handout/state").text == "waiting":  # The build would compete for CPU.
            time.sleep(1)
        page = http.get(f"{base_url}/workspace/why")

        def save_mark() -> httpx.Response:
            nonlocal page
            form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
            page = http.post(f"{base_url}/workspace/why/marks", data=form | {"base_score": "4"})
            return page

        requests: dict[str, Callable[[], httpx.Response]] = {
            "Save a mark and show the next answer": save_mark,
            "The class page": lambda: http.get(f"{base_url}/class"),
            "The list of all answers": lambda: http.get(f"{base_url}/workspace/why?list=1"),
            "A regrade preview": lambda: http.get(f"{base_url}/regrades/1"),
        }
        for title, send_request in requests.items():
            timings[title] = [measure_request(server, send_request) for _ in range(REPEAT_COUNT)]
        for title in SIMILARITY_TITLES:
            timings[title] = [measure_request(server, lambda: http.get(f"{base_url}/class?similar=1"))]
        if f"Marked {REPEAT_COUNT} of {student_count}" not in page.text:
            raise SystemExit(f"The workspace does not show {REPEAT_COUNT} of {student_count} as marked.")
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000)
    student_count = parser.parse_args().size
    with tempfile.TemporaryDirectory() as directory:
        course_directory, state_directory = create_course(Path(directory, "course")), Path(directory, "state")
        populate_database(state_directory, grade_samples(course_directory), student_count)
        with closing(
            ServeProcess("--course", str(course_directory), "--state", str(state_directory))
        ) as server:
            timings = measure_pages(server, student_count)
    rows = []
    for title, page_timings in timings.items():
        wall_seconds, cpu_seconds = zip(*page_timings, strict=True)
        rows.append(
            (title, statistics.median(cpu_seconds), statistics.median(wall_seconds), max(wall_seconds))
        )
    print_table(
        f"Staff pages with {student_count:,} students",
        ["Seconds", "Median CPU", "Median wall", "Longest wall"],
        rows,
        f"Load: {psutil.getloadavg()[0]:.1f}.",
    )
    sys.exit(any(longest > TARGET_SECONDS for title, *_, longest in rows if title not in SIMILARITY_TITLES))


if __name__ == "__main__":
    main()
