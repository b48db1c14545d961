"""The one way out of a session: everything is scrubbed, written down, and sent as an event."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from agentkit.asking import Answer, Question
from agentkit.engine.contract import Said
from agentkit.engine.conversation import FILE as CONVERSATION
from agentkit.events import (
    CallStatus,
    Denial,
    Event,
    Notice,
    Result,
    Start,
    Text,
    ToolResult,
    to_dict,
)
from agentkit.gates.policy import Call, short_name
from agentkit.i18n import _, translate
from agentkit.inert import spelt_out
from agentkit.project.files.storage import sync
from agentkit.project.secrets.scrub import StreamScrubber
from agentkit.runs.answers import as_entry
from agentkit.runs.images import keep_images
from agentkit.runs.journal import Journal, shorten
from agentkit.runs.lines import damaged_lines
from agentkit.spec.tools import Output
from agentkit.supervision.calls import TrackedCall
from agentkit.supervision.exposure import addresses_in, gives_addresses
from agentkit.supervision.message import Message
from agentkit.supervision.outcome import Outcome
from agentkit.supervision.state import RunState
from agentkit.toolbox.received import as_received
from agentkit.toolbox.tool import Arguments, Tool
from agentkit.tracing.tracer import Tracer

_MAX_THOUGHT_LENGTH = 500


@dataclass
class _Reply:
    """A block of the model's text that is still arriving."""

    scrubber: StreamScrubber
    pieces: list[str] = field(default_factory=list)


class Recorder:
    """Records one turn. Each method is named for what has just happened."""

    def __init__(self, state: RunState, emit: Callable[[Event], None], tracer: Tracer) -> None:
        self._state = state
        self._send = emit
        self._tracer = tracer
        self._scrub = state.scrub
        self._language = state.setup.settings.language
        self._journal = Journal(state.folder, state.scrub)
        self._replies: dict[str | None, _Reply] = {}
        """By subagent, and under None the agent's own."""
        self.denials: dict[str, Denial] = {}
        """By the id of the call."""

    def clean(self, text: str) -> str:
        """Text for a person, ready to leave the session."""
        return self._scrub(translate(text, self._language))

    def notice(self, text: str, level: Literal["progress", "info", "warning"] = "info") -> None:
        if level != "progress":
            self._journal.write("notice", text=self.clean(text), level=level)
        self._emit(Notice(text=self.clean(text), level=level))

    def started(self) -> None:
        settings = self._state.setup.settings
        run = self._state.folder.name
        agent = self._state.record.agent
        self._emit(Start(run=run, agent=agent, mode=settings.mode, model=settings.model))

    def prompted(self, text: str, message: Message) -> None:
        """`text` is what the person typed, with any piped text."""
        self._journal.write(
            "prompt",
            text=text,
            typed=message.typed if message.piped else None,
            left_out=list(message.left_out) or None,
            source=message.untrusted,
            attachments=list(message.attachments) or None,
            images=keep_images(self._state.folder, message.images) or None,
        )
        self._tracer.prompt(self._scrub(text))
        if message.left_out:
            names = shorten(", ".join(message.left_out))
            self.notice(_("Left out of the diff, as denied: {names}", names=names), "warning")
        for warning in message.warnings:
            self.notice(warning, "warning")

    def steered(self, text: str) -> None:
        self._journal.write("prompt", text=text, steers=True)

    def warn_of_damage(self) -> None:
        """Name the lines of the saved conversation that cannot be read, once."""
        record = self._state.record
        numbers = damaged_lines(self._state.folder / CONVERSATION)
        if len(numbers) > record.damaged_lines:
            warning = _(
                "Part of the conversation is damaged, and was left out: {file}, line {lines}.",
                file=self._state.folder / CONVERSATION,
                lines=", ".join(map(str, numbers[:10])),
            )
            self.notice(warning, "warning")
        record.damaged_lines = len(numbers)

    def said(self, said: Said) -> None:
        if said.subagent not in self._replies:
            self._replies[said.subagent] = _Reply(StreamScrubber(self._scrub))
        reply = self._replies[said.subagent]
        text = reply.scrubber.feed(said.text)
        if said.is_end:
            text += reply.scrubber.flush()
        if text:
            reply.pieces.append(text)
            self._emit(Text(text=text, subagent=said.subagent))
        if said.is_end:
            self._end_reply(said.subagent)

    def thought(self, text: str) -> None:
        """Show the model's narration. Long reasoning is cut, once no secret can be cut in two."""
        line = " ".join(self._scrub(text).split())
        if len(line) > _MAX_THOUGHT_LENGTH:
            line = f"{line[:_MAX_THOUGHT_LENGTH]}…"
        self._emit(Notice(text=self._scrub(line), level="progress"))

    def retrying(self, http_status: int | None, words: str) -> None:
        self._abandon_replies()
        cause = f"HTTP {http_status}" if http_status else _("no connection")
        self.notice(_("The model's service failed ({cause}). Trying again.", cause=words or cause))

    def broke_off(self) -> None:
        self._abandon_replies()
        self.notice(_("The model's reply broke off. Trying again."))

    def called(self, call: Call, tool: Tool) -> None:
        call = replace(call, arguments=self._scrub.data(call.arguments))
        self._emit(call.as_event(self._label(tool, call.arguments)))

    def judged(self, tracked: TrackedCall, tool: Tool, verdict: str, reason: str = "") -> None:
        call = tracked.call
        arguments = self._scrub.data(call.arguments)
        # A tool's validators are its own code, which a call that a gate refused must not reach.
        has_passed_limits = verdict == "allow" or tracked.question is not None
        self._journal.write(
            "call",
            id=call.id,
            tool=short_name(call.tool),
            full_name=call.tool,
            arguments=arguments,
            received=self._received(call, tool) if has_passed_limits else None,
            effect=tracked.effect or tool.effect,
            mode=self._state.setup.settings.mode,
            after_untrusted=tracked.after_untrusted,
            addresses=self._addresses_in(arguments),
            label=self._label(tool, arguments),
            subagent=call.subagent,
            verdict=verdict,
            reason=reason or None,
            decided_by=tracked.decided_by if verdict in ("allow", "deny") else None,
            question=tracked.question,
        )
        self._tracer.verdict(call.id, verdict)
        if verdict == "deny":
            self.denials[call.id] = Denial(
                id=call.id,
                tool=short_name(call.tool),
                reason=self._scrub(reason),
                subagent=call.subagent,
            )
            self._emit(self.denials[call.id])

    def returned(
        self, call: Call, tool: Tool, output: Output, diff: str | None = None
    ) -> ToolResult:
        status: CallStatus = "error" if output.is_error else "ok"
        output = replace(output, text=self._scrub(output.text))
        if denial := self.denials.get(call.id):
            status = "denied"
            output = Output(denial.reason, is_error=True)
        result = ToolResult(
            id=call.id,
            tool=short_name(call.tool),
            status=status,
            text=output.text,
            summary=self.clean(tool.summary_of(output)),
            subagent=call.subagent,
            diff=diff,
        )
        self._journal.write(
            "result",
            id=call.id,
            status=status,
            text=result.text,
            summary=result.summary,
            diff=diff,
            images=keep_images(self._state.folder, output.images) or None,
            untrusted=(tool.is_untrusted and status != "denied") or None,
            addresses=self._addresses_in(result.text) if self._gives_addresses(tool) else None,
        )
        self._emit(result)
        return result

    def cleaned(self, question: Question) -> Question:
        """The question, ready to leave the session."""
        detail = self.clean(question.detail)
        if question.kind == "approval":
            detail = spelt_out(detail)
        return replace(
            question,
            title=self.clean(question.title),
            detail=detail,
            options=tuple(map(self.clean, question.options)),
        )

    def asked(self, question: Question) -> None:
        self._journal.write(
            "question",
            id=question.id,
            kind=question.kind,
            title=question.title,
            detail=question.detail,
            expires=to_dict(question)["expires"],
        )
        self._emit(question)

    def answered(self, question: Question, answer: Answer) -> None:
        """Synced, since the transcript is about to hold the only record of who said what."""
        self._journal.write("answer", **as_entry(question, answer))
        self._journal.sync()

    def expired(self, question: Question) -> None:
        self.notice(_("The question expired: {title}", title=question.title), "warning")

    def result_of(self, outcome: Outcome) -> Result:
        return Result(
            run=self._state.folder.name,
            agent=self._state.record.agent,
            status=outcome.status,
            text=self._scrub(outcome.text),
            data=self._scrub.data(outcome.data),
            denials=tuple(self.denials.values()),
            usage=self._state.record.usage,
            error=self.clean(outcome.error) if outcome.error else None,
            http_status=outcome.http_status,
            retryable=outcome.is_retryable,
            rejected=outcome.is_rejected,
        )

    def ended(self, result: Result) -> None:
        """Write the turn's last entry, save the run's record, and sync all that the turn left."""
        self._state.record.status = result.status
        self._state.record.error = result.error
        self._abandon_replies()
        self._journal.write(
            "end",
            status=result.status,
            error=result.error,
            text=result.text or None,
            data=result.data,
            http_status=result.http_status,
            retryable=result.retryable or None,
            rejected=result.rejected or None,
        )
        self._journal.sync()
        sync(self._state.folder / CONVERSATION)
        self._state.save()  # This syncs the folder, and so the names of those files.
        if self._state.spending:
            self._state.spending.sync()

    def label(self, call: Call, tool: Tool) -> str:
        """A call in a person's words."""
        return self._label(tool, self._scrub.data(call.arguments))

    def _received(self, call: Call, tool: Tool) -> Arguments | None:
        """The arguments as the tool gets them, if those differ from the model's and can be told."""
        with suppress(Exception):  # The call itself will meet the fault, and report it.
            received = as_received(call, tool, self._state.setup.files)
            if json.dumps(received, sort_keys=True) != json.dumps(call.arguments, sort_keys=True):
                return received
        return None

    def _addresses_in(self, value: object) -> list[str] | None:
        if not self._state.setup.asks_after_untrusted:
            return None
        return addresses_in(value) or None

    def _gives_addresses(self, tool: Tool) -> bool:
        is_marked = self._state.record.untrusted is not None
        return gives_addresses(tool.name, is_untrusted=tool.is_untrusted, is_run_marked=is_marked)

    def _label(self, tool: Tool, arguments: Arguments) -> str:
        return spelt_out(self.clean(tool.label_for(arguments)))

    def _emit(self, event: Event) -> None:
        self._tracer.event(event)
        self._send(event)

    def _abandon_replies(self) -> None:
        """A stream broke off. What is held back may be the start of a secret, and is dropped."""
        for subagent in list(self._replies):
            self._end_reply(subagent)

    def _end_reply(self, subagent: str | None) -> None:
        pieces = self._replies.pop(subagent).pieces
        if pieces:
            self._journal.write("reply", text="".join(pieces), subagent=subagent)
