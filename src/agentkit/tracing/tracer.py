"""What a session tells its tracer."""

from dataclasses import dataclass

from agentkit.events import Event, Usage


@dataclass(frozen=True)
class Request:
    """One request to the model, with what it has used so far."""

    id: str
    model: str
    subagent: str | None
    usage: Usage


class Tracer:
    """Hears of a session's work, all of it scrubbed. This one does nothing with it."""

    def event(self, event: Event) -> None:
        """Something has been recorded."""

    def prompt(self, text: str) -> None:
        """The turn's message has been recorded."""

    def sending(self) -> None:
        """The engine is up, and is about to ask the model."""

    def request(self, request: Request) -> None:
        """A request has begun, or has used more."""

    def verdict(self, call_id: str, verdict: str) -> None:
        """A call has been decided on, as the transcript words it."""

    async def close(self) -> None:
        """Send what is left, for a few seconds at most."""
