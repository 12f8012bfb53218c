import contextlib
import re

from tests.execution.prediction_course import COURSE, PREDICTIONS, RUBRIC
from tests.server.clients import BrowserClient, LmsCourse, wait_until
from tests.server.mock_platform import MockPlatform
from tests.server.sample_course import build_files


def test_leaderboard_is_withheld_and_then_shows_pseudonyms(make_course, serve):
    rubric = f"{RUBRIC}    attempts: {{show_hidden: when_released}}\n"
    files = build_files(["plain"]) | COURSE | {"assignments/hw/rubric.yaml": rubric}
    with (
        serve(make_course(files)) as service,
        contextlib.closing(MockPlatform(service.config.public_url, "moodle")) as platform,
    ):
        owner = BrowserClient(service.config.public_url).sign_in(service.get_owner_link())
        owner.submit_form("lms/platforms", platform.details)
        course = LmsCourse(owner, platform)
        for user, text in (("s1", PREDICTIONS.replace("10,1", "10,0")), ("s2", PREDICTIONS)):
            student = course.launch_student(user, "hw")
            student.submit_form("a/hw/attempts", files={"files": ("predictions.csv", text.encode())})
        wait_until(lambda: "(Sample s2) 0.8" in course.staff.get_text("a/hw/leaderboard"))
        page = student.get("a/hw/leaderboard").text
        assert "appears when the results are out" in page
        assert "<table" not in page
        course.staff.submit_form("a/hw/release", {"released": "yes"})
        text = student.get_text("a/hw/leaderboard")
        pseudonym = re.search(r"see you as (\w+ \w+ \d+)", text)[1]
        assert re.search(rf"1 \w+ \w+ \d+ 1 2 {pseudonym} you 0\.8", text)
        assert "Sample s1" not in text
        assert "1 Sample s1 1 2 Sample s2 0.8" in course.staff.get_text("a/hw/class")
        assert "a/hw/leaderboard" in student.get("a/hw").text
