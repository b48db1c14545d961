"""A turn's reads of strangers' text, which count against the other calls of their reply too."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from agentkit.gates.modes import effect_of
from agentkit.gates.policy import Call, Permissions, short_name
from agentkit.supervision.calls import Calls
from agentkit.supervision.decision import tool_for
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState
from agentkit.toolbox.assembly import Toolbox


class UntrustedReads:
    """Marks the run when such a read is allowed, and until then looks out for one."""

    def __init__(
        self, state: RunState, recorder: Recorder, toolbox: Callable[[], Toolbox], calls: Calls
    ) -> None:
        self._state = state
        self._recorder = recorder
        self._toolbox = toolbox
        self._calls = calls

    async def wait_for_reply_of(self, call: Call) -> None:
        """Wait for the rest of a call's reply, if a read in it could change the verdict."""
        if not self._could_become_exposed(call):
            return
        with suppress(Exception):  # The gates will meet the same fault, and refuse the call.
            effect = effect_of(call, self._toolbox().policy.of(call.subagent))
            if effect not in ("external", "destructive"):
                return
        await self._calls.wait_for_whole_reply(call)

    def permissions_for(self, call: Call) -> Permissions:
        """The run's, in which a read that comes in the same reply counts as made."""
        permissions = self._state.permissions
        if not self._could_become_exposed(call):
            return permissions
        # Two reads do not count against each other: neither address came from a stranger's text.
        tool = tool_for(call, self._toolbox())
        if tool.is_untrusted and tool.effect in ("read", "write"):
            return permissions
        for other in self._calls.undecided():
            if other.id != call.id and (source := self._source_of(other)):
                return replace(permissions, untrusted=source)
        return permissions

    def mark_if_untrusted(self, call: Call) -> None:
        if source := self._source_of(call):
            self._state.mark_untrusted(source)

    def _could_become_exposed(self, call: Call) -> bool:
        policy = self._toolbox().policy.of(call.subagent)
        return policy.settings.after_untrusted == "ask" and self._state.record.untrusted is None

    def _source_of(self, call: Call) -> str | None:
        """A call in a person's words, if its result may be a stranger's text."""
        tool = tool_for(call, self._toolbox())
        if not tool.is_untrusted:
            return None
        return self._recorder.label(call, tool) or short_name(call.tool)
