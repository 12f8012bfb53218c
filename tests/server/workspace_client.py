"""Drives the marking workspace over HTTP."""

import html
import re

from tests.server.clients import get_input_value, get_page_text
from tests.server.sample_course import RIGHT

WORKSPACE = "a/essay/workspace/why"


def submit_essays(course, *submissions):
    students = [course.launch_student(f"s{number}", "essay") for number in range(1, len(submissions) + 1)]
    for student, submission in zip(students, submissions, strict=True):
        student.submit_and_wait("essay", submission)
    return students


def get_scores(staff):
    return [row["score"] for row in staff.get_grades("essay").values()]


def build_essay(answer, code=RIGHT):
    return f"{code}# %% [markdown]\n# **Answer (why):** {answer}\n"


class WorkspacePage:
    def __init__(self, client, path):
        self.client, self.response = client, client.get(path)
        assert self.response.status_code == 200, get_page_text(self.response)
        self.text = get_page_text(self.response)

    @property
    def answer(self):
        return html.unescape(re.search(r'class="lines answer">(.*?)</div>', self.response.text, re.DOTALL)[1])

    def build_form(self, **fields):
        """Return the mark form as a browser would post it, with `fields` changed."""
        names = ("csrf", "students", "answer", "max_score", "checksum", "base_score")
        return {name: get_input_value(self.response, name) for name in names} | fields

    def post_mark(self, comments=(), **fields):
        action = re.search(r'action="([^"]*/marks[^"]*)"', self.response.text)[1]
        selected = {f"comment:{self._find_comment_id(text)}": "on" for text in comments}
        return self.client.http.post(action, data=self.build_form(**fields, **selected))

    def save_mark(self, comments=(), **fields):
        return self._follow_redirect(self.post_mark(comments, **fields))

    def post_comment(self, old_text, **fields):
        action = re.search(
            rf'action="([^"]*/comments/{self._find_comment_id(old_text)})\b', self.response.text
        )[1]
        return self.client.http.post(action, data={"csrf": get_input_value(self.response, "csrf"), **fields})

    def edit_comment(self, old_text, **fields):
        return self._follow_redirect(self.post_comment(old_text, **fields))

    def _find_comment_id(self, text):
        comments = re.findall(r'/comments/(\d+).*?name="text" value="([^"]*)"', self.response.text, re.DOTALL)
        return next(key for key, value in comments if html.unescape(value) == text)

    def _follow_redirect(self, response):
        assert response.status_code == 303, get_page_text(response)
        return WorkspacePage(self.client, response.headers["location"])
