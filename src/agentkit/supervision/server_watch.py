"""What a turn must do about its MCP servers, once a batch of calls has ended."""

from collections.abc import Callable

from agentkit.errors import LoginNeededError, describe
from agentkit.spec.settings import Settings
from agentkit.supervision.outcome import Outcome, out_of_turns
from agentkit.supervision.servers import Servers


class ServerWatch:
    """Stops a turn for a login, and pauses it for new tools, which take a new engine."""

    def __init__(
        self, servers: Servers, settings: Settings, is_out_of_turns: Callable[[], bool]
    ) -> None:
        self._servers = servers
        self._settings = settings
        self._is_out_of_turns = is_out_of_turns
        self._login_needed: LoginNeededError | None = None
        self._has_ever_paused = False
        self.is_paused = False
        servers.take_login_needed()  # What was lacking before this turn may have been given since.

    @property
    def lacking_login(self) -> Outcome | None:
        """How the turn ends, if a call has needed a login."""
        self._login_needed = self._servers.take_login_needed() or self._login_needed
        return needs_login(self._login_needed) if self._login_needed else None

    @property
    def failure(self) -> Outcome | None:
        """Why the turn cannot go on, if it cannot."""
        if self._has_ever_paused and self._is_out_of_turns():  # A new engine counts from nought.
            return self.lacking_login or out_of_turns(self._settings)
        return self.lacking_login

    async def must_pause(self) -> bool:
        await self._servers.refresh()
        self.is_paused = self._servers.has_new_tools
        self._has_ever_paused |= self.is_paused
        return self.is_paused


def needs_login(error: LoginNeededError) -> Outcome:
    return Outcome("refused", error=describe(error))
