"""Reading a request's query."""

from starlette.requests import HTTPConnection

from agentkit.serve.bodies import RefusalError


def number(request: HTTPConnection, name: str, default: int = 0) -> int:
    """A query parameter that must be a whole number."""
    text = request.query_params.get(name, str(default))
    if not (text.isdecimal() and len(text) < 13):
        raise RefusalError(400, f"{name} must be a whole number.")
    return int(text)


def last_event_id(request: HTTPConnection) -> int:
    """The id of the last event that the client has: from Last-Event-ID, or else `after`."""
    last = request.headers.get("last-event-id", "")
    if last.isdecimal() and len(last) < 16:
        return int(last)
    return number(request, "after")
