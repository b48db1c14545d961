"""What a session reports as it works. Secrets are scrubbed from every event."""

from dataclasses import asdict, dataclass, field
from dataclasses import fields as dataclass_fields
from datetime import datetime
from typing import Any, Literal, TypeAlias, cast, get_args

from agentkit.asking import Question
from agentkit.errors import AgentkitError, ProviderError

__all__ = [
    "Denial",
    "Event",
    "Notice",
    "Question",
    "Result",
    "Start",
    "Text",
    "ToolCall",
    "ToolResult",
    "Usage",
    "to_dict",
]

Status = Literal["done", "failed", "provider_error", "limit", "parked", "refused", "interrupted"]
CallStatus = Literal["ok", "error", "denied"]

_EXIT_CODES: dict[Status, int] = {
    "done": 0,
    "failed": 1,
    "provider_error": 3,
    "limit": 4,
    "parked": 5,
    "refused": 6,
    "interrupted": 130,
}


@dataclass(frozen=True, kw_only=True)
class Start:
    """A turn begins."""

    type: Literal["start"] = field(default="start", init=False)
    run: str
    agent: str
    mode: str
    model: str


@dataclass(frozen=True, kw_only=True)
class Text:
    """The next piece of what the model is saying."""

    type: Literal["text"] = field(default="text", init=False)
    text: str
    subagent: str | None = None


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """The model wants to call a tool. The gate has yet to decide."""

    type: Literal["tool_call"] = field(default="tool_call", init=False)
    id: str
    tool: str
    arguments: dict[str, Any]
    label: str = ""
    """The call in a person's words."""
    subagent: str | None = None


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """How a call ended."""

    type: Literal["tool_result"] = field(default="tool_result", init=False)
    id: str
    tool: str
    status: CallStatus
    text: str
    summary: str = ""
    """The result in one line."""
    subagent: str | None = None
    diff: str | None = None
    """What a Write or an Edit did to its file, as the hunks of a unified diff."""


@dataclass(frozen=True, kw_only=True)
class Denial:
    """A call was refused."""

    type: Literal["denial"] = field(default="denial", init=False)
    id: str
    tool: str
    reason: str
    subagent: str | None = None


@dataclass(frozen=True, kw_only=True)
class Notice:
    """Something that a person may want to know."""

    type: Literal["notice"] = field(default="notice", init=False)
    text: str
    level: Literal["progress", "info", "warning"] = "info"


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What a run has used, over all its turns. Input counts cached tokens too."""

    cost_usd: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True, kw_only=True)
class Result:
    """How a turn ended. Always the last event."""

    type: Literal["result"] = field(default="result", init=False)
    run: str | None
    """None when it failed before a run began."""
    agent: str | None
    status: Status
    text: str = ""
    data: Any = None
    """The structured result, as plain JSON values."""
    denials: tuple[Denial, ...] = ()
    question: Question | None = None
    usage: Usage = Usage()
    error: str | None = None
    http_status: int | None = None
    """What the model's service answered, if that is why the turn failed."""
    retryable: bool = False
    """Whether the failure passes with time: an outage, a rate limit or a spent daily budget."""
    rejected: bool = False
    """Whether the message itself was turned away: by `guard_prompt`, or as a mistyped command."""

    @property
    def exit_code(self) -> int:
        """What the `agentkit` command exits with."""
        return _EXIT_CODES[self.status]


Event: TypeAlias = Start | Text | ToolCall | ToolResult | Denial | Question | Notice | Result

_KINDS: dict[str, Any] = {kind.type: kind for kind in get_args(Event)}
_TIMES = ("asked", "expires")


def failed_start(error: AgentkitError, agent: str | None) -> Result:
    """The result of a run that could not begin."""
    status: Status = "provider_error" if isinstance(error, ProviderError) else "failed"
    return Result(run=None, agent=agent, status=status, error=str(error))


def to_dict(event: Event, *, with_type: bool = True) -> dict[str, Any]:
    """The event as `--output jsonl` prints it. `--output json` prints a result without its type."""
    fields = asdict(event)
    if not with_type:
        del fields["type"]
    if isinstance(event, Question):
        for key in _TIMES:
            if fields[key]:
                fields[key] = fields[key].isoformat(timespec="milliseconds")
    if isinstance(event, Result):
        fields["denials"] = [{"tool": d.tool, "reason": d.reason} for d in event.denials]
        if not event.rejected:
            del fields["rejected"]
        if event.question:
            fields["question"] = to_dict(event.question, with_type=False)
    return fields


def is_known(fields: dict[str, Any]) -> bool:
    """Whether this release has that kind of event. A later one may send others."""
    return fields["type"] in _KINDS


def from_dict(fields: dict[str, Any]) -> Event:
    """The event that `to_dict` gave. Fields from a later release are passed over."""
    kind = _KINDS[fields["type"]]
    known = _known_to(kind, fields)
    if kind is Question:
        known["options"] = tuple(known["options"])
        for key in _TIMES:
            if known.get(key):
                known[key] = datetime.fromisoformat(known[key])
    elif kind is Result:
        known["usage"] = usage_from(known["usage"])
        known["denials"] = tuple(map(_denial_from, known["denials"]))
        known["question"] = question_from(known["question"])
    return cast("Event", kind(**known))


def usage_from(fields: dict[str, Any]) -> Usage:
    return Usage(**_known_to(Usage, fields))


def question_from(fields: dict[str, Any] | None) -> Question | None:
    """A question that is a member of another object, and so has no `type`."""
    if not fields:
        return None
    return cast("Question", from_dict({**fields, "type": "question"}))


def _denial_from(fields: dict[str, Any]) -> Denial:
    """A result lists its denials without their ids."""
    return Denial(**_known_to(Denial, {"id": "", **fields}))


def _known_to(kind: Any, fields: dict[str, Any]) -> dict[str, Any]:
    known = {}
    for member in dataclass_fields(kind):
        if member.init and member.name in fields:
            known[member.name] = fields[member.name]
    return known
