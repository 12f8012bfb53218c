"""Open edX's LTI consumer, driven by lines of JSON. It runs in an environment of its own."""

import json
import sys

import django
from django.conf import settings

settings.configure(PLATFORM_NAME="Open edX", SECRET_KEY="for tests only")
django.setup()

from lti_consumer.data import Lti1p3LaunchData  # noqa: E402
from lti_consumer.lti_1p3.consumer import LtiAdvantageConsumer  # noqa: E402


class Platform:
    def configure(self, url, tool_url, key, client_id, deployment):
        self.url, self.tool_url = url, tool_url
        self.settings = {
            "iss": url,
            "lti_oidc_url": f"{tool_url}/lti/login",
            "lti_launch_url": f"{tool_url}/lti/launch",
            "redirect_uris": [f"{tool_url}/lti/launch"],
            "tool_keyset_url": f"{tool_url}/lti/jwks",
            "client_id": client_id,
            "deployment_id": deployment,
            "rsa_key": key,
            "rsa_key_id": "open-edx",
        }
        return LtiAdvantageConsumer(**self.settings).get_public_keyset()

    def get_login_url(self, user, role, message_type, item):
        consumer = self.consumer = LtiAdvantageConsumer(**self.settings)
        consumer.set_user_data(user, role, full_name=f"Sample {user}")
        consumer.set_resource_link_claim("block-1")
        consumer.set_context_claim("course-v1:Sample+1+2027", context_title="Sample course")
        consumer.enable_ags(f"{self.url}/items", f"{self.url}/items/plain")
        consumer.enable_deep_linking(f"{self.tool_url}/lti/launch", f"{self.url}/picked")
        if item:
            consumer.set_dl_content_launch_parameters(item["url"], item["custom"])
        return consumer.prepare_preflight_url(
            Lti1p3LaunchData(user, role, "1", "block-1", message_type=message_type)
        )

    def authorise(self, parameters):
        return self.consumer.generate_launch_request(parameters)

    def decode_content_items(self, token):
        return self.consumer.check_and_decode_deep_linking_token(token)

    def issue_access_token(self, form):
        return self.consumer.access_token(form)


if __name__ == "__main__":
    platform = Platform()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(platform, method)(*arguments)), flush=True)
