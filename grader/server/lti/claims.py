"""Claim names, scopes and other constants from the LTI specifications."""

_SPEC_URL = "https://purl.imsglobal.org/spec"
CLAIM_PREFIX = f"{_SPEC_URL}/lti/claim/"
DEEP_LINKING_PREFIX = f"{_SPEC_URL}/lti-dl/claim/"
GRADES_CLAIM = f"{_SPEC_URL}/lti-ags/claim/endpoint"
SCORE_SCOPE = f"{_SPEC_URL}/lti-ags/scope/score"
RESULT_SCOPE = f"{_SPEC_URL}/lti-ags/scope/result.readonly"
LINE_ITEM_SCOPE = f"{_SPEC_URL}/lti-ags/scope/lineitem"
MEMBERSHIPS_CLAIM = f"{_SPEC_URL}/lti-nrps/claim/namesroleservice"
MEMBERSHIP_SCOPE = f"{_SPEC_URL}/lti-nrps/scope/contextmembership.readonly"
DUE_DATE_PARAMETER = "due_at"
# Only Canvas expands the variable. Other platforms send it as text.
CUSTOM_PARAMETERS = {DUE_DATE_PARAMETER: "$Canvas.assignment.dueAt.iso8601"}
TOOL_CONFIGURATION = f"{_SPEC_URL}/lti-tool-configuration"
MEMBERSHIP_PREFIX = "http://purl.imsglobal.org/vocab/lis/v2/membership"
LTI_VERSION = "1.3.0"
