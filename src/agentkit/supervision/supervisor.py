"""The host as the engine sees it during a turn: each call is decided on, run, and recorded."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from agentkit.asking import Answer, Question
from agentkit.engine.contract import Decision, Returned
from agentkit.errors import RefusedError, ToolError, describe
from agentkit.events import ToolResult
from agentkit.gates.judge import judge
from agentkit.gates.paths import written_path
from agentkit.gates.policy import Call, short_name
from agentkit.i18n import _
from agentkit.spec.tools import Output
from agentkit.supervision.approvals import Approvals
from agentkit.supervision.calls import CallPhase, Calls, TrackedCall
from agentkit.supervision.decision import Decider, tool_for
from agentkit.supervision.delegation import Delegation
from agentkit.supervision.diffs import diff, text_of
from agentkit.supervision.execution import run_tool
from agentkit.supervision.outcome import Outcome
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.repeats import Repeats
from agentkit.supervision.server_watch import ServerWatch
from agentkit.supervision.state import RunState
from agentkit.supervision.untrusted_reads import UntrustedReads
from agentkit.supervision.usage import UsageTracker
from agentkit.toolbox.assembly import Toolbox
from agentkit.toolbox.tool import Tool

_PHASE_AFTER = {"allow": CallPhase.ALLOWED, "deny": CallPhase.DENIED, "defer": CallPhase.PARKED}
_RECORDED_VERDICTS = {
    CallPhase.ALLOWED: "allow",
    CallPhase.PARKED: "park",
    CallPhase.DENIED: "deny",
    CallPhase.DENIED_BY_ENGINE: "deny",
    CallPhase.INVALID: "invalid",
}


class Supervisor:
    """Follows one turn's calls through their phases. It is the engine's `Host`.

    `toolbox` is a function because the tools change when MCP servers connect, within a turn.
    """

    def __init__(
        self,
        state: RunState,
        recorder: Recorder,
        approvals: Approvals,
        toolbox: Callable[[], Toolbox],
        usage: UsageTracker,
        servers: ServerWatch,
    ) -> None:
        self._state = state
        self._recorder = recorder
        self._approvals = approvals
        self._toolbox = toolbox
        self._usage = usage
        self._servers = servers
        self._calls = Calls()
        self._reads = UntrustedReads(state, recorder, toolbox, self._calls)
        self._repeats = Repeats()
        self._delegation = Delegation(state, recorder)
        self.limit_met: Outcome | None = None
        """Why the engine was told to pause, if that was for a limit."""
        self.has_paused_to_steer = False

    def announce(self, call: Call) -> TrackedCall:
        """Report that the model has made a call, unless that is known."""
        tracked = self._calls.get(call.id)
        if tracked is None:
            tracked = self._calls.add(call)
            self._recorder.called(call, self._tool(call))
        return tracked

    async def decide(self, call: Call) -> Decision:
        """Allow, deny or defer a call. Every call passes here first, and any fault denies it."""
        is_new = not self._approvals.has_resolution_for(call)
        if is_new and call.subagent is None:
            await self._calls.wait_for_announcement(call.id)
        if is_new:
            await self._reads.wait_for_reply_of(call)
        tracked = self.announce(call)
        tracked.call = call  # The hook's copy is the one that would run.
        tracked.phase = CallPhase.JUDGING
        decider = Decider(
            tracked,
            self._toolbox(),
            self._state,
            self._approvals,
            self._recorder,
            partial(self._reads.permissions_for, call),
        )
        try:
            decision = await decider.decide()
            if decision.action == "allow":
                await self._delegation.check_task(tracked.call)
                self._before_write(tracked)
                self._reads.mark_if_untrusted(tracked.call)
        except RefusedError as refusal:
            tracked.decided_by = "gate"
            decision = Decision("deny", str(refusal))
        except ToolError as mistake:  # The model's own, which it hears of as any other failure.
            self._record(tracked, CallPhase.INVALID)
            return Decision("deny", self._state.scrub(str(mistake)))
        except Exception as error:
            tracked.decided_by = "gate"
            self._state.record_fault(f"Deciding on {short_name(call.tool)}", error)
            decision = Decision("deny", f"The gate failed, so it refused: {describe(error)}")
        self._record(tracked, _PHASE_AFTER[decision.action], decision.reason)
        scrub = self._state.scrub
        return replace(decision, reason=scrub(decision.reason), note=scrub(tracked.note))

    async def execute(self, call_id: str) -> Output:
        """Run one of the host's tools, once, if `decide` allowed that call."""
        tracked = self._calls.get(call_id)
        if tracked is None or tracked.phase is not CallPhase.ALLOWED:
            return Output("This call did not pass the gate.", is_error=True)
        tracked.phase = CallPhase.STARTED
        call = tracked.call
        try:
            return await run_tool(self._tool(call), call, tracked.answer, self._state)
        except RefusedError as refusal:
            self._record(tracked, CallPhase.DENIED, str(refusal))
            return Output(self._state.scrub(str(refusal)), is_error=True)

    async def perform(self, call: Call) -> ToolResult:
        """Decide on a call of one of the host's tools and run it, with no model."""
        self.announce(call)
        self.reply_ended([call.id])
        decision = await self.decide(call)
        if decision.action == "allow":
            output = await self.execute(call.id)
        else:
            output = Output(decision.reason or "Not run yet: it waits for a person.", is_error=True)
        return self._recorder.returned(call, self._tool(call), output)

    def reply_ended(self, call_ids: Sequence[str]) -> None:
        self._calls.end_reply(call_ids)

    def succeeded(self, call: Call) -> None:
        tracked = self._calls.get(call.id)
        path = written_path(tracked.call if tracked else call, self._state.setup.files)
        if path is None:
            return
        self._state.undo.after_write(path)
        if tracked and tracked.text_before is not None:
            text_after = text_of(path, self._state.scrub)
            if text_after is not None:
                tracked.diff = diff(tracked.text_before, text_after)
            tracked.text_before = None

    def advise(self, calls: Sequence[Call]) -> str:
        """Say what the model may do instead of the calls that the engine refused."""
        advice = []
        for call in calls:
            if self._catch_up(call).phase is CallPhase.DENIED_BY_ENGINE:
                advice.append(self._recorder.denials[call.id].reason)
        return "\n".join(dict.fromkeys(advice))

    def note_on(self, call: Call) -> str:
        """What a person changed in a call or said about it, for the model."""
        tracked = self._calls.get(call.id)
        return tracked.note if tracked else ""

    async def must_pause(self, subagent: str | None) -> bool:
        """Whether to stop: for a limit, a message, new tools, or a subagent's call that parked.

        Such a call cannot be deferred. The subagent itself goes on, to report what it has done.
        """
        await self._usage.daily.refresh()
        failure = self._repeats.outcome or self._delegation.failure or self._servers.failure
        self.limit_met = self._usage.limit_within_turn() or failure
        if self.limit_met:
            return True
        if subagent is not None:
            return False
        if parked := self._approvals.parked:
            return parked.subagent is not None
        self.has_paused_to_steer = bool(self._state.record.steering)
        return self.has_paused_to_steer or await self._servers.must_pause()

    def briefing(self, subagent: str) -> str:
        return self._delegation.briefing(subagent)

    async def objection(self, subagent: str, task: str, answer: str) -> str:
        if self._approvals.parked or self.limit_met:  # It was told to stop, and has not finished.
            return ""
        return await self._delegation.objection(subagent, task, answer)

    async def why_withheld(self, subagent: str, task: str, answer: str) -> str:
        return await self._delegation.why_withheld(subagent, task, answer)

    def model_is_silent(self, seconds: float) -> None:
        shown = f"{seconds:g}"
        self._recorder.notice(_("No word from the model for {seconds} s. Waiting.", seconds=shown))

    def returned(self, report: Returned) -> None:
        resolution = self._approvals.unconsumed
        if resolution and resolution.call.id == report.call_id:
            self._approvals.consume()  # The engine turned the parked call down before the hook.
        if tracked := self._calls.get(report.call_id):
            call = self._catch_up(tracked.call).call
            output = Output(report.text, report.is_error, report.images)
            self._recorder.returned(call, self._tool(call), output, tracked.diff)

    def denied_by_engine(self, call_ids: Sequence[str]) -> None:
        """The engine guards a few paths of its own, such as `.claude/`, whatever the gate says."""
        for call_id in call_ids:
            tracked = self._calls.get(call_id)
            if tracked and tracked.phase is CallPhase.ALLOWED:
                self._record(tracked, CallPhase.DENIED, "The engine's own rules refuse this path.")

    async def ask_for_server(self, question: Question) -> Answer | None:
        return await self._approvals.ask_for_server(question)

    def report_progress(self, text: str) -> None:
        self._recorder.notice(text, "progress")

    def _catch_up(self, call: Call) -> TrackedCall:
        """Judge a call that the engine turned down before the hook, so that the record is whole."""
        tracked = self.announce(call)
        if tracked.phase is CallPhase.ANNOUNCED:
            verdict = judge(call, self._toolbox().policy, self._state.permissions)
            phase = CallPhase.DENIED_BY_ENGINE if verdict.action == "deny" else CallPhase.INVALID
            self._record(tracked, phase, verdict.reason)
        return tracked

    def _record(self, tracked: TrackedCall, phase: CallPhase, reason: str = "") -> None:
        """Write the verdict down first: a call whose record failed must not count as allowed."""
        call = tracked.call
        verdict = _RECORDED_VERDICTS[phase]
        if tracked.phase in (CallPhase.ALLOWED, CallPhase.STARTED):
            tracked.decided_by = "gate"  # It has met a limit since it was allowed.
        self._recorder.judged(tracked, self._tool(call), verdict, reason)
        tracked.phase = phase
        if verdict in ("deny", "invalid"):
            self._repeats.refused(call)

    def _before_write(self, tracked: TrackedCall) -> None:
        """Keep what undo and the call's diff will need of the file that it changes, if any."""
        if path := written_path(tracked.call, self._state.setup.files):
            self._state.undo.before_write(path)
            tracked.text_before = text_of(path, self._state.scrub)

    def _tool(self, call: Call) -> Tool:
        return tool_for(call, self._toolbox())
