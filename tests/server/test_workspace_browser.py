"""The workspace's script, in Chromium."""

from tests.browser import browser, page  # noqa: F401
from tests.server.markers import sqlite_only
from tests.server.workspace_client import WORKSPACE, WorkspacePage, build_essay, get_scores, submit_essays


@sqlite_only
def test_marking_by_keyboard_keeps_the_text_after_a_conflict(page, course):  # noqa: F811
    def press_and_wait(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    staff = course.staff
    submit_essays(course, build_essay("One"), build_essay("Two"))
    page.context.add_cookies(
        [{"name": "numgrade_session", "value": staff.http.cookies["numgrade_session"], "url": staff.url}]
    )
    page.goto(staff.url + staff.base_path + WORKSPACE)
    page.keyboard.type("aNo reason given")
    page.keyboard.press("Tab")
    page.keyboard.type("1,5")
    press_and_wait("Enter")
    page.keyboard.type("1s4")
    page.keyboard.press("Escape")
    page.keyboard.type("cSee part 1")
    assert page.locator("#total").inner_text() == "2.5"

    WorkspacePage(staff, WORKSPACE).save_mark(base_score="1")
    page.keyboard.press("Control+Enter")
    page.get_by_role("alert").get_by_text("has given this 1 meanwhile").wait_for()
    assert page.input_value("[name=note]") == "See part 1"
    press_and_wait("Control+Enter")
    assert sorted(get_scores(staff)) == ["12.5", "13.5"]
