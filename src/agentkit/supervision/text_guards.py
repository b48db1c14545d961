"""An agent's `guard_prompt` and `guard_answer`. One that raises fails the turn."""

import inspect
from functools import partial
from typing import Any

from agentkit.errors import blaming
from agentkit.i18n import _
from agentkit.spec.agent import AgentSpec
from agentkit.spec.callbacks import callback
from agentkit.supervision.outcome import Outcome
from agentkit.supervision.recorder import Recorder
from agentkit.threads import in_thread

MAX_SENT_BACK = 3
"""How often an answer is sent back, before the turn fails."""


async def why_prompt_is_refused(agent: AgentSpec[Any], text: str) -> str | None:
    """A sentence for the sender, or None if the message may go to the model."""
    reason = await _ask_guard(agent, "guard_prompt", text)
    if reason is None:
        return None
    return _("{agent} refused the message: {reason}", agent=agent.name, reason=reason)


class AnswerGuard:
    """Judges the answers to one task, and counts those that it sends back."""

    def __init__(self, agent: AgentSpec[Any], recorder: Recorder) -> None:
        self._agent = agent
        self._recorder = recorder
        self._sent_back = 0
        self.failure: Outcome | None = None
        """How the turn must end, once the last try has been refused too."""

    async def why_refused(self, text: str, data: Any) -> str | None:
        """The guard's reason, if it has one. This counts as no try."""
        return await _ask_guard(self._agent, "guard_answer", text, data)

    async def objection(self, text: str, data: Any) -> str | None:
        """What to tell the model, if it is to answer again."""
        name = self._agent.name
        reason = await self.why_refused(text, data)
        if reason is None:
            return None
        if self._sent_back == MAX_SENT_BACK:
            error = _(
                "{agent} gave no acceptable answer in {count} tries: {reason}",
                agent=name,
                count=MAX_SENT_BACK + 1,
                reason=reason,
            )
            self.failure = Outcome("failed", error=error)
            return None
        self._sent_back += 1
        self._recorder.notice(
            _("An answer of {agent} was sent back: {reason}", agent=name, reason=reason)
        )
        return f"Your answer was not accepted: {reason}\nGive the whole answer again, corrected."


async def _ask_guard(agent: AgentSpec[Any], name: str, *arguments: object) -> str | None:
    """The guard's reason, if it has one. A sync guard runs in a thread, as a tool does."""
    guard = callback(agent, name)
    if guard is None:
        return None
    with blaming(f"The {name} of '{agent.name}'"):
        reason = await in_thread(partial(guard, *arguments))
        if inspect.isawaitable(reason):
            reason = await reason
    if reason is None or reason is False:  # As from `"x" in text and "Why."`.
        return None
    if reason is True or not str(reason):
        return "No reason was given."
    return str(reason)
