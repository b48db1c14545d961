"""What the gates judge, what they judge it against, and what they answer."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

from agentkit.events import ToolCall
from agentkit.spec.files import FileScope
from agentkit.spec.patterns import PatternSet
from agentkit.spec.rules import Rule
from agentkit.spec.settings import Mode, Settings
from agentkit.spec.tools import Effect

RESULT_TOOL = "StructuredOutput"
"""The engine's tool for giving a structured result."""

TYPED_PREFIX = "typed_"
"""Starts the id of a call that a person typed, as `!command`."""


@dataclass(frozen=True)
class Call:
    """A tool call by the agent, or by one of its subagents."""

    id: str
    tool: str
    """The name as the model wrote it: `Read`, or `mcp__server__tool`."""
    arguments: dict[str, Any]
    subagent: str | None = None

    def as_event(self, label: str = "") -> ToolCall:
        """The call as agents and front ends see it, with the tool's short name."""
        return ToolCall(
            id=self.id,
            tool=short_name(self.tool),
            arguments=self.arguments,
            label=label,
            subagent=self.subagent,
        )


Authority = Literal["gate", "mode", "rule", "earlier_yes", "person", "nobody"]
"""Who or what settled a call. `nobody` is for a question that got no answer."""


@dataclass(frozen=True)
class Verdict:
    """The decision on a call: allow it, deny it, or ask a person."""

    action: Literal["allow", "deny", "ask"]
    reason: str = ""
    """For the model, why it is denied. For a person, any unusual reason why they are asked."""
    unasked: bool = False
    """A denial of something that a person might have allowed. The run ends as `refused`."""
    repeatable: bool = False
    """A question to which "yes for this run" is offered."""
    fault: BaseException | None = None
    """What a gate raised, if that is why the call is denied."""
    by: Authority = "gate"
    effect: Effect | None = None
    """What the call was judged by, if it came as far as the mode."""
    counted: str | None = None
    """The key of the rule with `times` that allows the call, and of which it uses one."""


@dataclass(frozen=True)
class Policy:
    """What calls are judged against. The part that changes during a run is `Permissions`."""

    settings: Settings
    files: FileScope
    effects: Mapping[str, Effect | None]
    """Every tool of the session. One with no effect only talks to the person, or the caller."""
    granted: Mapping[str | None, frozenset[str]]
    """The tools of each subagent, and under None those of the agent itself."""
    plan_files: PatternSet
    secrets: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Every secret's name, with the tools that may be handed it."""
    effect_of: Callable[[ToolCall], Effect | None] = lambda call: None
    guards: Sequence[Callable[[ToolCall], str | None]] = ()
    """The agent's `guard`, and then its extensions'."""
    received: Callable[[Call], Mapping[str, Any]] = lambda call: call.arguments
    """A call's arguments as its tool will get them, as JSON values."""
    doubtful: Callable[[Call], Collection[str]] = lambda call: ()
    """The names of the arguments that the tool may read otherwise, as "true" for true."""
    untrusted: frozenset[str] = frozenset()
    """The tools whose results a stranger may have written."""
    unprefixed: Mapping[str, str] = field(default_factory=dict)
    """For each tool that was given a delegate's prefix, its usual name, which limits match too."""
    for_subagents: Mapping[str, "Policy"] = field(default_factory=dict)
    """A stricter policy for each subagent that is an installed agent, with limits of its own."""

    def of(self, subagent: str | None) -> "Policy":
        """The policy for a subagent's calls, or with None for the agent's own."""
        return self.for_subagents.get(subagent or "", self)


@dataclass(frozen=True)
class Permissions:
    """The run's current mode, what has been approved or used up in it, and what it has read."""

    mode: Mode
    approved: frozenset[str] = frozenset()
    """The tools to which the person said "yes for this run"."""
    approved_rules: Sequence[Rule] = ()
    """Those to which the person said "yes to calls like this"."""
    rule_uses: Mapping[str, int] = field(default_factory=dict)
    """How many calls each rule with `times` has allowed, by its key."""
    untrusted: str | None = None
    """Where the run first got text that a stranger may have written, if it has."""
    has_met_address: Callable[[str], bool] = field(default=lambda address: False, compare=False)
    """Whether an address came to the model from elsewhere, and is not of its own making."""


def deny(reason: str) -> Verdict:
    return Verdict("deny", reason)


def short_name(tool: str) -> str:
    """`tool` for `mcp__server__tool`. A built-in tool's name is already short."""
    if tool.startswith("mcp__"):
        return tool.split("__", 2)[-1]
    return tool


def is_named(tool: str, globs: tuple[str, ...]) -> bool:
    """Whether a glob matches the tool by its full name or its short one."""
    return any(fnmatchcase(tool, glob) or fnmatchcase(short_name(tool), glob) for glob in globs)
