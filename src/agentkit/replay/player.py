"""Playing a recording's turns on the real engine, in a scratch run.

There is no `Session`, so no `on_open`, `on_event`, plugin hook or notification is called.
"""

from dataclasses import dataclass
from functools import partial

from agentkit.errors import PluginError
from agentkit.events import Event, Notice
from agentkit.replay.model import RecordedModel
from agentkit.replay.person import RecordedPerson
from agentkit.replay.recording import RecordedTurn, Recording
from agentkit.replay.runtime import ReplayRuntime
from agentkit.replay.supervisor import ReplaySupervisor, switch_mode
from agentkit.runs.journal import Journal
from agentkit.spec.settings import Mode
from agentkit.supervision.extension_session import attach_to_extensions
from agentkit.supervision.message import Message, text_block
from agentkit.supervision.outcome import Outcome
from agentkit.supervision.state import RunState
from agentkit.supervision.text_guards import why_prompt_is_refused
from agentkit.supervision.turn import TurnRunner

_ANY_RESULT = {"type": "object"}


@dataclass
class PlayedTurn:
    """How a turn went this time, apart from its calls."""

    status: str = "done"
    why: str = ""
    """The last thing that went wrong in it."""
    refusal: str | None = None
    """Why the agent's `guard_prompt` refuses something that the person said, if it does."""

    def hear(self, event: Event) -> None:
        if isinstance(event, Notice) and event.level == "info":
            self.why = event.text


class Player:
    """Plays each turn as a session would run it, parks included."""

    def __init__(self, recording: Recording, state: RunState, model: RecordedModel) -> None:
        self._recording = recording
        self._state = state
        self._model = model
        state.record.schema = recording.record.schema
        self.runtime = ReplayRuntime(state, recording)
        attach_to_extensions(state, self.runtime)

    async def play(self) -> dict[RecordedTurn, PlayedTurn]:
        played = {}
        try:
            for turn in self._recording.turns:
                played[turn] = await self._play(turn)
        finally:
            await self.runtime.close()
        return played

    async def _play(self, turn: RecordedTurn) -> PlayedTurn:
        played = PlayedTurn(refusal=await self._refusal(turn))
        await self._prepare(turn)
        self._model.begin_turn(turn)
        runner = TurnRunner(
            self._state,
            self.runtime,
            RecordedPerson(self._recording, turn, self._state.mailbox),
            played.hear,
            make_supervisor=partial(ReplaySupervisor, self._recording, turn, self._model),
        )
        result = await runner.run(partial(self._work, turn), None)
        played.status = result.status
        if result.status == "failed" or not played.why:
            played.why = result.error or ""
        return played

    async def _refusal(self, turn: RecordedTurn) -> str | None:
        said = list(turn.steering.values())
        if turn.prompt and not turn.is_command and (turn.has_spoken or turn.was_message_refused):
            said.insert(0, turn.prompt["text"])
        for text in said:
            try:
                if why := await why_prompt_is_refused(self._state.setup.agent, text):
                    return self._state.scrub(why)
            except PluginError as fault:
                return self._state.scrub(str(fault))
        return None

    async def _prepare(self, turn: RecordedTurn) -> None:
        """Do what was done to the run between the turn before and this one."""
        state = self._state
        if turn.begins_fork:
            state.record.drop_approvals()
            state.mailbox.close()
        was_autonomous = state.setup.settings.mode == "autonomous"
        if mode := self._first_mode(turn):
            switch_mode(state, mode)
        schema = self._recording.record.schema
        if turn.has_own_schema:
            schema = _ANY_RESULT
        is_autonomous = state.setup.settings.mode == "autonomous"
        if schema != state.record.schema or is_autonomous != was_autonomous:
            await self.runtime.set_output_schema(schema)  # Which shares the tools out again.

    def _first_mode(self, turn: RecordedTurn) -> Mode | None:
        for call in self._recording.calls.values():
            if call.modes and call.turn is turn:
                return call.modes[0]
            if call.modes and call.settled_in is turn:
                return call.modes[-1]
        return None

    async def _work(self, turn: RecordedTurn, runner: TurnRunner) -> Outcome:
        supervisor = self.runtime.supervisor
        assert isinstance(supervisor, ReplaySupervisor)
        supervisor.steer()
        if turn.prompt and "source" in turn.prompt:
            self._state.mark_untrusted(turn.prompt["source"])
        outcome = Outcome("done")
        posted = self._state.mailbox.read()
        if posted and posted.call and self._recording.calls[posted.call["id"]].settled_in is turn:
            outcome = await runner.carry_on(posted.question.id)
        elif turn.has_spoken:
            self._state.mailbox.close()  # Any question had expired, or was withdrawn.
            outcome = await runner.send_message(self._message(turn))
        elif turn.prompt:  # It may have given an address, which a later call then did not make up.
            Journal(self._state.folder, self._state.scrub).write("prompt", text=turn.prompt["text"])
        await supervisor.make_direct_calls()
        return outcome

    def _message(self, turn: RecordedTurn) -> Message:
        """The turn's prompt. It has none if it followed a question that is no longer asked."""
        text = turn.prompt["text"] if turn.prompt else "Carry on."
        # `guard_prompt` has had its say. The calls are judged whatever that was.
        return Message(text, blocks=[text_block(text or ".", self._state.scrub)], is_prompt=False)
