"""The person of a replay, who answers as the run's did."""

from dataclasses import replace

from agentkit.asking import Answer, Question, asks_consent, offers_a_rule
from agentkit.replay.recording import RecordedTurn, Recording
from agentkit.runs.mailbox import Mailbox


class RecordedPerson:
    """The asker of one turn. A question that is new gets the answer that keeps the run's course."""

    def __init__(self, recording: Recording, turn: RecordedTurn, mailbox: Mailbox) -> None:
        self._recording = recording
        self._turn = turn
        self._mailbox = mailbox
        self._answered: set[str] = set()

    async def ask(self, question: Question) -> Answer:
        posted = self._mailbox.read()
        assert posted
        assert posted.call
        call = self._recording.calls[posted.call["id"]]
        if call.has_parked and call.settled_in is not self._turn:
            raise EOFError
        if call.id in self._answered:
            return Answer("no: the recorded answer no longer fits")
        self._answered.add(call.id)
        if call.answer is None:
            return Answer("yes" if call.verdict in ("allowed", "approved") else "no")
        if call.answer.text == "similar" and asks_consent(question) and not offers_a_rule(question):
            return replace(call.answer, text="yes")
        return call.answer
