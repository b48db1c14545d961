"""The editor, as one conversation sees it."""

from contextlib import suppress
from typing import Any

from acp import RequestError, schema
from acp.interfaces import Client
from pydantic import ValidationError

from agentkit.extending import inert
from agentkit_acp.text import escaped, text_block


class NoAnswerError(Exception):
    """The editor failed, left, or sent back something that was not offered."""


class DismissedError(Exception):
    """The person closed the question without answering it."""


class Editor:
    """Sends one session's updates and questions, in the forms that this editor supports."""

    def __init__(
        self, client: Client, capabilities: schema.ClientCapabilities, session_id: str
    ) -> None:
        self._client = client
        self._session_id = session_id
        self._has_notices = bool(capabilities.session and capabilities.session.notices)
        self.has_forms = bool(capabilities.elicitation and capabilities.elicitation.form)

    async def update(self, update: Any) -> None:
        """Send a `session/update`. If the editor has gone, the run's own record still has it."""
        with suppress(ConnectionError):
            await self._client.session_update(self._session_id, update)

    async def stream(self, piece: str) -> None:
        await self.update(schema.AgentMessageChunk(content=text_block(piece)))

    async def say(self, markdown: str) -> None:
        """Add a paragraph of its own to the agent's message."""
        await self.stream(f"\n\n{markdown}\n\n")

    async def think(self, piece: str) -> None:
        await self.update(schema.AgentThoughtChunk(content=text_block(piece)))

    async def notify(self, text: str, severity: str = "warning") -> None:
        """Show the host's own words: as a notice, or else within the agent's message."""
        if self._has_notices and text.strip():
            await self.update(schema.SessionUpdateNotice(severity=severity, title=inert(text)))
        else:
            await self.say(escaped(text))

    async def choose(
        self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]
    ) -> schema.PermissionOption:
        """Ask for permission. Raises `DismissedError` or `NoAnswerError` if nothing is chosen."""
        try:
            response = await self._client.request_permission(self._session_id, call, options)
        except (RequestError, ValidationError, ConnectionError) as error:
            raise NoAnswerError from error
        if not isinstance(response.outcome, schema.AllowedOutcome):
            raise DismissedError
        for option in options:
            if option.option_id == response.outcome.option_id:
                return option
        raise NoAnswerError

    async def fill_in(self, message: str, form: schema.ElicitationSchema) -> dict[str, Any]:
        """Show a form, and return its fields: none if the person declines. Raises like `choose`."""
        mode = schema.ElicitationFormSessionMode(session_id=self._session_id, requested_schema=form)
        try:
            response = await self._client.create_elicitation(inert(message), mode)
        except (RequestError, ValidationError, ConnectionError) as error:
            raise NoAnswerError from error
        if isinstance(response, schema.AcceptElicitationResponse):
            return response.content or {}
        if response.action == "decline":
            return {}
        raise DismissedError
