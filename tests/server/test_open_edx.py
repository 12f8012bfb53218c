"""Interoperation with lti-consumer-xblock, whose Python NUMGRADE_TEST_OPEN_EDX names."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.server.clients import get_input_value, get_page_text, wait_until
from tests.server.markers import canvas_only
from tests.server.mock_platform import get_rsa_key
from tests.server.sample_course import HALF

PYTHON = os.environ.get("NUMGRADE_TEST_OPEN_EDX")
pytestmark = pytest.mark.skipif(not PYTHON, reason="needs lti-consumer-xblock: set NUMGRADE_TEST_OPEN_EDX")


@pytest.fixture(scope="session")
def edx():
    command = [PYTHON, "-P", Path(__file__).with_name("open_edx_platform.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def call(*message):
            print(json.dumps(message), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call


@canvas_only
def test_deep_linking_launch_and_token(edx, owner, make_client, platform):
    """The mock only carries Open edX's keys and tokens over HTTP, and receives the score."""
    key = get_rsa_key("other-key").private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    keys = edx("configure", platform.url, owner.url, key, platform.client_id, platform.deployment)

    def issue_token(query, headers, body):
        issued = edx("issue_access_token", dict(parse_qsl(body)))
        if issued["scope"].endswith("/score"):
            platform.tokens.add(issued["access_token"])
        return issued

    platform._serve_jwks, platform._serve_token = lambda *_: keys, issue_token
    owner.submit_form("lms/platforms", platform.details)

    def launch(person, *login_arguments):
        redirect = person.http.get(edx("get_login_url", *login_arguments)).headers["location"]
        return person.http.post(
            "/lti/launch", data=edx("authorise", dict(parse_qsl(urlsplit(redirect).query)))
        )

    staff, picking = make_client(), ("teacher", "instructor", "LtiDeepLinkingRequest", None)
    assert "not admitted" in get_page_text(launch(staff, *picking))
    owner.submit_form(
        re.search(r'action="([^"]*/lms/courses/\d+)"', owner.get("lms").text)[1], {"admitted": "yes"}
    )
    choice = re.search(
        r'href="([^"]*/pick/plain[^"]*)"',
        staff.follow_login_redirect(launch(staff, *picking)).landing_page.text,
    )[1]
    (item,) = edx("decode_content_items", get_input_value(staff.get(choice), "JWT"))
    assert (item["title"], item["lineItem"]["scoreMaximum"]) == ("Sample plain", 10)

    for user, role in [("helper", "Community TA"), ("s1", "student")]:
        student = make_client()
        student.follow_login_redirect(launch(student, user, role, "LtiResourceLinkRequest", item))
        assert "Write double and square" in get_page_text(student.landing_page)
        assert student.get("a/plain/class").status_code == 403
    student.submit_and_wait("plain", HALF)
    assert wait_until(lambda: platform.get_scores("s1", "plain")) == [4]
    assert staff.get_grades("plain")["s1"]["score"] == "4"
