"""What passes between the host and the engine. Importing this does not load the SDK."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

from agentkit.gates.policy import Call
from agentkit.project.secrets.scrub import Scrubber
from agentkit.project.setup import Setup
from agentkit.spec.agent import Subagent
from agentkit.spec.tools import Output

TOOL_SERVER = "agentkit"
"""The name of the MCP server through which the engine reaches the host's tools."""

EndReason: TypeAlias = Literal[
    "done", "budget", "turns", "length", "refusal", "provider", "failed", "holds_secret"
]
"""Why a turn ended. After `holds_secret` the engine must be replaced, and the turn can go on."""

Tokens: TypeAlias = Mapping[str, int]
"""Counts by the Messages API's names, such as `output_tokens`."""


@dataclass(frozen=True)
class ToolDefinition:
    """A tool that the host runs, as the model sees it."""

    name: str
    description: str
    schema: Mapping[str, Any]
    read_only: bool


@dataclass(frozen=True)
class Launch:
    """Everything that is needed to start one engine process."""

    setup: Setup
    scrub: Scrubber
    folder: Path
    """The run's folder."""
    conversation: str
    """The conversation's id, which the SDK calls the session id."""
    prompt: str
    """The system prompt."""
    engine_tools: Sequence[str]
    definitions: Sequence[ToolDefinition]
    subagents: Sequence[Subagent]
    """Each with the full names of its tools."""
    schema: Mapping[str, Any] | None
    budget: float | None
    """None if there is none, or if the host keeps it because the engine lacks the price."""
    replay: Call | None
    """The parked call to take up again, if any."""
    has_coding_preset: bool = False
    obeys_commands: bool = False
    """Only for an engine that is sent `/compact`, and nothing else."""
    id_pattern: str | None = None
    """For a spare engine, whose run has no id yet: a glob that this id will match."""


@dataclass(frozen=True)
class Decision:
    """Whether a call may run, as the engine is told. `defer` parks it."""

    action: Literal["allow", "deny", "defer"]
    reason: str = ""
    arguments: Mapping[str, Any] | None = None
    """What to run the call with, if a person changed the model's."""
    note: str = ""
    """What the model is told beside the call's result."""


class Host(Protocol):
    """What the engine's hooks and tools call back into. Each turn has its own."""

    async def decide(self, call: Call) -> Decision: ...

    async def execute(self, call_id: str) -> Output:
        """Run one of the host's tools, as `decide` allowed."""

    def succeeded(self, call: Call) -> None:
        """One of the engine's own tools has run."""

    def advise(self, calls: Sequence[Call]) -> str:
        """What else to tell the model once a reply's calls are over. A replay skips this."""

    async def must_pause(self, subagent: str | None) -> bool:
        """Whether the agent, or this subagent, must stop rather than go back to the model."""

    def briefing(self, subagent: str) -> str:
        """What to tell a subagent as it starts."""

    async def objection(self, subagent: str, task: str, answer: str) -> str:
        """Why a subagent must answer again, if it must. `task` is the id of its conversation."""

    async def why_withheld(self, subagent: str, task: str, answer: str) -> str:
        """What to give the agent in place of a subagent's last words, if it must not have them."""

    def model_is_silent(self, seconds: float) -> None:
        """A request has gone this long without a word in reply."""


@dataclass(frozen=True)
class Said:
    """A piece of the model's text."""

    text: str
    subagent: str | None
    is_end: bool = False
    """The block of text is complete."""


@dataclass(frozen=True)
class Thought:
    """A whole block of the model's thinking. Newer models narrate their work there."""

    text: str


@dataclass(frozen=True)
class Remark:
    """The engine has dropped or changed something, and the person should know."""

    text: str
    level: Literal["info", "warning"] = "warning"


@dataclass(frozen=True)
class Compacted:
    """The conversation so far has been replaced with a summary."""

    is_automatic: bool


@dataclass(frozen=True)
class ReplyEnded:
    """The main agent's reply is complete, with all its calls."""


@dataclass(frozen=True)
class BrokeOff:
    """A reply's stream failed, and the engine is asking again."""


@dataclass(frozen=True)
class Returned:
    """A call's result, as the model got it."""

    call_id: str
    text: str
    is_error: bool
    images: tuple[tuple[str, str], ...] = ()
    """Each as its media type and its bytes in base64."""


@dataclass(frozen=True)
class Metered:
    """The tokens of one request so far. The engine prices them only when the turn ends."""

    request: str
    model: str
    tokens: Tokens
    subagent: str | None


@dataclass(frozen=True)
class Retrying:
    """A request to the model failed, and the engine will try again in `seconds`."""

    status: int | None
    attempt: int
    seconds: float
    words: str = ""
    """The provider's own, once they are known."""


@dataclass(frozen=True)
class ModelUsage:
    """What one model has used since the engine process began."""

    tokens: Tokens
    cost: float | None
    """None if the engine does not know the model's price."""


@dataclass(frozen=True)
class Ended:
    """The last report of a turn."""

    reason: EndReason
    text: str = ""
    data: Any = None
    http_status: int | None = None
    usage: Mapping[str, ModelUsage] = field(default_factory=dict)
    """By model."""
    context_window: int | None = None
    denied: Sequence[str] = ()
    """The ids of the calls that the engine lists as denied."""


Report: TypeAlias = (
    Said
    | Thought
    | Call
    | Returned
    | Metered
    | Retrying
    | BrokeOff
    | ReplyEnded
    | Compacted
    | Remark
    | Ended
)
