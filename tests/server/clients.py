"""Drives the service over HTTP, the way a browser without scripts would."""

import csv
import html
import io
import re
import time
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.server.mock_platform import INSTRUCTOR


def wait_until(condition, timeout=60):
    deadline, poll_interval = time.monotonic() + timeout, 0.05
    while not (value := condition()):
        assert time.monotonic() < deadline, f"condition was not met within {timeout} s"
        time.sleep(poll_interval := min(poll_interval * 1.3, 0.6))
    return value


def get_page_text(response):
    """Return the visible text of `response`."""
    text = re.sub(r"<(style|script)\b.*?</\1>", "", response.text, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())


def get_input_value(response, name):
    return html.unescape(
        re.search(rf'(?:name|id)="{re.escape(name)}"[^>]*? value="([^"]*)"', response.text)[1]
    )


def build_mark_form(question, score, reason="", comment="", attempt=1):
    fields = {"score": score, "reason": reason, "comment": comment}
    return {"attempt": attempt} | {f"{part}:{question}": text for part, text in fields.items()}


class BrowserClient:
    def __init__(self, url):
        self.url, self.base_path = url, ""
        self.http = httpx.Client(
            base_url=url, verify=False, timeout=60, limits=httpx.Limits(max_keepalive_connections=0)
        )
        self.http.event_hooks["response"] = [self._trust_loopback]

    def _trust_loopback(self, _response):
        """Browsers send Secure cookies to loopback."""
        for cookie in self.http.cookies.jar:
            cookie.secure = False

    def follow_login_redirect(self, response):
        assert response.status_code == 303, get_page_text(response)
        self.landing_page = self.http.get(response.headers["location"])
        self.base_path = re.match(r"/c/\d+/", response.headers["location"])[0]
        return self

    @cached_property
    def csrf_token(self):
        return get_input_value(
            self.landing_page if 'name="csrf"' in self.landing_page.text else self.get("a/plain"), "csrf"
        )

    def sign_in(self, link):
        return self.follow_login_redirect(self.http.get(link))

    def begin_launch(self, platform, claims, key_name=None):
        """Return the form that the platform would post to the service."""
        login = self.http.post("/lti/login", data=platform.build_login_parameters(claims))
        assert login.status_code == 303, get_page_text(login)
        return platform.authorise(dict(parse_qsl(urlsplit(login.headers["location"]).query)), key_name)

    def try_launch(self, platform, claims, key_name=None):
        return self.http.post("/lti/launch", data=self.begin_launch(platform, claims, key_name))

    def launch(self, platform, claims):
        return self.follow_login_redirect(self.try_launch(platform, claims))

    def get(self, path=""):
        return self.http.get(path if path.startswith("/") else self.base_path + path)

    def get_text(self, path=""):
        response = self.get(path)
        assert response.status_code == 200, get_page_text(response)
        return get_page_text(response)

    def post(self, path, data=(), files=None):
        path = path if path.startswith("/") else self.base_path + path
        return self.http.post(path, data={"csrf": self.csrf_token, **dict(data)}, files=files)

    def submit_form(self, path, data=(), files=None):
        """Post a form that should be accepted, and return the page that follows."""
        response = self.post(path, data, files)
        assert response.status_code == 303, get_page_text(response)
        return self.get(response.headers["location"])

    def upload(self, assignment, code, key=""):
        return self.post(
            f"a/{assignment}/attempts", {"key": key}, {"files": (f"{assignment}.py", code.encode())}
        )

    def submit_and_wait(self, assignment, code):
        """Return the path of the attempt, once it has been graded."""
        response = self.upload(assignment, code)
        assert response.status_code == 303, get_page_text(response)
        path = urlsplit(response.headers["location"]).path
        wait_until(lambda: self.get(f"{path}/state").text == "done")
        return path

    def preview_regrade(self, path):
        """Start a regrade of the class or student at `path`, and return its path once it is graded."""
        preview = self.submit_form(f"{path}/regrade").url.path
        wait_until(lambda: self.get(f"{preview}/state").text == "0")
        return preview

    def regrade(self, path):
        return self.submit_form(f"{self.preview_regrade(path)}/apply", {"reason": "The checks were fixed."})

    def upload_roster(self, roster, extension_assignment=""):
        data = roster.encode() if isinstance(roster, str) else roster
        return self.submit_form(
            "people/roster", {"extension_assignment": extension_assignment}, {"roster": ("class.csv", data)}
        )

    def import_roster(self, roster, extension_assignment=""):
        """Upload `roster`, apply the default selection of any preview, and return the final page's text."""
        page = self.upload_roster(roster, extension_assignment)
        if "/rosters/" in page.url.path:
            selected = re.findall(r'type="checkbox" name="(\w+)" checked', page.text)
            page = self.submit_form(f"{page.url.path}/apply", dict.fromkeys(selected, "on"))
        return get_page_text(page)

    def get_csv_rows(self, path):
        rows = csv.DictReader(io.StringIO(self.get(path).content.decode("utf-8-sig")))
        return {row["student"]: row for row in rows}

    def get_grades(self, assignment):
        return self.get_csv_rows(f"a/{assignment}/grades.csv")

    def get_member_id(self, name):
        return re.search(rf'people/(\d+)">{re.escape(name)}<', self.get("people").text)[1]

    def get_review_path(self, assignment, user):
        return f"a/{assignment}/students/{self.get_member_id(f'Sample {user}')}"


class LmsCourse:
    """A course on a mock platform that the owner has registered and admitted."""

    def __init__(self, owner, platform, name="course-1"):
        self.owner, self.platform, self.name = owner, platform, name
        claims = platform.build_claims("instructor", "plain", [INSTRUCTOR], name)
        assert BrowserClient(owner.url).try_launch(platform, claims).status_code == 403
        self.admission_url = re.search(r'action="([^"]*/lms/courses/\d+)"', owner.get("lms").text)[1]
        owner.submit_form(self.admission_url, {"admitted": "yes"})
        self.staff = BrowserClient(owner.url).launch(platform, claims)

    def launch_student(self, user, assignment):
        claims = self.platform.build_claims(user, assignment, course=self.name)
        return BrowserClient(self.owner.url).launch(self.platform, claims)

    def wait_for_scores(self, user, assignment, expected):
        wait_until(lambda: self.platform.get_scores(user, assignment)[len(expected) - 1 :])
        assert self.platform.get_scores(user, assignment) == expected
