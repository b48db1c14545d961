"""Shapes of the Messages API, for the servers of ours that the engine talks to."""

import json
from collections.abc import Mapping
from typing import Any

OWN_THINKING = "agentkit-1:"
"""Begins the signature or data of a thinking block that the translator made. Runs store it."""

KEY_HEADER = "x-agentkit-key"
"""Holds the translator's key, beside any that the model's server needs."""

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def error_body(status: int, message: str) -> dict[str, Any]:
    """An error, as the body of a response or as an event in a stream."""
    kind = _ERROR_TYPES.get(status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def encode_event(event: Mapping[str, Any]) -> bytes:
    """One event of a stream, as a server-sent event."""
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def blocks_of(content: str | list[dict[str, Any]] | None) -> list[dict[str, Any]]:
    """A message's content, a system prompt or a tool's result as a list, however it was given."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content or []
