"""The calls of a past run, and what came of each."""

from dataclasses import dataclass, field
from typing import Any, Literal

from agentkit.runs.reading import Run
from agentkit.runs.record import Record
from agentkit.spec.settings import Mode
from agentkit.spec.tools import Effect

Outcome = Literal["allowed", "denied", "approved", "refused", "edited", "unanswered"]
"""The first two needed nobody. The others were put to a person."""


@dataclass(kw_only=True)
class PastCall:
    """One call as the model made it, before any change by a person."""

    id: str
    time: str
    tool: str
    """Its full name, or in an older run its short one."""
    label: str
    subagent: str | None
    arguments: dict[str, Any]
    received: dict[str, Any] | None
    """The arguments as the tool got them. None if that was not recorded."""
    lost: frozenset[str] = frozenset()
    """The arguments whose values are no longer known."""
    outcome: Outcome
    answer: str | None = None
    """For a yes, its kind: `yes`, `always` or `similar`."""
    mode: Mode
    effect: Effect | None
    after_untrusted: str | None
    """Where the run had got a stranger's text from, as far as its record says."""
    result: str | None = None
    """None if it did not run."""
    result_addresses: list[str] | None = None
    is_result_untrusted: bool = False
    is_copy: bool = False
    """Whether a fork has it from the run that it was copied from."""

    @property
    def key(self) -> tuple[str, str]:
        """The same for a call and for its copies in forks."""
        return self.id, self.time


@dataclass(frozen=True)
class Words:
    """What a person said in a prompt or an answer."""

    text: str
    source: str | None = None
    """Where it came from, if a stranger may have written it."""


@dataclass
class PastRun:
    """A run, with its calls and the person's words in their order."""

    run: Run
    record: Record
    steps: list[PastCall | Words] = field(default_factory=list)
    damaged_lines: int = 0
