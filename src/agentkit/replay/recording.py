"""A past run as a replay needs it: its turns, and each call with its answer and its result."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentkit.asking import Answer
from agentkit.gates.policy import RESULT_TOOL, TYPED_PREFIX, short_name
from agentkit.i18n import LANGUAGES, translate_template
from agentkit.runs.record import Record
from agentkit.spec.settings import Mode
from agentkit.spec.tools import Output
from agentkit.supervision.extension_session import DIRECT_PREFIX
from agentkit.testing.verdicts import CallVerdict, Entry, deciding_entry, is_parking, verdict_of

_MESSAGE_REFUSED = "{agent} refused the message: {reason}"
_CHECKED_BY_HOST = ("Bash", RESULT_TOOL)


@dataclass(eq=False)
class RecordedCall:
    """One call, and all that came of it."""

    id: str
    tool: str
    """In full, where that is known."""
    arguments: dict[str, Any]
    """As the model gave them."""
    subagent: str | None
    turn: "RecordedTurn"
    position: int
    """That of its first entry in the transcript."""
    entries: list[Entry] = field(default_factory=list)
    """Its `call` entries, uncut. A call that parked has several."""
    answer: Answer | None = None
    settled_in: "RecordedTurn | None" = None
    """The turn in which it was decided on, or its question's last answer was used."""
    result: Output | None = None
    is_untrusted: bool = False
    task: str | None = None
    """The id of the call that started the subagent which made this one."""
    modes: list[Mode] = field(default_factory=list)
    """The mode each time that it was judged, where that is known."""
    is_cut: bool = False
    """Whether the end of a long argument is lost."""

    @property
    def name(self) -> str:
        return short_name(self.tool)

    @property
    def verdict(self) -> CallVerdict:
        return verdict_of(self.entries)

    @property
    def decision(self) -> Entry:
        return deciding_entry(self.entries)

    @property
    def has_parked(self) -> bool:
        return is_parking(self.entries[0])

    @property
    def was_asked(self) -> bool:
        return self.has_parked or "question" in self.decision

    @property
    def was_offered(self) -> bool:
        """Whether its tool was one of the caller's."""
        return "is not one of your tools" not in self.decision.get("reason", "")

    @property
    def is_approved_plan(self) -> bool:
        return self.name == "present_plan" and bool(self.answer and self.answer.text == "yes")

    @property
    def is_direct(self) -> bool:
        """Whether a person or an extension made it, and not the model."""
        return self.id.startswith((TYPED_PREFIX, DIRECT_PREFIX))

    @property
    def was_stopped_early(self) -> bool:
        """Whether it passed the limits, and was then turned down before the mode had its say.

        The engine checks its own tools' calls against the files first, and an interrupt ends any.
        """
        if self.verdict != "invalid":
            return self.verdict == "postponed"
        is_engines = not self.tool.startswith("mcp__") and self.tool not in _CHECKED_BY_HOST
        return is_engines or self.turn.status == "interrupted"


@dataclass
class RecordedReply:
    """One reply of the model: some text, and any calls."""

    text: str = ""
    calls: list[RecordedCall] = field(default_factory=list)


@dataclass(eq=False)
class RecordedTurn:
    """A turn. A message that had to wait for an answer gets one of its own, of the same number."""

    number: int
    began: str
    prompt: Entry | None = None
    calls: list[RecordedCall] = field(default_factory=list)
    """Those that were made in it, in the order of their verdicts."""
    replies: list[RecordedReply] = field(default_factory=list)
    """The main agent's replies that hold calls."""
    answer: str | None = None
    """The main agent's last words, if it came to any."""
    steering: dict[int, str] = field(default_factory=dict)
    """What the person said meanwhile, by its position in the transcript."""
    status: str | None = None
    error: str = ""
    is_before_fork: bool = False
    begins_fork: bool = False

    @property
    def is_command(self) -> bool:
        """Whether it began with `/name` or `!`. What such a line stood for is not recorded."""
        return bool(self.prompt and self.prompt["text"].startswith(("/", "!")))

    @property
    def has_whole_prompt(self) -> bool:
        return self.prompt is not None and not self.is_command and "attachments" not in self.prompt

    @property
    def has_spoken(self) -> bool:
        """Whether the model said or called anything. A command may give an answer without it."""
        return bool(self.replies) or (self.answer is not None and not self.is_command)

    @property
    def was_message_refused(self) -> bool:
        """Whether the agent's `guard_prompt` kept the prompt from the model."""
        if self.prompt is None or self.status != "refused" or self.calls:
            return False
        for language in LANGUAGES:
            template = translate_template(_MESSAGE_REFUSED, language)
            if template.format(agent="", reason="") in self.error:
                return True
        return False

    @property
    def has_own_schema(self) -> bool:
        """Whether it may have been a skill that was run for a typed result."""
        return self.is_command and any(call.tool == RESULT_TOOL for call in self.calls)


@dataclass
class Recording:
    """A whole run."""

    folder: Path
    record: Record
    turns: list[RecordedTurn] = field(default_factory=list)
    calls: dict[str, RecordedCall] = field(default_factory=dict)
    tasks: dict[str, list[RecordedReply]] = field(default_factory=dict)
    """Each subagent's replies, by the id of the call that started it."""
    gaps: list[str] = field(default_factory=list)
    """A sentence on each thing that the run's files do not tell."""
