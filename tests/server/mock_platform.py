"""A strict LTI 1.3 platform on loopback, with the rules of Canvas or of Moodle.

It shares no code with the service, so a misspelt claim on either side fails a test.
"""

import contextlib
import html
import json
import secrets
import threading
import time
from datetime import datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

LTI = "https://purl.imsglobal.org/spec/lti/claim/"
DL = "https://purl.imsglobal.org/spec/lti-dl/claim/"
AGS = "https://purl.imsglobal.org/spec/lti-ags/"
NRPS = "https://purl.imsglobal.org/spec/lti-nrps/"
ROLES = "http://purl.imsglobal.org/vocab/lis/v2/"
LEARNER, INSTRUCTOR = f"{ROLES}membership#Learner", f"{ROLES}membership#Instructor"
CANVAS = "https://canvas.instructure.com/lti/submission"
STORAGE_SCRIPT = """<script>
const stored = {};
addEventListener("message", ({data: {subject, message_id, key, value}, origin, source}) => {
  if (subject === "lti.put_data") stored[origin + key] = value;
  source.postMessage({subject: subject + ".response", message_id, key, value: stored[origin + key]}, origin);
});
</script>"""


@cache
def get_rsa_key(name):
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class RejectedRequestError(Exception):
    pass


def require(condition, status, message):
    if not condition:
        raise RejectedRequestError(status, message)


class MockPlatform:
    def __init__(self, tool_url, flavour="moodle"):
        self.tool_url, self.flavour = tool_url, flavour
        self.client_id, self.deployment, self.key_name = secrets.token_hex(6), "deployment-1", "platform"
        self.requests = []  # Every path asked for.
        self.rejections = []
        self.gradebook = {}  # (line item's path, user) -> every score accepted, in order.
        self.attempts_used = {}
        self.overrides = {}  # User -> the percentage that a teacher entered.
        self.scopes = [AGS + "scope/score"]
        self.members = None  # The roster, if the platform offers NRPS.
        self.due_dates = {}  # By user.
        self.picked = []
        self.registration = None
        self.tokens = set()
        self.scripted = {}  # Path -> replies to give before behaving normally, as (status, body, headers).
        self.before_score = lambda: None
        self._launches, self._assertions = {}, set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _make_handler(self))
        self.url = f"http://localhost:{self._server.server_port}"  # Another site than 127.0.0.1.
        self.issuer = self.url
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def details(self):
        """What an administrator would copy into the service."""
        urls = {name + "_url": f"{self.url}/{name}" for name in ("auth", "token", "jwks")}
        return {"issuer": self.issuer, "client_id": self.client_id, "deployments": self.deployment, **urls}

    def build_claims(self, user, assignment, roles=(LEARNER,), course="course-1", deep_linking=False):
        query = "?type_id=7" if self.flavour == "moodle" else ""
        claims = {
            "sub": user,
            "name": f"Sample {user}",
            "email": f"{user}@example.org",
            LTI + "version": "1.3.0",
            LTI + "deployment_id": self.deployment,
            LTI + "target_link_uri": f"{self.tool_url}/lti/launch",
            LTI + "roles": list(roles),
            LTI + "context": {"id": course, "title": f"Sample {course}"},
            LTI + "message_type": "LtiDeepLinkingRequest" if deep_linking else "LtiResourceLinkRequest",
        }
        claims[LTI + "tool_platform"] = {"product_family_code": self.flavour}
        if self.members is not None:
            claims[NRPS + "claim/namesroleservice"] = {
                "context_memberships_url": f"{self.url}/members?course=1"
            }
        if deep_linking:
            settings = {"accept_types": ["ltiResourceLink"], "deep_link_return_url": f"{self.url}/picked"}
            return {**claims, DL + "deep_linking_settings": {**settings, "data": "opaque"}}
        grades = {"scope": self.scopes, "lineitem": f"{self.url}/items/{assignment}{query}"}
        custom = {"assignment": assignment} if assignment else []  # PHP writes an empty map as a list.
        if user in self.due_dates:
            custom |= {"due_at": self.due_dates[user]}
        link = {"id": f"link-{assignment}"}
        return {**claims, LTI + "resource_link": link, LTI + "custom": custom, AGS + "claim/endpoint": grades}

    def build_login_parameters(self, claims, storage=False):
        self._launches[hint := secrets.token_hex(8)] = claims
        return {
            "iss": self.issuer,
            "client_id": self.client_id,
            "login_hint": "hint & more",
            "lti_message_hint": hint,
            "target_link_uri": f"{self.tool_url}/lti/launch",
            **({"lti_storage_target": "storage"} if storage else {}),
        }

    def authorise(self, request_parameters, key_name=None):
        """Return the form that answers an authentication request. Each login is answered once."""
        fixed = {
            "scope": "openid",
            "response_type": "id_token",
            "response_mode": "form_post",
            "prompt": "none",
        }
        fixed |= {"client_id": self.client_id, "redirect_uri": f"{self.tool_url}/lti/launch"}
        require(
            request_parameters.items() >= {**fixed, "login_hint": "hint & more"}.items(), 400, "bad login"
        )
        require(request_parameters["lti_message_hint"] in self._launches, 400, "unknown login")
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": self.client_id, "iat": now, "exp": now + 60}
        claims |= {
            "nonce": request_parameters["nonce"],
            **self._launches.pop(request_parameters["lti_message_hint"]),
        }
        claims = {name: value for name, value in claims.items() if value is not None}
        key = jwt.Key.load(get_rsa_key(key_name or self.key_name), "RS256")
        token = jwt.encode(claims, key, headers={"kid": self.key_name})
        return {"state": request_parameters["state"], "id_token": token}

    def build_page_url(self, claims, storage=False):
        """Return the address of a course page that launches the tool in a frame."""
        return f"{self.url}/course?{urlencode(self.build_login_parameters(claims, storage))}"

    def get_scores(self, user, assignment):
        return [score["scoreGiven"] for score in self.gradebook.get((f"/items/{assignment}", user), [])]

    def decode_tool_token(self, token, audience):
        keys = jwt.PyJWKSet.from_dict(httpx.get(f"{self.tool_url}/lti/jwks", verify=False).json())
        key = keys[jwt.get_unverified_header(token)["kid"]]
        options = {"require": ["exp", "iat"]}
        return jwt.decode(token, key, ["RS256"], audience=audience, issuer=self.client_id, options=options)

    def handle_request(self, path, query, headers, body):
        self.requests.append(path)
        if self.scripted.get(path):
            return self.scripted[path].pop(0)
        try:
            if path == "/members":
                return self._get_members(query, headers)
            if path.endswith("/results"):
                return 200, self._get_results(path, query, headers), {}
            if path.startswith("/items/"):
                return 200, self._accept_score(path, query, headers, json.loads(body)), {}
            return 200, getattr(self, f"_serve_{path[1:]}", lambda *_: "")(query, headers, body), {}
        except RejectedRequestError as rejection:
            self.rejections.append(rejection.args)
            return *rejection.args, {}

    def _serve_course(self, query, headers, body):
        frame = html.escape(f"{self.tool_url}/lti/login?{urlencode(query)}")
        # The tool loads only once the storage frame can answer it.
        return (
            f'<h1>Course</h1><iframe name="tool" data-url="{frame}" width="1000" height="900"></iframe>'
            '<iframe name="storage" src="/storage" hidden '
            'onload="const tool = this.previousElementSibling; tool.src = tool.dataset.url"></iframe>'
        )

    def _serve_storage(self, query, headers, body):
        return STORAGE_SCRIPT

    def _serve_auth(self, query, headers, body):
        fields = "".join(f'<input name="{k}" value="{v}">' for k, v in self.authorise(query).items())
        form = f'<form method="post" action="{query["redirect_uri"]}" hidden>{fields}</form>'
        return form + "<script>document.forms[0].submit()</script>"

    def _serve_jwks(self, query, headers, body):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(get_rsa_key(self.key_name).public_key(), as_dict=True)
        return {"keys": [{**key, "kid": self.key_name, "alg": "RS256"}]}

    def _serve_token(self, query, headers, body):
        form = dict(parse_qsl(body))
        kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
        require(
            form["grant_type"] == "client_credentials" and form["client_assertion_type"] == kind, 400, "grant"
        )
        require(form["scope"] in self.scopes, 400, "scope")
        claims = self.decode_tool_token(form["client_assertion"], f"{self.url}/token")
        require(claims["sub"] == self.client_id and claims["jti"] not in self._assertions, 400, "assertion")
        self._assertions.add(claims["jti"])
        self.tokens.add(token := secrets.token_hex() + form["scope"].rpartition("/")[2])
        return {"access_token": token, "token_type": "Bearer", "expires_in": 3600}

    def _serve_picked(self, query, headers, body):
        claims = self.decode_tool_token(dict(parse_qsl(body))["JWT"], self.issuer)
        fixed = {
            "message_type": "LtiDeepLinkingResponse",
            "version": "1.3.0",
            "deployment_id": self.deployment,
        }
        require(all(claims[LTI + name] == value for name, value in fixed.items()), 400, "claims")
        require(claims[DL + "data"] == "opaque" and claims["nonce"], 400, "data")
        self.picked += claims[DL + "content_items"]
        return "<p>Picked</p>"

    def _serve_configuration(self, query, headers, body):
        require(headers["Authorization"] == "Bearer one-time", 401, "token")
        return {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.url}/auth",
            "token_endpoint": f"{self.url}/token",
            "jwks_uri": f"{self.url}/jwks",
            "registration_endpoint": f"{self.url}/register",
            **({"authorization_server": "localhost"} if self.flavour == "canvas" else {}),
        }

    def _serve_register(self, query, headers, body):
        require(headers["Authorization"] == "Bearer one-time", 401, "token")
        self.registration = json.loads(body)
        tool = {"deployment_id": self.deployment} if self.flavour == "moodle" else {}
        return {"client_id": self.client_id, "https://purl.imsglobal.org/spec/lti-tool-configuration": tool}

    def _get_members(self, query, headers):
        token = headers["Authorization"].removeprefix("Bearer ")
        require(token in self.tokens and token.endswith("contextmembership.readonly"), 401, "token")
        require(
            headers["Accept"] == "application/vnd.ims.lti-nrps.v2.membershipcontainer+json", 400, "media type"
        )
        require(query["course"] == "1", 404, "query")
        end = int(query.get("from", 0)) + 2
        link = {"Link": f'<{self.url}/members?course=1&from={end}>; rel="next"'}
        return 200, {"members": self.members[end - 2 : end]}, link if end < len(self.members) else {}

    def _get_results(self, path, query, headers):
        token = headers["Authorization"].removeprefix("Bearer ")
        require(token in self.tokens and token.endswith("result.readonly"), 401, "token")
        require(headers["Accept"] == "application/vnd.ims.lis.v2.resultcontainer+json", 400, "media type")
        require(self.flavour != "moodle" or query["type_id"] == "7", 404, "query")
        user_id = query["user_id"]
        score = self.gradebook[path.removesuffix("/results"), user_id][-1]
        percentage = self.overrides.get(user_id, min(100 * score["scoreGiven"] / score["scoreMaximum"], 100))
        return [{"userId": user_id, "resultScore": percentage, "resultMaximum": 100}]

    def _accept_score(self, path, query, headers, score):
        self.before_score()
        require(headers["Authorization"].removeprefix("Bearer ") in self.tokens, 401, "token")
        require(path.endswith("/scores"), 404, "path")
        require(headers["Content-Type"] == "application/vnd.ims.lis.v1.score+json", 400, "media type")
        stored_progress_values = (
            ("FullyGraded", "PendingManual") if self.flavour == "canvas" else ("FullyGraded",)
        )
        require(
            score["gradingProgress"] in stored_progress_values and "scoreGiven" in score, 400, "would clear"
        )
        require(score["activityProgress"] == "Completed" and "." in score["timestamp"], 400, "progress")
        require(score["scoreGiven"] >= 0 and score["scoreMaximum"] > 0, 422, "range")
        cell = (path.removesuffix("/scores"), score["userId"])
        earlier = self.gradebook.setdefault(cell, [])
        stamp = datetime.fromisoformat(score["timestamp"])
        last = datetime.fromisoformat(earlier[-1]["timestamp"]).timestamp() if earlier else 0
        require(stamp.tzinfo, 400, "offset")
        if self.flavour == "moodle":
            require(query == {"type_id": "7"}, 404, "query")
            require(int(stamp.timestamp()) > int(last), 409, "not newer")
        else:
            require(stamp.timestamp() >= last, 400, "older")
            if score.get(CANVAS, {}).get("new_submission", True):
                self.attempts_used[cell] = self.attempts_used.get(cell, 0) + 1
        earlier.append(score)
        return {}


def _make_handler(platform):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url, body = (
                urlsplit(self.path),
                self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(),
            )
            status, content, headers = platform.handle_request(
                url.path, dict(parse_qsl(url.query)), self.headers, body
            )
            data = (content if isinstance(content, str) else json.dumps(content)).encode()
            kind = "text/html" if isinstance(content, str) else "application/json"
            self.send_response(*status if isinstance(status, tuple) else [status])
            for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            with contextlib.suppress(ConnectionError):  # The service may have given up.
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    return Handler
