"""The model of a replay, which says what the run's model said."""

from collections import deque
from typing import Any

from agentkit.replay.recording import RecordedReply, RecordedTurn
from agentkit.testing import ScriptedModel, reply
from agentkit.testing.script import Call, Reply, Step


class RecordedModel(ScriptedModel):
    """Plays one turn at a time.

    Asked for more, it repeats its answer. If it had none the request fails, which ends the turn.
    """

    _answer: str | None = None

    def begin_turn(self, turn: RecordedTurn) -> None:
        self._steps.clear()
        self.add(*map(_as_step, turn.replies))
        self._answer = turn.answer

    def begin_task(self, prompt: str, replies: list[RecordedReply]) -> None:
        """Have these replies played to the subagent that is given this prompt."""
        self._delegated[prompt] = deque(map(_as_step, replies))

    def _script_for(self, request: dict[str, Any]) -> deque[Step]:
        self.requests.clear()  # Each holds the whole conversation, and none is looked at.
        steps = super()._script_for(request)
        if steps is self._steps and not steps and self._answer is not None:
            steps.append(_as_step(RecordedReply(self._answer)))
        return steps


def _as_step(recorded: RecordedReply) -> Reply:
    calls = [Call(call.tool, call.arguments, id=call.id) for call in recorded.calls]
    if recorded.text.strip():
        return reply(recorded.text, *calls, chunk_size=len(recorded.text))
    if calls:
        return reply(*calls)
    return reply("(Nothing was said.)")
