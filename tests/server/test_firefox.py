"""From a launch in a cross-site frame to the grade at the platform, in Firefox."""

import json

from tests.firefox import start_firefox
from tests.server.markers import sqlite_only
from tests.server.mock_platform import INSTRUCTOR
from tests.server.sample_course import HALF

TOOL_FRAME = 0
UPLOAD_SCRIPT = """{
    const transfer = new DataTransfer();
    transfer.items.add(new File([%s], "plain.py"));
    document.querySelector("input[type=file]").files = transfer.files;
    document.querySelector(".drop button").click();
}"""
SEARCH_SCRIPT = """{
    const search = document.querySelector("input[type=search]");
    search.value = "nobody";
    search.dispatchEvent(new Event("input"));
}"""


@sqlite_only
def test_launch_upload_and_class_page(course, tmp_path):
    platform = course.platform
    with start_firefox(tmp_path) as firefox:
        firefox.navigate(platform.build_page_url(platform.build_claims("s1", "plain")))
        firefox.wait_for_text("0 of 3 attempts used", TOOL_FRAME)
        assert (
            firefox.evaluate("document.querySelector('math').getBoundingClientRect().width", TOOL_FRAME) > 0
        )
        firefox.evaluate(UPLOAD_SCRIPT % json.dumps(""), TOOL_FRAME)
        firefox.wait_for_text("It has no Python code", TOOL_FRAME)
        firefox.evaluate(UPLOAD_SCRIPT % json.dumps(HALF), TOOL_FRAME)
        firefox.wait_for_text("1 of 2 questions fully right", TOOL_FRAME)
        course.wait_for_scores("s1", "plain", [4])

        firefox.navigate(platform.build_page_url(platform.build_claims("instructor", "plain", [INSTRUCTOR])))
        firefox.wait_for_text("Showing 1 of 1", TOOL_FRAME)
        firefox.evaluate(SEARCH_SCRIPT, TOOL_FRAME)
        firefox.wait_for_text("Showing 0 of 0", TOOL_FRAME)
