"""The one way out of a session: everything is scrubbed, written down, and then sent as an event."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from agentkit.asking import Answer, Question
from agentkit.engine.contract import Said
from agentkit.events import CallStatus, Denial, Event, Notice, Text, ToolResult
from agentkit.gates.policy import Call, short_name
from agentkit.i18n import translate
from agentkit.project.secrets.scrub import StreamScrubber
from agentkit.runs.journal import Journal
from agentkit.spec.tools import Output
from agentkit.supervision.state import RunState
from agentkit.toolbox.tool import Tool


class Recorder:
    def __init__(self, state: RunState) -> None:
        self._scrub, self._language = state.scrub, state.setup.settings.language
        self.journal = Journal(state.folder, state.scrub)
        self.begin_turn(lambda event: None)

    def begin_turn(self, emit: Callable[[Event], None]) -> None:
        self.emit = emit
        self.denials: dict[str, Denial] = {}
        self._streams: dict[str | None, tuple[StreamScrubber, list[str]]] = {}

    def clean(self, text: str) -> str:
        """Text for a person, ready to leave the session."""
        return self._scrub(translate(text, self._language))

    def notice(self, text: str, level: Literal["progress", "info", "warning"] = "info") -> None:
        if level != "progress":
            self.journal.write("notice", text=self.clean(text), level=level)
        self.emit(Notice(text=self.clean(text), level=level))

    def said(self, said: Said) -> None:
        stream, pieces = self._streams.setdefault(said.subagent, (StreamScrubber(self._scrub), []))
        if text := stream.feed(said.text) + (stream.flush() if said.is_end else ""):
            pieces.append(text)
            self.emit(Text(text=text, subagent=said.subagent))
        if said.is_end:
            self._end_text(said.subagent)

    def abandon_text(self) -> None:
        """A stream broke off. What is held back may be the start of a secret, and is dropped."""
        for subagent in list(self._streams):
            self._end_text(subagent)

    def called(self, call: Call, tool: Tool) -> None:
        call = replace(call, arguments=self._scrub.data(call.arguments))
        self.emit(call.as_event(self.clean(tool.label_for(call.arguments))))

    def judged(self, call: Call, tool: Tool, verdict: str, reason: str = "") -> None:
        arguments = self._scrub.data(call.arguments)
        self.journal.write(
            "call",
            id=call.id,
            tool=short_name(call.tool),
            arguments=arguments,
            label=self.clean(tool.label_for(arguments)),
            subagent=call.subagent,
            verdict=verdict,
            reason=reason or None,
        )
        if verdict == "deny":
            name, why = short_name(call.tool), self._scrub(reason)
            self.denials[call.id] = Denial(
                id=call.id, tool=name, reason=why, subagent=call.subagent
            )
            self.emit(self.denials[call.id])

    def returned(self, call: Call, tool: Tool, output: Output) -> ToolResult:
        status: CallStatus = "error" if output.is_error else "ok"
        output = replace(output, text=self._scrub(output.text))
        if denial := self.denials.get(call.id):
            status, output = "denied", Output(denial.reason, is_error=True)
        result = ToolResult(
            id=call.id,
            tool=short_name(call.tool),
            status=status,
            text=output.text,
            summary=self.clean(tool.summary_of(output)),
            subagent=call.subagent,
        )
        self.journal.write(
            "result", id=call.id, status=status, text=result.text, summary=result.summary
        )
        self.emit(result)
        return result

    def cleaned(self, question: Question) -> Question:
        return replace(
            question,
            title=self.clean(question.title),
            detail=self.clean(question.detail),
            options=tuple(map(self.clean, question.options)),
        )

    def asked(self, question: Question) -> None:
        self.journal.write("question", id=question.id, title=question.title, detail=question.detail)
        self.emit(question)

    def answered(self, question: Question, answer: Answer) -> None:
        self.journal.write("answer", id=question.id, text=answer.text)

    def _end_text(self, subagent: str | None) -> None:
        _stream, pieces = self._streams.pop(subagent)
        if pieces:
            self.journal.write("reply", text="".join(pieces), subagent=subagent)
