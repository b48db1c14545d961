"""The gate's one hook: each call is judged, perhaps put to a person, and then run or refused."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from agentkit.asking import Answer, Question
from agentkit.engine.contract import Decision, Returned
from agentkit.errors import RefusedError, ToolError, describe
from agentkit.events import ToolResult
from agentkit.gates.judge import judge
from agentkit.gates.paths import written_path
from agentkit.gates.policy import Call, Verdict
from agentkit.spec.tools import Output
from agentkit.supervision.approval import approval
from agentkit.supervision.consent import Consent
from agentkit.supervision.execution import run_tool
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState
from agentkit.toolbox.assembly import Toolbox
from agentkit.toolbox.tool import Tool

_ALLOW = Decision("allow")
_NOBODY = Decision("deny", "This needs a person, and there is none. Say what you left undone.")
_BEHIND = Decision(
    "deny", "Not run: an earlier call waits for a person. Retry this one afterwards."
)
_IN_SUBAGENT = Decision(
    "deny",
    "Not run yet: this has been put to a person, and the main agent will hear their answer. "
    "Stop now, and report what you have done and what is left.",
)
# How long a hook waits for the message that announces its call, to keep events in order.
_ANNOUNCEMENT_SECONDS = 0.25


@dataclass
class _Progress:
    """How far one call has come."""

    call: Call | None = None
    announced: asyncio.Event = field(default_factory=asyncio.Event)
    is_judged: bool = False
    may_run: bool = False
    answer: Answer | None = None
    engine_refused: bool = False


class Supervisor:
    def __init__(
        self, state: RunState, recorder: Recorder, consent: Consent, toolbox: Toolbox
    ) -> None:
        self.toolbox = toolbox
        self._state, self._recorder, self._consent = state, recorder, consent
        self._calls: defaultdict[str, _Progress] = defaultdict(_Progress)

    def begin_turn(self) -> None:
        self._calls.clear()

    def announce(self, call: Call) -> None:
        progress = self._calls[call.id]
        if not progress.announced.is_set():
            progress.call = call
            progress.announced.set()
            self._recorder.called(call, self._tool(call))

    async def decide(self, call: Call) -> Decision:
        progress = self._calls[call.id]
        if call.subagent is None and not self._consent.is_held(call):
            with suppress(TimeoutError):
                await asyncio.wait_for(progress.announced.wait(), _ANNOUNCEMENT_SECONDS)
        self.announce(call)
        progress.call, progress.is_judged = call, True
        try:
            decision = await self._weigh(call, progress)
            if decision.action == "allow" and (path := written_path(call, self._state.setup.files)):
                self._state.undo.before_write(path)
        except RefusedError as refusal:
            decision = Decision("deny", str(refusal))
        except ToolError as mistake:  # The model's own, which it hears of as any other failure.
            self._recorder.judged(call, self._tool(call), "invalid")
            return Decision("deny", self._state.scrub(str(mistake)))
        except Exception as error:
            decision = Decision("deny", f"The gate failed, so it refused: {describe(error)}")
        verdict = "park" if decision.action == "defer" else decision.action
        self._recorder.judged(call, self._tool(call), verdict, decision.reason)
        progress.may_run = decision.action == "allow"
        return Decision(decision.action, self._state.scrub(decision.reason))

    async def execute(self, call_id: str) -> Output:
        progress = self._calls[call_id]
        if not (progress.call and progress.may_run):
            return Output("This call did not pass the gate.", is_error=True)
        call, progress.may_run = progress.call, False
        try:
            return await run_tool(self._tool(call), call, progress.answer, self._state)
        except RefusedError as refusal:
            self._recorder.judged(call, self._tool(call), "deny", str(refusal))
            return Output(self._state.scrub(str(refusal)), is_error=True)

    async def perform(self, call: Call) -> ToolResult:
        """Put one of the host's tools through the gate and run it, with no model."""
        self.announce(call)
        decision = await self.decide(call)
        output = Output(decision.reason or "Not run yet: it waits for a person.", is_error=True)
        if decision.action == "allow":
            output = await self.execute(call.id)
        return self._recorder.returned(call, self._tool(call), output)

    def succeeded(self, call: Call) -> None:
        if path := written_path(call, self._state.setup.files):
            self._state.undo.after_write(path)

    def advise(self, calls: Sequence[Call]) -> str:
        """The engine's refusals do not say what the model may do instead."""
        refused = [call for call in calls if self._catch_up(call).engine_refused]
        return "\n".join(dict.fromkeys(self._recorder.denials[call.id].reason for call in refused))

    def must_pause(self) -> bool:
        return self._consent.parked is not None and self._consent.parked.subagent is not None

    def returned(self, report: Returned) -> None:
        if self._consent.unused and self._consent.unused.id == report.call_id:
            self._consent.take_held()  # The engine turned the parked call down before the hook.
        if call := self._calls[report.call_id].call:
            self._catch_up(call)
            self._recorder.returned(call, self._tool(call), Output(report.text, report.is_error))

    def denied_by_engine(self, call_ids: Sequence[str]) -> None:
        """The engine guards a few paths of its own, such as `.claude/`, whatever the gate says."""
        for id in call_ids:
            progress = self._calls[id]
            if progress.call and progress.may_run and id not in self._recorder.denials:
                reason = "The engine's own rules refuse this path."
                self._recorder.judged(progress.call, self._tool(progress.call), "deny", reason)

    def _catch_up(self, call: Call) -> _Progress:
        """Judge a call that the engine turned down before the hook, so that the record is whole."""
        self.announce(call)
        progress = self._calls[call.id]
        if not progress.is_judged:
            verdict = self._judge(call)
            progress.is_judged, progress.engine_refused = True, verdict.action == "deny"
            outcome = "deny" if progress.engine_refused else "invalid"
            self._recorder.judged(call, self._tool(call), outcome, verdict.reason)
        return progress

    async def _weigh(self, call: Call, progress: _Progress) -> Decision:
        consent, tool, verdict = self._consent, self._tool(call), self._judge(call)
        was_asked = consent.is_held(call)
        answer = consent.take_held() if was_asked else None
        if verdict.action == "deny":
            consent.refused |= verdict.unasked
            return Decision("deny", verdict.reason)
        tool.validate(call.arguments)
        if not was_asked:
            permissions = self._state.permissions
            async with consent.desk.queue:
                if consent.parked:
                    return _BEHIND
                if (
                    permissions != self._state.permissions
                ):  # The person moved while this call queued.
                    verdict = self._judge(call)
                if verdict.action != "ask" and not (verdict.action == "allow" and tool.question):
                    return Decision(verdict.action, verdict.reason)
                answer = await consent.obtain(self._question(call, tool, verdict), call)
        if answer is None:
            if consent.parked is None:
                return _NOBODY
            # The engine would drop a subagent's deferred call, and go on as if it had run.
            return _IN_SUBAGENT if call.subagent else Decision("defer")
        progress.answer = answer
        return _ALLOW if tool.question else self._by_answer(call, answer, verdict)

    def _question(self, call: Call, tool: Tool, verdict: Verdict) -> Question:
        if tool.question:
            return tool.question(call.arguments)
        files, scrub = self._state.setup.files, self._state.scrub
        return approval(call, tool, files, scrub, repeatable=verdict.repeatable)

    def _by_answer(self, call: Call, answer: Answer, verdict: Verdict) -> Decision:
        if answer.text not in ("yes", "always"):
            return Decision("deny", f"The person said {answer.text}")
        if answer.text == "always" and verdict.repeatable:
            self._state.approve_for_run(call.tool)
        return _ALLOW

    def _judge(self, call: Call) -> Verdict:
        return judge(call, self.toolbox.policy, self._state.permissions)

    def _tool(self, call: Call) -> Tool:
        return self.toolbox.tools.get(call.tool) or Tool(call.tool, "external")
