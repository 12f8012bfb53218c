import threading

import pytest

from grader.server.errors import RequestError
from grader.server.lti import http_client
from tests.server.clients import LmsCourse, get_input_value, get_page_text
from tests.server.sample_course import RIGHT


def register_platform(client, address, platform):
    query = {"openid_configuration": f"{platform.url}/configuration", "registration_token": "one-time"}
    return client.http.get(address, params=query)


@pytest.mark.parametrize("platform", ["moodle", "canvas"], indirect=True)
def test_dynamic_registration_leads_to_a_grade(owner, make_client, platform):
    address = get_input_value(owner.get("lms"), "invitation")
    assert "data-registered" in register_platform(make_client(), address, platform).text
    registration_request = platform.registration
    assert registration_request["initiate_login_uri"] == f"{owner.url}/lti/login"
    assert registration_request["redirect_uris"] == [f"{owner.url}/lti/launch"]
    assert registration_request["jwks_uri"] == f"{owner.url}/lti/jwks"
    assert registration_request["token_endpoint_auth_method"] == "private_key_jwt"
    course = LmsCourse(owner, platform)
    course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    course.wait_for_scores("s1", "plain", [10])
    assert register_platform(make_client(), address, platform).status_code == 403


def test_registration_needs_an_invitation(make_client, platform):
    assert register_platform(make_client(), "/lti/register/made-up", platform).status_code == 403
    assert platform.requests == []


def test_duplicate_platform_registration_is_rejected(owner, make_client, course):
    assert (
        register_platform(
            make_client(), get_input_value(owner.get("lms"), "invitation"), course.platform
        ).status_code
        == 409
    )
    assert owner.post("lms/platforms", course.platform.details).status_code == 409


def test_a_failed_registration_says_why_and_can_be_repeated(owner, make_client, platform):
    address = get_input_value(owner.get("lms"), "invitation")
    platform.scripted["/configuration"] = [
        (302, "", {"Location": f"{platform.url}/elsewhere"}),
        (200, "x" * (http_client.MAX_RESPONSE_BYTES + 1), {}),
        (200, {"issuer": platform.url}, {}),
    ]
    for reason in ("answered 302", "more than 1 MB", "authorization_endpoint"):
        assert reason in get_page_text(register_platform(make_client(), address, platform))
    assert "/elsewhere" not in platform.requests
    assert register_platform(make_client(), address, platform).status_code == 200


def test_manual_registration_rejects_invalid_urls(owner, platform):
    for url in ("javascript:alert(1)", "localhost/auth", platform.url.replace("//", "//user@")):
        response = owner.post("lms/platforms", platform.details | {"auth_url": url})
        assert "is not an https address" in get_page_text(response)


def test_a_private_address_is_not_called_unless_its_network_is_named(platform):
    with pytest.raises(RequestError, match="--lms-network"):
        http_client.LmsHttpClient(allowed_networks=()).request("GET", f"{platform.url}/jwks")
    assert platform.requests == []


def test_unresponsive_platform_times_out(site, platform, monkeypatch):
    monkeypatch.setattr(http_client, "TIMEOUT_SECONDS", 0.1)
    timeout_event = threading.Event()
    platform.before_score = timeout_event.wait
    with pytest.raises(http_client.PlatformError, match="timed out"):
        site.http_client.request(
            "POST", f"{platform.url}/items/1", json={}, headers={"Authorization": "none"}
        )
    timeout_event.set()


def test_grades_are_sent_after_key_rotation(owner, course):
    def list_key_ids():
        keys = owner.get("/lti/jwks").json()["keys"]
        assert all(set(key) == {"kty", "n", "e", "kid", "alg", "use"} for key in keys)
        return [key["kid"] for key in keys]

    before = list_key_ids()
    owner.submit_form("lms/key")
    old, new = list_key_ids()
    assert (old, new in before) == (before[-1], False)
    course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    course.wait_for_scores("s1", "plain", [10])
    owner.submit_form("lms/key")
    assert old not in list_key_ids()
