"""What is said to the engine in one turn, and what is done with its reports."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentkit.asking import Answer, normalise
from agentkit.engine.contract import Ended, Metered, Report, Retrying, Returned, Said
from agentkit.engine.conversation import is_parked, rebased
from agentkit.errors import UsageError, blaming
from agentkit.gates.policy import Call, short_name
from agentkit.i18n import _
from agentkit.runs.record import title_from
from agentkit.supervision.message import Block, Utterance, note_block, text_block, with_input
from agentkit.supervision.outcome import Outcome, budget_spent, outcome_of, rejected
from agentkit.supervision.rig import Rig

if TYPE_CHECKING:
    from agentkit.engine.process import Engine


class Dialogue:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.stopped: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        """Set when the turn must end early, to the reason."""
        self.is_talking = False

    def stop(self, outcome: Outcome) -> None:
        if not self.stopped.done():
            self.stopped.set_result(outcome)

    async def converse(self, said: Utterance, blocks: Sequence[Block]) -> Outcome:
        """Send a message, once any question that is still open has been settled."""
        rig, record = self._rig, self._rig.state.record
        if posted := rig.desk.mailbox.read():
            outcome = await self.settle(posted.question.id, None)
            if outcome.status != "done" or rig.consent.parked:
                rig.recorder.notice(
                    _("The message was not sent: a question comes first."), "warning"
                )
                return outcome
        prompt = with_input(said.typed, said.piped)
        record.title = record.title or title_from(rig.state.scrub(prompt))
        rig.recorder.journal.write("prompt", text=prompt, typed=said.typed if said.piped else None)
        if said.command:
            await rig.equip()
            text = await said.command()
            if not said.is_prompt or rig.consent.parked:
                return Outcome("done", rig.recorder.clean(text))
            blocks = [*blocks, text_block(with_input(text, said.piped), rig.state.scrub)]
        rig.state.undo.begin_turn()
        return await self._exchange(blocks)

    async def settle(self, question_id: str, answer: Answer | None) -> Outcome:
        """Carry on from an open question, asking it again if no answer is given."""
        rig, posted = self._rig, self._rig.desk.mailbox.read()
        if posted is None or posted.question.id != question_id:
            raise UsageError("That question was answered while this answer waited its turn.")
        question = posted.question
        if posted.call is None:  # A server's own question went with its connection.
            rig.desk.mailbox.clear()
            return Outcome("done")
        if answer:
            rig.recorder.answered(question, answer)
        answer = answer or await rig.desk.ask_again(question)
        if answer is None and rig.state.setup.settings.on_ask != "deny":
            rig.consent.parked = question
            return Outcome("done")
        if spent := self._over_budget():
            return spent
        await rig.equip()
        stored = rebased(posted.call, posted.call["project"], rig.state.setup.settings.project)
        call = Call(stored["id"], stored["tool"], stored["arguments"], stored["subagent"])
        rig.consent.hold(call, question, answer)
        tool = rig.supervisor.toolbox.tools.get(call.tool)
        if tool and is_parked(rig.state.folder, call.id):
            rig.supervisor.announce(call)
            return await self._exchange(None, replay=call.id)
        # The engine cannot offer this call again: a subagent made it, or the host died asking.
        told = f"The earlier call of {short_name(call.tool)} with {json.dumps(call.arguments)}"
        if (
            tool
            and not tool.run
            and answer
            and normalise(question, answer).text in ("yes", "always")
        ):
            rig.desk.mailbox.clear()
            told += " has now been approved. Have it made once more, exactly so."
        else:
            result = await rig.supervisor.perform(call)
            told += (
                f" has been settled, so do not repeat it. Outcome ({result.status}): {result.text}"
            )
        return await self._exchange([note_block(f"{told}\nCarry on.", rig.state.scrub)])

    async def converse_for(self, schema: dict[str, Any], said: Utterance) -> Outcome:
        """One message, whose result follows a schema of its own."""
        usual = self._rig.state.record.schema
        await self._rig.expect(schema)
        try:
            return await self.converse(said, [])
        finally:
            await self._rig.expect(usual)

    async def compact(self) -> Outcome:
        """Have the conversation summarised, by an engine that is started for nothing else."""
        rig = self._rig
        if spent := self._over_budget():
            return spent
        await rig.release_engine()
        await rig.equip()
        engine = await rig.started_engine(obeys_commands=True)
        try:
            ended = await self._listen(engine, [{"type": "text", "text": "/compact"}])
        finally:
            await rig.release_engine()
        if not ended.has_compacted:
            return Outcome("failed", error=_("Nothing was summarised. {why}", why=ended.text))
        rig.ledger.context_tokens = 0
        return Outcome("done")

    async def _exchange(self, blocks: Sequence[Block] | None, replay: str | None = None) -> Outcome:
        rig = self._rig
        if stop := self.stopped.result() if self.stopped.done() else self._over_budget():
            return stop
        await rig.equip()
        notes = [] if blocks is None else self._notes()
        engine = await rig.started_engine(replay)
        if blocks is not None:
            rig.state.record.notes = []
        ended = await self._listen(engine, [*notes, *(blocks or ())])
        with blaming(f"The agent '{rig.state.record.agent}'"):
            return outcome_of(ended, rig.state.setup.agent, rig.state.record.schema)

    async def _listen(self, engine: "Engine", message: Sequence[Block]) -> Ended:
        self.is_talking = True
        if message:
            await engine.send(message)
        async for report in engine.reports():
            self._note(report)
        self.is_talking = False
        assert isinstance(report, Ended)
        return report

    def _notes(self) -> list[Block]:
        state = self._rig.state
        with blaming(f"The agent '{state.record.agent}'"):
            notes = [*state.record.notes, state.setup.agent.context()]
        return [note_block(note, state.scrub) for note in notes if note]

    def _note(self, report: Report) -> None:
        rig = self._rig
        match report:
            case Said():
                rig.recorder.said(report)
            case Call():
                rig.supervisor.announce(report)
            case Returned(is_error=True) if self.stopped.done():
                # The engine would have it that the person rejected the call.
                rig.supervisor.returned(replace(report, text=rig.recorder.clean(_("Interrupted."))))
            case Returned():
                rig.supervisor.returned(report)
            case Metered():
                rig.ledger.meter(report)
            case Retrying(status=401 | 403 as status, attempt=attempt) if attempt > 1:
                self.stop(rejected(status))  # One retry renews a login. More only waste minutes.
            case Retrying():
                rig.recorder.abandon_text()
                cause = f"HTTP {report.status}" if report.status else _("no connection")
                rig.recorder.notice(
                    _("The model's service failed ({cause}). Trying again.", cause=cause)
                )
            case Ended():
                rig.ledger.settle(report)
                rig.supervisor.denied_by_engine(report.denied)
                if report.is_cost_guessed and not rig.ledger.has_guessed:
                    rig.ledger.has_guessed = True
                    rig.recorder.notice(
                        _("The engine has no price for this model, so the cost is a guess.")
                    )

    def _over_budget(self) -> Outcome | None:
        remaining = self._rig.ledger.remaining
        is_spent = remaining is not None and remaining <= 0
        return budget_spent(self._rig.state.setup.settings) if is_spent else None
