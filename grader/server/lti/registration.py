"""Registering an LMS, manually or by LTI Dynamic Registration."""

from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct, field
from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.server.config import get_origin
from grader.server.errors import RequestError
from grader.server.lti.claims import (
    CUSTOM_PARAMETERS,
    LINE_ITEM_SCOPE,
    MEMBERSHIP_SCOPE,
    RESULT_SCOPE,
    SCORE_SCOPE,
    TOOL_CONFIGURATION,
)
from grader.server.lti.http_client import LmsHttpClient, require_secure_origin
from grader.server.tables import Platform

INVITATION_LIFETIME_SECONDS = 7 * 86_400


class _OpenIdConfiguration(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    registration_endpoint: str
    authorization_server: str | None = None


class _RegistrationResponse(Struct):
    client_id: str | int
    tool: dict[str, Any] = field(name=TOOL_CONFIGURATION, default_factory=dict)


def get_tool_urls(public_url: str) -> dict[str, str]:
    return {name: f"{public_url}/lti/{name}" for name in ("login", "launch", "jwks")}


def validate_platform(platform: Platform, http_client: LmsHttpClient) -> None:
    """Raise RequestError if `platform` lacks an issuer or client id, or has a URL that fails validation."""
    if not platform.issuer or not platform.client_id:
        raise RequestError(400, "Give the LMS's issuer and the client id.")
    for url in (platform.auth_url, *(platform.frame_origins or "").split()):
        require_secure_origin(url)
    http_client.validate_url(platform.token_url)
    http_client.validate_url(platform.jwks_url)


def save_platform(db: Session, platform: Platform) -> None:
    """Insert `platform`, or update it if it has an id. Reject a duplicate issuer and client id."""
    duplicate_query = select(Platform.id).where(
        Platform.issuer == platform.issuer, Platform.client_id == platform.client_id
    )
    if db.scalar(duplicate_query) not in (None, platform.id):
        raise RequestError(
            409, f"{platform.issuer} is already registered with the client id {platform.client_id}."
        )
    db.merge(platform)


def register_tool(
    http_client: LmsHttpClient, configuration_url: str, token: str, public_url: str, title: str
) -> Platform:
    """Register the service at `configuration_url`, and return a Platform with the assigned client id."""
    headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    configuration = http_client.request("GET", configuration_url, headers=headers).parse_json(
        _OpenIdConfiguration
    )
    platform = Platform(
        issuer=configuration.issuer,
        client_id="pending",  # The registration response has the real one.
        auth_url=configuration.authorization_endpoint,
        token_url=configuration.token_endpoint,
        jwks_url=configuration.jwks_uri,
        # Canvas gives a bare host name here, and takes the token URL.
        token_audience=configuration.authorization_server
        if get_origin(configuration.authorization_server or "")
        else "",
    )
    validate_platform(platform, http_client)
    client_metadata = _build_client_metadata(public_url, title)
    response = http_client.request(
        "POST", configuration.registration_endpoint, headers=headers, json=client_metadata
    )
    registration = response.parse_json(_RegistrationResponse)
    platform.client_id = str(registration.client_id)
    platform.deployments = str(registration.tool.get("deployment_id") or "")
    return platform


def _build_client_metadata(public_url: str, title: str) -> dict[str, Any]:
    urls = get_tool_urls(public_url)
    deep_linking_message = {
        "type": "LtiDeepLinkingRequest",
        "target_link_uri": urls["launch"],
        "label": title,
        "placements": ["assignment_selection"],
    }
    return {
        "application_type": "web",
        "grant_types": ["client_credentials", "implicit"],
        "response_types": ["id_token"],
        "initiate_login_uri": urls["login"],
        "redirect_uris": [urls["launch"]],
        "client_name": title,
        "jwks_uri": urls["jwks"],
        "token_endpoint_auth_method": "private_key_jwt",
        # Moodle makes a gradebook column for a picked assignment only if the tool may manage columns.
        "scope": f"{SCORE_SCOPE} {LINE_ITEM_SCOPE} {RESULT_SCOPE} {MEMBERSHIP_SCOPE}",
        TOOL_CONFIGURATION: {
            "domain": urlsplit(public_url).netloc,
            "target_link_uri": urls["launch"],
            "claims": ["iss", "sub", "name", "email"],
            "custom_parameters": CUSTOM_PARAMETERS,
            "messages": [deep_linking_message],
            "https://canvas.instructure.com/lti/privacy_level": "public",
        },
    }
