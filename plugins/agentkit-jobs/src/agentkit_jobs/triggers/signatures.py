"""Checking that a webhook comes from whoever has its secret, in either of two forms."""

import base64
import hashlib
import hmac
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

_GITHUB_SIGNATURE = "x-hub-signature-256"


class BadSignatureError(Exception):
    """The request is not signed, or not with that secret, or not recently."""


@dataclass(frozen=True)
class Delivery:
    """A webhook whose signature holds."""

    key: str
    """The same for each redelivery of it."""
    event: str | None = None
    """GitHub's name for what happened."""


def new_secret() -> str:
    """A secret in the form of Standard Webhooks. GitHub takes the same text as it is."""
    return f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"


def verify(secret: str, body: bytes, headers: Mapping[str, str]) -> Delivery:
    """Raise `BadSignatureError` unless the body is signed. Header names are in lower case."""
    if _GITHUB_SIGNATURE in headers:
        return _verify_github(secret, body, headers)
    try:
        Webhook(secret).verify(body, dict(headers), json_parse=False)
    except WebhookVerificationError as error:
        raise BadSignatureError(f"{error}.") from None
    except Exception:  # The library has errors of several kinds for a secret that is not base64.
        raise BadSignatureError("This trigger's secret suits only GitHub's form.") from None
    return Delivery(_digest(headers["webhook-id"].encode()))


def _verify_github(secret: str, body: bytes, headers: Mapping[str, str]) -> Delivery:
    expected = f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"
    if not hmac.compare_digest(expected.encode(), headers[_GITHUB_SIGNATURE].encode()):
        raise BadSignatureError("No matching signature found.")
    # GitHub signs only the body, with no id or time. So it is the body that must not come twice.
    event = headers.get("x-github-event", "")
    return Delivery(_digest(body), event if re.fullmatch(r"[a-z_]{1,64}", event) else None)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
