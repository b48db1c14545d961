"""A turn's dealings with the engine: starting it, sending a message, and acting on its reports."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from agentkit.engine.contract import (
    BrokeOff,
    Compacted,
    Ended,
    Metered,
    Remark,
    ReplyEnded,
    Report,
    Retrying,
    Returned,
    Said,
    Thought,
)
from agentkit.gates.policy import Call
from agentkit.i18n import _
from agentkit.supervision.message import Block
from agentkit.supervision.model_warnings import template_warnings
from agentkit.supervision.outcome import Outcome, provider_failure, providers_words
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.state import RunState
from agentkit.tracing.tracer import Request


class Exchange:
    """Talks to the engine for one turn. `stop` ends that turn early."""

    def __init__(
        self,
        state: RunState,
        runtime: SessionRuntime,
        recorder: Recorder,
        stop: Callable[[Outcome], None],
    ) -> None:
        self._state = state
        self._runtime = runtime
        self._recorder = recorder
        self._stop = stop
        self._calls_of_reply: list[str] = []
        self.is_engine_busy = False
        self.is_interrupted = False
        self.has_compacted = False
        self.requests: set[str] = set()
        """The ids of the main agent's requests in this turn."""

    def is_out_of_turns(self) -> bool:
        """The engine counts anew for each message, and one turn can send several."""
        limit = self._state.setup.settings.max_turns
        return limit is not None and len(self.requests) >= limit

    async def start_engine(
        self, replay: Call | None = None, *, obeys_commands: bool = False
    ) -> None:
        if self._runtime.has_engine:
            return
        self._recorder.warn_of_damage()
        await self._runtime.engine(replay, obeys_commands=obeys_commands)
        self._runtime.warn_of_model(self._recorder)

    async def send_and_read(self, message: Sequence[Block]) -> Ended:
        """Send the message, if there is one, and read until the engine has finished."""
        engine = await self._runtime.engine()
        self.is_engine_busy = True
        self._runtime.tracer.sending()
        if message:
            await engine.send(message)
        async for report in engine.reports():
            self._act_on(report)
        self.is_engine_busy = False
        assert isinstance(report, Ended)
        return report

    def _act_on(self, report: Report) -> None:
        match report:
            case Said():
                self._recorder.said(report)
            case Thought():
                self._recorder.thought(report.text)
            case Remark():
                self._recorder.notice(report.text, report.level)
            case Call() | ReplyEnded():
                self._follow_reply(report)
            case Returned():
                self._returned(report)
            case Metered():
                self._metered(report)
            case Retrying() | BrokeOff():
                self._request_failed(report)
            case Compacted():
                self._compacted(report)
            case Ended():
                self._ended(report)

    def _follow_reply(self, report: Call | ReplyEnded) -> None:
        """Tell the supervisor of each call, and of when the main agent's reply holds no more."""
        supervisor = self._runtime.supervisor
        if isinstance(report, ReplyEnded):
            supervisor.reply_ended(self._calls_of_reply)
            self._calls_of_reply = []
            return
        supervisor.announce(report)
        if report.subagent is None:
            self._calls_of_reply.append(report.id)

    def _returned(self, report: Returned) -> None:
        if report.is_error and self.is_interrupted:
            # The engine reports an interrupt as a rejection by the person.
            report = replace(report, text=self._recorder.clean(_("Interrupted.")))
        self._runtime.supervisor.returned(report)

    def _metered(self, report: Metered) -> None:
        usage = self._runtime.usage
        if report.subagent is None and report.request not in self.requests:
            self.requests.add(report.request)
            # No hook comes before a request for the rest of an answer.
            if spent := usage.limit_within_turn():
                self._stop(spent)
        used = usage.meter(report)
        self._runtime.tracer.request(Request(report.request, report.model, report.subagent, used))

    def _request_failed(self, report: Retrying | BrokeOff) -> None:
        self._follow_reply(ReplyEnded())
        match report:
            case Retrying(status=401 | 403 as status, attempt=attempt) if attempt > 1:
                # One retry renews a login. More only waste minutes.
                self._stop(provider_failure(status, report.words, self._state.setup))
            case Retrying():
                words = providers_words(report.words, self._state.setup)
                self._recorder.retrying(report.status, words)
            case BrokeOff() if not self.is_interrupted:
                self._recorder.broke_off()

    def _compacted(self, report: Compacted) -> None:
        self.has_compacted = True
        self._state.record.standing_notes = {}  # The summary may lack them, so they are sent again.
        if report.is_automatic:
            self._recorder.notice(_("The conversation was summarised, to make room."))

    def _ended(self, report: Ended) -> None:
        self._runtime.usage.settle(report, self._recorder.notice)
        self._runtime.supervisor.denied_by_engine(report.denied)
        for warning in template_warnings(self._state.setup, report.text):
            self._recorder.notice(warning, "warning")
