"""The supervisor of a replayed turn: today's decisions, in the recorded order and modes."""

import asyncio
import math
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentkit.engine.contract import Decision
from agentkit.errors import UsageError
from agentkit.gates.policy import Call
from agentkit.replay.model import RecordedModel
from agentkit.replay.recording import RecordedCall, RecordedTurn, Recording
from agentkit.replay.runtime import SERVED
from agentkit.spec.settings import Mode
from agentkit.spec.tools import Output
from agentkit.supervision.state import RunState
from agentkit.supervision.supervisor import Supervisor

# How long a call waits for one that came before it in another subagent, which may not come now.
_ORDER_SECONDS = 10
_NO_RESULT = Output("The recording has no result of this call.", is_error=True)


class ReplaySupervisor(Supervisor):
    """Also does what the person and the extensions did between the model's calls."""

    def __init__(
        self, recording: Recording, turn: RecordedTurn, model: RecordedModel, *rest: Any
    ) -> None:
        super().__init__(*rest)
        self._recording = recording
        self._turn = turn
        self._model = model
        self._direct = deque(call for call in turn.calls if call.is_direct)
        self._steering = dict(turn.steering)
        self._undecided = {call: asyncio.Event() for call in turn.calls if not call.is_direct}

    async def decide(self, call: Call) -> Decision:
        recorded = self._recording.calls[call.id]
        if recorded in self._undecided:
            await self.make_direct_calls(before=recorded.position)
            await self._wait_for_earlier_calls(recorded)
        self._take_mode_of(recorded)
        try:
            decision = await self._decide(call, recorded)
        finally:
            self._mark_decided(recorded)
        if call.tool != "Agent":
            return decision
        if decision.action != "allow":
            self._give_up_on_task(call.id)
            return decision
        # The model tells subagents apart by their prompts, and several may have had the same one.
        self._model.begin_task(call.id, self._recording.tasks.get(call.id, []))
        return replace(decision, arguments={**call.arguments, "prompt": call.id})

    async def execute(self, call_id: str) -> Output:
        SERVED.set(self._recording.calls[call_id].result or _NO_RESULT)
        return await super().execute(call_id)

    async def must_pause(self, subagent: str | None) -> bool:
        self._repeats.outcome = None  # Later calls are still to be judged.
        if subagent is None:
            self.steer()
        return await super().must_pause(subagent)

    def advise(self, calls: Sequence[Call]) -> str:
        advice = super().advise(calls)
        for call in calls:  # The engine may have turned some down before they were decided on.
            self._mark_decided(self._recording.calls[call.id])
        return advice

    def briefing(self, subagent: str) -> str:
        """None: a delegate's `context` may fetch things, and the recorded model needs no facts."""
        return ""

    def steer(self) -> None:
        """Say what the person had said by the time of the next call."""
        next_call = min((call.position for call in self._undecided), default=math.inf)
        for position in list(self._steering):
            if position < next_call:
                self._state.add_steering(self._steering.pop(position))

    async def make_direct_calls(self, before: float = math.inf) -> None:
        """Make the calls that no model made, up to a position in the transcript."""
        while self._direct and self._direct[0].position < before:
            call = self._direct.popleft()
            await self.perform(Call(call.id, self._full_name(call), call.arguments, call.subagent))

    async def _decide(self, call: Call, recorded: RecordedCall) -> Decision:
        if recorded.was_stopped_early and not recorded.has_parked:
            self._catch_up(call)  # By the limits alone, as it was then. It uses up no count.
            return Decision("deny", "Not run.")
        return await super().decide(call)

    def _take_mode_of(self, call: RecordedCall) -> None:
        """Switch to the mode in which the call was first judged, or was taken up again."""
        if not call.modes:
            return
        mode = call.modes[0] if call.turn is self._turn else call.modes[-1]
        switch_mode(self._state, mode)

    async def _wait_for_earlier_calls(self, call: RecordedCall) -> None:
        """Subagents run side by side, and a count or a mark goes to whichever comes first."""
        for other, decided in list(self._undecided.items()):
            if other.position < call.position and other.task != call.task:
                with suppress(TimeoutError):
                    await asyncio.wait_for(decided.wait(), _ORDER_SECONDS)
                self._mark_decided(other)

    def _mark_decided(self, call: RecordedCall) -> None:
        if decided := self._undecided.pop(call, None):
            decided.set()

    def _give_up_on_task(self, task: str) -> None:
        for call in list(self._undecided):
            if call.task == task:
                self._mark_decided(call)

    def _full_name(self, call: RecordedCall) -> str:
        """An older run has only the short name of a tool that no model called."""
        try:
            return self._toolbox().find(call.tool, call.subagent).name
        except UsageError:
            return call.tool


def switch_mode(state: RunState, mode: Mode) -> None:
    """Unlike a live session, a replay may enter and leave autonomous mode, as a resume does."""
    current = state.setup.settings.mode
    if mode != current:
        state.note_mode(current, mode)
        state.change(mode=mode)
