"""What a replay found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Difference:
    """One thing that goes otherwise today."""

    turn: int
    what: str
    """A call's `verdict`, `tool`, `effect` or `arguments`, or a turn's `message` or `ending`."""
    was: str
    now: str
    why: str
    call: int | None = None
    """Its number among the run's calls, from 1."""
    id: str | None = None
    tool: str | None = None
    label: str | None = None
    subagent: str | None = None


@dataclass
class Findings:
    """The whole outcome of a replay."""

    run: str
    turns: int
    calls: int
    compared: int = 0
    """How many of the calls were judged again."""
    differences: list[Difference] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
