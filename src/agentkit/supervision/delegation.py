"""What an installed agent keeps when it is a subagent: its notes, and its guards on text."""

from agentkit.errors import RefusedError, blaming, describe
from agentkit.gates.policy import Call
from agentkit.supervision.outcome import Outcome
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState
from agentkit.supervision.text_guards import AnswerGuard, why_prompt_is_refused


class Delegation:
    """Follows one turn's tasks for delegates."""

    def __init__(self, state: RunState, recorder: Recorder) -> None:
        self._state = state
        self._recorder = recorder
        self._delegates = state.setup.delegates
        self._answer_guards: dict[str, AnswerGuard] = {}
        """By the id of the task."""
        self._accepted: set[str] = set()
        """The ids of the tasks whose answers have passed."""
        self.failure: Outcome | None = None
        """How the turn must end, if a delegate's own code failed or refused its every answer."""

    async def check_task(self, call: Call) -> None:
        """Raise `RefusedError` if the call gives a delegate a task that it refuses."""
        if call.tool != "Agent":
            return
        if delegate := self._delegates.get(call.arguments["subagent_type"]):
            task = self._state.scrub(str(call.arguments.get("prompt", "")))
            if refusal := await why_prompt_is_refused(delegate.agent, task):
                raise RefusedError(refusal)

    def briefing(self, subagent: str) -> str:
        """A delegate's fresh facts, and its extensions' notes. Each task starts from nothing."""
        delegate = self._delegates.get(subagent)
        if delegate is None:
            return ""
        try:
            with blaming(f"The agent '{subagent}'"):
                notes = [one.standing_note() for one in delegate.extensions.on.values()]
                notes.append(delegate.agent.context() or "")
        except Exception as error:
            self._fail(subagent, error)
            return ""
        return self._state.scrub("\n\n".join(filter(None, notes)))

    async def objection(self, subagent: str, task: str, answer: str) -> str:
        """What to tell a delegate that is to answer again. Empty if it may stop."""
        delegate = self._delegates.get(subagent)
        if delegate is None:
            return ""
        guard = self._answer_guards.setdefault(task, AnswerGuard(delegate.agent, self._recorder))
        try:
            objection = await guard.objection(self._state.scrub(answer), None)
        except Exception as error:
            self._fail(subagent, error)
            return ""
        self.failure = self.failure or guard.failure
        if objection is None and guard.failure is None:
            self._accepted.add(task)
        return self._state.scrub(objection or "")

    async def why_withheld(self, subagent: str, task: str, answer: str) -> str:
        """What the agent is told in place of a delegate's last words. Empty if it may have them.

        One that is cut short, as by `max_turns`, cannot be sent back.
        """
        delegate = self._delegates.get(subagent)
        if delegate is None or task in self._accepted:
            return ""
        guard = AnswerGuard(delegate.agent, self._recorder)
        try:
            reason = await guard.why_refused(self._state.scrub(answer), None)
        except Exception as error:
            self._fail(subagent, error)
            reason = "Its guard failed."
        if reason is None:
            return ""
        return self._state.scrub(f"{subagent} stopped without an acceptable answer: {reason}")

    def _fail(self, subagent: str, error: Exception) -> None:
        self.failure = Outcome("failed", error=describe(error))
        self._state.record_fault(f"The subagent {subagent}", error)
