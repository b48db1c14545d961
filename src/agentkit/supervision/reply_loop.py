"""Sending a turn's message, and then whatever else it takes to get the model's answer."""

import asyncio
from collections.abc import Sequence

from agentkit.engine.contract import Ended
from agentkit.errors import EngineError, blaming
from agentkit.gates.policy import Call
from agentkit.supervision import unsent
from agentkit.supervision.approvals import Approvals
from agentkit.supervision.exchange import Exchange
from agentkit.supervision.message import (
    Block,
    note_block,
    text_block,
)
from agentkit.supervision.notes import gather_notes
from agentkit.supervision.outcome import Outcome, out_of_turns, outcome_of
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.server_watch import ServerWatch
from agentkit.supervision.state import RunState
from agentkit.supervision.text_guards import AnswerGuard

# Each error of the engine's own tools that holds a secret costs a new engine.
_MAX_ENGINES_A_TURN = 10
_NEW_TOOLS = "An MCP server has changed its tools, and you now have the new ones. Carry on."


class ReplyLoop:
    """Goes back to the engine for steering, new tools, a leaked secret or a refused answer."""

    def __init__(
        self,
        state: RunState,
        runtime: SessionRuntime,
        recorder: Recorder,
        approvals: Approvals,
        exchange: Exchange,
        *,
        servers: ServerWatch,
        stopped: asyncio.Future[Outcome],
    ) -> None:
        self._state = state
        self._runtime = runtime
        self._recorder = recorder
        self._approvals = approvals
        self._exchange = exchange
        self._servers = servers
        self._stopped = stopped
        self.said_earlier = 0
        """How many steering messages an earlier turn left unsent."""

    async def converse(self, blocks: Sequence[Block] | None, replay: Call | None = None) -> Outcome:
        """Send the blocks, or with `replay` have a parked call offered again. Get an answer.

        An answer that the agent's `guard_answer` refuses is sent back.
        """
        settings = self._state.setup.settings
        guard = AnswerGuard(self._state.setup.agent, self._recorder)
        outcome = await self._get_reply(blocks, replay)
        while outcome.status == "done" and not (self._approvals.parked or self._stopped.done()):
            scrub = self._state.scrub
            objection = await guard.objection(scrub(outcome.text), scrub.data(outcome.data))
            if objection is None:
                return guard.failure or outcome
            if self._exchange.is_out_of_turns():
                return out_of_turns(settings)
            outcome = await self._get_reply([note_block(objection, scrub)], None)
        return outcome

    async def _get_reply(self, blocks: Sequence[Block] | None, replay: Call | None) -> Outcome:
        """Talk to the engine until it has finished, through steering and new engines."""
        settings = self._state.setup.settings
        engines_left = _MAX_ENGINES_A_TURN
        while True:
            if self._stopped.done():
                return self._stopped.result()
            if spent := await self._runtime.usage.limit_before_turn():
                return spent
            ended = await self._send(blocks, replay)
            needs_new_tools = await self._needs_new_tools(ended, was_replay=replay is not None)
            replay = None
            if self._is_steered(ended):
                blocks = []
                continue
            if needs_new_tools:
                if self._exchange.is_out_of_turns():
                    return out_of_turns(settings)
                blocks = [note_block(_NEW_TOOLS, self._state.scrub)]
                continue
            engines_left -= 1
            if ended.reason != "holds_secret" or self._approvals.parked or not engines_left:
                break
            # The next engine starts from the saved conversation, in which the secret is masked.
            await self._runtime.stop_engine()
            if self._exchange.is_out_of_turns():
                return out_of_turns(settings)
            blocks = [note_block("Carry on.", self._state.scrub)]
        if ended.reason == "failed" and self._runtime.supervisor.limit_met:
            return self._runtime.supervisor.limit_met
        with blaming(f"The agent '{self._state.record.agent}'"):
            return outcome_of(ended, self._state.setup, self._state.record.schema)

    async def _send(self, blocks: Sequence[Block] | None, replay: Call | None) -> Ended:
        self._servers.is_paused = False
        if blocks is None:
            await self._exchange.start_engine(replay)
            return await self._exchange.send_and_read([])
        try:
            await self._runtime.connect_servers(self._recorder)
            kept = await unsent.kept_blocks(self._state, self._runtime, self._recorder)
        except EngineError:
            unsent.keep_blocks(blocks, self._state)
            raise
        earlier = [block for block in kept if block not in blocks]
        notes = gather_notes(self._state, self._runtime.server_notes())
        await self._exchange.start_engine()
        notes.mark_sent(self._state)
        self._state.record.unsent = []
        message = [*notes.blocks, *earlier, *self._with_steering(blocks)]
        return await self._exchange.send_and_read(message)

    async def _needs_new_tools(self, ended: Ended, *, was_replay: bool) -> bool:
        """Whether the turn goes on, because a server has changed its tools."""
        if was_replay and ended.reason == "done" and not self._approvals.parked:
            # No hook can pause the engine after a parked call, so the model ended without them.
            return await self._servers.must_pause()
        return self._servers.is_paused and ended.reason == "failed"

    def _is_steered(self, ended: Ended) -> bool:
        """Whether the turn goes on, because the person has said more."""
        if (
            self._approvals.parked
            or self._runtime.supervisor.limit_met
            or ended.reason == "holds_secret"
        ):
            return False
        may_go_on = ended.reason == "done" or self._runtime.supervisor.has_paused_to_steer
        return may_go_on and bool(self._state.record.steering)

    def _with_steering(self, blocks: Sequence[Block]) -> list[Block]:
        """The blocks, among all else that the person has said, which is recorded as it leaves."""
        said = []
        for text in self._state.record.steering:
            self._recorder.steered(text)
            said.append(text_block(text, self._state.scrub))
        earlier = self.said_earlier
        self.said_earlier = 0
        self._state.record.steering = []
        self._runtime.supervisor.has_paused_to_steer = False
        return [*said[:earlier], *blocks, *said[earlier:]]
