"""The course of a turn, from its first event to its result.

`run` sends `Start`, keeps one piece of work within its time, and concludes. The work is one of:

    send_message     settles any open question, and then sends the message
    send_for_result  the same, for a result that has a schema of its own
    carry_on         takes the answer to a parked question, and resumes its call
    compact          has the conversation summarised

All end in an `Exchange`, which reads the engine's reports until it has finished. The `ReplyLoop`
runs as many as it takes to get an answer.

Meanwhile the engine brings each tool call to the `Supervisor`.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentkit.asking import Asker
from agentkit.engine.conversation import is_parked
from agentkit.errors import EngineError, LoginNeededError, ToolError, UsageError, describe
from agentkit.events import Event, Result
from agentkit.gates.policy import Call, short_name
from agentkit.i18n import _
from agentkit.runs.reading import read_run
from agentkit.runs.record import title_from
from agentkit.runs.results import past_results
from agentkit.supervision import unsent
from agentkit.supervision.approvals import Approvals, Resolution
from agentkit.supervision.commands import why_not_loaded
from agentkit.supervision.exchange import Exchange
from agentkit.supervision.message import (
    Message,
    command_blocks,
    note_block,
    with_input,
)
from agentkit.supervision.outcome import Outcome, out_of_time
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.reply_loop import ReplyLoop
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.server_watch import ServerWatch, needs_login
from agentkit.supervision.state import RunState
from agentkit.supervision.supervisor import Supervisor
from agentkit.supervision.text_guards import why_prompt_is_refused

Work = Callable[["TurnRunner"], Awaitable[Outcome]]
"""What a turn is for: one of `TurnRunner`'s public coroutines, with its arguments."""

# How long an interrupted engine gets to save the conversation and report its cost.
_GRACE_SECONDS = 3


class TurnRunner:
    """Runs one turn. It and all that it makes are new for each, so no turn inherits a flag."""

    def __init__(
        self,
        state: RunState,
        runtime: SessionRuntime,
        asker: Asker | None,
        emit: Callable[[Event], None],
        *,
        may_park: bool = True,
        make_supervisor: Callable[..., Supervisor] = Supervisor,
    ) -> None:
        self._state = state
        self._runtime = runtime
        self._recorder = Recorder(state, emit, runtime.tracer)
        self._approvals = Approvals(state, self._recorder, asker, may_park=may_park)
        self._exchange = Exchange(state, runtime, self._recorder, self.stop)
        settings = state.setup.settings
        self._servers = ServerWatch(runtime.servers, settings, self._exchange.is_out_of_turns)
        self._supervisor = make_supervisor(
            state,
            self._recorder,
            self._approvals,
            lambda: runtime.toolbox,
            runtime.usage,
            self._servers,
        )
        runtime.supervisor = self._supervisor
        self._stopped: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        """Set when the turn must end early, to the reason."""
        self._replies = ReplyLoop(
            state,
            runtime,
            self._recorder,
            self._approvals,
            self._exchange,
            servers=self._servers,
            stopped=self._stopped,
        )

    async def run(self, work: Work, timeout: float | None) -> Result:
        """Do the work within the turn's limits. Every failure comes back as a result."""
        timeout = timeout or self._state.setup.settings.timeout
        self._recorder.started()
        self._state.is_in_turn = True
        task = asyncio.create_task(self._attempt(work))
        racing: list[asyncio.Future[Outcome]] = [task, self._stopped]
        await asyncio.wait(racing, timeout=timeout, return_when="FIRST_COMPLETED")
        if not task.done():
            self.stop(out_of_time(timeout or 0))
            await self._halt(task)
        outcome = self._stopped.result() if self._stopped.done() else task.result()
        is_clean = outcome.status in ("done", "interrupted") and not self._exchange.is_engine_busy
        if self._approvals.parked or not is_clean:
            await self._runtime.stop_engine()  # The next starts from what the run's folder holds.
        await self._runtime.shell.settle()
        outcome = self._final_outcome(outcome)
        self._runtime.warn_once(self._runtime.servers.warnings, self._recorder)
        result = self._conclude(outcome)
        self._runtime.tracer.event(result)
        return result

    def stop(self, outcome: Outcome) -> None:
        """End the turn early. The first reason stands."""
        if not self._stopped.done():
            self._stopped.set_result(outcome)
            self._exchange.is_interrupted = True

    async def connect_servers(self) -> None:
        await self._runtime.connect_servers(self._recorder)

    # The kinds of work.

    async def send_message(self, message: Message) -> Outcome:
        """Send a message, once any question that is still open has been settled."""
        if posted := self._state.mailbox.read():
            outcome = await self.carry_on(posted.question.id)
            if outcome.status != "done" or self._approvals.parked:
                not_sent = _("The message was not sent: a question comes first.")
                self._recorder.notice(not_sent, "warning")
                return outcome
        prompt = with_input(message.typed, message.piped)
        record = self._state.record
        record.title = record.title or title_from(self._state.scrub(prompt))
        self._replies.said_earlier = len(record.steering)
        self._recorder.prompted(prompt, message)
        if not message.command and (why := why_not_loaded(message.typed, self._state.setup)):
            self._recorder.notice(_("The message goes as plain text. {why}", why=why), "warning")
        if message.is_prompt or message.is_told_later:
            text = self._state.scrub(message.whole_text)
            if refusal := await why_prompt_is_refused(self._state.setup.agent, text):
                return Outcome("refused", error=refusal, is_rejected=True)
        if message.untrusted:
            self._state.mark_untrusted(message.untrusted)
        self._state.undo.begin_turn()
        return await self._deliver(message)

    async def _deliver(self, message: Message) -> Outcome:
        """Carry out a message's command, if it has one, and get the model's answer."""
        blocks = list(message.blocks)
        if message.command:
            try:
                await self.connect_servers()
                output = await message.command()
            except EngineError:
                if message.is_prompt:
                    unsent.keep_command(message, self._state)
                raise
            except (UsageError, ToolError) as mistake:
                return Outcome("failed", error=describe(mistake), is_rejected=True)
            if not message.is_prompt or self._approvals.parked:
                return Outcome("done", self._recorder.clean(output.text))
            blocks += command_blocks(output, message.piped, self._state.scrub)
        return await self._replies.converse(blocks)

    async def send_for_result(self, message: Message, schema: dict[str, Any]) -> Outcome:
        """Send a message whose result follows a schema of its own."""
        usual = self._state.record.schema
        await self._runtime.set_output_schema(schema)
        try:
            return await self.send_message(message)
        finally:
            await self._runtime.set_output_schema(usual)

    async def carry_on(self, question_id: str) -> Outcome:
        """Go on from an earlier turn's question, asking it again if it has no answer yet."""
        posted = self._state.mailbox.read()
        if posted is None or posted.question.id != question_id:
            return self._previous_outcome()  # The turn that this one queued behind took the answer.
        if posted.call is None:  # An MCP server's question dies with its connection.
            self._state.mailbox.close()
            return Outcome("done")
        if posted.is_expired and self._approvals.drop_expired(posted.question):
            note = f"Nobody approved your call of {posted.question.tool} in time. It was not run."
            self._state.tell_model(note)
            return Outcome("done")
        resolution = await self._approvals.take_up(posted)
        if resolution is None:
            return Outcome("parked")
        if spent := await self._runtime.usage.limit_before_turn():
            if resolution.is_refusal:  # Closing the question costs nothing.
                self._state.tell_model(await self._settle_without_engine(resolution))
            return spent
        try:
            await self.connect_servers()
            if not resolution.is_refusal:
                await self._runtime.servers.require_login_for(resolution.call.tool)
        except LoginNeededError:
            # The answer stays for the turn after the login. A job would end here, and nothing
            # could resume it, so its question opens again.
            if not self._state.is_owned:
                self._approvals.unconsumed = None
            raise
        return await self._resume_call(resolution)

    async def compact(self) -> Outcome:
        """Have the conversation summarised, by an engine that is started for nothing else."""
        if spent := await self._runtime.usage.limit_before_turn():
            return spent
        await self._runtime.stop_engine()
        await self.connect_servers()
        try:
            await self._exchange.start_engine(obeys_commands=True)
            ended = await self._exchange.send_and_read([{"type": "text", "text": "/compact"}])
        finally:
            await self._runtime.stop_engine()
        if not self._exchange.has_compacted:
            return Outcome("failed", error=_("Nothing was summarised. {why}", why=ended.text))
        self._runtime.usage.context_tokens = 0
        return Outcome("done")

    # Getting a parked call decided on again, which consumes its answer.

    async def _resume_call(self, resolution: Resolution) -> Outcome:
        """Have the engine replay the call, or the model repeat it, or else the host settle it."""
        call = resolution.call
        tool = self._runtime.toolbox.tools.get(call.tool)
        if tool and is_parked(self._state.folder, call.id):
            self._supervisor.announce(call)
            return await self._replies.converse(None, replay=call)
        # The engine cannot offer this call again: a subagent made it, or the host died asking.
        if tool and tool.is_run_by_engine and not resolution.is_refusal:
            self._approvals.close_but_keep_for_retry()
            note = f"{_earlier(call)} has now been approved. Have it made once more, exactly so."
        else:
            note = await self._settle_without_engine(resolution)
        if self._approvals.parked:  # The yes no longer covered the call.
            return Outcome("parked")
        return await self._replies.converse([note_block(f"{note}\nCarry on.", self._state.scrub)])

    async def _settle_without_engine(self, resolution: Resolution) -> str:
        """Decide on the call, run it if allowed, and return what to tell the model."""
        call = resolution.call
        result = await self._supervisor.perform(call)
        settled = f"{_earlier(call)} has been settled, so do not repeat it."
        outcome = f"Outcome ({result.status}): {result.text}"
        return f"{settled} {outcome}\n{self._supervisor.note_on(call)}".strip()

    # Ending.

    async def _attempt(self, work: Work) -> Outcome:
        try:
            self._state.record.status = "running"
            self._state.record.error = None
            self._state.save(durably=False)
            return await work(self)
        except LoginNeededError as error:
            return needs_login(error)
        except Exception as error:
            self._state.record_fault("The turn", error)
            return Outcome("failed", error=describe(error))
        finally:
            self._state.is_in_turn = False  # At once, so that no steering is taken and left unsent.

    async def _halt(self, task: asyncio.Task[Outcome]) -> None:
        """Ask the engine to stop, and if it does not, end it."""
        if self._exchange.is_engine_busy:
            with suppress(EngineError, TimeoutError):
                async with asyncio.timeout(_GRACE_SECONDS):
                    await self._runtime.interrupt_engine()
                    await asyncio.wait([task])
        if not task.done():
            task.cancel()
            await asyncio.wait([task])
            await self._runtime.stop_engine()

    def _previous_outcome(self) -> Outcome:
        *_earlier_ones, result = past_results(read_run(self._state.folder))
        return Outcome(result.status, result.text, result.data, result.error, result.http_status)

    def _final_outcome(self, outcome: Outcome) -> Outcome:
        """A parked question, an unused yes or a refusal overrides a model that says it is done."""
        approvals = self._approvals
        lacking_login = self._servers.lacking_login
        if approvals.parked:
            return Outcome("parked")
        if outcome.status != "done":
            return outcome
        if lacking_login:
            return lacking_login
        if approvals.unconsumed:
            tool = short_name(approvals.unconsumed.call.tool)
            error = _("The approved call of {tool} was not made.", tool=tool)
            return Outcome("failed", error=error)
        if approvals.lacked_a_person:
            return replace(outcome, status="refused")
        return outcome

    def _conclude(self, outcome: Outcome) -> Result:
        """Save how the turn ended. If that fails, so has the turn."""
        record = self._state.record
        # A refusal is carried from turn to turn until a result reports it.
        record.has_refused = self._approvals.lacked_a_person and outcome.status != "refused"
        result = self._recorder.result_of(outcome)
        try:
            if record.steering:
                self._recorder.notice(_("Your latest message will be sent when the run goes on."))
            self._approvals.end_turn()
            posted = self._state.mailbox.read()
            if posted and (result.status == "parked" or not posted.answer):
                result = replace(result, question=posted.question)
            self._recorder.ended(result)
        except (OSError, UsageError) as error:
            reason = f"The run could not be saved: {describe(error)}"
            result = replace(result, status="failed", error=reason, retryable=False)
            record.status = result.status
            record.error = result.error
        return result


def _earlier(call: Call) -> str:
    return f"The earlier call of {short_name(call.tool)} with {json.dumps(call.arguments)}"
