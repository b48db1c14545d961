"""Getting a person's word on a call, or parking it until there is one."""

from dataclasses import asdict, dataclass, replace

from agentkit.asking import Answer, Question, normalise
from agentkit.gates.policy import Call
from agentkit.i18n import _
from agentkit.runs.mailbox import OpenQuestion
from agentkit.supervision.desk import Desk
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState


@dataclass(frozen=True)
class _Held:
    call: Call
    answer: Answer | None


class Consent:
    """Answers about a call come out normalised. None means that nobody was there."""

    def __init__(self, state: RunState, recorder: Recorder, desk: Desk) -> None:
        self.desk = desk
        self._state, self._recorder = state, recorder
        self.begin_turn(may_park=False)

    def begin_turn(self, *, may_park: bool) -> None:
        self.parked: Question | None = None
        self.refused = self._state.record.has_refused
        """Whether something that needed a person was refused without one."""
        self._may_park = may_park and self._state.setup.settings.on_ask != "deny"
        self._held: _Held | None = None

    async def obtain(self, question: Question, call: Call | None) -> Answer | None:
        """Ask. The caller holds the desk's queue. Only a question about a call can park."""
        stored = None
        if call:
            question = replace(question, subagent=call.subagent)
            stored = {**asdict(call), "arguments": self._state.scrub.data(call.arguments)}
            stored["project"] = str(self._state.setup.settings.project)
        question = self._recorder.cleaned(question)
        answer = await self.desk.ask(OpenQuestion(question, stored))
        if answer is None and call and self._may_park:
            self.parked = question
            return None
        self.desk.mailbox.clear()
        self.refused |= answer is None
        return normalise(question, answer) if answer and call else answer

    async def for_server(self, question: Question) -> Answer | None:
        """A server waits on a live connection, so its question cannot park."""
        async with self.desk.queue:
            answer = None if self.parked else await self.obtain(question, None)
        if answer is None:
            self.refused = True
            self._recorder.notice(
                _("Nobody was there to answer: {title}", title=question.title), "warning"
            )
        return answer

    def hold(self, call: Call, question: Question, answer: Answer | None) -> None:
        """Keep the answer to a parked call until that very call comes again."""
        self._held = _Held(call, answer and normalise(question, answer))
        self.refused |= answer is None

    def is_held(self, call: Call) -> bool:
        held = self.unused
        return held is not None and (held.tool, held.arguments) == (call.tool, call.arguments)

    def take_held(self) -> Answer | None:
        """Use it up, before the call runs: a crash may lose an approval, but never repeat one."""
        assert self._held
        held, self._held = self._held, None
        self.desk.mailbox.clear()
        return held.answer

    @property
    def unused(self) -> Call | None:
        return self._held.call if self._held else None
