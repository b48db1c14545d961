"""Deciding on one call: judging it, and asking a person if the mode or the tool requires that."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentkit.asking import Answer, Question, has_expired, normalise
from agentkit.engine.contract import Decision
from agentkit.errors import ToolError
from agentkit.gates.judge import judge
from agentkit.gates.policy import Authority, Call, Permissions, Verdict, short_name
from agentkit.i18n import _
from agentkit.runs.journal import PARKED_IN_SUBAGENT, POSTPONED
from agentkit.supervision.approvals import Approvals, Resolution
from agentkit.supervision.calls import TrackedCall
from agentkit.supervision.preview import (
    original_arguments,
    question_about,
    rule_shown_in,
    what_has_changed,
    with_changes,
)
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState
from agentkit.toolbox.assembly import Toolbox
from agentkit.toolbox.changes import validate_changed_call
from agentkit.toolbox.tool import Tool

_NOBODY = Decision("deny", "This needs a person, and there is none. Say what you left undone.")
_EXPIRED = Decision("deny", "No person answered in time. Say what you left undone.")
_EARLIER_CALL_PARKED = Decision("deny", f"{POSTPONED}. Retry this one afterwards.")
_ARGUMENTS_LOST = Decision(
    "deny", "Not run: its arguments were saved with a secret masked in them. Make the call again."
)
_IN_SUBAGENT = Decision(
    "deny",
    f"{PARKED_IN_SUBAGENT}, and the main agent will hear their answer. "
    "Stop now, and report what you have done and what is left.",
)


class Decider:
    """Reaches the decision on one call. Raises `ToolError` if the model's arguments are wrong."""

    def __init__(
        self,
        tracked: TrackedCall,
        toolbox: Toolbox,
        state: RunState,
        approvals: Approvals,
        recorder: Recorder,
        permissions: Callable[[], Permissions],
    ) -> None:
        self._permissions = permissions
        self._tracked = tracked
        self._call = tracked.call
        self._offered = tracked.call.arguments
        """The arguments that the engine has."""
        self._tool = tool_for(tracked.call, toolbox)
        self._policy = toolbox.policy
        self._state = state
        self._approvals = approvals
        self._recorder = recorder
        self._changes: dict[str, Any] = {}
        """The arguments that a person has changed. They carry over if they are asked again."""

    async def decide(self) -> Decision:
        was_answered = self._approvals.has_resolution_for(self._call)
        if was_answered:
            decision = self._resume(self._approvals.consume())
            if decision:
                return decision
            # The yes no longer covers the call, so it is asked about again below.

        permissions = self._permissions()
        verdict = self._judge(self._call)
        if verdict.action == "deny":
            return self._refuse(verdict)
        self._tool.validate(self._call.arguments)

        async with self._approvals.one_at_a_time:
            if self._approvals.parked:
                return _EARLIER_CALL_PARKED
            if permissions != self._permissions():  # They changed while this call queued.
                verdict = self._judge(self._call)
            if verdict.action == "deny":
                return self._refuse(verdict)
            # After a yes that lapsed, ask even if the mode would now allow the call.
            if verdict.action == "ask" or self._tool.question or was_answered:
                return await self._ask(verdict)
        if verdict.counted:
            self._state.count_use(verdict.counted)
        return self._allow(verdict.by)

    def _resume(self, resolution: Resolution) -> Decision | None:
        """Apply an earlier turn's answer to the call that was asked about, with nothing masked."""
        if original_arguments(resolution.posted, self._state) is None and not resolution.is_refusal:
            return _ARGUMENTS_LOST
        self._call = replace(self._call, arguments=resolution.call.arguments)
        self._tracked.call = self._call
        return self._apply(resolution)

    async def _ask(self, verdict: Verdict) -> Decision:
        """Ask until an answer settles the call, or the run parks."""
        while True:
            posted = question_about(self._call, self._changes, self._tool, self._state, verdict)
            self._tracked.question = posted.question.id
            resolution = await self._approvals.ask(posted, self._call)
            if resolution is None:
                # The engine would drop a subagent's deferred call, and go on as if it had run.
                return _IN_SUBAGENT if self._call.subagent else Decision("defer")
            if decision := self._apply(resolution):
                return decision

    def _apply(self, resolution: Resolution) -> Decision | None:
        """The decision that follows from an answer. None if the person must be asked again."""
        question = resolution.posted.question
        self._tracked.question = question.id
        if resolution.answer is None:
            self._tracked.decided_by = "nobody"
            return _EXPIRED if has_expired(question) else _NOBODY
        answer = normalise(question, resolution.answer)
        if resolution.is_refusal and not self._tool.question:
            self._tracked.decided_by = "person"
            return Decision("deny", f"The person said {answer.text}")

        new_changes = dict(resolution.answer.arguments or {})
        shown = with_changes(self._call, resolution.posted.changes)
        self._changes = dict(resolution.posted.changes)
        # Judged again: the arguments, a rule or the mode may have changed since.
        verdict = self._judge(with_changes(shown, new_changes))
        if verdict.action == "deny":
            self._adopt(new_changes, answer)
            return self._refuse(verdict)
        if not (resolution.is_refusal or self._still_holds(resolution, shown, new_changes)):
            return None

        self._adopt(new_changes, answer)
        if verdict.repeatable and not self._tool.question:
            self._remember(answer, question, None if new_changes else shown)
        return self._allow("person")

    def _remember(self, answer: Answer, question: Question, shown: Call | None) -> None:
        """Keep a yes that was for the whole tool, or for the rule that the question showed.

        `shown` is None if the person changed the call, and so refused what the rule was made from.
        """
        if answer.text == "always":
            self._state.approve_for_run(self._call.tool)
        elif answer.text == "similar":
            if shown and (rule := rule_shown_in(question, shown, self._tool, self._state)):
                self._state.approve_rule(rule.model_dump())
            else:
                warning = _("The rule was for another call, so the yes is for this one only.")
                self._recorder.notice(warning, "warning")

    def _allow(self, by: Authority) -> Decision:
        self._tracked.decided_by = by
        arguments = self._tracked.call.arguments
        return Decision("allow", arguments=None if arguments == self._offered else arguments)

    def _still_holds(
        self, resolution: Resolution, shown: Call, new_changes: dict[str, Any]
    ) -> bool:
        """Whether a yes covers the call as it would run now. If not, the person is told why."""
        try:
            validate_changed_call(self._tool, shown.arguments, new_changes, self._policy.files)
        except ToolError as mistake:
            if not new_changes:
                raise
            self._recorder.notice(_("The changes cannot be used: {why}", why=mistake), "warning")
            return False
        differences = what_has_changed(
            resolution.posted, shown, new_changes, self._tool, self._state
        )
        if differences:
            self._changes |= new_changes
            names = ", ".join(differences)
            warning = _("Changed since the question, so it is asked again: {names}", names=names)
            self._recorder.notice(warning, "warning")
        return not differences

    def _adopt(self, new_changes: dict[str, Any], answer: Answer) -> None:
        """Take the answer into the call, and prepare what the model is told of it."""
        self._changes |= new_changes
        notes = []
        name = short_name(self._call.tool)
        if self._changes:
            self._tracked.call = with_changes(self._call, self._changes)
            self._recorder.called(self._tracked.call, self._tool)
            listed = json.dumps(self._changes, ensure_ascii=False)
            notes.append(f"The person changed these arguments of your call of {name}: {listed}")
        if answer.words:
            notes.append(f"With their answer about {name}, the person said: {answer.words}")
        self._tracked.note = "\n".join(notes)
        self._tracked.answer = answer

    def _refuse(self, verdict: Verdict) -> Decision:
        self._tracked.decided_by = verdict.by
        if verdict.fault:
            self._state.record_fault(f"A check on {short_name(self._call.tool)}", verdict.fault)
        if verdict.unasked:
            self._approvals.lacked_a_person = True
        return Decision("deny", verdict.reason)

    def _judge(self, call: Call) -> Verdict:
        permissions = self._permissions()
        verdict = judge(call, self._policy, permissions)
        self._tracked.effect = verdict.effect
        self._tracked.after_untrusted = permissions.untrusted
        return verdict


def tool_for(call: Call, toolbox: Toolbox) -> Tool:
    """The call's tool, or a stand-in for one that the model invented, which the gates refuse."""
    return toolbox.tools.get(call.tool) or Tool(call.tool, "external")
